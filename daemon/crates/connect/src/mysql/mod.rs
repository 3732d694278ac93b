//! Logging on to MySQL and MariaDB.

mod errors;
mod params;
mod tls;

pub use errors::{means_busy, means_lost};
pub use params::Params;

use crate::{Error, Result};
use futures_util::FutureExt;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, DriverError, OptsBuilder};
use params::Mode;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

/// The most that the protocol allows. The server has its own limit, `max_allowed_packet`.
const LARGEST_PACKET: usize = 1 << 30;

/// The server is told to wait while this side is busy with the other end of a load.
const SESSION: &str = "SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, \
    sql_select_limit = 18446744073709551615, wait_timeout = 2147483, \
    net_read_timeout = 86400, net_write_timeout = 86400";

/// A session in utf8mb4 and UTC, in which an UPDATE counts the rows that it finds.
///
/// It answers no request for a local file, unless the caller sets a handler for one statement. If one
/// of its futures is dropped, it is left in the middle of a packet; connect again then.
/// `application` is what the server shows for the session.
pub async fn connect(params: &Params, application: &str) -> Result<Conn> {
    // The driver panics at some ways of logging on that it lacks.
    let logging_on = AssertUnwindSafe(log_on(params, application)).catch_unwind();
    match tokio::time::timeout(params.logon_timeout(), logging_on).await {
        Ok(Ok(answer)) => answer,
        Ok(Err(_)) => Err(errors::unknown_logon()),
        Err(_) => Err(Error::unanswered()),
    }
    .map_err(|error| error.connecting(&params.public(), params.password_file.as_deref()))
}

async fn log_on(params: &Params, application: &str) -> Result<Conn> {
    let password = params.password()?;
    let plain = OptsBuilder::default()
        .ip_or_hostname(params.host())
        .tcp_port(params.port())
        .socket(params.get("socket"))
        // The driver would otherwise move to whatever socket the server names.
        .prefer_socket(false)
        .user(params.get("user"))
        .pass(password.as_deref())
        .db_name(params.database())
        .tcp_keepalive(Some(Duration::from_secs(20)))
        .max_allowed_packet(Some(LARGEST_PACKET))
        .wait_timeout(Some(0))
        .client_found_rows(true)
        .connect_attribute("program_name", application);
    let mode = Mode::of(params).map_err(Error::lasting)?;
    let answer = match Conn::new(plain.clone().ssl_opts(mode.settings(params)?)).await {
        Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer))
            if mode == Mode::Preferred =>
        {
            Conn::new(plain).await
        }
        answer => answer,
    };
    let mut connection = answer.map_err(|error| errors::at_logon(error, password.is_some()))?;
    connection.query_drop(SESSION).await?;
    Ok(connection)
}

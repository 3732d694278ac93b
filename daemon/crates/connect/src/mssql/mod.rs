//! Logging on to SQL Server, and telling which of its errors are worth another try.

mod ado;
mod params;

pub(crate) use ado::is_ado;
pub use params::Params;

use crate::{Error, Result};
use socket2::{SockRef, TcpKeepalive};
use std::io::ErrorKind::{InvalidData, InvalidInput, NotFound};
use std::time::Duration;
use tiberius::Config;
use tiberius::error::Error as Tds;
use tokio::net::TcpStream;
use tokio_util::compat::{Compat, TokioAsyncWriteCompatExt};

/// If one of a client's futures is dropped, it is left in the middle of a packet. Connect again then.
pub type Client = tiberius::Client<Compat<TcpStream>>;

/// A dead server is noticed within a minute, though a statement may take any time.
const KEEPALIVE: TcpKeepalive = TcpKeepalive::new()
    .with_time(Duration::from_secs(20))
    .with_interval(Duration::from_secs(10))
    .with_retries(3);

/// Whether an error's number says that the transaction met another, or a shortage, and may be tried
/// again: data moved under a scan, no lock or memory was to be had, a deadlock, a snapshot conflict or DDL under one,
/// a temporal table's row that is newer than the transaction.
pub fn means_busy(number: u32) -> bool {
    [601, 701, 1204, 1205, 1222, 3960, 3961, 8645, 8651, 13535, 41301, 41302, 41305, 41325, 41839]
        .contains(&number)
}

/// "Cannot open database", which is also what a misspelt name gets.
const CANNOT_OPEN: u32 = 4060;

/// Whether an error's number says that the session is gone, or the database is away for the moment.
pub fn means_lost(number: u32) -> bool {
    const LOST: [&[u32]; 3] = [
        // The session was killed, or the server is stopping, paused, full or being upgraded.
        &[596, 6005, 17142, 17809, 18401],
        // The database is being recovered or restored, or is failing over. Meanwhile it may be
        // read-only, and a login is told only that it cannot be opened.
        &[921, 922, 927, 952, 976, 978, 983, 3906, CANNOT_OPEN, 4064, 4221],
        // Azure SQL is moving or throttling it.
        &[10928, 10929, 40197, 40501, 40613, 49918, 49919, 49920],
    ];
    LOST.iter().any(|numbers| numbers.contains(&number))
}

/// `application` is what the server shows for the session, unless the URL gives a name.
pub async fn connect(params: &Params, application: &str) -> Result<Client> {
    let config = params.config(application)?;
    let logging_on = async {
        match log_on(config.clone(), params.host(), params.port()).await {
            Err(Tds::Routing { .. }) if params.confined => {
                Err(Error::lasting("the server redirects to another, which the job may not use")
                    .advise("Use a named connection."))
            }
            Err(Tds::Routing { host, port }) => {
                let host = host.split('\\').next().unwrap_or_default();
                Ok(log_on(config, host, port).await?)
            }
            Err(error @ Tds::Server(_)) if params.password()?.is_none() => Err(match Error::from(error) {
                error if error.transient => error,
                error => error.advise("No password was given. Put it in the URL (for a job's name, with --database), or in SQLCMDPASSWORD."),
            }),
            other => Ok(other?),
        }
    };
    let answer = tokio::time::timeout(params.logon_timeout(), logging_on).await;
    (answer.unwrap_or_else(|_| Err(Error::unanswered())))
        .map_err(|error| error.connecting(&params.public(), params.password_file.as_deref()))
}

async fn log_on(mut config: Config, host: &str, port: u16) -> Result<Client, Tds> {
    let stream = TcpStream::connect((host, port)).await?;
    stream.set_nodelay(true)?;
    SockRef::from(&stream).set_tcp_keepalive(&KEEPALIVE)?;
    config.host(host);
    config.port(port);
    tiberius::Client::connect(config, stream.compat_write()).await
}

fn numbered(number: u32, message: &str) -> Error {
    let message = format!("{} (error {number})", message.trim_end_matches('.'));
    let error = Error::new(means_busy(number) || means_lost(number), message);
    match number {
        CANNOT_OPEN => error
            .advise("Check the database's name, that it is online, and that the login may use it."),
        _ => error,
    }
}

impl From<Tds> for Error {
    fn from(error: Tds) -> Self {
        match error {
            Tds::Server(error) => numbered(error.code(), error.message()),
            Tds::Tls(message) if message.contains("certificate was rejected") => {
                // The rest of the driver's message is advice for programmers.
                let end = message.find(" To connect anyway").unwrap_or(message.len());
                Self::lasting(message[..end].trim_end_matches('.')).advise(
                    "Name the certificate of the server's authority with ca_file=FILE and the \
                     name in its own with host_name_in_certificate=NAME, or skip the check with \
                     trust_server_certificate=true.",
                )
            }
            // These kinds come of certificates that cannot be loaded, and of a failed handshake.
            Tds::Io { kind: InvalidData | InvalidInput | NotFound, message } => {
                Self::lasting(message)
            }
            Tds::Io { message, .. } => Self::new(true, message),
            Tds::Protocol(message) if message.contains("encryption level") => {
                Self::lasting("the server does not offer encryption")
                    .advise("Set up TLS on the server, or go without it with encrypt=disable.")
            }
            error => Self::lasting(error.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::numbered;

    #[test]
    fn a_database_that_cannot_be_opened_is_tried_again_and_a_wrong_password_is_not() {
        let away = numbered(4060, "Cannot open database \"shop\" requested by the login.");
        assert!(away.transient && away.advice.unwrap().contains("the database's name"));
        assert!(!numbered(18456, "Login failed for user 'loader'.").transient);
    }
}

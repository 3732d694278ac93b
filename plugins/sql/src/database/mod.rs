//! The databases that the module reads.

mod driver;
mod mssql;
mod postgres;
mod postgres_values;
mod session;
mod sqlite;
mod tds_values;

use longshore_connect::Url;
use longshore_plugin_api::Result;

use self::driver::Waiter;
use crate::options::Request;
use crate::outbox::Stop;

pub use self::session::{Database, PrimaryKey};

pub fn open(request: &Request, stop: Stop) -> Result<Box<dyn Database>> {
    Ok(match &request.url {
        Url::Sqlite(path) => Box::new(sqlite::Sqlite::open(path, request.confined, stop)?),
        Url::Postgres(params) => Box::new(postgres::Postgres::open(params, Waiter::new(stop)?)?),
        Url::Mssql(params) => Box::new(mssql::Mssql::open(params, Waiter::new(stop)?)?),
    })
}

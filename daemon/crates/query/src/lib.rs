//! Reading rows from a database: one read-only connection, which streams them with exact values.
//!
//! Of Longshore's crates it may use only `connect` and `plugin-api`, whose errors it gives.

#![forbid(unsafe_code)]

mod dialect;
mod driver;
mod mssql;
mod mysql;
mod mysql_values;
mod postgres;
mod postgres_values;
mod session;
mod sqlite;
mod stop;
mod tds_values;
mod value;

use longshore_connect::Url;
use longshore_plugin_api::Result;

pub use dialect::{Binding, Column, Dialect, Statement, Subject};
pub use session::{Database, PrimaryKey, Sink};
pub use stop::Stop;
pub use value::{Value, decimal};

use driver::Waiter;

/// `confined` says that a file's path has no links in it, and must not have gained one.
pub fn open(url: &Url, confined: bool, stop: Stop) -> Result<Box<dyn Database>> {
    Ok(match url {
        Url::Sqlite(path) => Box::new(sqlite::Sqlite::open(path, confined, stop)?),
        Url::Postgres(params) => Box::new(postgres::Postgres::open(params, Waiter::new(stop)?)?),
        Url::Mssql(params) => Box::new(mssql::Mssql::open(params, Waiter::new(stop)?)?),
        Url::Mysql(params) => Box::new(mysql::Mysql::open(params, Waiter::new(stop)?)?),
    })
}

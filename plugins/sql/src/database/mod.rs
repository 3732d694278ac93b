//! What the module needs of a database.

mod mssql;
mod postgres;
mod sqlite;
mod tds_values;

use std::pin::pin;
use std::time::Duration;

use longshore_connect::Url;
use longshore_plugin_api::{Error, Result};
use tokio::runtime::{Builder, Runtime};

use crate::dialect::{Column, Dialect, Statement};
use crate::options::{Request, Subject};
use crate::value::Value;
use crate::worker::Stop;

/// What the servers show for the module's sessions.
const APPLICATION: &str = "longshore sql source";

/// How often a wait looks whether the source was closed.
const POLL: Duration = Duration::from_millis(20);

pub type Sink<'a> = dyn FnMut(&[Value]) -> Result<()> + 'a;

#[derive(Default)]
pub struct PrimaryKey {
    /// None if the table has no primary key.
    pub columns: Vec<String>,
    /// It keeps NULL and repeats out of all that a SELECT from the table gives.
    pub holds: bool,
}

/// A connection inside a transaction that is never committed. After an error it is only dropped.
pub trait Database {
    fn dialect(&self) -> Dialect;

    /// `keyed` says that a query will have to stand inside another.
    fn columns(&mut self, subject: &Subject, keyed: bool) -> Result<Vec<Column>>;

    fn primary_key(&mut self, table: &[String]) -> Result<PrimaryKey>;

    /// Gives `sink` each row as it arrives.
    fn stream(&mut self, statement: &Statement, sink: &mut Sink) -> Result<()>;

    /// The first value of each row, as text.
    fn texts(&mut self, sql: &str, parameters: &[&str]) -> Result<Vec<String>> {
        let parameters = parameters.iter().map(|&text| Value::spelled(text.into())).collect();
        let mut texts = Vec::new();
        self.stream(&Statement { sql: sql.into(), parameters }, &mut |row| {
            texts.extend(row.first().map(Value::to_string));
            Ok(())
        })?;
        Ok(texts)
    }
}

pub fn open(request: &Request, stop: Stop) -> Result<Box<dyn Database>> {
    Ok(match &request.url {
        Url::Sqlite(path) => Box::new(sqlite::Sqlite::open(path, request.confined, stop)?),
        Url::Postgres(params) => Box::new(postgres::Postgres::open(params, Waiter::new(stop)?)?),
        Url::Mssql(params) => Box::new(mssql::Mssql::open(params, Waiter::new(stop)?)?),
    })
}

/// Runs a driver's futures from blocking code.
struct Waiter {
    runtime: Runtime,
    stop: Stop,
}

impl Waiter {
    fn new(stop: Stop) -> Result<Self> {
        match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => Ok(Self { runtime, stop }),
            Err(error) => Err(Error::transient(format!("cannot set up a connection: {error}"))),
        }
    }

    /// Gives up on `future` once the source is closed.
    fn wait<T>(&self, future: impl Future<Output = Result<T>>) -> Result<T> {
        let mut future = pin!(future);
        self.runtime.block_on(async {
            loop {
                match tokio::time::timeout(POLL, &mut future).await {
                    Ok(output) => return output,
                    Err(_) => self.stop.check()?,
                }
            }
        })
    }
}

/// A statement failed.
fn failed(error: impl Into<longshore_connect::Error>) -> Error {
    sorted(error.into(), Error::fatal)
}

/// Logging on failed.
fn refused(error: longshore_connect::Error) -> Error {
    sorted(error, Error::invalid_options)
}

fn sorted(error: longshore_connect::Error, lasting: fn(String) -> Error) -> Error {
    let message = match error.advice {
        Some(advice) => format!("{}. {}", error.message, advice.trim_end_matches('.')),
        None => error.message,
    };
    if error.transient { Error::transient(message) } else { lasting(message) }
}

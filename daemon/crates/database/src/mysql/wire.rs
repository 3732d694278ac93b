//! A connection that is waited on from ordinary blocking code.

use super::error;
use crate::Datum;
use crate::waiting::Waiter;
use longshore_connect::mysql::{Params, connect};
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Fault, Result};
use mysql_async::consts::{ColumnType, StatusFlags};
use mysql_async::prelude::Queryable;
use mysql_async::{Column, Conn, Row, Value};
use std::sync::Arc;
use std::time::Duration;

pub struct Wire {
    /// `None` once a call was given up, which leaves the connection in the middle of a message.
    client: Option<Conn>,
    waiter: Waiter,
    params: Params,
    application: String,
}

/// What the last of some statements gave.
#[derive(Default)]
pub struct Answer {
    pub columns: Arc<[Column]>,
    pub rows: Vec<Vec<Datum>>,
    pub changed: u64,
    pub warnings: u16,
    pub in_transaction: bool,
}

impl Answer {
    /// Of a statement that has just ended, and gave no rows.
    pub fn of(client: &Conn) -> Self {
        let status = client.last_ok_packet().map(|it| it.status_flags());
        Self {
            changed: client.affected_rows(),
            warnings: client.get_warnings(),
            in_transaction: status
                .is_some_and(|it| it.contains(StatusFlags::SERVER_STATUS_IN_TRANS)),
            ..Self::default()
        }
    }
}

impl Wire {
    pub fn connect(params: &Params, application: String, control: Control) -> Result<Self> {
        let waiter = Waiter::new(control)?;
        let client = Some(waiter.wait(connect(params, &application))??);
        Ok(Self { client, waiter, params: params.clone(), application })
    }

    /// Another session of the same user.
    pub fn sibling(&self) -> Result<Self> {
        Self::connect(&self.params, self.application.clone(), self.waiter.control.clone())
    }

    pub fn call<T>(
        &mut self,
        action: impl AsyncFnOnce(&mut Conn) -> mysql_async::Result<T>,
    ) -> Result<T> {
        let closed = || Fault::new(Cause::Connection, "the connection is closed");
        let mut client = self.client.take().ok_or_else(closed)?;
        let answer = self.waiter.wait(action(&mut client))?;
        if matches!(answer, Ok(_) | Err(mysql_async::Error::Server(_))) {
            self.client = Some(client);
        }
        answer.map_err(error::fault)
    }

    pub fn ask(&mut self, sql: &str) -> Result<Answer> {
        self.call(async |client| answer(client, sql.as_bytes(), usize::MAX).await)
    }
}

/// Keeps at most `most` rows.
pub async fn answer(client: &mut Conn, sql: &[u8], most: usize) -> mysql_async::Result<Answer> {
    let mut results = client.query_iter(sql).await?;
    let (mut columns, mut rows) = (Arc::default(), Vec::new());
    while let Some(next) = results.columns() {
        (columns, rows) = (next, Vec::new());
        while let Some(row) = results.next().await? {
            rows.extend((rows.len() < most).then(|| data(row, &columns)));
        }
    }
    // A later statement's error shows only here.
    results.drop_result().await?;
    Ok(Answer { columns, rows, ..Answer::of(client) })
}

fn data(row: Row, columns: &[Column]) -> Vec<Datum> {
    let datum = |(value, column): (Value, &Column)| {
        let Value::Bytes(bytes) = value else { return Datum::Null };
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        let ty = column.column_type();
        let is_number = ty.is_numeric_type() || ty == ColumnType::MYSQL_TYPE_NEWDECIMAL;
        match is_number.then(|| text.parse()) {
            Some(Ok(number)) => Datum::Integer(number),
            _ => Datum::Text(text),
        }
    };
    row.unwrap().into_iter().zip(columns).map(datum).collect()
}

/// Without a farewell the server logs the connection as aborted.
impl Drop for Wire {
    fn drop(&mut self) {
        if let Some(client) = self.client.take() {
            let leaving =
                async { tokio::time::timeout(Duration::from_secs(1), client.disconnect()).await };
            _ = self.waiter.runtime.block_on(leaving);
        }
    }
}

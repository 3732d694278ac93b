//! A connection that is waited on from ordinary blocking code.

use super::error;
use crate::Datum;
use crate::waiting::Waiter;
use longshore_connect::mssql::{Client, Params, connect};
use longshore_format::Value;
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Fault, Result};
use std::collections::BTreeMap;
use tiberius::{ColumnData, Query, Row};

/// A row whose values go by their columns' names. One that this server lacks reads as NULL.
#[derive(Default)]
pub struct Named(pub BTreeMap<String, Datum>);

impl Named {
    pub fn number(&self, column: &str) -> u64 {
        self.0.get(column).map_or(0, Datum::number)
    }

    pub fn is(&self, column: &str) -> bool {
        self.number(column) > 0
    }

    pub fn text(&self, column: &str) -> String {
        self.0.get(column).map(Datum::string).unwrap_or_default()
    }
}

pub struct Wire {
    /// `None` once a call was given up, which leaves the connection in the middle of a message.
    client: Option<Client>,
    waiter: Waiter,
    params: Params,
    application: String,
}

impl Wire {
    pub fn connect(params: &Params, application: String, control: Control) -> Result<Self> {
        let waiter = Waiter::new(control)?;
        let mut wire = Self { client: None, waiter, params: params.clone(), application };
        wire.reconnect().map(|()| wire)
    }

    pub fn reconnect(&mut self) -> Result<()> {
        self.client = Some(self.waiter.wait(connect(&self.params, &self.application))??);
        Ok(())
    }

    pub fn call<T>(
        &mut self,
        action: impl AsyncFnOnce(&mut Client) -> tiberius::Result<T>,
    ) -> Result<T> {
        let closed = || Fault::new(Cause::Connection, "the connection is closed");
        let mut client = self.client.take().ok_or_else(closed)?;
        let answer = self.waiter.wait(action(&mut client))?;
        self.client = Some(client);
        answer.map_err(error::fault)
    }

    /// The rows of each result. Without parameters `sql` is a plain batch, whose temporary tables
    /// and settings outlast it.
    pub fn results(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Vec<Vec<Datum>>>> {
        let results = self.rows(sql, params)?;
        let row = |row: Row| row.into_iter().map(datum).collect();
        Ok(results.into_iter().map(|rows| rows.into_iter().map(row).collect()).collect())
    }

    /// The rows of the last result.
    pub fn named(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Named>> {
        let named = |row: Row| {
            let names: Vec<_> = row.columns().iter().map(|it| it.name().to_owned()).collect();
            Named(names.into_iter().zip(row.into_iter().map(datum)).collect())
        };
        Ok(self.rows(sql, params)?.pop().into_iter().flatten().map(named).collect())
    }

    fn rows(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Vec<Row>>> {
        self.call(async |client| {
            if params.is_empty() {
                return client.simple_query(sql).await?.into_results().await;
            }
            let mut query = Query::new(numbered(sql, params));
            for param in params {
                match param {
                    // It only holds its place.
                    Datum::Null => query.bind(""),
                    Datum::Integer(number) => query.bind(*number),
                    Datum::Text(text) => query.bind(text.as_str()),
                }
            }
            query.query(client).await?.into_results().await
        })
    }
}

/// Respells `$1` as `@P1`, outside names and strings. A NULL is spelled out, since the driver sends
/// one with no type, which not every server takes.
pub fn numbered(sql: &str, params: &[Datum]) -> String {
    let (mut respelled, mut open, mut chars) = (String::new(), None, sql.chars().peekable());
    while let Some(c) = chars.next() {
        match (c, open) {
            ('\'' | '"', None) => open = Some(c),
            _ if Some(c) == open => open = None,
            _ => {}
        }
        if c != '$' || open.is_some() {
            respelled.push(c);
            continue;
        }
        let number: String = std::iter::from_fn(|| chars.next_if(char::is_ascii_digit)).collect();
        match number.parse::<usize>().ok().and_then(|it| params.get(it.checked_sub(1)?)) {
            Some(Datum::Null) => respelled += "NULL",
            _ => respelled += &format!("@P{number}"),
        }
    }
    respelled
}

/// Longshore's queries cast every other type to text. A user's script may select anything, unread.
fn datum(cell: ColumnData) -> Datum {
    let shown = |value: Value| Datum::Text(value.to_string());
    match cell {
        ColumnData::Bit(Some(bit)) => Datum::Integer(bit.into()),
        ColumnData::U8(Some(number)) => Datum::Integer(number.into()),
        ColumnData::I16(Some(number)) => Datum::Integer(number.into()),
        ColumnData::I32(Some(number)) => Datum::Integer(number.into()),
        ColumnData::I64(Some(number)) => Datum::Integer(number),
        ColumnData::F32(Some(real)) => shown(Value::Float32(real)),
        ColumnData::F64(Some(real)) => shown(Value::Float64(real)),
        ColumnData::Binary(Some(bytes)) => shown(Value::Bytes(&bytes)),
        ColumnData::String(Some(text)) => Datum::Text(text.into_owned()),
        _ => Datum::Null,
    }
}

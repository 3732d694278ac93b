//! Statements and transactions.

use super::connection::{ORPHAN, Sqlite};
use super::dialect::DIALECT;
use crate::{Datum, Dialect, Session};
use longshore_model::fault::{Cause, Fault, Result};
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Statement};

impl Session for Sqlite {
    fn dialect(&self) -> &'static dyn Dialect {
        DIALECT
    }

    fn begin(&mut self) -> Result<()> {
        let part = self.enclosure.begin(DIALECT);
        self.script(part.as_deref().unwrap_or("BEGIN IMMEDIATE"))
    }

    fn begin_trial(&mut self) -> Result<()> {
        let part = self.enclosure.begin(DIALECT);
        self.script(part.as_deref().unwrap_or("BEGIN"))
    }

    fn commit(&mut self) -> Result<()> {
        if self.enclosure != crate::Enclosure::None && self.deferred_violations() {
            return Err(Fault::new(Cause::Row, ORPHAN));
        }
        let part = self.enclosure.commit(DIALECT);
        self.script(part.as_deref().unwrap_or("COMMIT"))
    }

    fn rollback(&mut self) -> Result<()> {
        let part = self.enclosure.rollback(DIALECT);
        self.script(part.as_deref().unwrap_or("ROLLBACK"))
    }

    fn enclose(&mut self) -> Result<()> {
        self.begin().map(|()| self.enclosure = crate::Enclosure::Between)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.with(|connection| connection.execute_batch(sql))
    }

    fn execute(&mut self, sql: &str, params: &[Datum]) -> Result<u64> {
        let deferred = self.defers || self.deferred_violations();
        let changed = self.with(|connection| bound(connection, sql, params)?.raw_execute())?;
        if self.deferred_violations() && !deferred {
            return Err(Fault::new(Cause::Row, ORPHAN));
        }
        Ok(changed as u64)
    }

    fn query(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Vec<Datum>>> {
        self.with(|connection| {
            let mut statement = bound(connection, sql, params)?;
            let width = statement.column_count();
            let rows = statement.raw_query();
            rows.mapped(|row| (0..width).map(|i| row.get_ref(i).map(datum)).collect()).collect()
        })
    }

    /// A name in double quotes that no column has would pass for a string. A query fires no trigger, so
    /// there it can be refused.
    fn validate(&mut self, sql: &str) -> Result<()> {
        let takes_strings = |db: &mut Self, on| {
            let set = db.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, on);
            set.map(drop).map_err(|error| db.fault(error))
        };
        takes_strings(self, !sql.starts_with("SELECT"))?;
        let planned = self.query(&format!("EXPLAIN {sql}"), &[]);
        takes_strings(self, true).and(planned.map(drop))
    }
}

fn bound<'c>(
    connection: &'c Connection,
    sql: &str,
    params: &[Datum],
) -> rusqlite::Result<Statement<'c>> {
    let mut statement = connection.prepare(sql)?;
    for (index, param) in params.iter().enumerate() {
        let value = match param {
            Datum::Null => ValueRef::Null,
            Datum::Integer(number) => ValueRef::Integer(*number),
            Datum::Text(text) => ValueRef::from(text.as_str()),
        };
        let name = format!("${}", index + 1);
        statement.raw_bind_parameter(name.as_str(), value)?;
    }
    Ok(statement)
}

pub fn datum(value: ValueRef) -> Datum {
    match value {
        ValueRef::Null => Datum::Null,
        ValueRef::Integer(number) => Datum::Integer(number),
        ValueRef::Real(number) => Datum::Text(number.to_string()),
        ValueRef::Text(text) => Datum::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(bytes) => Datum::Text(format!("\\x{}", hex::encode(bytes))),
    }
}

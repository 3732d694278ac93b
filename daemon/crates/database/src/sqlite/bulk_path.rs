//! Prepared inserts of many rows each.

use super::connection::{ORPHAN, Sqlite};
use super::encode::{self, Lent};
use crate::{BulkPath, Extent, Rows, TableName, Type};
use longshore_model::fault::{Cause, Fault, Result};

/// More rows than this in one INSERT are no faster.
const ROWS_AT_ONCE: usize = 50;

const MOST_PARAMETERS: usize = 32_766;

impl BulkPath for Sqlite {
    fn copy(
        &mut self,
        table: &TableName,
        columns: &[String],
        rows: &Rows,
        extent: Extent,
    ) -> Result<()> {
        // With FAIL a statement keeps no copy of the pages that it changes. Whoever goes on after a
        // fault has a savepoint to go back to.
        let head = format!("INSERT OR FAIL INTO {} ({}) VALUES ", table.sql(), columns.join(", "));
        let tuple = format!("({})", vec!["?"; columns.len()].join(","));
        let many = ROWS_AT_ONCE.min(MOST_PARAMETERS / columns.len());
        let mut rows = rows.iter(extent);
        self.with(|connection| {
            for at_once in [many, 1] {
                if rows.len() < at_once {
                    continue;
                }
                let sql = format!("{head}{}", vec![tuple.as_str(); at_once].join(","));
                let mut statement = connection.prepare_cached(&sql)?;
                while rows.len() >= at_once {
                    let values = rows.by_ref().take(at_once).flat_map(encode::values);
                    for (index, value) in values.enumerate() {
                        // SAFETY: the rows outlive this borrowing of the statement, and the cache
                        // clears its parameters when it takes it back.
                        statement.raw_bind_parameter(index + 1, unsafe { Lent::new(value) })?;
                    }
                    statement.raw_execute()?;
                }
            }
            Ok(())
        })?;
        if !self.defers && self.deferred_violations() {
            Err(Fault::new(Cause::Row, ORPHAN))
        } else {
            Ok(())
        }
    }

    /// Its primary key is the record's number.
    fn seal(&mut self, _work: &TableName) -> Result<()> {
        Ok(())
    }

    /// The client converts to every type.
    fn check_values(&mut self, _ty: &Type, _values: &[&str]) -> Result<Vec<(usize, String)>> {
        Ok(Vec::new())
    }
}

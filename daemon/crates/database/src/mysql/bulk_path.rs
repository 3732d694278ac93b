//! Staging rows, and having the server judge the values that the client cannot.

use super::bulk::Bulk;
use super::connection::{Mysql, Written};
use super::dialect::{DIALECT, string};
use crate::{BulkPath, Extent, Rows, Session, TableName, Type, joined};
use longshore_model::fault::{Cause, Result};
use longshore_model::text::abridged;

const TRIAL: &str = "longshore_values";

impl BulkPath for Mysql {
    /// If it fails, some rows may be there, and changed. In a transaction, the caller takes them back.
    fn copy(
        &mut self,
        table: &TableName,
        columns: &[String],
        rows: &Rows,
        extent: Extent,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        if self.transaction.is_none() {
            self.open(false)?;
            let copied = self.copy(table, columns, rows, extent);
            let closed = self.close(copied.is_ok());
            return copied.and(closed);
        }
        self.note_write(Written::Own);
        Bulk::new(self, table.sql(), columns)?.send(self, &Vec::from_iter(rows.iter(extent)))
    }

    /// TRUNCATE would commit, and the rows that DELETE leaves behind would slow each later batch.
    fn scratch(&mut self, columns: &str, _schema: &str) -> Result<TableName> {
        let table = DIALECT.scratch_table();
        let rest = format!("({columns}) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4");
        self.make_temporary(&table.sql(), &rest).map(|()| table)
    }

    /// Its primary key is the record's number.
    fn seal(&mut self, _work: &TableName) -> Result<()> {
        Ok(())
    }

    /// They are inserted into a column of the type. Those that fail are found by halving.
    fn check_values(&mut self, ty: &Type, values: &[&str]) -> Result<Vec<(usize, String)>> {
        let Some(declared) = &ty.checked_as else { return Ok(Vec::new()) };
        self.make_temporary(TRIAL, &format!("(n serial PRIMARY KEY, value {declared})"))?;
        let (mut refused, mut left) =
            (Vec::new(), Vec::from_iter((!values.is_empty()).then_some(0..values.len())));
        while let Some(part) = left.pop() {
            let rows =
                joined(values[part.clone()].iter().map(|it| format!("({})", string(it))), ", ");
            match self.execute(&format!("INSERT INTO {TRIAL} (value) VALUES {rows}"), &[]) {
                Ok(_) => {}
                Err(fault) if fault.cause != Cause::Row => return Err(fault),
                Err(_) if part.len() == 1 => {
                    let value = abridged(values[part.start], 60);
                    let why = format!(
                        "{value:?} does not fit {declared}; correct it, or change the column"
                    );
                    refused.push((part.start, why));
                }
                Err(_) => {
                    let middle = part.start.midpoint(part.end);
                    left.extend([middle..part.end, part.start..middle]);
                }
            }
        }
        Ok(refused)
    }
}

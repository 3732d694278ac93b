//! Getting many rows into a table at once.

use super::Session;
use crate::{Extent, Rows, TableName, Type};
use longshore_model::fault::Result;

pub trait BulkPath: Session {
    /// Inserts rows by the database's bulk path. `columns` are quoted already.
    fn copy(
        &mut self,
        table: &TableName,
        columns: &[String],
        rows: &Rows,
        extent: Extent,
    ) -> Result<()>;

    /// An empty table that no other connection sees, at least until the transaction ends. Its columns
    /// have [`RECORD`](crate::apply::RECORD) among them, and stay the same until it is dropped.
    fn scratch(&mut self, columns: &str, _schema: &str) -> Result<TableName> {
        self.script(&self.dialect().empty_scratch(columns))?;
        Ok(self.dialect().scratch_table())
    }

    /// Makes the [usual scratch table](crate::Dialect::scratch_table) of a query's rows, and counts them.
    /// It is only for use while [comparing](crate::Applying::comparing). `None`, with nothing done,
    /// if that would be no faster than to fill one, or has not worked.
    fn scratch_as(&mut self, _query: &str) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Readies a filled work table for being read a range at a time. It may have been sealed before.
    fn seal(&mut self, work: &TableName) -> Result<()>;

    /// The places in `values` that do not convert to a type that only the server knows, and why.
    fn check_values(&mut self, ty: &Type, values: &[&str]) -> Result<Vec<(usize, String)>>;
}

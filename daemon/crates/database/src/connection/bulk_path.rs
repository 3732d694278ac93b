//! Getting many rows into a table at once.

use super::Session;
use crate::rules::Placement;
use crate::{Extent, Rows, TableName, Type};
use longshore_model::fault::{Fault, Result};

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

    /// Spreads a new work table, which has its place, over the servers as its target is spread. From then
    /// on [`Self::copy`] fills in that place. This and the next two are asked only about a target with shards.
    fn lay_beside(&mut self, _work: &TableName, _placement: &Placement) -> Result<()> {
        Ok(())
    }

    fn lies_beside(&mut self, _work: &TableName, _placement: &Placement) -> Result<bool> {
        Ok(true)
    }

    /// Like [`Self::scratch`], for a table that lies beside a target. It lasts until the commit, and
    /// `columns` have its place among them.
    fn scratch_beside(&mut self, _columns: &str, placement: &Placement) -> Result<TableName> {
        Err(Fault::job(format!("no table can be made beside {}", placement.target)))
    }

    /// Readies a filled work table for being read a range at a time. It may have been sealed before.
    fn seal(&mut self, work: &TableName) -> Result<()>;

    /// The places in `values` that do not convert to a type that only the server knows, and why.
    fn check_values(&mut self, ty: &Type, values: &[&str]) -> Result<Vec<(usize, String)>>;
}

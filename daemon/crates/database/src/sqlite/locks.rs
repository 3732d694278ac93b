//! A lock file for each job. A transaction that writes keeps all others out by itself.

use super::connection::Sqlite;
use super::lock_file::Held;
use crate::{Leases, Locks, Neighbours, Session, TableName};
use longshore_model::fault::Result;
use longshore_model::name::JobName;

impl Neighbours for Sqlite {}

impl Leases for Sqlite {
    fn why_no_leases(&self) -> Option<&'static str> {
        Some(
            "SQLite is a file that takes one writer at a time, and its locks do not hold between hosts",
        )
    }
}

impl Locks for Sqlite {
    fn hold(&mut self, job: &JobName) -> Result<bool> {
        let Some(path) = &self.path else { return Ok(true) };
        self.held = Held::take(path, job)?;
        Ok(self.held.is_some())
    }

    fn exclude_other_setups(&mut self) -> Result<()> {
        // There is only ever one writer.
        Ok(())
    }

    /// The transaction keeps all other writers out already.
    fn pin(&mut self, _table: &TableName, _alone: bool) -> Result<Option<String>> {
        Ok(self.value("PRAGMA schema_version", &[])?.shown())
    }
}

//! Application locks for jobs and setups, and making sure that a target stands still.
//!
//! A transaction that has written to a table holds off ALTER TABLE until it ends, but no lock does
//! only that, beforehand. So the columns are read at the start, and again before the commit.

use super::connection::{Mssql, Pin, SETTINGS};
use crate::{Datum, Leases, Locks, MARK, Neighbours, Session, TableName};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::JobName;
use longshore_model::text::digest;

const COLUMNS: &str = "
    SELECT object_id, name, system_type_id, max_length, precision, scale, collation_name, is_nullable
    FROM sys.columns WHERE object_id = OBJECT_ID($1) ORDER BY column_id";

const VERSION: &str = "
    SELECT CONVERT(nvarchar(30), modify_date, 121), is_memory_optimized
    FROM sys.tables WHERE object_id = OBJECT_ID($1)";

impl Neighbours for Mssql {}

impl Leases for Mssql {
    fn why_no_leases(&self) -> Option<&'static str> {
        Some(
            "SQL Server has no timeout for a silent session, so a frozen loader would keep its share",
        )
    }
}

impl Locks for Mssql {
    fn hold(&mut self, job: &JobName) -> Result<bool> {
        let held = self.lock(&format!("job:{job}"), "Session", 0)?;
        if !held {
            // Babelfish goes down, with all its sessions, at the fifth refusal in one of them.
            self.wire.reconnect()?;
            self.script(SETTINGS)?;
        }
        Ok(held)
    }

    fn exclude_other_setups(&mut self) -> Result<()> {
        let had = self.lock("setup", "Transaction", -1)?;
        had.then_some(()).ok_or_else(|| Fault::new(Cause::Busy, "deadlock with another setup"))
    }

    fn pin(&mut self, table: &TableName, alone: bool) -> Result<Option<String>> {
        let name = [Datum::Text(table.sql())];
        let Some(version) = self.query(VERSION, &name)?.pop() else { return Ok(None) };
        // A memory-optimized table has no locks.
        if alone && version[1].number() == 0 {
            self.script(&format!("SELECT TOP 1 1 FROM {} WITH (TABLOCKX, HOLDLOCK)", table.sql()))?;
        }
        let columns = self.query(COLUMNS, &name)?;
        let shown: Vec<_> = columns.iter().flatten().chain(&version).map(Datum::shown).collect();
        self.pins.push(Pin { table: table.clone(), columns });
        Ok(Some(serde_json::json!(shown).to_string()))
    }
}

impl Mssql {
    /// False if another session has the lock for longer than `patience`, in milliseconds.
    fn lock(&mut self, purpose: &str, owner: &str, patience: i32) -> Result<bool> {
        let sql = format!(
            "DECLARE @answer int, @name nvarchar(255) = concat($1, ':', DB_ID()); \
             EXEC @answer = sp_getapplock @name, 'Exclusive', '{owner}', {patience}; \
             SELECT CASE WHEN @answer >= 0 THEN 1 ELSE 0 END"
        );
        Ok(self.value(&sql, &[Datum::Text(format!("{MARK}{}", digest(purpose)))])?.number() == 1)
    }
}

/// Fails if a column has changed since its table was pinned.
pub fn check_pins(db: &mut Mssql) -> Result<()> {
    for Pin { table, columns } in std::mem::take(&mut db.pins) {
        if db.query(COLUMNS, &[Datum::Text(table.sql())])? != columns {
            let why = format!("{table} was changed under the run");
            return Err(Fault::new(Cause::TargetChanged, why));
        }
    }
    Ok(())
}

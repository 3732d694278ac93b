//! Making sure that a target stands still during a transaction.
//!
//! A transaction that has written to a table holds off ALTER TABLE until it ends, but no lock does
//! only that, beforehand. So the columns are read at the start, and again before the commit.

use super::Mssql;
use crate::{Database, Datum, TableName};
use longshore_model::fault::{Cause, Fault, Result};

const COLUMNS: &str = "
    SELECT object_id, name, system_type_id, max_length, precision, scale, collation_name, is_nullable
    FROM sys.columns WHERE object_id = OBJECT_ID($1) ORDER BY column_id";

const VERSION: &str = "
    SELECT CONVERT(nvarchar(30), modify_date, 121), is_memory_optimized
    FROM sys.tables WHERE object_id = OBJECT_ID($1)";

/// A target, and its columns when the transaction began.
pub struct Pin {
    table: TableName,
    columns: Vec<Vec<Datum>>,
}

/// See [`Database::pin`].
pub fn pin(db: &mut Mssql, table: &TableName, alone: bool) -> Result<Option<String>> {
    let name = [Datum::Text(table.sql())];
    let Some(version) = db.query(VERSION, &name)?.pop() else { return Ok(None) };
    // A memory-optimized table has no locks.
    if alone && version[1].number() == 0 {
        db.script(&format!("SELECT TOP 1 1 FROM {} WITH (TABLOCKX, HOLDLOCK)", table.sql()))?;
    }
    let columns = db.query(COLUMNS, &name)?;
    let shown: Vec<_> = columns.iter().flatten().chain(&version).map(Datum::shown).collect();
    db.pins.push(Pin { table: table.clone(), columns });
    Ok(Some(serde_json::json!(shown).to_string()))
}

/// Fails if a column has changed since its table was pinned.
pub fn check(db: &mut Mssql) -> Result<()> {
    for Pin { table, columns } in std::mem::take(&mut db.pins) {
        if db.query(COLUMNS, &[Datum::Text(table.sql())])? != columns {
            let why = format!("{table} was changed under the run");
            return Err(Fault::new(Cause::TargetChanged, why));
        }
    }
    Ok(())
}

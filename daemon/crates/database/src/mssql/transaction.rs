//! Committing only the transaction that was begun, and for good.

use crate::Datum;
use longshore_model::fault::{Cause, Fault, Result};

/// How deep each transaction is nested. A stray COMMIT in a trigger then commits nothing, and a
/// transaction that a trigger has begun in place of this one shows by its depth.
pub const DEPTH: usize = 4;

/// Answers with the transaction's depth, and the database's durability. On Azure, DB_ID() is not the
/// id in `sys.databases`.
pub fn committing() -> String {
    format!(
        "DECLARE @depth int; SET @depth = @@TRANCOUNT; IF @depth = {DEPTH} BEGIN {} END;
        SELECT @depth, (SELECT delayed_durability FROM sys.databases WHERE name = DB_NAME())",
        "COMMIT TRANSACTION; ".repeat(DEPTH)
    )
}

/// What is left to do before the commit is on disk.
pub fn after_commit(answer: &[Datum]) -> Result<Option<&'static str>> {
    match answer {
        [depth, ..] if depth.number() != DEPTH as u64 => Err(Fault::new(
            Cause::Database,
            "a trigger began or ended a transaction, so this one was not committed",
        )),
        // Delayed durability is off, or only allowed.
        [_, Datum::Integer(0 | 1)] => Ok(None),
        _ => Ok(Some("EXEC sys.sp_flush_log")),
    }
}

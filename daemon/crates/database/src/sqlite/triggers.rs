//! Triggers that answer a bad row by rolling back the whole transaction.
//!
//! Every such row would cost the work before it. So while records are applied these triggers abort
//! only the statement. They are as they were again before the commit, and nobody else sees a change.

use super::connection::Sqlite;
use crate::Session;
use longshore_job::{Flavor, tokens};
use longshore_model::fault::Result;
use longshore_model::name::quote;

/// A table's triggers fire in an order that follows their age, so they are all made again together.
const ROLLING_BACK: &str = "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' AND lower(tbl_name) IN (
    SELECT lower(tbl_name) FROM sqlite_schema WHERE type = 'trigger' AND sql LIKE '%rollback%') ORDER BY rowid";

pub fn aborting(db: &mut Sqlite, action: impl FnOnce(&Sqlite) -> Result<()>) -> Result<()> {
    let triggers = db.query(ROLLING_BACK, &[])?;
    let remake = |db: &mut Sqlite, spell: fn(&str) -> String| {
        triggers.iter().try_for_each(|row| {
            db.script(&format!("DROP TRIGGER main.{}", quote(&row[0].string())))?;
            db.script(&spell(&row[1].string()))
        })
    };
    remake(db, with_abort)?;
    action(db)?;
    remake(db, str::to_owned)
}

/// ABORT in place of each `RAISE(ROLLBACK, …)` and `OR ROLLBACK`.
fn with_abort(trigger: &str) -> String {
    let mut changed = trigger.to_owned();
    for window in tokens(trigger, Flavor::Sqlite).windows(3).rev() {
        let is = |place: usize, word: &str| window[place].1.eq_ignore_ascii_case(word);
        let resolves = (is(0, "insert") || is(0, "update")) && is(1, "or");
        if is(2, "rollback") && (resolves || (is(0, "raise") && is(1, "("))) {
            changed.replace_range(window[2].0.clone(), "ABORT");
        }
    }
    changed
}

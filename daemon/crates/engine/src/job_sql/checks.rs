//! Running a job's `[[check]]` queries, in the transaction that they may undo.

use longshore_database::Database;
use longshore_database::ledger::RunRow;
use longshore_job::Check;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::text::abridged;

/// How many of a failed check's rows are shown, and how much of each.
const SHOWN: (usize, usize) = (5, 400);

/// Runs them all, and fails with the first rows of each that finds any.
pub fn run(db: &mut dyn Database, checks: &[Check], advice: impl FnOnce() -> String) -> Result<()> {
    let mut lines = Vec::new();
    for check in checks {
        let rows = db.first_rows(&check.sql, SHOWN.0 + 1).map_err(|fault| mistake(check, fault))?;
        lines.extend(
            rows.first().map(|_| format!("the check {:?} failed, with these rows:", check.name)),
        );
        lines.extend(
            rows.iter()
                .take(SHOWN.0)
                .map(|row| format!("  {}", abridged(row, SHOWN.1).replace('\n', "\\n"))),
        );
        lines.extend(rows.get(SHOWN.0).map(|_| "  and more".to_owned()));
    }
    if lines.is_empty() {
        Ok(())
    } else {
        Err(Fault::new(Cause::Check, lines.join("\n")).advise(advice()))
    }
}

/// Finds the mistakes in them before any record is read.
pub fn validate(db: &mut dyn Database, checks: &[Check]) -> Result<()> {
    checks
        .iter()
        .try_for_each(|check| db.validate(&check.sql).map_err(|fault| mistake(check, fault)))
}

/// Runs them on the tables as they are, which shows whether they write. Returns a note on each that
/// finds rows already.
pub fn try_out(db: &mut dyn Database, checks: &[Check]) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for check in checks {
        let rows = db.first_rows(&check.sql, 1).map_err(|fault| mistake(check, fault))?;
        notes.extend(
            rows.first().map(|_| format!("the check {:?} finds rows before the load", check.name)),
        );
    }
    Ok(notes)
}

pub fn advice_for_load(run: &RunRow) -> String {
    format!(
        "The targets are as they were, and stay locked. Correct the input and run the job with \
         --from-start, correct the other tables or the check and run it again, or abandon the run with {}.",
        run.release_command()
    )
}

fn mistake(check: &Check, fault: Fault) -> Fault {
    match fault.cause {
        Cause::Row | Cause::Database => check.mistake(&fault.message),
        _ => fault,
    }
}

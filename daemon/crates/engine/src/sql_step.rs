//! Running a step's statements, and deciding which of their errors the job ignores.

use super::steps::{step_digest, step_name};
use super::trial::{self, Trial};
use longshore_database::Database;
use longshore_database::apply::Rollbacks;
use longshore_job::{Plan, Statements, batches, statements};
use longshore_model::fault::{Cause, Fault, Result, TableError};
use longshore_model::name::SqlName;
use longshore_model::text::{abridged, some_of};

/// Returns a note of the errors that were ignored, if any were. An entry of the list that meets one
/// is taken back whole.
pub fn execute(
    db: &mut dyn Database,
    plan: &Plan,
    step: &Statements,
    rollbacks: &Rollbacks,
    mut trial: Option<&mut Trial>,
) -> Result<Option<String>> {
    let (digest, place) = (step_digest(plan), format!("step {}", step_name(plan)));
    let mut ignored = Vec::new();
    for (index, sql) in step.sql.iter().enumerate() {
        if rollbacks.skips_statement(&digest, index) {
            ignored.push(format!("statement {}", index + 1));
            continue;
        }
        let mut last = sql.as_str();
        let pieces = match step.ignore_errors.is_empty() {
            true => vec![last],
            false => batches(sql, plan.flavor()),
        };
        let result = db.tentatively(|db| {
            pieces.into_iter().try_for_each(|piece| {
                last = piece;
                trial::script(db, piece, &place, trial.as_deref_mut())
            })
        });
        let (fault, has_ended) = match result {
            Ok(Ok(())) => continue,
            Ok(Err(fault)) => (fault, false),
            Err(fault) => (fault, true),
        };
        let error = fault.table_error.filter(|it| step.ignore_errors.contains(it));
        let subjects = error.map_or(Vec::new(), |it| blamed(last, plan, it, &fault.message));
        if !subjects.is_empty() && has_ended {
            rollbacks.skip_statement(&digest, index);
            return Err(Fault::new(Cause::RolledBack, fault.message));
        }
        // A name may be misused, or be one of several, while its table is there.
        let mut is_ignored = !subjects.is_empty();
        for table in subjects.iter().filter(|_| error == Some(TableError::MissingTable)) {
            is_ignored &= db.find(table)?.is_none();
        }
        if is_ignored {
            let message = abridged(&plan.text.conceal(&fault.message), 100);
            ignored.push(format!("statement {} ({message})", index + 1));
        } else if matches!(fault.cause, Cause::Row | Cause::Database) {
            let why = error.map_or("", |_| "; this is ignored only of the statement's own tables");
            return Err(plan.text.mistake(&format!("sql.{index}"), fault.message + why));
        } else {
            return Err(fault);
        }
    }
    Ok((!ignored.is_empty())
        .then(|| format!("{place} ignored the failure of {}", some_of(&ignored))))
}

/// The tables that the failed statement is about, if the error's `message` names one of them.
fn blamed(sql: &str, plan: &Plan, error: TableError, message: &str) -> Vec<SqlName> {
    let said: Vec<_> = longshore_model::text::words(message).collect();
    let is_named = |table: &SqlName| {
        let name: Vec<_> = longshore_model::text::words(&table.name.text).collect();
        said.windows(name.len().max(1)).any(|run| run == name)
    };
    let all = statements(sql, plan.flavor()).unwrap_or_default();
    all.iter().map(|it| it.subjects(error)).find(|it| it.iter().any(is_named)).unwrap_or_default()
}

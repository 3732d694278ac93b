//! Running a load's `before` or a SQL step, and deciding which of a step's errors the job ignores.

use super::session;
use super::trial::{self, Trial};
use longshore_database::Database;
use longshore_database::apply::Rollbacks;
use longshore_job::{Flavor, Job, Plan, SqlStep, batches, statements};
use longshore_model::fault::{Cause, Fault, Result, TableError};
use longshore_model::name::SqlName;
use longshore_model::text::{abridged, some_of};

/// Runs a SQL step, and returns a note of the errors that it ignored, if any. An entry of `sql`
/// that meets such an error is rolled back whole.
pub fn execute(
    db: &mut dyn Database,
    job: &Job,
    step: &SqlStep,
    rollbacks: &Rollbacks,
    mut trial: Option<&mut Trial>,
) -> Result<Option<String>> {
    let (key, place) = (step.label.index.to_string(), format!("step {}", step.label.name));
    let (flavor, mut ignored) = (job.flavor(), Vec::new());
    for (index, sql) in step.sql.iter().enumerate() {
        if rollbacks.skips_statement(&key, index) {
            ignored.push(format!("statement {}", index + 1));
            continue;
        }
        let mut last = sql.as_str();
        let pieces = match step.ignore_errors.is_empty() {
            true => vec![last],
            false => batches(sql, flavor),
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
        let subjects = error.map_or(Vec::new(), |it| blamed(last, flavor, it, &fault.message));
        if !subjects.is_empty() && has_ended {
            rollbacks.skip_statement(&key, index);
            return Err(Fault::new(Cause::RolledBack, fault.message));
        }
        // A database may say that a table is missing when its name is only misused, or when another
        // in the same list is missing. So the error is ignored only if none of the tables exists.
        let mut is_ignored = !subjects.is_empty();
        for table in subjects.iter().filter(|_| error == Some(TableError::MissingTable)) {
            is_ignored &= db.find(table)?.is_none();
        }
        if is_ignored {
            let message = abridged(&step.text.conceal(&fault.message), 100);
            ignored.push(format!("statement {} ({message})", index + 1));
        } else if matches!(fault.cause, Cause::Row | Cause::Database) {
            let why = error.map_or("", |_| "; this is ignored only of the statement's own tables");
            return Err(step.text.mistake(&format!("sql.{index}"), fault.message + why));
        } else {
            return Err(fault);
        }
    }
    Ok((!ignored.is_empty())
        .then(|| format!("{place} ignored the failure of {}", some_of(&ignored))))
}

/// The tables that the failed statement is about, if the error's `message` names one of them.
fn blamed(sql: &str, flavor: Flavor, error: TableError, message: &str) -> Vec<SqlName> {
    let said: Vec<_> = longshore_model::text::words(message).collect();
    let is_named = |table: &SqlName| {
        let name: Vec<_> = longshore_model::text::words(&table.name.text).collect();
        said.windows(name.len().max(1)).any(|run| run == name)
    };
    let all = statements(sql, flavor).unwrap_or_default();
    all.iter().map(|it| it.subjects(error)).find(|it| it.iter().any(is_named)).unwrap_or_default()
}

/// Runs the entries of `before` whose digests are not in `done`, and returns the digests of all.
pub fn run_before(
    db: &mut dyn Database,
    plan: &Plan,
    done: &[String],
    mut trial: Option<&mut Trial>,
) -> Result<Vec<String>> {
    for (index, sql) in plan.before.iter().enumerate() {
        if done.iter().any(|stored| plan.has_digest(sql, stored)) {
            session::repeat(db, [sql])?;
        } else {
            run_entry(db, &plan.text, (index, sql), trial.as_deref_mut())?;
        }
    }
    Ok(plan.before.iter().map(|sql| plan.digest(sql)).collect())
}

/// The same for a session that has the settings of the entries in `done` already.
pub fn run_owed(
    db: &mut dyn Database,
    plan: &Plan,
    done: &[String],
    mut trial: Option<&mut Trial>,
) -> Result<Vec<String>> {
    for (index, sql) in plan.before.iter().enumerate() {
        if !done.iter().any(|stored| plan.has_digest(sql, stored)) {
            run_entry(db, &plan.text, (index, sql), trial.as_deref_mut())?;
        }
    }
    Ok(plan.before.iter().map(|sql| plan.digest(sql)).collect())
}

/// The same for the `before` of steps that commit together.
pub fn run_first(
    db: &mut dyn Database,
    job: &Job,
    done: &[String],
    mut trial: Option<&mut Trial>,
) -> Result<Vec<String>> {
    let before = || job.together.iter().flat_map(|it| &it.before);
    for (index, sql) in before().enumerate() {
        match done.iter().any(|stored| job.text.has_digest(&job.name, sql, stored)) {
            true => session::repeat(db, [sql])?,
            false => run_entry(db, &job.text, (index, sql), trial.as_deref_mut())?,
        }
    }
    Ok(before().map(|sql| job.text.digest(&job.name, sql)).collect())
}

fn run_entry(
    db: &mut dyn Database,
    text: &longshore_job::JobText,
    (index, sql): (usize, &String),
    trial: Option<&mut Trial>,
) -> Result<()> {
    trial::script(db, sql, "`before`", trial).map_err(|fault| match fault.cause {
        Cause::Row | Cause::Database => {
            text.mistake(&format!("database.before.{index}"), fault.message)
        }
        _ => fault.within("`before`"),
    })
}

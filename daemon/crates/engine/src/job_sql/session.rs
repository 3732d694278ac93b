//! The settings that a job's own SQL makes, such as a search path or a role.
//!
//! That SQL runs once in a run, but a connection lasts only for an attempt. So each new connection
//! is given, in order, the statements that change nothing but the session. `leftovers.rs` has
//! what cannot be replayed.

use longshore_database::Database;
use longshore_job::{Job, Plan, statements};
use longshore_model::fault::{Cause, Result};

/// Gives a new connection the settings under which the job's step `index` looks for its tables. A
/// setting that is refused is passed over: it may need something that the job has yet to create,
/// and it is made again when its own SQL runs.
pub fn assume(db: &mut dyn Database, job: &Job, index: usize) -> Result<()> {
    if !job.sets_session() {
        return Ok(());
    }
    db.reset_session()?;
    try_each(db, job.sql_before(index).chain(job.steps[index].first_sql()))
}

/// Makes the settings of `sql`, and passes over one that is refused.
pub(super) fn try_each<'s>(
    db: &mut dyn Database,
    sql: impl IntoIterator<Item = &'s String>,
) -> Result<()> {
    settings(db, sql).into_iter().try_for_each(|setting| match db.job_script(setting) {
        Err(fault) if matches!(fault.cause, Cause::Row | Cause::Database | Cause::Permission) => {
            Ok(())
        }
        made => made,
    })
}

/// Puts the session as it is before any of the job's SQL.
pub fn reset(db: &mut dyn Database, job: &Job) -> Result<()> {
    if job.sets_session() { db.reset_session() } else { Ok(()) }
}

/// Puts the session as the steps before the step `index` have left it.
pub fn rewind(db: &mut dyn Database, job: &Job, index: usize) -> Result<()> {
    if !job.sets_session() {
        return Ok(());
    }
    db.reset_session()?;
    repeat(db, job.sql_before(index))
}

/// Puts the session as `plan`'s `before` has left it.
pub fn restore(db: &mut dyn Database, job: &Job, plan: &Plan) -> Result<()> {
    rewind(db, job, plan.index())?;
    repeat(db, plan.before.iter().filter(|_| job.sets_session()))
}

/// Makes the settings of SQL that has run already.
pub fn repeat<'s>(db: &mut dyn Database, sql: impl IntoIterator<Item = &'s String>) -> Result<()> {
    let made = settings(db, sql).into_iter().try_for_each(|setting| db.job_script(setting));
    made.map_err(|fault| fault.within("restoring the job's settings"))
}

pub(super) fn settings<'s>(
    db: &dyn Database,
    sql: impl IntoIterator<Item = &'s String>,
) -> Vec<&'s str> {
    let all =
        sql.into_iter().flat_map(|sql| statements(sql, db.dialect().flavor()).unwrap_or_default());
    all.filter(|statement| statement.is_setting()).map(|statement| statement.text).collect()
}

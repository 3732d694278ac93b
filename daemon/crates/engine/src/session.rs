//! The settings that a job's own SQL makes, such as a search path or a role.
//!
//! That SQL runs once a run, but a connection lasts only for an attempt. So each new one is given the
//! statements that change nothing but the session, in their order.

use longshore_database::Database;
use longshore_job::{Job, Plan, statements};
use longshore_model::fault::{Cause, Result};

/// Gives a new connection the settings under which the job looks for its tables. One that is refused
/// may need something that the job has yet to create, and is tried again in its place.
pub fn assume(db: &mut dyn Database, job: &Job, plans: &[Plan]) -> Result<()> {
    reset(db, job)?;
    let last = plans.len().saturating_sub(1);
    let sql = plans.iter().enumerate().flat_map(|(index, plan)| sql_of(plan, index < last));
    settings(db, sql).into_iter().try_for_each(|setting| match db.job_script(setting) {
        Err(fault) if matches!(fault.cause, Cause::Row | Cause::Database | Cause::Permission) => {
            Ok(())
        }
        made => made,
    })
}

/// Puts the session as the steps before `plan` have left it.
pub fn rewind(db: &mut dyn Database, job: &Job, plan: &Plan) -> Result<()> {
    reset(db, job)?;
    repeat(db, job.plans[..plan.index()].iter().flat_map(|plan| sql_of(plan, true)))
}

/// Puts the session as `plan`'s `before` has left it.
pub fn restore(db: &mut dyn Database, job: &Job, plan: &Plan) -> Result<()> {
    rewind(db, job, plan)?;
    repeat(db, &plan.before)
}

/// Makes the settings of SQL that has run already.
pub fn repeat<'s>(db: &mut dyn Database, sql: impl IntoIterator<Item = &'s String>) -> Result<()> {
    let made = settings(db, sql).into_iter().try_for_each(|setting| db.job_script(setting));
    made.map_err(|fault| fault.within("restoring the job's settings"))
}

fn reset(db: &mut dyn Database, job: &Job) -> Result<()> {
    let has_any = !settings(db, job.plans.iter().flat_map(|plan| sql_of(plan, true))).is_empty();
    if has_any { db.reset_session() } else { Ok(()) }
}

fn sql_of(plan: &Plan, with_after: bool) -> impl Iterator<Item = &String> {
    let own = plan.statements().into_iter().flat_map(|it| &it.sql);
    plan.before.iter().chain(own).chain(plan.after.iter().filter(move |_| with_after))
}

fn settings<'s>(db: &dyn Database, sql: impl IntoIterator<Item = &'s String>) -> Vec<&'s str> {
    let all =
        sql.into_iter().flat_map(|sql| statements(sql, db.dialect().flavor()).unwrap_or_default());
    all.filter(|statement| statement.is_setting()).map(|statement| statement.text).collect()
}

//! Adding the new tables' keys and indexes. One that the rows break is reported, and the rest go on.

use super::attempt::Attempt;
use super::crew;
use super::log::{self, LoggedTask};
use longshore_copy::finishing::Task;
use longshore_database::{Database, Datum};
use longshore_job::Flavor;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::text::{abridged, counted};

/// Returns the problems, those of earlier attempts too.
pub fn finish(
    attempt: &Attempt,
    db: &mut dyn Database,
    others: &mut [Box<dyn Database>],
) -> Result<Vec<String>> {
    let mut tasks: Vec<LoggedTask> = log::tasks(&attempt.run).read(db)?;
    tasks.retain(|it| !it.is_done);
    tasks.sort_by_key(|it| (it.task.round, it.task.queue));
    attempt.context.control.live().total = tasks.len() as u64;
    for round in tasks.chunk_by(|a, b| a.task.round == b.task.round) {
        let queues = Vec::from_iter(round.chunk_by(|a, b| a.task.queue == b.task.queue));
        crew::share_out(
            crew::all(db, others),
            &queues,
            |_| false,
            |db, queue, mishap| {
                queue.iter().try_for_each(|logged| {
                    attempt.context.control.proceed().and(mishap.check())?;
                    perform(attempt, &mut **db, logged).inspect_err(|_| _ = db.rollback())
                })
            },
        )?;
    }
    let mut failed: Vec<LoggedTask> = log::tasks(&attempt.run).read(db)?;
    failed.retain(|it| it.problem.is_some());
    // A key that could not be added cannot be checked either.
    failed.dedup_by(|a, b| a.task.subject == b.task.subject && a.task.round > b.task.round);
    Ok(failed.into_iter().filter_map(|it| it.problem).collect())
}

fn perform(
    attempt: &Attempt,
    db: &mut dyn Database,
    LoggedTask { number, task, .. }: &LoggedTask,
) -> Result<()> {
    let is_atomic = db.dialect().capabilities().transactional_ddl;
    if is_atomic {
        db.begin()?;
    }
    let failure = match task.statements.iter().try_for_each(|sql| db.script(sql)) {
        Err(fault) if fault.cause == Cause::Permission && task.may_be_denied => Some(fault),
        Err(fault) if !matches!(fault.cause, Cause::Row | Cause::Database) => {
            return Err(fault.within(&task.subject));
        }
        done => done.err(),
    };
    if is_atomic && failure.is_some() {
        // The fault may have ended the transaction already.
        _ = db.rollback();
    }
    if !is_atomic || failure.is_some() {
        db.begin()?;
    }
    let problem = problem(db, task, failure)?;
    let done = LoggedTask { number: *number, task: task.clone(), is_done: true, problem };
    log::tasks(&attempt.run).change(db, *number, &done)?;
    attempt.commit(db, "task")?;
    attempt.context.control.live().done += 1;
    attempt.submission().setbacks.failures = 0;
    Ok(())
}

fn problem(db: &mut dyn Database, task: &Task, failure: Option<Fault>) -> Result<Option<String>> {
    let subject = &task.subject;
    if let Some([count, example]) =
        task.orphans.as_ref().filter(|_| failure.is_some() || task.statements.is_empty())
        && let Ok(orphans) = db.tentatively(|db| db.value(count, &[]))?
        && orphans.number() > 0
    {
        let key = Vec::from_iter(db.query(example, &[])?.concat().iter().filter_map(Datum::shown))
            .join(", ");
        let (rows, key) = (counted(orphans.number(), "row"), abridged(&key, 200));
        return Ok(Some(format!(
            "{subject} is broken by {rows} of the source, such as one with {key}; it holds for new rows"
        )));
    }
    let Some(fault) = failure else { return Ok(None) };
    // An attempt that was cut off has done it.
    if task
        .probe
        .as_ref()
        .map(|sql| db.query(sql, &[]))
        .transpose()?
        .is_some_and(|rows| !rows.is_empty())
    {
        return Ok(None);
    }
    // MySQL takes a name in double quotes only when it is told to.
    let first =
        if db.dialect().flavor() == Flavor::Mysql { "SET sql_mode = 'ANSI_QUOTES'; " } else { "" };
    let (verb, sql) =
        (if task.may_be_denied { "moved" } else { "made" }, task.statements.join("; "));
    Ok(Some(format!("{subject} was not {verb}: {fault}; once that is mended, run {first}{sql}")))
}

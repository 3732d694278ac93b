//! Being one of several loaders.
//!
//! The loader that holds the job's lock *leads*: it makes an ordinary attempt, and so sets the run up and applies
//! it. The others take lanes, and try for the lock between any two. So the last one standing finishes the run.

mod follower;
mod journal;

use crate::berth::lead;
use crate::job_sql::session;
use crate::submission::{Context, Submission};
use follower::Follower;
use longshore_database::ledger::{Ledgers, RunRow};
use longshore_database::{Connector, Database, IfMissing};
use longshore_job::{Flags, Job, Plan};
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{Event, RunId};
use std::time::Duration;

/// The first wait of a loader that has nothing to do, and the longest.
const IDLE: (Duration, Duration) = (Duration::from_millis(20), Duration::from_millis(500));

/// Refuses `--join` where a loader that came late would do the job a second time.
pub fn check_job(job: &Job) -> Result<()> {
    let Flags { join, again, from_start, restart_step, dry_run, .. } = job.flags;
    let flags = [
        (again, "--again"),
        (from_start, "--from-start"),
        (restart_step, "--restart-step"),
        (dry_run, "--dry-run"),
    ];
    if let Some((_, flag)) = flags.iter().find(|(is_set, _)| join && *is_set) {
        return Err(Fault::job(format!("--join cannot be used with {flag}"))
            .advise(format!("Give one process {flag} alone. Others can then --join its run.")));
    }
    let is_files = |plan: &Plan| !plan.source.about().is_ok_and(|it| !it.lists);
    if join && (job.loads().next().is_none() || !job.loads().all(is_files)) {
        return Err(Fault::job(
            "--join is for a job that loads files or objects, and no other source",
        )
        .advise("Run it without --join. A pipe, a query, a copy and an export have one process."));
    }
    Ok(())
}

/// The job's open run and its latest attempt, if a loader would have a part in that now.
pub fn joinable(job: &Job) -> Result<Option<(RunId, u64)>> {
    let db =
        &mut *Connector::new(job.database.clone(), Control::default()).connect(IfMissing::Fail)?;
    check_database(db)?;
    session::assume(db, job, job.steps.len() - 1)?;
    let Some(run) = Ledgers::find(db)?.open_run_of(db, &job.name)? else { return Ok(None) };
    let is_led = db.names_taken(&[lead(&job.name)])? == [true];
    let is_live = run.pause().is_none() && (run.deal().is_some() || is_led);
    Ok(is_live.then_some((run.id, run.attempt)))
}

fn check_database(db: &dyn Database) -> Result<()> {
    let Some(why) = db.why_no_leases() else { return Ok(()) };
    Err(Fault::job(format!("--join cannot be used here: {why}"))
        .advise("Run the job without --join. Loaders can share a run in PostgreSQL and MySQL."))
}

/// Takes part in the job's runs until this process leads. False if the job has ended by then.
pub fn until_lead(submission: &mut Submission, db: &mut dyn Database) -> Result<bool> {
    let Context { world, job, control, .. } = submission.context;
    if !submission.joining.is_loader {
        return Ok(true);
    }
    check_database(db)?;
    submission.take_berth(db)?;
    let claimed = submission.run.claimed.take().map(|id| RunId(id.stem().into()));
    submission.joining.run = claimed.or(submission.joining.run.take());
    (submission.step, submission.setbacks.unjournalled) = (None, None);
    session::assume(db, job, job.steps.len() - 1)?;
    let (mut follower, mut wait) = (Follower::default(), IDLE.0);
    loop {
        control.proceed()?;
        let (leads, ledgers) = (follower.try_to_lead(db, job)?, Ledgers::find(db)?);
        let mut open = ledgers.open_runs(db)?;
        open.retain(|run| run.job == job.name);
        let is_party = submission.joining.run.is_some();
        // A lead that has had no part yet finds out by itself what has become of its journal's run.
        if (is_party || !leads) && journal::has_ended(submission, db, &ledgers, &open)? {
            return Ok(false);
        }
        let head = open.iter().find(|run| !run.is_member());
        let pause = head.and_then(|run| run.pause().map(|_| run.attempt));
        let earlier_pause = *submission.joining.earlier_pause.get_or_insert(pause.unwrap_or(0));
        if leads {
            let has_paused = |run: &&RunRow| pause > Some(earlier_pause) && run.deal().is_none();
            return match head.filter(has_paused) {
                Some(run) => Err(pause_with(submission, db, run)?),
                None => has_work(submission, db, &ledgers),
            };
        }
        // A paused run may be about to get other files or rules from its new lead.
        let is_steady = pause.is_none() || is_party;
        let reading = open.iter().find(|it| it.deal().is_some()).or(head);
        if let Some((head, run)) = head.zip(reading).filter(|_| is_steady)
            && follower.take_part(submission, db, head, run)?
        {
            wait = IDLE.0;
            continue;
        }
        submission.setbacks.failures = 0;
        control.live().idle("another loader leads, and no lane is free");
        world.sleep(control, wait)?;
        wait = (wait + wait / 8).min(IDLE.1);
    }
}

/// False if the run that this process was sent to join has ended before it came.
fn has_work(submission: &mut Submission, db: &mut dyn Database, ledgers: &Ledgers) -> Result<bool> {
    let Context { job, request, .. } = submission.context;
    if !request.only_joins
        || submission.journal.state().open_run().is_some()
        || ledgers.latest(db, &job.name)?.is_some_and(|run| run.is_unsettled())
    {
        return Ok(true);
    }
    submission.journal.append(Event::AlreadyLoaded { skipped: 0 }).map(|()| false)
}

/// What has paused a run that has no lanes to lease would pause its next lead too.
fn pause_with(submission: &mut Submission, db: &mut dyn Database, run: &RunRow) -> Result<Fault> {
    journal::follow(submission, db, run)?;
    let why = format!("another loader has paused the run: {}", run.pause().unwrap_or_default());
    Ok(Fault::new(Cause::PauseRequested, why)
        .advise("That loader has said what to do. Then run the job again to go on."))
}

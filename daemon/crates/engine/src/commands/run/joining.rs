//! Being one of several loaders.
//!
//! The loader that holds the job's lock *leads*: it makes an ordinary attempt, and so sets the run up and applies
//! it. The others take lanes, and try for the lock between any two. So the last one standing finishes the run.

mod follower;
mod journal;

use crate::berth::lead;
use crate::job_sql::session;
use crate::site::open_source;
use crate::submission::{Context, Submission};
use follower::Follower;
pub use journal::checkpoint_of;
use longshore_database::ledger::{Ledgers, RunRow, Stage};
use longshore_database::{Connector, Database, IfMissing};
use longshore_job::{Flags, Job, Plan};
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{Event, RunId};
use std::time::Duration;

/// The first wait of a loader that has nothing to do, and the longest.
const IDLE: (Duration, Duration) = (Duration::from_millis(20), Duration::from_millis(500));

/// For this long after a run, a loader is taken to have come late for it.
const LATE: Duration = Duration::from_secs(3600);

/// Refuses `--join` where a loader that came late would do the job a second time.
pub fn check_job(job: &Job) -> Result<()> {
    let Flags { join, again, from_start, restart_step, dry_run, .. } = job.flags;
    let flags =
        [(again, "--again"), (from_start, "--from-start"), (restart_step, "--restart-step")];
    if let Some((_, flag)) = flags.iter().find(|(is_set, _)| join && *is_set) {
        return Err(Fault::job(format!("--join cannot be used with {flag}"))
            .advise(format!("Give one process {flag} alone. Others can then --join its run.")));
    }
    if join && dry_run {
        return Err(
            Fault::job("--join cannot be used with --dry-run").advise("A dry run has one process.")
        );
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
        if journal::has_ended(submission, db, &ledgers, &open)? {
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

/// False if the run that this process has come to join has ended already.
fn has_work(submission: &mut Submission, db: &mut dyn Database, ledgers: &Ledgers) -> Result<bool> {
    let Context { job, request, .. } = submission.context;
    if submission.journal.state().open_run().is_some()
        || ledgers.latest(db, &job.name)?.is_none_or(|run| run.is_unsettled())
        || !(request.only_joins || has_missed_the_files(submission, db, ledgers)?)
    {
        return Ok(true);
    }
    submission.note("the run had ended before this loader came".into());
    submission.journal.append(Event::AlreadyLoaded { skipped: 0 }).map(|()| false)
}

/// Whether a load has no files because a run has just archived them. To have none is otherwise a fault.
fn has_missed_the_files(
    submission: &Submission,
    db: &mut dyn Database,
    ledgers: &Ledgers,
) -> Result<bool> {
    let Context { site, job, control, .. } = submission.context;
    let has_no_files = |plan: &Plan| {
        plan.archives()
            && open_source(site, plan, true, control).is_err_and(|it| it.cause == Cause::Job)
    };
    if job.flags.require_new || !job.loads().any(has_no_files) {
        return Ok(false);
    }
    let recent = ledgers.changed_after(db, jiff::Timestamp::now() - LATE)?;
    Ok(recent.iter().any(|run| run.job == job.name && run.stage == Stage::Finished))
}

/// What has paused a run that has no lanes to lease would pause its next lead too.
fn pause_with(submission: &mut Submission, db: &mut dyn Database, run: &RunRow) -> Result<Fault> {
    journal::follow(submission, db, run)?;
    let why = format!("another loader has paused the run: {}", run.pause().unwrap_or_default());
    Ok(Fault::new(Cause::PauseRequested, why)
        .advise("That loader has said what to do. Then run the job again to go on."))
}

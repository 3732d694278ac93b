//! One attempt: a connection, the job's steps in order, and the four phases of each load.

use super::{dry_run, joining, pause, together};
use super::{preflight, steps};
use crate::advice::advised;
use crate::attempt::lane::{Attempt, Lane};
use crate::deliveries::source_state;
use crate::job_sql::meanings;
use crate::job_sql::{definitions, leftovers, session};
use crate::local::job_lock::{LEFT_OVER, hold, is_left_over};
use crate::local::recorder::running;
use crate::phases::acquisition::{self, Acquired};
use crate::phases::setup::outcome::{Ready, Work};
use crate::phases::{application, cleanup, setup};
use crate::route;
use crate::submission::{Context, RunSoFar, Submission};
use crate::targets::conventions;
use longshore_database::ledger::{Ledgers, fenced};
use longshore_database::{Database, IfMissing};
use longshore_job::{Plan, Step};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::Standing;

pub fn attempt(submission: &mut Submission) -> Result<()> {
    let Context { job, control, .. } = submission.context;
    control.proceed()?;
    submission.setbacks.rejects.clear();
    if job.only_exports() {
        return crate::exporting::run(submission);
    }
    if job.flags.dry_run {
        return dry_run::attempt(submission, connect, work);
    }
    if submission.step.is_some() {
        if submission.journal.state().standing == Standing::Finished {
            return Ok(());
        }
        submission.run.earlier = None;
    }
    let mut db = connect(submission)?;
    let worked = match joining::until_lead(submission, &mut *db) {
        Ok(true) => work(submission, &mut *db),
        ended => ended.map(drop),
    };
    let worked = worked.inspect_err(|fault| pause::record(submission, &mut *db, fault));
    drop(db);
    submission.joining.berth = None;
    worked
}

fn work(submission: &mut Submission, db: &mut dyn Database) -> Result<()> {
    let job = submission.context.job;
    if let Some(copy) = job.only_copy() {
        return crate::copying::run(submission, copy, db);
    }
    session::assume(db, job, job.steps.len() - 1)?;
    match job.only_load() {
        Some(plan) => {
            meanings::check_source(
                &plan.source,
                &plan.context,
                &plan.text,
                submission.context.control,
            )?;
            meanings::check_rules(db, plan)?;
            load(submission, plan, db)
        }
        None if job.together.is_some() => together::run(submission, db),
        None => run_steps(submission, db),
    }
}

fn run_steps(submission: &mut Submission, db: &mut dyn Database) -> Result<()> {
    let Context { job, control, .. } = submission.context;
    for turn in 0..job.steps.len() {
        // The service's claim has finished already. Only its last step is gone through again, in
        // case the source has not heard that its records are applied.
        let is_spent = submission.run.earlier.is_some() && submission.step.is_none();
        let is_new = steps::select(submission, db)?;
        let index = submission.step_index();
        let (step, is_last) = (&job.steps[index], index + 1 == job.steps.len());
        if (is_spent && !is_last) || (is_new && !is_spent && !preflight::is_due(submission, db)?) {
            break;
        }
        if turn == 0 {
            steps::publish(submission, db)?;
        }
        let done = match step {
            Step::Sql(sql) => steps::run_sql(submission, sql, db),
            Step::Export(export) => crate::exporting::among_other_steps(submission, export, db),
            Step::Copy(_) => unreachable!("a copy has no other steps"),
            Step::Load(plan) => {
                leftovers::assume(submission, db).and_then(|()| load(submission, plan, db))
            }
        };
        done.map_err(|fault| {
            // Only this step needs to start over, and the earlier ones may not be safe to repeat.
            let advice = fault
                .advice()
                .replace("--from-start", if index > 0 { "--restart-step" } else { "--from-start" });
            steps::within(fault.advise(advice), step.name())
        })?;
        (submission.run, submission.flags.from_start) = (RunSoFar::default(), false);
        if is_last {
            break;
        }
        control.proceed()?;
    }
    Ok(())
}

/// Takes a load's run to its end. If that was an older run, a new one follows it.
fn load(submission: &mut Submission, plan: &Plan, db: &mut dyn Database) -> Result<()> {
    plan.source.about()?;
    let plan = &*conventions::recall(plan, db)?;
    loop {
        let mut has_left_settings = false;
        let plan = &*source_state::recall(submission, plan, db)?;
        match setup::setup(submission, plan, db)? {
            Ready::NothingNew => return Ok(()),
            Ready::Finished => {}
            Ready::Run(run, progress, work) => {
                conventions::note(plan).into_iter().for_each(|note| submission.note(note));
                let attempt = Attempt::new(submission, plan);
                let mut lane = Lane::new(&attempt, db, *run, *progress);
                let worked = after_setup(&mut lane, work);
                if worked.as_ref().is_err_and(|fault| fault.cause == Cause::Joined) {
                    // It keeps the job, so that its own files are the ones that are dealt. The rollback may
                    // fail if no transaction is open.
                    _ = lane.db.rollback();
                    lane.submission().take_berth(lane.db)?;
                    continue;
                }
                worked.map_err(|fault| advised(fault, &lane.run, &lane.progress))?;
                has_left_settings = !lane.run.detail.leftovers.settings.is_empty();
            }
        }
        if submission.run.has_read {
            return Ok(());
        }
        if has_left_settings && submission.step.is_none() {
            db.reset_session()?;
            session::assume(db, submission.context.job, 0)?;
        }
        // The files may have changed since that run read them.
        submission.run.earlier = Some(submission.journal.report());
        (submission.run.claimed, submission.run.retrieved) = Default::default();
    }
}

/// The other three phases, or as many of them as are left.
fn after_setup(lane: &mut Lane, work: Work) -> Result<()> {
    let (layout, reading) = match work {
        Work::Read(layout, reading) => (layout, Some(*reading)),
        Work::Apply(layout) => (layout, None),
        Work::CleanUp => return cleanup::clean_up(lane, None),
    };
    let layout = lane.take_on(&layout);
    let planned = reading.as_ref().map(|reading| reading.routing);
    lane.name_route(planned.unwrap_or_else(|| route::of_open_run(&lane.run).on(1)));
    let acquired = reading.map(|reading| acquisition::acquire(lane, &layout, reading));
    let Acquired { reader, ahead } = acquired.transpose()?.unwrap_or_default();
    application::apply(lane, &layout, ahead)?;
    cleanup::clean_up(lane, reader.as_ref())
}

/// A connection that has the job to itself, unless it is a loader's.
fn connect(submission: &mut Submission) -> Result<Box<dyn Database>> {
    let Context { world, job, request, control, connector, .. } = submission.context;
    let if_missing = match submission.journal.state().open_run() {
        Some(run) if !job.database.is(&run.database) => IfMissing::Pretend,
        _ if job.may_create_database() && (job.flags.dry_run || job.flags.join) => {
            IfMissing::Pretend
        }
        _ if job.may_create_database() => IfMissing::Create,
        _ => IfMissing::Fail,
    };
    let mut db = world.connection(connector.connect(if_missing)?);
    definitions::admit(&mut *db, job)?;
    while !submission.joining.is_loader && !hold(world, &mut *db, &job.name, control)? {
        let cut_off = submission.setbacks.follows_cut || submission.setbacks.failures > 0;
        let state = submission.journal.state();
        // The service has its own way to wait, which frees the worker.
        if request.service.is_some() || !is_left_over(&mut *db, &job.name, state, cut_off)? {
            return Err(shut_out(submission, &mut *db)?);
        }
        submission.defer(LEFT_OVER.into())?;
        control.live().waiting = Some(LEFT_OVER.into());
    }
    Ok(db)
}

/// Why another session has the job.
fn shut_out(submission: &Submission, db: &mut dyn Database) -> Result<Fault> {
    let Context { job, connector, .. } = submission.context;
    let Some(id) = &submission.run.claimed else { return Ok(running(&job.name)) };
    Ok(match Ledgers::find(db)?.run(db, id)? {
        Some(run) if run.holder == connector.holder => {
            Fault::new(Cause::Connection, "the server still has the last connection")
        }
        _ => fenced(id),
    })
}

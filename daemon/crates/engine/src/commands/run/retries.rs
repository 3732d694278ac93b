//! As many attempts as a submission takes, and the report on it.

use super::attempt::attempt;
use crate::local::recorder::Recorder;
use crate::request::Unattended;
use crate::submission::{Context, Submission};
use longshore_job::Plan;
use longshore_model::fault::{Cause, Fault, Response, Result};
use longshore_model::state::{Counts, Event, Reject, Report, Standing, State, Stop};
use longshore_model::text::counted;
use std::time::Duration;

/// The waits between attempts that get nowhere, in milliseconds.
const BACK_OFF: [u64; 8] = [250, 500, 1000, 2000, 4000, 8000, 8000, 8000];
/// Fewer tries are made while no run is open. There is no work to save then, and a wrong address is
/// the likelier cause.
const TRIES_IN_SETUP: usize = 3;
const QUEUE_POLL: Duration = Duration::from_millis(500);
/// The service pauses a run after this many attempts in a row have died with no progress.
const MOST_DEATHS: u32 = 3;

/// Runs a job whose journal is open, or resumes it, until it ends or has to stop.
pub fn submit(context: Context, journal: Recorder) -> Report {
    let mut submission = Submission::new(context, journal);
    let result = match enter(&mut submission) {
        Ok(true) => persist(&mut submission),
        entered => entered.map(drop),
    };
    conclude(submission, result)
}

/// Journals the submission. False if it is a claim that has had its outcome already.
fn enter(submission: &mut Submission) -> Result<bool> {
    let Context { job, request, .. } = submission.context;
    let job_file = request.claim().map_or_else(|| job.file(), |claim| claim.file.clone());
    let job_file = job_file.to_string_lossy().into_owned();
    let state = submission.journal.state();
    if let Some(Unattended { claim, tried }) = &request.service {
        match state.standing {
            // With no claim, the service only carries on what the journal names, or joins.
            _ if state.job_file != job_file && claim.is_none() && !request.only_joins => {
                return Ok(false);
            }
            _ if state.job_file != job_file => {}
            Standing::Queued(_) if *tried => return Ok(true),
            Standing::Active if state.fruitless >= MOST_DEATHS => {
                let why = format!("its last {MOST_DEATHS} attempts died with no progress");
                let advice = "Find the cause in the service's log, then run the job again.";
                return Err(Fault::new(Cause::PauseRequested, why).advise(advice));
            }
            Standing::Queued(_) | Standing::Active | Standing::Interrupted(_) => {}
            Standing::Paused(_) | Standing::Refused(_) if claim.is_none() => {}
            _ if request.only_joins => {}
            // The source may not have heard yet that its records are applied.
            Standing::Finished if claim.is_some() => {
                submission.run.earlier = Some(submission.journal.report());
                return Ok(true);
            }
            _ => return Ok(false),
        }
    }
    submission.journal.append(Event::Submitted { job_file }).map(|()| true)
}

/// Makes attempts until one succeeds, or ends in a fault that waiting does not mend.
fn persist(submission: &mut Submission) -> Result<()> {
    let Context { world, job, request, control, .. } = submission.context;
    let mut queued = false;
    loop {
        let Err(fault) = attempt(submission) else { return Ok(()) };
        let fault = job.text.conceal_in(fault);
        let Submission { journal, run, setbacks, joining, .. } = submission;
        // A loader that has lost its lane or the lead is still one of the loaders.
        let may_rejoin = fault.cause == Cause::Fenced && joining.is_loader;
        setbacks.excludes_writers |= fault.cause == Cause::Busy && run.claimed.is_some();
        let waits = match request.service {
            Some(_) if run.claimed.is_none() && joining.run.is_none() => &[],
            _ if journal.state().open_run().is_some() => &BACK_OFF[..],
            _ => &BACK_OFF[..TRIES_IN_SETUP],
        };
        let wait = match (fault.cause, waits.get(setbacks.failures)) {
            (Cause::RolledBack, _) => continue,
            (Cause::Locked | Cause::Busy, _) if request.wait => {
                if !std::mem::replace(&mut queued, true) {
                    journal.append(Event::Queued { reason: fault.message.clone() })?;
                }
                QUEUE_POLL
            }
            (_, Some(wait)) if fault.response() == Response::Retry || may_rejoin => {
                setbacks.failures += 1;
                journal.append(Event::Retrying { error: fault.message.clone() })?;
                control.hold_up(fault.message.clone());
                Duration::from_millis(*wait)
            }
            _ if request.defers(&fault) => return submission.defer(fault.message),
            _ => return Err(fault),
        };
        control.live().waiting = Some(fault.message);
        let slept = world.sleep(control, wait);
        control.go_on();
        slept?;
    }
}

fn conclude(mut submission: Submission, result: Result<()>) -> Report {
    let stopped = result.err().map(|fault| (stop(&mut submission, &fault), fault));
    let (job, done) = (submission.context.job, submission.step_index());
    let mut report = submission.journal.report();
    if let Some((state, fault)) = stopped {
        report.stop(state, &fault.message, fault.advice());
        if done > 0 && !job.flags.dry_run {
            let steps = counted(done as u64, "step");
            report.notes.push(format!("{steps} had finished, and will not run again"));
        }
        if job.steps[done].load().is_some_and(Plan::continues) {
            report.notes.push(format!(
                "what the writer has sent is kept and will be loaded, also with --from-start; \
                 to send it all again, first use `longshore release {}`",
                job.name.shell_word()
            ));
        }
    } else if report.already_loaded {
        (report.counts, report.resumed_from) = (Counts::default(), 0);
        report.earlier_rejects = submission.notes.earlier_rejects;
    }
    let is_other = |earlier: &Report| earlier.run != report.run && submission.step.is_none();
    report.earlier = submission.run.earlier.filter(is_other).map(Box::new);
    report.routes = submission.notes.routes.into_values().collect();
    (report.dry_run, report.copy) = (submission.notes.dry_run, submission.notes.copy);
    report.exports = submission.notes.exports.into_values().collect();
    report.notes.append(&mut submission.notes.lines);
    report
}

/// Journals why the submission ends. If the journal fails too, the first fault is the one to show,
/// and the run counts as interrupted.
fn stop(Submission { journal, setbacks, .. }: &mut Submission, fault: &Fault) -> State {
    let about_records =
        matches!(fault.cause, Cause::ErrorLimit | Cause::Format | Cause::Job | Cause::Check);
    let rejects = if about_records { std::mem::take(&mut setbacks.rejects) } else { Vec::new() };
    let stop = stop_of(fault, rejects);
    let state = stopped_state(fault, journal.state().open_run().is_some());
    let event = match state {
        State::Interrupted => Event::Interrupted(stop),
        State::Paused => Event::Paused(stop),
        _ => Event::Refused(stop),
    };
    let mut events = setbacks.unjournalled.take().into_iter().chain([event]);
    _ = events.try_for_each(|event| journal.append(event));
    state
}

pub fn stop_of(fault: &Fault, rejects: Vec<Reject>) -> Stop {
    Stop { error: fault.message.clone(), advice: fault.advice().to_owned(), rejects }
}

pub fn stopped_state(fault: &Fault, run_is_open: bool) -> State {
    match fault.response() {
        Response::Interrupt => State::Interrupted,
        Response::Pause | Response::Retry if run_is_open => State::Paused,
        _ if fault.cause == Cause::PauseRequested => State::Paused,
        _ => State::Refused,
    }
}

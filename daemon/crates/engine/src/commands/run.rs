//! Running a job. It gets its journal here, `retries` makes attempts until it ends, and `attempt`
//! takes each through the phases.

mod attempt;
mod dry_run;
mod joining;
mod pause;
mod preflight;
mod retries;
mod steps;
mod together;

use super::create::plan_creation;
use crate::local::job_lock::open_chosen;
use crate::local::recorder::Recorder;
use crate::local::state_dir::StateDir;
use crate::request::Request;
use crate::site::Site;
use crate::submission::Context;
use crate::world::{Real, World};
pub use joining::joinable;
use longshore_database::Connector;
use longshore_job::{Job, Plan};
use longshore_model::control::Control;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::JobName;
use longshore_model::state::{Event, Report, State};
use retries::{stop_of, stopped_state, submit};
use std::path::Path;

const MOST_COLUMN_NOTES: usize = 30;

/// Runs a job, or resumes it, until it ends or has to stop.
pub fn run_job(site: &Site, job: &Job, request: Request, control: &Control) -> Report {
    run_in(&Real, site, job, request, control)
}

/// Like [`run_job`], with another disk, connection or clock than the real ones.
pub fn run_in(
    world: &dyn World,
    site: &Site,
    job: &Job,
    request: Request,
    control: &Control,
) -> Report {
    enter(world, site, job, request, control, |_, _| Ok(Vec::new()))
}

/// Like [`run_job`], for a job of one load whose table is to be created if it is missing.
pub fn run_creating(site: &Site, job: &Job, request: Request, control: &Control) -> Report {
    enter(&Real, site, job, request, control, |site, plan| {
        plan_creation(site, plan, false, control)
    })
}

/// `prepare` may complete each load's plan, and gives notes on that. It runs once the journal is held,
/// since the source's workspace goes with the journal.
fn enter(
    world: &dyn World,
    site: &Site,
    job: &Job,
    request: Request,
    control: &Control,
    prepare: impl Fn(&Site, &mut Plan) -> Result<Vec<String>>,
) -> Report {
    if let Err(fault) = joining::check_job(job) {
        return Report::refusal(job.journal.as_str(), &fault);
    }
    if job.flags.dry_run && job.only_exports() {
        return crate::exporting::dry_run(site, job, control);
    }
    if job.flags.dry_run {
        return dry_run::within_own_site(site, job, |site| {
            let connector = Connector::for_dry_run(job.database.clone(), control.clone());
            let context =
                Context { world, site, job, request: &request, control, connector: &connector };
            prepare_and_submit(context, Recorder::in_memory(&job.journal), prepare)
        });
    }
    let choose = |is_held| match request.service {
        // The service chose when it queued the job.
        Some(_) => job.journal.clone(),
        None => site.state.journal_for(job, is_held, |it| job.is_from(it.job_file.as_ref())),
    };
    let (name, journal) = match open_chosen(world, &site.state, request.wait, control, choose) {
        (name, Ok(journal)) => (name, journal),
        (name, Err(fault)) if request.defers(&fault) => {
            return Report::queued(&name, fault.message);
        }
        (name, Err(fault)) => return unrecorded(site, &name, &fault),
    };
    site.state.leave_hint(&name, &job.database);
    let mut job = job.clone();
    job.use_journal(&name);
    if request.service.is_none() {
        site.state.post_hold_ups(&name, control);
    }
    let connector = &Connector::new(job.database.clone(), control.clone());
    let context = Context { world, site, job: &job, request: &request, control, connector };
    prepare_and_submit(context, journal, prepare)
}

fn prepare_and_submit(
    context: Context,
    journal: Recorder,
    prepare: impl Fn(&Site, &mut Plan) -> Result<Vec<String>>,
) -> Report {
    let mut job = context.job.clone();
    let notes =
        match job.loads_mut().map(|plan| prepare(context.site, plan)).collect::<Result<Vec<_>>>() {
            Ok(notes) => notes.concat(),
            Err(fault) => return Report::refusal(job.journal.as_str(), &fault),
        };
    let mut report = submit(Context { job: &job, ..context }, journal);
    if report.state != State::Refused {
        let more = notes.len().saturating_sub(MOST_COLUMN_NOTES);
        report.notes.extend(notes.into_iter().take(MOST_COLUMN_NOTES));
        report.notes.extend((more > 0).then(|| format!("and {more} more notes on columns")));
    }
    report
}

/// Journals that a job file could not be read into a plan, so that `status` shows it.
pub fn refuse(state: &StateDir, job: &JobName, job_file: &Path, fault: &Fault) -> Result<()> {
    let mut journal = state.open(job)?;
    journal.append(Event::Submitted { job_file: job_file.to_string_lossy().into_owned() })?;
    journal.append(Event::Refused(stop_of(fault, Vec::new())))
}

/// The report on a submission that could not open its journal.
fn unrecorded(site: &Site, job: &JobName, fault: &Fault) -> Report {
    let state = site.state.state(job).ok().filter(|state| state.open_run().is_some());
    let mut report = match &state {
        Some(state) => Report::of(job, state, false),
        None => Report::refusal(job.as_str(), fault),
    };
    report.stop(stopped_state(fault, state.is_some()), &fault.message, fault.advice());
    report
}

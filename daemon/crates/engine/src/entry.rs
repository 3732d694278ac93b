//! The ways into the engine: a job gets its journal, and then its submission.

use super::holding::open_chosen;
use super::request::Request;
use super::submission::{stop_of, stopped_state, submit};
use super::survey::table_definition;
use super::world::{Real, World};
use super::{Site, StateDir};
use longshore_job::{Job, Plan};
use longshore_model::control::Control;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::JobName;
use longshore_model::state::{Event, Report};
use std::path::Path;

/// Runs a job, or resumes it, until it ends or has to stop.
pub fn run_job(site: &Site, whole: &Job, request: Request, control: &Control) -> Report {
    run_in(&Real, site, whole, request, control)
}

/// Like [`run_job`], with another disk, connection or clock than the real ones.
pub fn run_in(
    world: &dyn World,
    site: &Site,
    whole: &Job,
    request: Request,
    control: &Control,
) -> Report {
    enter(world, site, whole, request, control, |_| Ok(()))
}

/// Like [`run_job`], for a job of one load whose table is to be created if it is missing.
pub fn run_creating(site: &Site, whole: &Job, request: Request, control: &Control) -> Report {
    enter(&Real, site, whole, request, control, |plan| {
        plan.create = table_definition(site, plan, false, control)?;
        Ok(())
    })
}

/// `prepare` may complete the first plan. It runs once the journal is held, since the source's
/// workspace goes with the journal.
fn enter(
    world: &dyn World,
    site: &Site,
    whole: &Job,
    request: Request,
    control: &Control,
    prepare: impl FnOnce(&mut Plan) -> Result<()>,
) -> Report {
    let plan = &whole.plans[0];
    let choose = |is_held| match request.service {
        // The service chose when it queued the job.
        Some(_) => plan.journal.clone(),
        None => site.state.journal_for(plan, is_held, |it| plan.is_from(it.job_file.as_ref())),
    };
    let (name, journal) = match open_chosen(world, &site.state, request.wait, control, choose) {
        (name, Ok(journal)) => (name, journal),
        (name, Err(fault)) if request.defers(&fault) => {
            return Report::queued(&name, fault.message);
        }
        (name, Err(fault)) => return unrecorded(site, &name, &fault),
    };
    site.state.leave_hint(&name, &plan.database);
    let mut whole = whole.clone();
    whole.use_journal(&name);
    match prepare(&mut whole.plans[0]) {
        Ok(()) => submit(world, site, &whole, request, control, journal),
        Err(fault) => Report::refusal(name.as_str(), &fault),
    }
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

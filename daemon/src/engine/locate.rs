//! Finding the database of a job that is known only by its name.

use crate::fault::{Fault, Result};
use crate::job::{JobName, Plan, Variables};
use crate::state::JobState;
use crate::target::Address;
use std::path::Path;

/// Where the job's latest run is. The journal has no password, so that comes from the job's file if
/// it still names that database, and else from the environment.
pub fn database_of(job: &JobName, state: &JobState) -> Result<Address> {
    let unknown = || {
        Fault::job(format!("the state directory has no run of job {job}"))
            .advise("Check the name and --state-dir, or say where the run is with --database URL.")
    };
    let public = &state.run.as_ref().ok_or_else(unknown)?.database;
    match Plan::read(Path::new(&state.job_file), &Variables::default()) {
        Ok(plan) if plan.database.is(public) => Ok(plan.database),
        _ => Address::parse(public, Path::new("/")).map_err(Fault::job),
    }
}

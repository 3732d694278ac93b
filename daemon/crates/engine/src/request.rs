//! How a job is to be run.

use crate::queued_files::QueuedFile;
use longshore_model::fault::{Cause, Fault, Response};
use longshore_model::state::RunId;
use std::path::PathBuf;

#[derive(Clone, Default)]
pub struct Request {
    pub wait: bool,
    /// It may take part in a run that is open, but begins none.
    pub only_joins: bool,
    pub service: Option<Unattended>,
}

/// A job that the service runs. Where `run` would wait or give up, it ends as `queued`, and the
/// service comes back to it.
#[derive(Clone)]
pub struct Unattended {
    pub claim: Option<Claim>,
    /// This process has tried it before.
    pub tried: bool,
}

/// A job file that the service has taken. However often it is run, it has one outcome, and makes at
/// most one run: the one with its id.
#[derive(Clone)]
pub struct Claim {
    pub id: RunId,
    pub file: PathBuf,
    /// What its source listed when it joined the queue.
    pub files: Vec<QueuedFile>,
}

impl Request {
    pub(crate) fn claim(&self) -> Option<&Claim> {
        self.service.as_ref()?.claim.as_ref()
    }

    pub(crate) fn defers(&self, fault: &Fault) -> bool {
        self.service.is_some()
            && (fault.cause == Cause::Locked || fault.response() == Response::Retry)
    }
}

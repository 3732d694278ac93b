//! The four phases of a run, and the only code that appends events.
//!
//! [`run`] takes a job through `setup`, `acquisition` (or `stream`), `application` and `cleanup`.
//! One pass through them, on one connection, is an [`Attempt`](attempt::Attempt). Every attempt
//! starts from what the database holds, so resuming after a crash and retrying after a fault are
//! the same code.

mod acquisition;
mod application;
mod attempt;
mod batch;
mod check;
mod cleanup;
mod holding;
mod intake;
mod journal;
mod opening;
mod reader;
mod refusals;
mod rejected;
mod release;
mod request;
mod setup;
mod skipping;
mod steps;
mod stream;
mod submission;
mod survey;
mod workspace;
mod world;

pub use check::{Checked, check, check_job};
pub use journal::{Seen, StateDir};
pub use rejected::{Exported, RejectCause, Rejected, export, rejected};
pub use release::{Release, Subject, release};
pub use request::{Claim, Request, Unattended};
pub use submission::{refuse, run, run_in, run_job};
pub use survey::table_definition;
pub use world::{Log, World};

use crate::host::Modules;

/// What all jobs of one process share.
#[derive(Clone)]
pub struct Site {
    pub state: StateDir,
    pub modules: Modules,
}

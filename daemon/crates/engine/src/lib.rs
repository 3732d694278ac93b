//! The four phases of a run, and the only code that appends events.
//!
//! [`run`] takes a job through `setup`, `acquisition` (or `stream`), `application` and `cleanup`.
//! One pass through them, on one connection, is an [`Attempt`](attempt::Attempt). Every attempt
//! starts from what the database holds, so resuming after a crash and retrying after a fault are
//! the same code.

mod acknowledgement;
mod acquisition;
mod application;
mod attempt;
mod batch;
mod check;
mod cleanup;
pub mod crash;
mod deliveries;
mod entry;
mod first_step;
mod following;
mod holding;
mod intake;
mod intent;
mod journal;
mod loads;
mod lost_columns;
mod namesakes;
mod news;
mod opening;
mod queued_files;
mod reader;
mod reading;
mod refusals;
mod rejected;
mod release;
mod replacing;
mod request;
mod resuming;
mod sequences;
mod session;
mod setup;
mod sql_step;
mod steps;
mod stream;
mod submission;
mod survey;
mod target_watch;
mod trial;
mod workspace;
mod world;

pub use check::{Checked, check_job};
pub use entry::{refuse, run_creating, run_in, run_job};
pub use journal::{Seen, StateDir};
pub use loads::{Load, loads_into, loads_of};
pub use namesakes::{Among, Namesake};
pub use queued_files::QueuedFile;
pub use rejected::{Exported, RejectCause, Rejected, export, rejected};
pub use release::{Release, Subject, release};
pub use request::{Claim, Request, Unattended};
pub use survey::table_definition;
pub use world::{Log, World};

use longshore_host::Modules;

/// What all jobs of one process share.
#[derive(Clone)]
pub struct Site {
    pub state: StateDir,
    pub modules: Modules,
}

//! Takes a job through the four phases of a run, and is the only code that appends events.
//!
//! Every attempt starts from what the database holds, so resuming after a crash and retrying after a
//! fault are the same code. Start reading at `commands/run.rs`, then the four files in `phases/`.
//!
//! Each module uses only those above it:
//!
//! | module | holds |
//! | --- | --- |
//! | `world`, `crash` | the ways to the disk, the database and the clock, where tests step in |
//! | `berth` | a loader's place among those that share a run, and its signs of life |
//! | `local` | this host's state directory: journals, sources' workspaces and the lock on a job |
//! | `reading` | the thread that turns a source into batches |
//! | `request`, `submission` | what was asked, and what lasts from one attempt to the next |
//! | `job_sql`, `targets` | running a job's own SQL; checks on the tables that it loads |
//! | `route` | which way a load's rows go, and on how many connections |
//! | `deliveries` | which files a run reads |
//! | `attempt` | the transactions and checkpoints of a run that has been claimed |
//! | `phases` | setup, acquisition, application and cleanup |
//! | `copying` | the same for a copy of a whole database |
//! | `exporting` | the same for an export to files |
//! | `commands` | `run`, `check`, `release`, `rejects` and `loads` |

#![forbid(unsafe_code)]

mod advice;
mod attempt;
mod berth;
mod commands;
mod copying;
pub mod crash;
mod deliveries;
mod exporting;
mod job_sql;
mod local;
mod phases;
mod queued_files;
mod reading;
mod request;
mod route;
mod run_id;
mod site;
mod step_row;
mod submission;
mod targets;
mod world;

pub use commands::check::{Checked, check_job};
pub use commands::create::plan_creation;
pub use commands::loads::{ListedDelivery, loads_into, loads_of};
pub use commands::rejects::{Exported, Rejected, export, rejected};
pub use commands::release::{Release, Subject, release};
pub use commands::run::{joinable, refuse, run_creating, run_in, run_job};
pub use commands::status::{status_in, statuses_in};
pub use local::namesakes::{Among, Namesake};
pub use local::state_dir::{Seen, StateDir};
pub use queued_files::QueuedFile;
pub use request::{Claim, Request, Unattended};
pub use site::Site;
pub use world::{Beat, Lockstep, Log, World};

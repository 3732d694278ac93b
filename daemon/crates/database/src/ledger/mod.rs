//! Longshore's own tables in the database that it loads.
//!
//! | table | lasts | file |
//! | --- | --- | --- |
//! | `longshore_loads` | for good | `runs.rs`, and `run_row.rs` for one row |
//! | `longshore_deliveries` | for good | `deliveries.rs` |
//! | `longshore_targets` | for good | `target_log.rs` |
//! | `longshore_states` | for good | `source_states.rs` |
//! | work, error and log tables | for a run | `own.rs`; their rows are in `rejects.rs`, `checkpoints.rs` and `leases.rs` |
//! | a copy's work, error and log tables | for a run | `copies.rs` |

pub mod checkpoints;
pub mod copies;
pub mod deliveries;
pub mod delivery;
mod group;
pub mod lanes;
pub mod leases;
mod leftovers;
pub mod own;
mod own_names;
mod permanent;
pub mod rejects;
mod run_detail;
mod run_row;
mod runs;
pub mod shares;
mod sharing;
pub mod source_states;
mod step_mark;
pub mod target_log;
pub mod upgrade;

pub use copies::{CopiedTable, CopyRecord};
pub use group::{Group, GroupStep};
pub use leftovers::{LeftSetting, Leftovers};
pub use run_detail::{Clearing, Detail, Files, HeadingFrom, Pause, Succession};
pub use run_row::{RunRow, Stage, VERSION, fenced};
pub use runs::Ledgers;
pub(crate) use runs::OPEN;
pub use sharing::{Loader, Sharing, Total};
pub use step_mark::{Course, DoneStep, StepMark};

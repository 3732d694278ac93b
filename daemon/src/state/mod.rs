//! Events, the state that they fold into, and the recovery decision. Nothing here does I/O.

mod event;
mod fold;
#[cfg(test)]
mod golden;
mod recovery;
mod report;

pub use event::*;
pub use fold::{JobState, Run, Standing};
pub use recovery::{Decision, Journalled, OwnTables, Recorded, Situation, decide};
pub use report::{Report, State};

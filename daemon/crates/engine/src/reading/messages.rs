//! What passes between the engine and the thread that reads a source.

use super::batch::Batch;
use longshore_database::apply::Layout;
use longshore_database::ledger::Files;
use longshore_database::ledger::checkpoints::Underway;
use longshore_format::{Cursor, Glimpse, Heading};
use longshore_model::fault::{Cause, Fault};
use longshore_model::source::Mark;
use longshore_model::state::Reject;
use std::sync::Arc;

/// Where reading starts.
#[derive(Clone, Default)]
pub struct Start {
    /// The parts to read, of a module that lists them. With `None`, it reads all that are not settled.
    pub chosen: Option<Vec<Underway>>,
    /// The parts that this run has read. They must not have changed.
    pub read: Files,
    /// The parts that earlier runs loaded. They are skipped unless they have changed.
    pub loaded: Files,
    pub cursor: Cursor,
    /// The part that the cursor is in.
    pub current: Option<Underway>,
    /// The records of the parts in `read` are applied.
    pub applied: bool,
    /// Nothing is loaded, so the source must be left as it is.
    pub preview: bool,
    /// The number of the record after which reading ends, if that is before the source does.
    pub last_record: Option<u64>,
}

pub struct Opened {
    /// The name of the first part, if that is a file of a zip.
    pub member: Option<String>,
    /// Those of the first part that has any.
    pub fields: Option<Vec<String>>,
    pub heading: Option<Heading>,
    /// Where another reader would start on the later parts.
    pub later: Cursor,
    /// Of the first part.
    pub glimpse: Glimpse,
}

pub enum Order {
    Convert {
        layout: Arc<Layout>,
        after: u64,
        sample: usize,
    },
    Commit {
        mark: Mark,
        applied: bool,
    },
    /// The part was read and not loaded, so the module must not let go of it.
    Leave(String),
    /// Memory is freed fastest by the thread that took it.
    Free(Vec<(Reject, Vec<u8>)>),
    /// Answered once the orders before it are carried out.
    Report,
    Close,
}

pub enum Answer {
    /// The source has nothing yet, not even a header.
    Idle,
    Opened(Box<Opened>),
    Done,
    Batch(Box<Batch>),
}

pub fn closed() -> Fault {
    Fault::new(Cause::Source, "the source's reader has stopped")
}

impl Opened {
    /// For a fault over its fields.
    pub fn locate(&self, fault: Fault) -> Fault {
        match &self.member {
            Some(member) => in_zip(fault.within(member)),
            None => fault,
        }
    }
}

/// A zip often holds a file about the data, beside the data.
pub(super) fn in_zip(fault: Fault) -> Fault {
    let advice = format!(
        "If that file is not to be loaded, choose among the zip's with format.member. {}",
        fault.advice()
    );
    fault.advise(advice)
}

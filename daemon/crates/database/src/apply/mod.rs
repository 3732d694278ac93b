//! Applying rules to a range of staged records, with the result of applying one record at a time.
//!
//! The definition is [`Applying::apply_singly`](crate::Applying::apply_singly), which does just that. Set-based statements are
//! only a short cut: they take the records whose order cannot matter, run under a savepoint, and
//! on any error hand their records over. So every refusal has one origin and one wording, and the
//! set-based checks only have to be cheap, not complete.

mod applier;
mod beside;
mod bind;
mod bind_whole;
mod binder;
mod bulk_columns;
mod comparison;
mod copies;
mod counter;
mod deferred;
mod gathered;
mod history;
mod key_order;
mod matching;
mod mismatch;
mod namesakes;
mod prepare;
mod rounds;
mod sets;
mod sieve;
mod strategy;
mod targets;
mod views;

pub use crate::rules::{
    ABSENT, Absence, Assignment, BoundRule, Count, Fields, LINE, Layout, Outcome, Pass, Placement,
    RECORD, Reason, Refusal, Rollbacks, Routine, SOURCE, Selection, Slot, Sql, Stamp,
    WorkDefinition, assigned,
};
pub use applier::Applier;
pub use bulk_columns::BulkColumns;
pub use comparison::{Comparison, count_untaken, drop_scratch};
pub use copies::discard_copies;
pub use deferred::{Unchecked, check_deferred};
pub use gathered::Gathered;
pub use key_order::KeyOrder;
pub use matching::{column_named, later_place, matching, resembling};
pub use namesakes::{Called, namesakes, new_columns};
pub use sets::try_set;
pub use sieve::{Sieve, Unordered};
pub use strategy::Strategy;
pub use targets::{Targets, takes_fewer_columns};

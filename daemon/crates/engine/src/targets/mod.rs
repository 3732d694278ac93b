//! Checks on the tables that a run loads.

pub mod checks;
pub mod conventions;
pub mod lost_columns;
pub mod order;
pub mod staged_types;
pub mod watch;

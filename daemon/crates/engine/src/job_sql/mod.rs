//! A job's own SQL: `before`, `after` and SQL steps.

mod catalog;
pub mod checks;
mod dates;
pub mod definitions;
pub mod leftovers;
pub mod look_ahead;
mod lost_objects;
pub mod meanings;
pub mod session;
pub mod statements;
pub mod trial;

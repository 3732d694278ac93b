//! The four phases of a run, a file each. The folder beside a file holds what only that phase uses.

pub mod acquisition;
pub mod application;
pub mod cleanup;
pub mod setup;

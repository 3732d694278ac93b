//! What the engine can be asked to do, a file for each command.

pub mod check;
pub mod create;
pub mod loads;
pub mod rejects;
pub mod release;
pub mod run;
pub mod status;

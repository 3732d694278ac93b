//! A run that has been claimed: its transactions, its checkpoints, and what those write beside the rows.
//!
//! All of that happens on a `Lane`. Several lanes of one attempt meet in a `Crew`.

pub mod crew;
pub mod lane;
pub mod late_tables;
pub mod lease;
pub mod refusals;
pub mod replace;
pub mod sequences;
mod turns;
pub mod verdict;

//! One claim on a run: its transactions, its checkpoints, and what each of them writes beside the rows.

pub mod lane;
pub mod refusals;
pub mod sequences;

//! From a source to batches of rows, on a thread of its own.
//!
//! `reader` is the engine's end of that thread, and `reader_thread` the other. `gauge` and `infer_table`
//! read a source without loading it.

pub mod batch;
pub mod batcher;
pub mod gauge;
pub mod infer_table;
pub mod messages;
pub mod reader;
pub mod reader_thread;
mod slots;
pub mod tracker;

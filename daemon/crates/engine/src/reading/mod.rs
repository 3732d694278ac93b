//! From a source to batches of rows, on a thread of its own.
//!
//! `reader` is the engine's end of that thread, and `reader_thread` the other. Where `demand` says that it
//! pays, that thread leaves the converting to `converters`. `gauge` and `infer_table` read a source
//! without loading it.

pub mod batch;
pub mod batcher;
mod converters;
mod demand;
pub mod gauge;
pub mod infer_table;
pub mod messages;
mod pace;
pub mod range_end;
pub mod reader;
pub mod reader_thread;
pub mod scan;
mod slots;
mod source;
pub mod tracker;

//! The words that every other layer uses: names, faults, marks in a source, events, and the tables
//! that decide recovery and repeats.
//!
//! Nothing here touches a file, a socket or a database, so each decision can be tested as a table.
//! Of Longshore's crates it may use only `journal` and `plugin-api`, for their types.

#![forbid(unsafe_code)]

pub mod control;
pub mod fault;
pub mod lane;
pub mod name;
pub mod packed_rows;
pub mod route;
pub mod secrets;
pub mod source;
pub mod state;
pub mod text;

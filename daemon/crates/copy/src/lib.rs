//! The parts of a copy of a whole database. The engine puts them in order, and commits.
//!
//! | module | holds |
//! | --- | --- |
//! | `schema` | tables, columns and keys, in terms that every database shares |
//! | `source` | connections that read, all in one snapshot |
//! | `catalog` | each database's schema, read into those terms |
//! | `design` | the names, types and statements of the new tables |
//! | `pairing`, `passage`, `values` | which column goes where, and what a value becomes there |
//! | `piece`, `batch` | the shares of a table that are copied, and their rows on the way |
//! | `merge` | applying staged rows to tables that were there before |
//! | `finishing`, `counters` | the keys, indexes and counters that follow the rows |
//! | `verify` | comparing a table with its copy |

#![forbid(unsafe_code)]

pub mod batch;
pub mod catalog;
mod counters;
pub mod design;
pub mod finishing;
pub mod merge;
pub mod pairing;
mod passage;
pub mod piece;
mod refusals;
pub mod schema;
pub mod source;
mod values;
pub mod verify;

//! Comparing a table with its copy, value by value.
//!
//! Both are read once, and each row's hash is added to one of many sums. The hash of its key says which,
//! since two databases need not put their keys in one order. Only if some sums differ are both read again,
//! to name the rows behind those.

mod canonical;
mod json;
mod sums;

pub use sums::compare;

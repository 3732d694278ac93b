//! Longshore loads files into databases, and resumes after being killed at any instant.

pub mod fault;
pub mod format;
pub mod host;

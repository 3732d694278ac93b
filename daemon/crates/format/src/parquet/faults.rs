//! What can be wrong with a Parquet file.

use crate::packed::damaged;
use longshore_model::fault::{Cause, Fault};
use std::fmt::Display;

pub fn broken(why: impl Display) -> Fault {
    damaged("Parquet file", why.to_string().trim_start_matches("Parquet error: "))
}

pub fn past_limit(what: impl Display) -> Fault {
    Fault::new(Cause::Format, format!("{what}, which is the limit"))
        .advise("Write the file again, with smaller row groups and pages or in several files.")
}

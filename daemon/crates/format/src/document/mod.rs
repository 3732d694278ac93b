//! JSON documents, whose records are the objects of one array. Each is then read as a line of JSON Lines is.
//!
//! Only brackets, quotes and commas are followed here, so no more than one record is ever held.

mod extent;
mod outline;
mod walk;

pub use self::extent::Extent;
pub use self::outline::{Reading, looks_like_json, reading};
pub use self::walk::Walk;

use crate::Shape;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::text::grouped;
use serde::de::IgnoredAny;
use std::fmt::Display;

/// A record that is not JSON leaves in doubt where the next one starts, so it is more than a reject.
pub fn judged(record: &[u8], shape: Shape) -> Result<Shape> {
    match &shape {
        Shape::Broken(problem)
            if problem.code == "invalid_json"
                && serde_json::from_slice::<IgnoredAny>(record).is_err() =>
        {
            Err(malformed(problem))
        }
        _ => Ok(shape),
    }
}

fn malformed(why: impl Display) -> Fault {
    Fault::new(Cause::Format, format!("the JSON is cut off or malformed: {why}"))
        .advise("Put a whole copy in its place, then run the job again.")
}

fn too_long(limit: usize) -> Fault {
    let why = format!(
        "a JSON value is longer than format.max_record_size, {} bytes",
        grouped(limit as u64)
    );
    Fault::new(Cause::Format, why).advise("Check format.records, or raise format.max_record_size.")
}

/// How many bytes of white space `data` starts with.
fn space(data: &[u8]) -> usize {
    data.len() - data.trim_ascii_start().len()
}

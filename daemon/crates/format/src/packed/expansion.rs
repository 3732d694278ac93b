//! The limit on how far compressed data may grow.

use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::text::grouped;

/// Past this many bytes, data may be no more than this many times its compressed size.
const FREE: u64 = 256 << 20;
const RATIO: u64 = 1000;

pub fn check_expansion(compressed: u64, expanded: u64) -> Result<()> {
    if expanded <= FREE || expanded / RATIO <= compressed {
        return Ok(());
    }
    let why = format!("it expands to over {} times its size, which is the limit", grouped(RATIO));
    Err(Fault::new(Cause::Format, why).advise("If it is meant to, decompress it first."))
}

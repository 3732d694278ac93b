//! A direct load that is cut off has kept nothing. If one of its files is replaced before the next attempt,
//! that content would never be loaded, so the run is refused as one with a checkpoint is.

use crate::advice::way_out;
use crate::reading::messages::Start;
use longshore_database::ledger::RunRow;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::text::some_of;
use longshore_plugin_api::Listed;
use std::collections::HashSet;

pub fn of(start: &Start) -> Vec<(String, u64, i64)> {
    let parts = start.chosen.iter().flatten().map(|it| &it.delivery.part);
    parts.map(|part| (part.name.clone(), part.length, part.modified)).collect()
}

/// `old` is the run that starts over, and `listing` what its source has now.
pub fn check(old: &RunRow, listing: &[Listed]) -> Result<()> {
    let kept: HashSet<_> = listing.iter().map(|it| (&it.name, it.length, it.modified)).collect();
    let unsaved = old.detail.unsaved.iter();
    let lost =
        unsaved.filter(|(name, length, modified)| !kept.contains(&(name, *length, *modified)));
    let lost: Vec<_> = lost.map(|(name, ..)| name).collect();
    if lost.is_empty() {
        return Ok(());
    }
    let has = if lost.len() == 1 { "has" } else { "have" };
    let why = format!(
        "run {} was cut off before it had loaded {}, which {has} changed or gone since",
        old.id,
        some_of(&lost)
    );
    let first = "If the earlier content is still wanted, put it back first.";
    Err(Fault::new(Cause::SourceChanged, why).advise(way_out(old, first)))
}

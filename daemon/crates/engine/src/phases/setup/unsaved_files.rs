//! A direct load that is cut off has kept nothing. If one of its files is replaced before the next attempt,
//! that content is never loaded, and the report has to say so.

use crate::reading::messages::Start;
use crate::submission::Submission;
use longshore_database::ledger::RunRow;
use longshore_model::text::some_of;
use longshore_plugin_api::Listed;

/// No more files than this are written into the run's row.
const MOST: usize = 200;

pub fn of(start: &Start) -> Vec<(String, u64, i64)> {
    let parts = start.chosen.iter().flatten().take(MOST).map(|it| &it.delivery.part);
    parts.map(|part| (part.name.clone(), part.length, part.modified)).collect()
}

/// `old` is the run that starts over, and `listing` what its source has now.
pub fn warn(submission: &mut Submission, old: &RunRow, listing: &[Listed]) {
    let is_lost = |(name, length, modified): &&(String, u64, i64)| {
        !listing.iter().any(|it| (&it.name, it.length, it.modified) == (name, *length, *modified))
    };
    let lost: Vec<_> = old.detail.unsaved.iter().filter(is_lost).map(|it| &it.0).collect();
    if !lost.is_empty() {
        submission.note(format!(
            "warning: an attempt was cut off, and nothing was loaded of what {} held then",
            some_of(&lost)
        ));
    }
}

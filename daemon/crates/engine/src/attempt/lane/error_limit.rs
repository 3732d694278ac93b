//! The error limit, and the rejects that a paused run shows of a transaction that was rolled back.

use super::Lane;
use longshore_database::TableName;
use longshore_job::Limit;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::Counts;
use longshore_model::state::Reject;
use longshore_model::text::grouped;
use longshore_model::text::{abridged, counted};

/// How many rolled-back rejects the journal keeps, and how much of each.
const KEPT_REJECTS: (usize, usize) = (1000, 1000);

impl Lane<'_, '_, '_> {
    /// Keeps rejects of the open transaction, to show them should it be rolled back.
    pub fn remember<'r>(&mut self, table: &TableName, rejects: impl Iterator<Item = &'r Reject>) {
        let (most, size) = KEPT_REJECTS;
        let shortened = rejects.take(most - self.rejects.len()).map(|reject| Reject {
            table: table.to_string(),
            record: abridged(&reject.record, size),
            message: abridged(&reject.message, size),
            ..reject.clone()
        });
        self.rejects.extend(shortened);
    }

    /// A share is only known once all the records are read.
    pub fn check_error_limit(&self) -> Result<()> {
        let Some(limit) = self.plan.error_limit else { return Ok(()) };
        let Counts { read, rejected, .. } = self.total().counts;
        let limit = match limit {
            _ if limit.allows(rejected, read) => return Ok(()),
            Limit::Count(most) => counted(most, "rejected record"),
            Limit::Percent(_) if !self.progress.acquired() => return Ok(()),
            Limit::Percent(_) => format!(
                "{limit}, with {} of {} rejected",
                grouped(rejected),
                counted(read, "record")
            ),
        };
        let message = format!("past the error_limit of {limit}{}", self.first_reject());
        Err(Fault::new(Cause::ErrorLimit, message))
    }

    /// An example for the end of a message.
    pub fn first_reject(&self) -> String {
        self.rejects.first().map(|reject| format!("; {reject}")).unwrap_or_default()
    }
}

impl Drop for Lane<'_, '_, '_> {
    fn drop(&mut self) {
        let kept = &mut self.submission().setbacks.rejects;
        kept.append(&mut self.rejects);
        kept.truncate(KEPT_REJECTS.0);
    }
}

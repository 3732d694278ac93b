//! What made the database end a whole transaction over one record or statement.
//!
//! It is remembered across connections, so that the work can be done again without it.

use super::blame::Blame;
use super::{Reason, Selection};
use longshore_model::fault::{Cause, Fault};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Default)]
pub struct Rollbacks {
    known: Arc<Mutex<Known>>,
    /// These records are left out too.
    pub(crate) blame: Blame,
}

#[derive(Default)]
struct Known {
    /// By record and rule. They are rejected without being tried again.
    records: BTreeMap<(u64, usize), Reason>,
    /// The first and last record of each set that failed. These go one by one.
    sets: Vec<(u64, u64)>,
    /// The job's own statements whose error it ignores, each by its job step and its place there.
    statements: BTreeSet<(String, usize)>,
}

impl Rollbacks {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn ended_by(&self, record: u64, rule: usize, reason: Reason) -> Fault {
        let fault = Fault::new(Cause::RolledBack, reason.message.clone());
        self.known().records.insert((record, rule), reason);
        fault
    }

    /// Why a record is left out, if it is.
    pub(crate) fn reason(&self, record: u64, rule: usize) -> Option<Reason> {
        let blamed = self.blame.reason(record, rule);
        blamed.or_else(|| self.known().records.get(&(record, rule)).cloned())
    }

    /// The records in a selection's range that one rule leaves out, in order.
    pub(crate) fn records(&self, rule: usize, range: &Selection) -> Vec<u64> {
        let mut pairs = BTreeSet::from_iter(self.blame.within(range));
        pairs.extend(self.known().records.range(range.pairs()).map(|(pair, _)| *pair));
        pairs.iter().filter(|pair| pair.1 == rule).map(|pair| pair.0).collect()
    }

    pub(crate) fn avoid_sets(&self, range: &Selection) {
        self.known().sets.push((range.first, range.last));
    }

    pub(crate) fn avoids_sets(&self, range: &Selection) -> bool {
        self.blame.is_within(range) || {
            let known = self.known();
            range.overlaps(&known.sets) || known.records.range(range.pairs()).next().is_some()
        }
    }

    /// Whether some record is left out for a deferred constraint, or has only just been let in again.
    pub fn has_blame(&self) -> bool {
        !self.blame.is_empty()
    }

    /// Begins another pass over a range whose deferred constraints failed, and returns how many it has
    /// had. The records that ended transactions are found anew, since they will meet other rows.
    pub(crate) fn begin_pass(&self, range: &Selection) -> usize {
        self.known().records.retain(|pair, _| pair.0 < range.first);
        self.blame.count_pass(range)
    }

    pub fn skip_statement(&self, step: &str, place: usize) {
        self.known().statements.insert((step.into(), place));
    }

    pub fn skips_statement(&self, step: &str, place: usize) -> bool {
        self.known().statements.contains(&(step.into(), place))
    }

    /// The next run numbers its records from 1 again.
    pub fn forget(&self) {
        *self.known() = Known::default();
        self.blame.forget();
    }
}

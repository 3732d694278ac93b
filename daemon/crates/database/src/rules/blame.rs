//! The records that are left out because they seem to break a deferred constraint.
//!
//! A record is *blamed* when a search finds it in the rows that break one. Leaving other records out
//! may clear it, and it is then *pardoned*: let in again, once. The latest to be pardoned are on
//! *probation*, and are blamed again if the constraints fail with them.

use super::{Reason, Selection};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A record's number, and the place of a rule.
type Pair = (u64, usize);

#[derive(Clone, Default)]
pub(crate) struct Blame(Arc<Mutex<Known>>);

#[derive(Default)]
pub(super) struct Known {
    blamed: BTreeMap<Pair, Reason>,
    pardoned: BTreeSet<Pair>,
    /// Each with what it was blamed for. Without them the constraints held.
    probation: Vec<(Pair, Reason)>,
    /// The ranges in which deferred constraints are checked at each record.
    hasty: Vec<(u64, u64)>,
    /// By a range's first record: how often its deferred constraints have failed.
    passes: BTreeMap<u64, usize>,
}

impl Blame {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// False if the record is blamed already.
    pub fn lay(&self, record: u64, rule: usize, reason: &Reason) -> bool {
        self.known().blamed.insert((record, rule), reason.clone()).is_none()
    }

    pub fn reason(&self, record: u64, rule: usize) -> Option<Reason> {
        self.known().blamed.get(&(record, rule)).cloned()
    }

    pub fn within(&self, range: &Selection) -> Vec<Pair> {
        self.known().blamed.range(range.pairs()).map(|(pair, _)| *pair).collect()
    }

    pub fn is_within(&self, range: &Selection) -> bool {
        self.known().blamed.range(range.pairs()).next().is_some()
    }

    /// The records of one rule that are blamed for `reason`, and may yet be pardoned.
    pub fn pardonable(&self, rule: usize, range: &Selection, reason: &Reason) -> Vec<u64> {
        let known = self.known();
        let open = known.blamed.range(range.pairs()).filter(|(pair, why)| {
            pair.1 == rule && why.message == reason.message && !known.pardoned.contains(pair)
        });
        open.map(|(pair, _)| pair.0).collect()
    }

    /// Whether no record is blamed or on probation.
    pub fn is_empty(&self) -> bool {
        let known = self.known();
        known.blamed.is_empty() && known.probation.is_empty()
    }

    /// Lets these records in again, on probation. Those that were on it before have passed.
    pub fn pardon(&self, pairs: &[Pair]) {
        let known = &mut *self.known();
        known.probation.clear();
        for pair in pairs {
            known.probation.extend(known.blamed.remove_entry(pair));
            known.pardoned.insert(*pair);
        }
    }

    /// Blames the later half of the records on probation again, or `all`. Only one that fails alone has
    /// used up its pardon. False if there are none.
    pub fn revoke(&self, all: bool) -> bool {
        let known = &mut *self.known();
        let count = known.probation.len();
        for (pair, reason) in known.probation.split_off(if all { 0 } else { count / 2 }) {
            known.blamed.insert(pair, reason);
            if count > 1 {
                known.pardoned.remove(&pair);
            }
        }
        count > 0
    }

    /// Counts another pass over the range, and returns how many it has had.
    pub(super) fn count_pass(&self, range: &Selection) -> usize {
        let mut known = self.known();
        let passes = known.passes.entry(range.first).or_default();
        *passes += 1;
        *passes
    }

    /// Gives up the search, and has the range's constraints checked at each record instead.
    pub fn hasten(&self, range: &Selection) {
        self.known().hasty.push((range.first, range.last));
    }

    pub fn is_hasty(&self, range: &Selection) -> bool {
        range.overlaps(&self.known().hasty)
    }

    pub(super) fn exchange(&self, other: Known) -> Known {
        std::mem::replace(&mut self.known(), other)
    }
}

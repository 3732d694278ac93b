//! What made the database end a whole transaction over one record or statement.
//!
//! It is remembered across connections, so that the work can be done again without it.

use super::{Reason, Selection};
use longshore_model::fault::{Cause, Fault};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Default)]
pub struct Rollbacks(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    /// By record and step. They are rejected without being tried again.
    records: BTreeMap<(u64, usize), Reason>,
    /// The first and last record of each set that failed. These go one by one.
    sets: Vec<(u64, u64)>,
    /// Those of `records` that were blamed for a deferred constraint, and those that have been once.
    blamed: BTreeSet<(u64, usize)>,
    pardoned: BTreeSet<(u64, usize)>,
    /// The latest to be pardoned, with what they were blamed for. Without them the constraints held.
    probation: Vec<((u64, usize), Reason)>,
    /// The ranges in which deferred constraints are checked at each record.
    hasty: Vec<(u64, u64)>,
    /// By a range's first record: how often its deferred constraints have failed.
    passes: BTreeMap<u64, usize>,
    /// The statements, each by its step's name and its place, whose error the job ignores.
    statements: BTreeSet<(String, usize)>,
}

impl Rollbacks {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn ended_by(&self, record: u64, step: usize, reason: Reason) -> Fault {
        let fault = Fault::new(Cause::RolledBack, reason.message.clone());
        self.known().records.insert((record, step), reason);
        fault
    }

    pub fn reason(&self, record: u64, step: usize) -> Option<Reason> {
        self.known().records.get(&(record, step)).cloned()
    }

    /// Those of one step within a selection's range.
    pub fn records(&self, step: usize, Selection { first, last, .. }: &Selection) -> Vec<u64> {
        let known = self.known();
        let within = known.records.range((*first, 0)..=(*last, usize::MAX)).map(|(key, _)| key);
        within.filter(|key| key.1 == step).map(|key| key.0).collect()
    }

    pub(super) fn avoid_sets(&self, range: &Selection) {
        self.known().sets.push((range.first, range.last));
    }

    pub(super) fn avoids_sets(&self, range: &Selection) -> bool {
        let known = self.known();
        let mut within = known.records.range((range.first, 0)..=(range.last, usize::MAX));
        overlaps(&known.sets, range) || within.next().is_some()
    }

    /// False if the record is blamed already.
    pub(super) fn blame(&self, record: u64, step: usize, reason: &Reason) -> bool {
        let mut known = self.known();
        known.records.insert((record, step), reason.clone());
        known.blamed.insert((record, step))
    }

    /// The records of one step that are blamed for `reason`, and may yet be pardoned.
    pub(super) fn blamed(&self, step: usize, range: &Selection, reason: &Reason) -> Vec<u64> {
        let known = self.known();
        let within = known.blamed.range((range.first, 0)..=(range.last, usize::MAX));
        let open = within.filter(|key| key.1 == step && !known.pardoned.contains(key));
        open.filter(|key| known.records[key].message == reason.message).map(|key| key.0).collect()
    }

    pub fn has_blame(&self) -> bool {
        let known = self.known();
        !known.blamed.is_empty() || !known.probation.is_empty()
    }

    /// Lets these records in again, on probation. Those that were on it before have passed.
    pub(super) fn pardon(&self, records: &[(u64, usize)]) {
        let known = &mut *self.known();
        known.probation.clear();
        for key in records {
            known.probation.extend(known.records.remove(key).map(|reason| (*key, reason)));
            known.blamed.remove(key);
            known.pardoned.insert(*key);
        }
    }

    /// Blames the later half of the records on probation again, or `all`. Only one that fails alone has
    /// had its pardon. False if there are none.
    pub(super) fn revoke(&self, all: bool) -> bool {
        let known = &mut *self.known();
        let count = known.probation.len();
        for (key, reason) in known.probation.split_off(if all { 0 } else { count / 2 }) {
            known.records.insert(key, reason);
            known.blamed.insert(key);
            if count > 1 {
                known.pardoned.remove(&key);
            }
        }
        count > 0
    }

    /// Begins another pass over the range, and returns how many it has had. Other refusals are found
    /// anew, since it meets other rows.
    pub(super) fn count_pass(&self, range: &Selection) -> usize {
        let known = &mut *self.known();
        known.records.retain(|key, _| key.0 < range.first || known.blamed.contains(key));
        let passes = known.passes.entry(range.first).or_default();
        *passes += 1;
        *passes
    }

    pub(super) fn hasten(&self, range: &Selection) {
        self.known().hasty.push((range.first, range.last));
    }

    pub(super) fn is_hasty(&self, range: &Selection) -> bool {
        overlaps(&self.known().hasty, range)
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
    }
}

fn overlaps(ranges: &[(u64, u64)], range: &Selection) -> bool {
    ranges.iter().any(|(first, last)| *first <= range.last && range.first <= *last)
}

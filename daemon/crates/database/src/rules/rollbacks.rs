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
    shelf: Arc<Mutex<Shelf>>,
    /// Nothing is ever committed, so all of the work may have to be done again.
    never_forgets: bool,
}

/// Which pass over a load's records is meant. Each numbers its records and its rules by itself.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pass {
    pub step: usize,
    pub index: usize,
}

/// What is known of the passes that are not under way.
#[derive(Default)]
struct Shelf {
    current: Pass,
    others: BTreeMap<Pass, (Known, super::blame::Known)>,
}

#[derive(Default)]
struct Known {
    /// By record and rule. They are rejected without being tried again.
    records: BTreeMap<(u64, usize), Reason>,
    /// The first and last record of each set that failed. These go one by one.
    sets: Vec<(u64, u64)>,
    /// `sync` has tried to delete before it applied the records.
    deletes_last: bool,
    /// The job's own statements whose error it ignores, each by its job step and its place there.
    statements: BTreeSet<(String, usize)>,
}

impl Rollbacks {
    pub(crate) fn new(never_forgets: bool) -> Self {
        Self { never_forgets, ..Self::default() }
    }

    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.shelf.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn pass(&self) -> Pass {
        self.shelf().current
    }

    /// From now on, records and rules are those of this pass.
    pub fn turn_to(&self, pass: Pass) {
        let (mut shelf, mut known) = (self.shelf(), self.known());
        let last = std::mem::replace(&mut shelf.current, pass);
        if last != pass {
            let (mut next, blame) = shelf.others.remove(&pass).unwrap_or_default();
            next.statements = std::mem::take(&mut known.statements);
            shelf
                .others
                .insert(last, (std::mem::replace(&mut known, next), self.blame.exchange(blame)));
        }
    }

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

    pub fn delete_last(&self) {
        self.known().deletes_last = true;
    }

    pub fn deletes_last(&self) -> bool {
        self.known().deletes_last
    }

    pub fn skip_statement(&self, step: &str, place: usize) {
        self.known().statements.insert((step.into(), place));
    }

    pub fn skips_statement(&self, step: &str, place: usize) -> bool {
        self.known().statements.contains(&(step.into(), place))
    }

    /// The next run numbers its records from 1 again.
    pub fn forget(&self) {
        if !self.never_forgets {
            *self.known() = Known::default();
            self.blame.exchange(Default::default());
            self.shelf().others.clear();
        }
    }
}

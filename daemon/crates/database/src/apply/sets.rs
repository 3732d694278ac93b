//! Applying records in sets.

use super::strategy::Rounds;
use super::{Count, Layout, Outcome, Selection, Sql};
use crate::{Database, TableName};
use longshore_job::Mode;
use longshore_model::fault::{Cause, Fault, Result};

/// With fewer records than this left, another round costs more than it saves.
const FEW: usize = 32;

/// Runs a set-based step. `None` if it failed in a way that single records may explain.
pub fn try_set<T>(
    db: &mut dyn Database,
    action: impl FnOnce(&mut dyn Database) -> Result<T>,
) -> Result<Option<T>> {
    let explicable = |fault: &Fault| matches!(fault.cause, Cause::Row | Cause::Database);
    match db.tentatively(|db| action(db)) {
        Ok(Ok(value)) => Ok(Some(value)),
        Ok(Err(fault)) if explicable(&fault) => Ok(None),
        Err(fault) if explicable(&fault) => Err(Fault::new(Cause::RolledBack, fault.message)),
        Ok(Err(fault)) | Err(fault) => Err(fault),
    }
}

/// The set-based statements for one target.
pub struct Sets<'a> {
    pub layout: &'a Layout,
    pub sql: Sql<'a>,
    pub target: usize,
    pub work: &'a TableName,
}

impl Sets<'_> {
    /// Each round applies the first record of every key. Returns what has to go one by one.
    ///
    /// A round must take a fair share of what is left, so the work is linear however hot a key is.
    pub fn in_rounds(
        &self,
        db: &mut dyn Database,
        rounds: &Rounds,
        range: &Selection,
        wary: &mut bool,
        outcome: &mut Outcome,
    ) -> Result<Option<Selection>> {
        let mut left = range.clone();
        while left.most() >= FEW {
            let round = try_set(db, |db| {
                let held = self.held_back(db, rounds, &left, *wary)?;
                let Some(held) = held.filter(|held| held.len() * 8 <= left.most() * 7) else {
                    return Ok(None);
                };
                let picked = Selection { except: held, ..left.clone() };
                Ok(Some((self.apply(db, &picked)?, picked.except)))
            })?;
            match round {
                Some(Some((done, held))) => {
                    outcome.add(done);
                    if held.is_empty() {
                        return Ok(None);
                    }
                    left = Selection::of(held);
                    // An insert that was held back once would be held back again.
                    if self.layout.steps_of(self.target).all(|(_, step)| step.mode.only_inserts()) {
                        break;
                    }
                }
                None if !*wary => *wary = true,
                _ => break,
            }
        }
        Ok(Some(left))
    }

    /// Applies a target's one rule, an upsert, in one statement. It fails if a key comes twice.
    pub fn merge(&self, db: &mut dyn Database, range: &Selection) -> Result<Outcome> {
        if self.has_exceptions(db, range)? {
            return Err(Fault::new(Cause::Row, "some records lack a key or a field"));
        }
        let mut outcome = Outcome::new(self.layout);
        for (index, step) in self.layout.steps_of(self.target) {
            let counts = db.query(&self.sql.merge(step, self.work, range), &[])?.concat();
            outcome.count(index, Count::Inserted, counts[0].number());
            outcome.count(index, Count::Updated, counts[1].number());
        }
        Ok(outcome)
    }

    /// Applies each rule in turn to records that do not depend on each other.
    pub fn apply(&self, db: &mut dyn Database, picked: &Selection) -> Result<Outcome> {
        let mut outcome = Outcome::new(self.layout);
        for (index, step) in self.layout.steps_of(self.target) {
            let set = self.sql.set(step, self.work, picked);
            let changed = set.change.map(|sql| db.execute(&sql, &[])).transpose()?;
            let inserted =
                set.insert.map_or(Ok(0), |sql| db.insert_set(&sql, self.sql.table(step), step))?;
            outcome.count(index, Count::Inserted, inserted);
            let found = match (step.mode, changed) {
                (Mode::Insert | Mode::Replace, _) => continue,
                (Mode::Upsert, Some(changed)) => changed,
                _ => {
                    let found = db.value(&set.count, &[])?.number() - inserted;
                    if step.mode != Mode::Upsert && changed != Some(found) {
                        return Err(Fault::new(Cause::Row, "some records found no row"));
                    }
                    found
                }
            };
            let count = if step.mode == Mode::Delete { Count::Deleted } else { Count::Updated };
            outcome.count(index, count, found);
        }
        Ok(outcome)
    }
}

//! Applying rules to a range of staged records, with the result of applying one record at a time.
//!
//! The definition is [`Database::apply_singly`], which does just that. Set-based statements are
//! only a short cut: they take the records whose order cannot matter, run under a savepoint, and
//! on any error hand their records over. So every refusal has one origin and one wording, and the
//! set-based checks only have to be cheap, not complete.

mod bind;
mod layout;
mod mismatch;
mod rollbacks;
mod routine;
mod screen;
mod sql;
mod strategy;
mod targets;

pub use layout::*;
pub use rollbacks::Rollbacks;
pub use routine::*;
pub use sql::{Fields, Sql, WORK};
pub use strategy::Strategy;
pub use targets::{Targets, matching};

use super::{Database, Extent, Rows, TableName, joined};
use crate::fault::{Cause, Fault, Result};
use crate::job::Mode;
use strategy::Rounds;

/// With fewer records than this left, another round costs more than it saves.
const FEW: usize = 32;

/// Some of the records in a work table.
#[derive(Clone)]
pub struct Selection {
    /// The range, both ends included.
    pub first: u64,
    pub last: u64,
    /// If set, only these, in ascending order.
    pub only: Option<Vec<u64>>,
    pub except: Vec<u64>,
}

impl Selection {
    pub fn range(first: u64, last: u64) -> Self {
        Self { first, last, only: None, except: Vec::new() }
    }

    /// `records` are in ascending order, and there is at least one.
    pub fn of(records: Vec<u64>) -> Self {
        let range = Self::range(records[0], records[records.len() - 1]);
        Self { only: Some(records), ..range }
    }

    fn most(&self) -> usize {
        self.only.as_ref().map_or((self.last - self.first + 1) as usize, Vec::len)
    }
}

pub struct Applier<'a> {
    layout: &'a Layout,
    strategy: Strategy,
    /// Per target: its last set was refused, so the next is checked before it is tried.
    wary: Vec<bool>,
    rollbacks: Rollbacks,
}

impl<'a> Applier<'a> {
    pub fn new(layout: &'a Layout, rollbacks: Rollbacks) -> Self {
        let (strategy, wary) = (Strategy::choose(layout), vec![false; layout.targets.len()]);
        Self { layout, strategy, wary, rollbacks }
    }

    /// Applies a range of records. `work` has each target's work table; they hold the same rows.
    pub fn apply(
        &mut self,
        db: &mut dyn Database,
        work: &[&TableName],
        range: &Selection,
    ) -> Result<Outcome> {
        self.apply_range(db, work, range).inspect_err(|fault| self.learn(fault, range))
    }

    /// A set that took the transaction with it is not tried again.
    fn learn(&self, fault: &Fault, range: &Selection) {
        if fault.cause == Cause::RolledBack && !self.rollbacks.avoids_sets(range) {
            self.rollbacks.avoid_sets(range);
        }
    }

    fn apply_range(
        &mut self,
        db: &mut dyn Database,
        work: &[&TableName],
        range: &Selection,
    ) -> Result<Outcome> {
        let mut outcome = Outcome::new(self.layout);
        db.applying(true)?;
        match self.untaken(db, work[0], range)? {
            Some(untaken) => {
                for (target, work) in work.iter().enumerate() {
                    self.apply_target(db, target, work, range, &mut outcome)
                        .map_err(|fault| fault.within(&self.layout.targets[target].name))?;
                }
                outcome.untaken = untaken;
            }
            None => {
                let routine = Routine::new(self.layout, None, work[0], range, None);
                db.apply_singly(&routine, &mut outcome)?;
            }
        }
        db.applying(false)?;
        outcome.refusals.sort_by_key(|refusal| (refusal.record, refusal.step));
        Ok(outcome)
    }

    /// Counts the records that no rule takes. `None` if that can only be found record by record.
    fn untaken(
        &self,
        db: &mut dyn Database,
        work: &TableName,
        range: &Selection,
    ) -> Result<Option<u64>> {
        if self.strategy.together || self.rollbacks.avoids_sets(range) {
            return Ok(None);
        }
        let sql = Sql::new(self.layout, Fields::Work);
        let Some(taken) = sql.taken(self.layout.steps.iter()) else { return Ok(Some(0)) };
        let count =
            format!("SELECT count(*) {} AND {} = 0", sql.from(work, range), sql::flag(&taken));
        try_set(db, |db| Ok(db.value(&count, &[])?.number()))
    }

    fn apply_target(
        &mut self,
        db: &mut dyn Database,
        target: usize,
        work: &TableName,
        range: &Selection,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let way = &self.strategy.targets[target];
        let wary = &mut self.wary[target];
        let sets =
            Sets { layout: self.layout, sql: Sql::new(self.layout, Fields::Work), target, work };
        if way.only_inserts && !*wary {
            if let Some(done) = try_set(db, |db| sets.apply(db, range))? {
                outcome.add(done);
                return Ok(());
            }
            *wary = true;
        }
        let refusals = outcome.refusals.len();
        let (mut left, mut order) = (Some(range.clone()), None);
        if let Some(rounds) = &way.rounds
            && try_set(db, |db| sets.contended(db, rounds, range))? == Some(false)
        {
            left = sets.in_rounds(db, rounds, range, wary, outcome)?;
            // Keys are independent here, and a key's updates are cheapest side by side.
            order = Some(rounds.key.as_slice()).filter(|_| !way.only_inserts);
        }
        let ignored = outcome.total(Count::Ignored);
        if let Some(left) = left {
            db.apply_singly(&Routine::new(self.layout, Some(target), work, &left, order), outcome)?;
        }
        *wary = outcome.refusals.len() > refusals || outcome.total(Count::Ignored) > ignored;
        Ok(())
    }

    /// Inserts a range in one piece, if the job only inserts into one table and nothing is refused.
    pub fn insert_cleanly(
        &mut self,
        db: &mut dyn Database,
        work: &TableName,
        range: &Selection,
    ) -> Result<Option<Outcome>> {
        let sets =
            Sets { layout: self.layout, sql: Sql::new(self.layout, Fields::Work), target: 0, work };
        self.shortcut(db, range, |db| sets.apply(db, range))
    }

    /// Sends the rows of `range` straight into the target by the bulk path, if its one rule is a
    /// plain insert and nothing is refused.
    pub fn copy_cleanly(
        &mut self,
        db: &mut dyn Database,
        rows: &Rows,
        range: &Selection,
    ) -> Result<Option<Outcome>> {
        let layout = self.layout;
        let Some(columns) = self.strategy.direct.clone() else { return Ok(None) };
        self.shortcut(db, range, |db| {
            db.copy(&layout.targets[0].name, &columns, rows, Extent::Fields)?;
            let mut outcome = Outcome::new(layout);
            outcome.count(0, Count::Inserted, rows.len() as u64);
            Ok(outcome)
        })
    }

    fn shortcut(
        &mut self,
        db: &mut dyn Database,
        range: &Selection,
        action: impl FnOnce(&mut dyn Database) -> Result<Outcome>,
    ) -> Result<Option<Outcome>> {
        if self.wary[0] || !self.strategy.inserts_every_record || self.rollbacks.avoids_sets(range)
        {
            return Ok(None);
        }
        db.applying(true)?;
        let outcome = try_set(db, action).inspect_err(|fault| self.learn(fault, range));
        let outcome = outcome.map_err(|f| f.within(&self.layout.targets[0].name))?;
        db.applying(false)?;
        self.wary[0] = outcome.is_none();
        Ok(outcome)
    }

    /// Whether a record equal to an earlier one is sure to be refused by the first target.
    pub fn refuses_copies(&self) -> bool {
        self.strategy.refuses_copies
    }
}

/// Runs a set-based step. `None` if it failed in a way that single records may explain.
fn try_set<T>(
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
struct Sets<'a> {
    layout: &'a Layout,
    sql: Sql<'a>,
    target: usize,
    work: &'a TableName,
}

impl Sets<'_> {
    /// Each round applies the first record of every key. Returns what has to go one by one.
    ///
    /// A round must take a fair share of what is left, so the work is linear however hot a key is.
    fn in_rounds(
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
                if held.len() * 8 > left.most() * 7 {
                    return Ok(None);
                }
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
                }
                None if !*wary => *wary = true,
                _ => break,
            }
        }
        Ok(Some(left))
    }

    /// Applies each rule in turn to records that do not depend on each other.
    fn apply(&self, db: &mut dyn Database, picked: &Selection) -> Result<Outcome> {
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

/// Removes every record that equals an earlier one in all its fields, and says how many.
pub fn discard_copies(db: &mut dyn Database, layout: &Layout, work: &TableName) -> Result<u64> {
    let exactly = |slot: &Slot| layout.dialect.exactly(&slot.column, &slot.ty);
    let (work, fields) = (work.sql(), joined(layout.slots.iter().map(exactly), ", "));
    let numbered = format!(
        "SELECT {RECORD}, row_number() OVER (PARTITION BY {fields} ORDER BY {RECORD}) AS n FROM {work}"
    );
    let copies = format!("SELECT {RECORD} FROM ({numbered}) AS numbered WHERE n > 1");
    db.execute(&format!("DELETE FROM {work} WHERE {RECORD} IN ({copies})"), &[])
}

//! Taking each range of records the cheapest way that its strategy allows, and falling back from there.

use super::sets::{Sets, try_set};
use super::strategy::{Direct, Strategy};
use crate::rules::{Count, Fields, Layout, Outcome, Rollbacks, Routine, Selection, Sql, flag};
use crate::{Database, Rows, TableName};
use longshore_model::fault::{Cause, Fault, Result};

/// After an upsert in one statement has failed, this many ranges go without trying it.
const MERGE_PAUSE: u8 = 16;

pub struct Applier<'a> {
    pub(super) layout: &'a Layout,
    pub(super) strategy: Strategy,
    /// Per target: its last set was refused, so the next is checked before it is tried.
    pub(super) wary: Vec<bool>,
    /// Per target: what is left of a [`MERGE_PAUSE`].
    pauses: Vec<u8>,
    pub(super) rollbacks: Rollbacks,
}

impl<'a> Applier<'a> {
    pub fn new(layout: &'a Layout, rollbacks: Rollbacks) -> Self {
        let (strategy, targets) = (Strategy::choose(layout), layout.targets.len());
        Self { layout, strategy, wary: vec![false; targets], pauses: vec![0; targets], rollbacks }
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
                    let sets = Sets::new(self.layout, Fields::Work, target, work);
                    match self.layout.placement(target) {
                        Some(it) => self.apply_beside(db, (sets, &it), range, &mut outcome),
                        None => self.apply_target(db, sets, range, &mut outcome),
                    }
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
        outcome.refusals.sort_by_key(|refusal| (refusal.record, refusal.rule));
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
        let Some(taken) = sql.taken(self.layout.rules.iter()) else { return Ok(Some(0)) };
        let count = format!("SELECT count(*) {} AND {} = 0", sql.from(work, range), flag(&taken));
        try_set(db, |db| Ok(db.value(&count, &[])?.number()))
    }

    pub(super) fn apply_target(
        &mut self,
        db: &mut dyn Database,
        sets: Sets,
        range: &Selection,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let Sets { target, work, .. } = sets;
        let way = &self.strategy.targets[target];
        let wary = &mut self.wary[target];
        let rule = &self.layout.rules[0];
        let in_sets = self.layout.dialect.capabilities().prefers_sets;
        if let Some(periods) =
            rule.periods.as_ref().filter(|_| in_sets && sets.has_independent_keys(rule))
            && let Some((done, others)) =
                try_set(db, |db| sets.supersede(db, (rule, periods), range))?
        {
            outcome.add(done);
            let others = (!others.is_empty()).then(|| Selection::of(others));
            let singly = |left| {
                db.apply_singly(&Routine::new(self.layout, None, work, &left, None), outcome)
            };
            return others.map_or(Ok(()), singly);
        }
        if way.only_inserts && !*wary {
            if let Some(done) = try_set(db, |db| sets.apply(db, range))? {
                outcome.add(done);
                return Ok(());
            }
            *wary = true;
        }
        let pause = &mut self.pauses[target];
        *pause = pause.saturating_sub(1);
        // Such a statement would gather its records on one server to count them.
        let merges = way.merges && self.layout.targets[target].shards.is_none();
        if merges && !*wary && *pause == 0 {
            if let Some(done) = sets.merge(db, range)? {
                outcome.add(done);
                return Ok(());
            }
            *pause = MERGE_PAUSE;
        }
        let refusals = outcome.refusals.len();
        let (mut left, mut order) = (Some(range.clone()), None);
        if let Some(rounds) = &way.rounds
            && try_set(db, |db| sets.contended(db, rounds, range))? == Some(false)
        {
            left = sets.in_rounds(db, rounds, range, wary, outcome)?;
            // Keys are independent here, and a key's updates are cheapest side by side.
            order = Some(rounds.key.as_slice()).filter(|_| !way.only_inserts && !rounds.draws);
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
        let sets = Sets::new(self.layout, Fields::Work, 0, work);
        if self.wary[0] || !self.strategy.inserts_every_record {
            return Ok(None);
        }
        let outcome =
            self.shortcut(db, range, |db| sets.where_they_lie(db, range)?.apply(db, range))?;
        self.wary[0] = outcome.is_none();
        Ok(outcome)
    }

    /// Sends rows of `range` straight into the target by the bulk path, if its one rule inserts them as
    /// they are. It leaves in `rows` those that may be refused, or may find a row.
    pub fn copy_directly(
        &mut self,
        db: &mut dyn Database,
        rows: &mut Rows,
        range: &Selection,
    ) -> Result<Outcome> {
        let (table, mut outcome) = (&self.layout.targets[0], Outcome::new(self.layout));
        let Strategy { direct, upserts_directly, .. } = &self.strategy;
        let Some(Direct { columns, key, counter }) = direct.as_ref().or(upserts_directly.as_ref())
        else {
            return Ok(outcome);
        };
        let copy = |db: &mut dyn Database, rows: &Rows| match rows.slips_null_into(key) {
            true => Err(Fault::new(Cause::Row, "a key is NULL")),
            false => columns.copy(db, &table.name, rows),
        };
        let (given, inserts) = (rows.len(), direct.is_some());
        if inserts && !self.wary[0] && self.shortcut(db, range, |db| copy(db, rows))?.is_some() {
            rows.retain(|_| false);
        } else if let Some(counter) = counter {
            let mut others = None;
            let copied = self.shortcut(db, range, |db| {
                let is_new = counter.new_keys(db, table, rows, !inserts)?;
                others = Some(rows.split_off(|row| !is_new[row]));
                copy(db, rows)
            })?;
            match (copied, others) {
                (Some(()), Some(others)) => *rows = others,
                // No row that has a new key follows another with that key, so these may come first.
                (_, others) => others.iter().for_each(|others| rows.extend(others)),
            }
        }
        self.wary[0] = if inserts { !rows.is_empty() } else { self.wary[0] };
        outcome.count(0, Count::Inserted, (given - rows.len()) as u64);
        Ok(outcome)
    }

    fn shortcut<T>(
        &self,
        db: &mut dyn Database,
        range: &Selection,
        action: impl FnOnce(&mut dyn Database) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.rollbacks.avoids_sets(range) {
            return Ok(None);
        }
        db.applying(true)?;
        let done = try_set(db, action).inspect_err(|fault| self.learn(fault, range));
        let done = done.map_err(|fault| fault.within(&self.layout.targets[0].name))?;
        db.applying(false)?;
        Ok(done)
    }

    /// Whether a record equal to an earlier one is sure to be refused by the first target.
    pub fn refuses_copies(&self) -> bool {
        self.strategy.refuses_copies
    }
}

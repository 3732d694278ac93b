//! Applying a range to a target that has shards, so that each server joins its own records to its own rows.
//!
//! Records that were not [staged beside](Placement) the target are copied there first. Strays go one by
//! one, and last: no row has a stray's key, so their order cannot matter.

use super::applier::Applier;
use super::sets::{Sets, try_set};
use crate::rules::{
    BoundRule, Fields, Outcome, Placement, RECORD, Routine, Selection, Single, WORK,
};
use crate::{Database, TableName, joined};
use longshore_model::fault::Result;

/// Fewer records than this go one by one sooner than a table can be made for them.
const FEW: u64 = 64;

/// The most records that are sent to every shard, in place of each to its own.
const MOST_SHOWN: u64 = 1000;

impl Applier<'_> {
    pub(super) fn apply_beside(
        &mut self,
        db: &mut dyn Database,
        (sets, placement): (Sets, &Placement),
        range: &Selection,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let Sets { layout, target, work, .. } = sets;
        let singly = |db: &mut dyn Database, records: &Selection, outcome: &mut Outcome| {
            db.apply_singly(&Routine::new(layout, Some(target), work, records, None), outcome)
        };
        let (way, is_beside) = (&self.strategy.targets[target], db.lies_beside(work, placement)?);
        let joins = way.rounds.is_some() || layout.rules[0].periods.is_some();
        if !is_beside && !joins {
            return self.apply_target(db, sets, range, outcome);
        }
        // An insert alone joins nothing.
        if !is_beside && way.only_inserts && !self.wary[target] {
            if let Some(done) = try_set(db, |db| sets.apply(db, range))? {
                outcome.add(done);
                return Ok(());
            }
            self.wary[target] = true;
        }
        let mut range = range.clone();
        if !is_beside && let Some((index, rule)) = sets.lone_insert() {
            let found = try_set(db, |db| sets.duplicates(db, rule, &range))?.unwrap_or_default();
            let ending = Single::new(sets.sql, rule).found;
            found.iter().for_each(|record| outcome.end(*record, index, ending.clone()));
            range = range.without(&found);
        }
        let range = &range;
        let Some(strays) = try_set(db, |db| sets.strays(db, placement, range))? else {
            return singly(db, range, outcome);
        };
        let placed = range.without(&strays);
        let beside = match is_beside {
            true => Some(work.clone()),
            false => sets.copy_beside(db, placement, &placed)?,
        };
        let Some(beside) = beside else { return singly(db, range, outcome) };
        self.apply_target(
            db,
            Sets::new(layout, Fields::Placed, target, &beside),
            &placed,
            outcome,
        )?;
        if strays.is_empty() { Ok(()) } else { singly(db, &Selection::of(strays), outcome) }
    }
}

impl Sets<'_> {
    /// The same statements, going by places if the records lie beside the target and none is a stray.
    pub(super) fn where_they_lie(self, db: &mut dyn Database, range: &Selection) -> Result<Self> {
        let Some(placement) = self.layout.placement(self.target) else { return Ok(self) };
        let is_placed = db.lies_beside(self.work, &placement)?
            && self.strays(db, &placement, range)?.is_empty();
        let fields = if is_placed { Fields::Placed } else { Fields::Work };
        Ok(Self::new(self.layout, fields, self.target, self.work))
    }

    /// `FROM … WHERE …`, for those of `range` that some rule of the target takes.
    fn taken(&self, range: &Selection) -> String {
        let taken = self.sql.taken(self.layout.rules_of(self.target).map(|(_, rule)| rule));
        joined([self.sql.from(self.work, range)].into_iter().chain(taken), " AND ")
    }

    /// What a record gives the column that places the target's rows.
    fn placing_value(&self, placement: &Placement) -> Option<String> {
        Some(self.sql.value(&self.layout.targets[self.target], &placement.place.as_ref()?.value))
    }

    fn strays(
        &self,
        db: &mut dyn Database,
        placement: &Placement,
        range: &Selection,
    ) -> Result<Vec<u64>> {
        let Some(value) = self.placing_value(placement) else { return Ok(Vec::new()) };
        let sql = format!("SELECT {RECORD} {} AND {value} IS NULL ORDER BY 1", self.taken(range));
        Ok(db.query(&sql, &[])?.iter().map(|row| row[0].number()).collect())
    }

    /// The records whose key a row has, if the range has few enough records to show them all to each shard.
    /// What the bulk path leaves of a batch is mostly such, and then needs no table.
    fn duplicates(
        &self,
        db: &mut dyn Database,
        rule: &BoundRule,
        range: &Selection,
    ) -> Result<Vec<u64>> {
        let from = self.taken(range);
        if db.value(&format!("SELECT count(*) {from}"), &[])?.number() > MOST_SHOWN {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT {WORK}.{RECORD} FROM (SELECT * {from} OFFSET 0) AS {WORK}, {} WHERE {} ORDER BY 1",
            self.sql.table(rule).name.sql(),
            self.sql.matches(rule)
        );
        Ok(db.query(&sql, &[])?.iter().map(|row| row[0].number()).collect())
    }

    /// `None` if they are too few, or if an expression fails for one of them.
    fn copy_beside(
        &self,
        db: &mut dyn Database,
        placement: &Placement,
        range: &Selection,
    ) -> Result<Option<TableName>> {
        let from = self.taken(range);
        let count = try_set(db, |db| db.value(&format!("SELECT count(*) {from}"), &[]))?;
        if count.is_none_or(|count| count.number() < FEW) {
            return Ok(None);
        }
        let columns = placement.columns(&self.layout.work_definition());
        let scratch = db.scratch_beside(&columns, placement)?;
        let fields = self.layout.work_columns().into_iter().map(|it| format!("{WORK}.{it}"));
        let values = joined(fields.chain(self.placing_value(placement)), ", ");
        let fill = format!("INSERT INTO {} SELECT {values} {from}", scratch.sql());
        Ok(try_set(db, |db| db.execute(&fill, &[]))?.map(|_| scratch))
    }
}

//! `sync`: deleting the rows that the input lacks.

use crate::attempt::lane::Lane;
use crate::attempt::replace::{Turnover, count_scope};
use longshore_database::TableName;
use longshore_database::apply::{Comparison, Layout, try_set};
use longshore_model::fault::{Cause, Result};
use longshore_model::text::counted;

/// The deletes of a pass whose rule syncs.
pub struct Deletes<'a> {
    layout: &'a Layout,
    comparison: Comparison<'a>,
}

impl<'a> Deletes<'a> {
    /// `turned_away` counts the records that did not convert, or were set aside. `None` if some record's
    /// key is not known, since any row may then be that record's.
    pub fn new(
        lane: &mut Lane,
        layout: &'a Layout,
        work: &'a TableName,
        turned_away: u64,
    ) -> Result<Option<Self>> {
        let last = lane.progress.numbering.number(lane.progress.counts.read);
        let comparison = Comparison::new(layout, work, last);
        let table = &layout.targets[0].name;
        comparison.check_distinct(lane.db).map_err(|fault| fault.within(table))?;
        if comparison.knows_all_keys(lane.db, turned_away)? {
            return Ok(Some(Self { layout, comparison }));
        }
        let missing = try_set(lane.db, |db| comparison.count_missing(db))?;
        if missing != Some(0) {
            let rows = missing.map_or("rows".into(), |rows| counted(rows, "row"));
            lane.submission().note(format!(
                "warning: sync kept the {rows} of {table} that the input lacks, since a rejected record has no key to tell its row by"
            ));
        }
        Ok(None)
    }

    /// Deleting first frees the rows' unique values for others. Gives itself back if it has to wait until
    /// the records are applied, which may take away what refers to those rows.
    pub fn try_first(self, lane: &mut Lane, turnover: &mut Turnover) -> Result<Option<Self>> {
        let (table, rollbacks) = (&self.layout.targets[0], &lane.context.connector.rollbacks);
        // A cascade within the table would take rows that the input is about to give another parent.
        if table.references(&table.name) || rollbacks.deletes_last() {
            return Ok(Some(self));
        }
        // A refusal may take the transaction with it, and would do so in every try.
        let done = try_set(lane.db, |db| self.delete(db)).inspect_err(|fault| {
            if fault.cause == Cause::RolledBack {
                rollbacks.delete_last();
            }
        })?;
        done.into_iter().for_each(|done| self.count(lane, turnover, done));
        Ok(done.is_none().then_some(self))
    }

    pub fn insist(self, lane: &mut Lane, turnover: &mut Turnover) -> Result<()> {
        let done = self.delete(lane.db).map_err(|fault| match fault.cause {
            Cause::Row => {
                let place = format!("deleting the rows of {} that the input lacks", self.layout.targets[0].name);
                fault.within(place).advise(
                    "The table is as it was. Put those rows into the input, keep them out of the rule's `scope`, \
                     or change what refers to them; then run the job again.",
                )
            }
            _ => fault,
        })?;
        self.count(lane, turnover, done);
        Ok(())
    }

    /// Returns how many rows the input lacks, and how many have gone. A trigger may keep some.
    fn delete(&self, db: &mut dyn longshore_database::Database) -> Result<(u64, u64)> {
        let (table, rule) = (&self.layout.targets[0], &self.layout.rules[0]);
        if !table.reactive {
            return self.comparison.delete_missing(db).map(|rows| (rows, rows));
        }
        let missing = self.comparison.count_missing(db)?;
        // Even a statement that finds no row sets off a trigger.
        if missing == 0 {
            return Ok((0, 0));
        }
        let before = count_scope(db, &table.name, rule)?;
        self.comparison.delete_missing(db)?;
        Ok((missing, before.saturating_sub(count_scope(db, &table.name, rule)?)))
    }

    fn count(&self, lane: &mut Lane, turnover: &mut Turnover, (missing, deleted): (u64, u64)) {
        turnover.missing[self.layout.rules[0].home] = missing;
        lane.progress.counts.deleted += deleted;
    }
}

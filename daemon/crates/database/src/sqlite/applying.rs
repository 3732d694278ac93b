//! Applying records, and deferred foreign keys.

use super::connection::{ORPHAN, Sqlite};
use super::{singly, triggers};
use crate::rules::{BoundRule, Layout, Outcome, Routine};
use crate::{Applying, Sequence, Session, Table};
use longshore_job::Plan;
use longshore_model::fault::{Cause, Fault, Result};

impl Applying for Sqlite {
    fn admit(&mut self, _layout: &Layout, _plan: &Plan) -> Result<()> {
        Ok(())
    }

    fn applying(&mut self, _on: bool) -> Result<()> {
        Ok(())
    }

    fn apply_singly(&mut self, routine: &Routine, outcome: &mut Outcome) -> Result<()> {
        triggers::aborting(self, |db| singly::apply(db, routine, outcome))
    }

    fn insert_set(&mut self, sql: &str, _table: &Table, _step: &BoundRule) -> Result<u64> {
        self.execute(sql, &[])
    }

    fn defer(&mut self, on: bool) {
        self.defers = on;
    }

    fn broken_constraint(&mut self) -> Result<Option<Fault>> {
        Ok(self.deferred_violations().then(|| Fault::new(Cause::Row, ORPHAN)))
    }

    /// A row id always follows the highest one, so there are no sequences.
    fn advance_sequence(&mut self, _table: &Table, _sequence: &Sequence) -> Result<()> {
        Ok(())
    }
}

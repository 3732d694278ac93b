//! The settings under which records are applied, and deferred constraints.

use super::connection::Postgres;
use super::{grants, sequences, singly};
use crate::rules::{BoundRule, Layout, Outcome, Routine};
use crate::{Applying, Sequence, Session, Table};
use longshore_job::Plan;
use longshore_model::fault::{Cause, Fault, Result};

impl Applying for Postgres {
    fn admit(&mut self, layout: &Layout, plan: &Plan) -> Result<()> {
        grants::check(self, layout, plan)?;
        self.admit_shards(layout, plan)
    }

    fn applying(&mut self, on: bool) -> Result<()> {
        let mut settings = vec![("enable_seqscan", "off"), ("work_mem", "32MB")];
        // Shards are joined by a plain equality, for which each range could read the whole target.
        if self.citus.is_some() {
            settings.extend([("enable_hashjoin", "off"), ("enable_mergejoin", "off")]);
        }
        let (change, restore) = self.everywhere_for_a_while(&settings);
        let immediate = format!("SET CONSTRAINTS ALL IMMEDIATE; {change}");
        match (on, self.defers) {
            (true, false) if self.checks_at_once => self.script_soon(&immediate),
            (true, false) => self.script(&immediate).map(|()| self.checks_at_once = true),
            (true, true) => self.script_soon(&change),
            (false, _) => self.script_soon(&restore),
        }
    }

    fn comparing(&mut self, on: bool) -> Result<()> {
        let (change, restore) = self.everywhere_for_a_while(&[
            ("enable_nestloop", "off"),
            ("work_mem", "128MB"),
            ("enable_parallel_hash", "off"),
        ]);
        self.script_soon(if on { &change } else { &restore })
    }

    fn apply_singly(&mut self, routine: &Routine, outcome: &mut Outcome) -> Result<()> {
        let rollbacks = self.rollbacks.clone();
        singly::apply(self, routine, &rollbacks, outcome)
    }

    fn insert_set(&mut self, sql: &str, _table: &Table, _step: &BoundRule) -> Result<u64> {
        self.execute(sql, &[])
    }

    fn defer(&mut self, on: bool) {
        self.defers = on;
        self.checks_at_once &= !on;
    }

    /// Going back to the savepoint leaves the constraints deferred, and their checks still to be made.
    fn broken_constraint(&mut self) -> Result<Option<Fault>> {
        self.script("SAVEPOINT longshore_check")?;
        let broken = match self.script("SET CONSTRAINTS ALL IMMEDIATE") {
            Err(fault) if fault.cause != Cause::Row => return Err(fault),
            checked => checked.err(),
        };
        self.script("ROLLBACK TO longshore_check; RELEASE longshore_check").map(|()| broken)
    }

    fn advance_sequence(&mut self, table: &Table, sequence: &Sequence) -> Result<()> {
        sequences::advance(self, table, sequence)
    }
}

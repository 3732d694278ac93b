//! Applying records. SQL Server has no deferred constraints, and no table is swapped.

use super::connection::Mssql;
use super::insert::counted_insert;
use super::{audience, features, sequence, singly};
use crate::rules::{BoundRule, Layout, Outcome, Routine};
use crate::{Applying, Sequence, Session, Successors, Table};
use longshore_job::Plan;
use longshore_model::fault::{Fault, Result};

impl Applying for Mssql {
    fn admit(&mut self, layout: &Layout, plan: &Plan) -> Result<()> {
        features::check(self, layout, plan)?;
        audience::check(self, layout, plan)
    }

    fn applying(&mut self, _on: bool) -> Result<()> {
        Ok(())
    }

    fn apply_singly(&mut self, routine: &Routine, outcome: &mut Outcome) -> Result<()> {
        singly::portions(routine.selection).iter().try_for_each(|portion| {
            let results =
                self.wire.results(&singly::batch(routine, portion, &self.rollbacks), &[])?;
            singly::read(routine, &results.concat(), &self.rollbacks, outcome)
        })
    }

    fn insert_set(&mut self, sql: &str, table: &Table, rule: &BoundRule) -> Result<u64> {
        let insert = counted_insert(sql, table, rule);
        let sql = format!("DECLARE @longshore_rows bigint; {insert} SELECT @longshore_rows");
        Ok(self.value(&sql, &[])?.number())
    }

    fn defer(&mut self, _on: bool) {}

    fn broken_constraint(&mut self) -> Result<Option<Fault>> {
        Ok(None)
    }

    fn advance_sequence(&mut self, table: &Table, sequence: &Sequence) -> Result<()> {
        sequence::advance(self, table, sequence)
    }
}

impl Successors for Mssql {}

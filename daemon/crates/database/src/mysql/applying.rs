//! Applying records. MySQL has no deferred constraints, and no table is swapped.

use super::connection::Mysql;
use super::singly;
use crate::rules::{BoundRule, Layout, Outcome, Routine};
use crate::{Applying, Sequence, Session, Successors, Table};
use longshore_job::Plan;
use longshore_model::fault::{Fault, Result};

impl Applying for Mysql {
    fn admit(&mut self, layout: &Layout, _plan: &Plan) -> Result<()> {
        for table in layout.targets.iter().filter(|it| it.reactive) {
            let (bodies, writer) =
                (self.triggers(&table.name)?, format!("a trigger on {}", table.name));
            self.refuse_writes_without_rollback(bodies.iter().map(String::as_str), &writer)?;
        }
        Ok(())
    }

    fn applying(&mut self, _on: bool) -> Result<()> {
        Ok(())
    }

    /// MariaDB joins by hashing only if it is told that it may.
    fn comparing(&mut self, on: bool) -> Result<()> {
        match (self.server.is_mariadb, on) {
            (true, true) => self.script("SET join_cache_level = 4, join_buffer_size = 67108864, join_buffer_space_limit = 134217728"),
            (true, false) => self.script("SET join_cache_level = DEFAULT, join_buffer_size = DEFAULT, join_buffer_space_limit = DEFAULT"),
            (false, _) => Ok(()),
        }
    }

    fn apply_singly(&mut self, routine: &Routine, outcome: &mut Outcome) -> Result<()> {
        singly::apply(self, routine, outcome)
    }

    fn insert_set(&mut self, sql: &str, _table: &Table, _rule: &BoundRule) -> Result<u64> {
        self.execute(sql, &[])
    }

    fn defer(&mut self, _on: bool) {}

    fn broken_constraint(&mut self) -> Result<Option<Fault>> {
        Ok(None)
    }

    /// AUTO_INCREMENT moves past a given value by itself, so a table lists no sequences.
    fn advance_sequence(&mut self, _table: &Table, _sequence: &Sequence) -> Result<()> {
        Ok(())
    }
}

impl Successors for Mysql {}

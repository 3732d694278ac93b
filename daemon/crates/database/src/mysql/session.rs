//! Longshore's own statements.

use super::connection::{Mysql, Written};
use super::dialect::{DIALECT, string};
use super::error::{self, REOPENED_TABLE, TARGET_IN_QUERY};
use super::statement::{Heed, filled};
use super::wire::Answer;
use crate::{Datum, Dialect, Enclosure, Session};
use longshore_job::{Flavor, statements};
use longshore_model::fault::{Fault, Result};

/// The statements that change no table.
const READING: [&str; 7] = ["SELECT", "SHOW", "SET", "SAVEPOINT", "RELEASE", "ROLLBACK", "DROP"];

impl Session for Mysql {
    fn dialect(&self) -> &'static dyn Dialect {
        DIALECT
    }

    fn begin(&mut self) -> Result<()> {
        match self.enclosure.begin(DIALECT) {
            Some(part) => self.script(&part),
            None => self.open(false),
        }
    }

    fn begin_trial(&mut self) -> Result<()> {
        if self.is_dry() { self.begin() } else { self.open(true) }
    }

    fn commit(&mut self) -> Result<()> {
        match self.enclosure.commit(DIALECT) {
            Some(part) => self.end_part(&part),
            None => self.close(true),
        }
    }

    fn rollback(&mut self) -> Result<()> {
        match self.enclosure.rollback(DIALECT) {
            Some(part) => self.end_part(&part),
            None => self.close(false),
        }
    }

    fn enclose(&mut self) -> Result<()> {
        self.open(true).map(|()| self.enclosure = Enclosure::Between)
    }

    /// The statements go one by one, since only the last one's warnings would be seen.
    fn script(&mut self, sql: &str) -> Result<()> {
        if let Some(done) = self.as_savepoint(sql) {
            return done;
        }
        for statement in statements(sql, Flavor::Mysql).map_err(Fault::job)? {
            match statement.definition() {
                Some(_) => self.define(statement.text)?,
                None => _ = self.run(statement.text)?,
            }
        }
        Ok(())
    }

    fn execute(&mut self, sql: &str, params: &[Datum]) -> Result<u64> {
        Ok(self.run(&filled(sql, params))?.changed)
    }

    fn query(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Vec<Datum>>> {
        Ok(self.run(&filled(sql, params))?.rows)
    }

    fn validate(&mut self, sql: &str) -> Result<()> {
        let prepare = format!("PREPARE longshore_check FROM {}", string(sql));
        match self.look_up(&format!("{prepare}; DEALLOCATE PREPARE longshore_check"), &[]) {
            // An insert is run with a SELECT for its values, and that may read its target.
            Err(fault) if error::number(&fault) == TARGET_IN_QUERY && sql.starts_with("INSERT") => {
                Ok(())
            }
            Err(fault) if error::number(&fault) == REOPENED_TABLE => Ok(()),
            prepared => prepared.map(drop),
        }
    }
}

impl Mysql {
    /// Runs one statement that defines nothing.
    pub fn run(&mut self, sql: &str) -> Result<Answer> {
        if !READING.iter().any(|verb| sql.starts_with(verb)) {
            self.note_write(Written::Own);
        }
        match self.send(sql.as_bytes(), Heed::AboutRows, usize::MAX) {
            Err(fault) if error::number(&fault) == REOPENED_TABLE => {
                self.run_with_twins(sql, fault)
            }
            answer => answer,
        }
    }

    /// Ends what stands for a transaction in a dry run.
    fn end_part(&mut self, sql: &str) -> Result<()> {
        self.script(sql)?;
        self.admit_other_setups()
    }
}

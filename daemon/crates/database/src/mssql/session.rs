//! Statements, transactions and a job's own SQL.

use super::connection::{Mssql, SETTINGS};
use super::definition;
use super::dialect::DIALECT;
use super::locks::check_pins;
use super::transaction::{DEPTH, after_commit, committing};
use crate::{Datum, Dialect, JobSql, Session, SessionState};
use longshore_model::fault::{Cause, Fault, Result};

impl Session for Mssql {
    fn dialect(&self) -> &'static dyn Dialect {
        DIALECT
    }

    fn begin(&mut self) -> Result<()> {
        self.pins.clear();
        let part = self.enclosure.begin(DIALECT);
        self.script(&part.unwrap_or_else(|| "BEGIN TRANSACTION; ".repeat(DEPTH)))
    }

    fn begin_trial(&mut self) -> Result<()> {
        self.begin()
    }

    fn commit(&mut self) -> Result<()> {
        check_pins(self)?;
        if self.enclosure.commit(DIALECT).is_some() {
            return Ok(());
        }
        let answer = self.query(&committing(), &[])?.concat();
        after_commit(&answer)?.map_or(Ok(()), |sql| self.script(sql))
    }

    fn rollback(&mut self) -> Result<()> {
        let part = self.enclosure.rollback(DIALECT);
        self.script(part.as_deref().unwrap_or("ROLLBACK"))
    }

    fn enclose(&mut self) -> Result<()> {
        self.begin().map(|()| self.enclosure = crate::Enclosure::Between)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.wire.results(sql, &[]).map(drop)
    }

    fn execute(&mut self, sql: &str, params: &[Datum]) -> Result<u64> {
        Ok(self.value(&format!("{sql}; SELECT @@ROWCOUNT"), params)?.number())
    }

    /// A trigger may send results too. The statement's own come last.
    fn query(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Vec<Datum>>> {
        Ok(self.wire.results(sql, params)?.pop().unwrap_or_default())
    }

    /// A plan needs the SHOWPLAN permission. A batch is compiled whole, even what it then skips.
    fn validate(&mut self, sql: &str) -> Result<()> {
        match sql.starts_with("SELECT ") && !definition::draws(sql) {
            true => self.script(&DIALECT.limited(sql, 0)),
            false => self.script(&format!("IF 1 = 0 {sql}")),
        }
    }
}

/// No permanent table has the name of a temporary one, so SQL that misses one fails. The keys of the
/// session's context cannot be listed.
impl SessionState for Mssql {}

impl JobSql for Mssql {
    /// Transactions nest, so a COMMIT in the script ends only an inner one. What follows a ROLLBACK
    /// opens an implicit one, which is never committed.
    fn job_script(&mut self, sql: &str) -> Result<()> {
        const STATE: &str = "SELECT @@TRANCOUNT, DB_ID()";
        let before =
            self.query(&format!("BEGIN TRANSACTION; {STATE}; SET IMPLICIT_TRANSACTIONS ON"), &[])?;
        let done = self.script(sql);
        self.script(SETTINGS)?;
        if self.query(STATE, &[])? == before {
            return self.script("COMMIT TRANSACTION").and(done);
        }
        self.script("IF @@TRANCOUNT > 0 ROLLBACK")?;
        let why =
            "the statement began or ended a transaction, or left the database; it is taken back";
        done.and(Err(Fault::new(Cause::Database, why)))
    }

    /// A query that starts with WITH cannot be put inside another. Whatever it writes is taken back.
    fn first_rows(&mut self, query: &str, most: usize) -> Result<Vec<String>> {
        let rows = self
            .query(&format!("SAVE TRANSACTION longshore_read; SET ROWCOUNT {most};\n{query}"), &[]);
        let undone =
            self.script("SET ROWCOUNT 0; IF XACT_STATE() = 1 ROLLBACK TRANSACTION longshore_read");
        let shown =
            |row: Vec<Datum>| crate::sql_text::shown_row(row.iter().map(|it| ("", it.shown())));
        rows.and_then(|rows| undone.map(|()| rows.into_iter().map(shown).collect()))
    }

    /// [`Self::job_script`] takes back those that a load depends on.
    fn reset_session(&mut self) -> Result<()> {
        if let Some(sql) = self.first_settings.clone() {
            return self.script(&sql);
        }
        let sql = "SELECT concat('SET LANGUAGE ', QUOTENAME(@@LANGUAGE), '; SET DATEFORMAT ', date_format,
            '; SET DATEFIRST ', @@DATEFIRST, '; SET LOCK_TIMEOUT -1; SET DEADLOCK_PRIORITY NORMAL')
            FROM sys.dm_exec_sessions WHERE session_id = @@SPID";
        self.first_settings = self.value(sql, &[])?.shown();
        Ok(())
    }

    /// What a trigger or a procedure goes on to do is not followed.
    fn contain(&mut self, _commands: &[String], _sequences: bool) -> Result<Option<String>> {
        Ok(None)
    }
}

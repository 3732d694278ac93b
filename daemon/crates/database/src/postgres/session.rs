//! Statements, transactions and a job's own SQL.

use super::connection::Postgres;
use super::dialect::DIALECT;
use super::wire::data;
use super::{settings, trial};
use crate::sql_text::shown_row;
use crate::{Datum, Dialect, JobSql, Session, joined};
use longshore_job::{Flavor, statements};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;
use tokio_postgres::types::{ToSql, Type as Pg};

/// Checks the deferred constraints, and has them wait again as in a new transaction.
const AS_AT_COMMIT: &str = "SET CONSTRAINTS ALL IMMEDIATE; DO $$DECLARE name text; BEGIN
    FOR name IN SELECT format('%s.%I', connamespace::regnamespace, conname) FROM pg_constraint
        WHERE condeferred AND has_schema_privilege(connamespace, 'USAGE') LOOP
        BEGIN EXECUTE format('SET CONSTRAINTS %s DEFERRED', name); EXCEPTION WHEN wrong_object_type THEN END;
    END LOOP; END$$";

impl Session for Postgres {
    fn dialect(&self) -> &'static dyn Dialect {
        DIALECT
    }

    fn begin(&mut self) -> Result<()> {
        self.await_predecessor(false)?;
        let part = self.enclosure.begin(DIALECT);
        self.script(part.as_deref().unwrap_or("BEGIN ISOLATION LEVEL READ COMMITTED"))?;
        self.share_session()?;
        self.look_ups.note_transaction(true);
        self.checks_at_once = false;
        Ok(())
    }

    fn begin_trial(&mut self) -> Result<()> {
        self.checks_at_once = false;
        let part = self.enclosure.begin(DIALECT);
        self.script(part.as_deref().unwrap_or("BEGIN"))?;
        self.share_session()
    }

    fn commit(&mut self) -> Result<()> {
        self.look_ups.note_transaction(false);
        if let Some(table) = self.stand_in.take() {
            self.script(&format!("DROP TABLE IF EXISTS {}", table.sql()))?;
        }
        self.drop_scratch_shards()?;
        if self.enclosure == crate::Enclosure::Within {
            self.script(AS_AT_COMMIT)?;
        }
        let part = self.enclosure.commit(DIALECT);
        if part.is_none() && self.citus.is_some() {
            return self.commit_everywhere();
        }
        // In a failed transaction COMMIT alone would roll back and report no error.
        self.script(part.as_deref().unwrap_or("SELECT; COMMIT"))
    }

    fn rollback(&mut self) -> Result<()> {
        self.look_ups.note_transaction(false);
        self.wire.waiting.clear();
        let part = self.enclosure.rollback(DIALECT);
        self.script(part.as_deref().unwrap_or("ROLLBACK"))
    }

    fn await_commits(&mut self) -> Result<()> {
        self.await_workers()
    }

    fn enclose(&mut self) -> Result<()> {
        self.begin().map(|()| self.enclosure = crate::Enclosure::Between)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.look_ups.forget_answers();
        self.wire.call(async |client| client.batch_execute(sql).await)
    }

    fn script_soon(&mut self, sql: &str) -> Result<()> {
        self.wire.waiting.push(sql.into());
        Ok(())
    }

    fn execute(&mut self, sql: &str, params: &[Datum]) -> Result<u64> {
        self.look_ups.forget_answers();
        self.wire.call(async |client| client.execute_typed(sql, &typed(params)).await)
    }

    fn query(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Vec<Datum>>> {
        self.wire.call(async |client| data(&client.query_typed(sql, &typed(params)).await?))
    }

    fn validate(&mut self, sql: &str) -> Result<()> {
        self.explain(sql)
    }
}

impl JobSql for Postgres {
    /// The server takes only one statement at a time this way, so none can hide behind another.
    fn job_script(&mut self, sql: &str) -> Result<()> {
        // It may deallocate them.
        self.look_ups.forget_plans();
        self.checks_at_once = false;
        let statements = statements(sql, Flavor::Postgres);
        for statement in statements.map_err(|why| Fault::new(Cause::Database, why))? {
            let sql = self.respelled(statement.text)?;
            self.execute(&sql, &[])?;
            self.custom_settings.extend(statement.custom_setting());
        }
        self.restore_needs()
    }

    fn plan_statement(&mut self, sql: &str) -> Result<()> {
        let sql = self.respelled(sql)?;
        self.validate(&sql)
    }

    /// A cursor takes any query as it is written, and the simple protocol gives any type as text.
    fn first_rows(&mut self, query: &str, most: usize) -> Result<Vec<String>> {
        self.script("SAVEPOINT longshore_read; SET LOCAL transaction_read_only = on; SET LOCAL cursor_tuple_fraction = 1")?;
        let fetch = format!("FETCH {most} FROM longshore_rows");
        let found = (self
            .execute(&format!("DECLARE longshore_rows NO SCROLL CURSOR FOR {query}"), &[]))
        .and_then(|_| self.wire.call(async |client| client.simple_query(&fetch).await));
        let undone = self.script("ROLLBACK TO longshore_read; RELEASE longshore_read");
        let rows = found?.into_iter().filter_map(|message| match message {
            tokio_postgres::SimpleQueryMessage::Row(row) => {
                let cells = row.columns().iter().enumerate();
                Some(shown_row(cells.map(|(at, it)| (it.name(), row.get(at).map(str::to_owned)))))
            }
            _ => None,
        });
        undone.map(|()| rows.collect())
    }

    fn reset_session(&mut self) -> Result<()> {
        // RESET ALL would take the helpful settings too, and a refused one would end the transaction.
        let others = "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'jit' \
            AND name !~ '^(tcp_|client_connection_|transaction_)'";
        let others = self.query(others, &[])?;
        let others = others.iter().map(|row| row[0].string()).chain(self.custom_settings.clone());
        let others = others.map(|name| format!("RESET {}; ", quote(&name)));
        let resets = format!("RESET SESSION AUTHORIZATION; RESET ROLE; {}", joined(others, ""));
        self.script(&(resets + settings::NEEDED))?;
        self.note_citus(self.citus.is_some())
    }

    fn contain(&mut self, commands: &[String], sequences: bool) -> Result<Option<String>> {
        trial::contain(self, commands, sequences)
    }
}

fn typed(params: &[Datum]) -> Vec<(&(dyn ToSql + Sync), Pg)> {
    fn one(param: &Datum) -> (&(dyn ToSql + Sync), Pg) {
        match param {
            Datum::Null => (&None::<&str>, Pg::TEXT),
            Datum::Integer(number) => (number, Pg::INT8),
            Datum::Text(text) => (text, Pg::TEXT),
        }
    }
    params.iter().map(one).collect()
}

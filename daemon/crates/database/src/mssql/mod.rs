//! SQL Server 2016 and later.

mod audience;
mod bulk;
mod catalog;
mod definition;
mod dialect;
pub mod encode;
mod error;
mod features;
mod sequence;
mod singly;
mod standing;
#[cfg(test)]
mod tests;
mod transaction;
mod types;
mod wire;

pub use types::Fit;

use super::apply::{Layout, Outcome, Rollbacks, Routine, Step};
use super::own::CLOSED;
use super::*;
use dialect::{MssqlDialect, string};
use longshore_connect::mssql::Params;
use longshore_job::Plan;
use longshore_model::control::Control;
use longshore_model::text::digest;
use transaction::{DEPTH, after_commit, committing};

/// A server's defaults may differ, and a job's SQL may change them. Without ANSI_WARNINGS it would cut text to fit, and with
/// XACT_ABORT one refused row would end the transaction.
const SETTINGS: &str = "
    SET ANSI_NULLS ON; SET ANSI_NULL_DFLT_ON ON; SET ANSI_PADDING ON; SET ANSI_WARNINGS ON;
    SET ARITHABORT ON; SET CONCAT_NULL_YIELDS_NULL ON; SET QUOTED_IDENTIFIER ON; SET NOCOUNT ON;
    SET NUMERIC_ROUNDABORT OFF; SET XACT_ABORT OFF; SET IMPLICIT_TRANSACTIONS OFF;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET ROWCOUNT 0; SET TEXTSIZE 2147483647";

/// The name of the extended property that holds a table's mark, and of the key to a guard.
const PROPERTY: &str = "N'longshore'";

pub struct Mssql {
    wire: wire::Wire,
    rollbacks: Rollbacks,
    /// The targets of the open transaction.
    pins: Vec<standing::Pin>,
    /// The statements that bring back the session's first settings, once a job is about to change them.
    first_settings: Option<String>,
}

impl Mssql {
    pub fn connect(
        params: &Params,
        holder: &str,
        control: Control,
        rollbacks: Rollbacks,
    ) -> Result<Self> {
        let wire = wire::Wire::connect(params, format!("longshore {holder}"), control)?;
        let mut mssql = Self { wire, rollbacks, pins: Vec::new(), first_settings: None };
        mssql.script(SETTINGS).map(|()| mssql)
    }

    fn ask(&mut self, sql: &str, params: &[Datum]) -> Result<Datum> {
        (self as &mut dyn Database).value(sql, params)
    }

    /// False if another session has the lock for longer than `patience`, in milliseconds.
    fn lock(&mut self, purpose: &str, owner: &str, patience: i32) -> Result<bool> {
        let sql = format!(
            "DECLARE @answer int, @name nvarchar(255) = concat($1, ':', DB_ID()); \
             EXEC @answer = sp_getapplock @name, 'Exclusive', '{owner}', {patience}; \
             SELECT CASE WHEN @answer >= 0 THEN 1 ELSE 0 END"
        );
        Ok(self.ask(&sql, &[Datum::Text(format!("{MARK}{}", digest(purpose)))])?.number() == 1)
    }
}

fn marking(verb: &str, table: &TableName, mark: &str) -> String {
    let [mark, schema, name] = [mark, &table.schema, &table.name].map(string);
    format!(
        "EXEC sp_{verb}extendedproperty {PROPERTY}, {mark}, 'SCHEMA', {schema}, 'TABLE', {name}"
    )
}

fn guard_trigger(table: &TableName, run: &RunId) -> String {
    let name = format!("{}{}", catalog::GUARD, digest(&format!("{run}{table}")));
    TableName { schema: table.schema.clone(), name }.sql()
}

/// An INSERT that leaves its row count in `@longshore_rows`. `@@ROWCOUNT` is that of the statement
/// itself, whatever its triggers did, which the counts that the server sends are not.
fn counted_insert(insert: &str, table: &Table, step: &Step) -> String {
    let insert = format!("{insert}; SET @longshore_rows = @@ROWCOUNT;");
    match identity_switch(table, step) {
        Some(switch) => format!("{switch} ON; {insert} {switch} OFF;"),
        None => insert,
    }
}

/// What must be ON while a rule gives an identity column its value.
fn identity_switch(table: &Table, step: &Step) -> Option<String> {
    let mut filled = step.values.iter().map(|value| table.columns[value.column].filled);
    let explicit = filled.any(|filled| filled == Filled::Sequence);
    explicit.then(|| format!("SET IDENTITY_INSERT {}", table.name.sql()))
}

impl Database for Mssql {
    fn dialect(&self) -> &'static dyn Dialect {
        &MssqlDialect
    }

    fn hold(&mut self, job: &JobName) -> Result<bool> {
        let held = self.lock(&format!("job:{job}"), "Session", 0)?;
        if !held {
            // Babelfish goes down, with all its sessions, at the fifth refusal in one of them.
            self.wire.reconnect()?;
            self.script(SETTINGS)?;
        }
        Ok(held)
    }

    fn begin(&mut self) -> Result<()> {
        self.pins.clear();
        self.script(&"BEGIN TRANSACTION; ".repeat(DEPTH))
    }

    fn begin_trial(&mut self) -> Result<()> {
        self.begin()
    }

    fn commit(&mut self) -> Result<()> {
        standing::check(self)?;
        let answer = self.query(&committing(), &[])?.concat();
        after_commit(&answer)?.map_or(Ok(()), |sql| self.script(sql))
    }

    fn exclude_other_setups(&mut self) -> Result<()> {
        let had = self.lock("setup", "Transaction", -1)?;
        had.then_some(()).ok_or_else(|| Fault::new(Cause::Busy, "deadlock with another setup"))
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.wire.results(sql, &[]).map(drop)
    }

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

    /// [`Self::job_script`] takes back those that a load depends on.
    fn reset_session(&mut self) -> Result<()> {
        if let Some(sql) = self.first_settings.clone() {
            return self.script(&sql);
        }
        let sql = "SELECT concat('SET LANGUAGE ', QUOTENAME(@@LANGUAGE), '; SET DATEFORMAT ', date_format,
            '; SET DATEFIRST ', @@DATEFIRST, '; SET LOCK_TIMEOUT -1; SET DEADLOCK_PRIORITY NORMAL')
            FROM sys.dm_exec_sessions WHERE session_id = @@SPID";
        self.first_settings = self.ask(sql, &[])?.shown();
        Ok(())
    }

    fn execute(&mut self, sql: &str, params: &[Datum]) -> Result<u64> {
        Ok(self.ask(&format!("{sql}; SELECT @@ROWCOUNT"), params)?.number())
    }

    fn insert_set(&mut self, sql: &str, table: &Table, step: &Step) -> Result<u64> {
        let insert = counted_insert(sql, table, step);
        let sql = format!("DECLARE @longshore_rows bigint; {insert} SELECT @longshore_rows");
        Ok(self.ask(&sql, &[])?.number())
    }

    /// A trigger may send results too. The statement's own come last.
    fn query(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Vec<Datum>>> {
        Ok(self.wire.results(sql, params)?.pop().unwrap_or_default())
    }

    /// A plan needs the SHOWPLAN permission. A batch is compiled whole, even what it then skips.
    fn validate(&mut self, sql: &str) -> Result<()> {
        match sql.starts_with("SELECT ") && !definition::draws(sql) {
            true => self.script(&MssqlDialect.limited(sql, 0)),
            false => self.script(&format!("IF 1 = 0 {sql}")),
        }
    }

    fn copy(
        &mut self,
        table: &TableName,
        columns: &[String],
        rows: &Rows,
        extent: Extent,
    ) -> Result<()> {
        self.wire.call(async |client| bulk::copy(client, table, columns, rows, extent).await)
    }

    fn find(&mut self, name: &SqlName) -> Result<Option<TableName>> {
        if MssqlDialect.stored_name(&name.name).starts_with('#') {
            return Err(Fault::job(format!(
                "{name} would be a temporary table, which ends with its session"
            )));
        }
        let parts = name.schema.iter().chain([&name.name]);
        let spelling = joined(parts.map(|part| quote(&MssqlDialect.stored_name(part))), ".");
        let sql = "DECLARE @id int = OBJECT_ID($1, 'U'); \
            SELECT OBJECT_SCHEMA_NAME(@id), OBJECT_NAME(@id) WHERE @id IS NOT NULL";
        let found = self.query(sql, &[Datum::Text(spelling)])?.pop();
        Ok(found.map(|row| TableName { schema: row[0].string(), name: row[1].string() }))
    }

    fn default_schema(&mut self) -> Result<String> {
        Ok(self.ask("SELECT SCHEMA_NAME()", &[])?.string())
    }

    fn describe(&mut self, name: &TableName) -> Result<Table> {
        catalog::describe(self, name)
    }

    fn may_read_tables(&mut self, expressions: &str) -> Result<bool> {
        Ok(definition::calls_function(expressions) || definition::draws(expressions))
    }

    fn admit(&mut self, layout: &Layout, plan: &Plan) -> Result<()> {
        features::check(self, layout, plan)?;
        audience::check(self, layout, plan)
    }

    fn tables_named(&mut self, name: &str) -> Result<Vec<TableName>> {
        let table = "QUOTENAME(name) + '.' + QUOTENAME($1)";
        let sql = format!(
            "SELECT name FROM sys.schemas WHERE CASE WHEN OBJECT_ID({table}, 'U') IS NOT NULL \
             THEN HAS_PERMS_BY_NAME({table}, 'OBJECT', 'SELECT') END = 1 ORDER BY name"
        );
        let schemas = self.query(&sql, &[name.into()])?;
        Ok(schemas
            .iter()
            .map(|row| TableName { schema: row[0].string(), name: name.into() })
            .collect())
    }

    fn create(&mut self, table: &TableName, columns: &str, mark: &str) -> Result<()> {
        // In one batch, a CREATE that failed would not keep the mark off a table that was there.
        self.script(&format!("CREATE TABLE {} ({columns})", table.sql()))?;
        // The permanent tables are shared. One that stays open is not marked as closed, so a later run
        // tries again.
        let mark = match mark.strip_suffix(CLOSED) {
            Some(open) if !audience::close(self, table)? => open,
            _ => mark,
        };
        self.script(&marking("add", table, mark))
    }

    fn adopt(&mut self, table: &TableName, mark: &str) -> Result<()> {
        if mark.ends_with(CLOSED) && audience::close(self, table)? {
            self.script(&marking("update", table, mark))?;
        }
        Ok(())
    }

    fn stranger_to(&mut self, table: &TableName) -> Result<Option<String>> {
        audience::stranger_to(self, table)
    }

    fn presence(&mut self, table: &TableName) -> Result<Presence> {
        let sql = format!(
            "DECLARE @id int = OBJECT_ID($1); IF @id IS NOT NULL SELECT (SELECT CAST(value AS \
             nvarchar(4000)) FROM sys.extended_properties WHERE class = 1 AND major_id = @id \
             AND minor_id = 0 AND name = {PROPERTY})"
        );
        let rows = self.query(&sql, &[Datum::Text(table.sql())])?;
        Ok(rows.first().map_or(Presence::Absent, |row| Presence::of(row[0].text())))
    }

    fn drop_table(&mut self, table: &TableName) -> Result<()> {
        self.script(&format!(
            "SET LOCK_TIMEOUT 5000; DROP TABLE {}; SET LOCK_TIMEOUT -1",
            table.sql()
        ))
    }

    fn attach(&mut self, table: &TableName, run: &RunId, guard: bool) -> Result<()> {
        if !guard {
            return Ok(());
        }
        self.script(&format!(
            "CREATE TRIGGER {} ON {} AFTER INSERT, UPDATE, DELETE AS BEGIN
                IF coalesce(CAST(SESSION_CONTEXT({PROPERTY}) AS nvarchar(4000)), N'') <> {}
                    THROW 50000, N{}, 1;
            END",
            guard_trigger(table, run),
            table.sql(),
            string(&run.0),
            guard_message(table, run).replace('%', "%%"),
        ))
    }

    fn detach(&mut self, table: &TableName, run: &RunId) -> Result<()> {
        let trigger = guard_trigger(table, run);
        self.script(&format!(
            "IF OBJECT_ID({}) IS NOT NULL DROP TRIGGER {trigger}",
            string(&trigger)
        ))
    }

    fn identity(&mut self, table: &TableName, _run: &RunId) -> Result<Option<String>> {
        Ok(self.ask("SELECT OBJECT_ID($1, 'U')", &[Datum::Text(table.sql())])?.shown())
    }

    fn pin(&mut self, table: &TableName, alone: bool) -> Result<Option<String>> {
        standing::pin(self, table, alone)
    }

    fn pass_guard(&mut self, _table: &TableName, run: &RunId, passing: bool) -> Result<()> {
        if passing {
            self.script(&format!("EXEC sp_set_session_context {PROPERTY}, {}", string(&run.0)))?;
        }
        Ok(())
    }

    fn check_values(&mut self, ty: &Type, values: &[&str]) -> Result<Vec<(usize, String)>> {
        let Some(declared) = &ty.checked_as else { return Ok(Vec::new()) };
        let sql =
            format!("SELECT CAST([key] AS int) FROM OPENJSON($1) WHERE {}", ty.fit.misfit("value"));
        let sent = |value| if ty.fit == Fit::Xml { types::undeclared(value) } else { value };
        let sent: Vec<_> = values.iter().copied().map(sent).collect();
        let rows = self.query(&sql, &[serde_json::json!(sent).into()])?;
        let refusal = |place: usize| {
            let value = longshore_model::text::abridged(values[place], 60);
            (place, format!("{value:?} does not fit {declared}; correct it, or change the column"))
        };
        Ok(rows.iter().map(|row| refusal(row[0].number() as usize)).collect())
    }

    fn advance_sequence(&mut self, table: &TableName, column: &str) -> Result<()> {
        sequence::advance(self, table, column)
    }

    fn apply_singly(&mut self, routine: &Routine, outcome: &mut Outcome) -> Result<()> {
        singly::portions(routine.selection).iter().try_for_each(|portion| {
            let results =
                self.wire.results(&singly::batch(routine, portion, &self.rollbacks), &[])?;
            singly::read(routine, &results.concat(), &self.rollbacks, outcome)
        })
    }
}

//! PostgreSQL 12 and later.

mod audience;
mod catalog;
mod checked;
mod dialect;
pub mod encode;
mod error;
mod fold;
mod lock_watch;
mod sequences;
mod settings;
mod share;
mod singly;
mod standing;
mod trial;
mod types;
mod wire;

pub use longshore_connect::postgres::Params;

use super::apply::{Outcome, RECORD, Rollbacks, Routine};
use super::*;
use bytes::Bytes;
use futures_util::SinkExt;
use longshore_job as job;
use longshore_job::Flavor;
use longshore_model::control::Control;
use longshore_model::name::Identifier;
use longshore_model::text::{checksum, digest};
use tokio_postgres::types::{ToSql, Type as Pg};

/// COPY data goes out in messages of about this size, so that the server works while more is sent.
const MESSAGE: usize = 64 << 10;

pub struct Postgres {
    wire: wire::Wire,
    rollbacks: Rollbacks,
    /// As `server_version_num` gives it.
    version: u64,
    /// The name of the job that this connection holds.
    job: String,
    defers: bool,
    /// What stands in for a temporary table until the commit, for a role that may make none.
    stand_in: Option<TableName>,
}

impl Postgres {
    pub fn connect(
        params: &Params,
        holder: &str,
        control: Control,
        rollbacks: Rollbacks,
    ) -> Result<Self> {
        let application =
            longshore_model::text::cut(params.get("application_name").unwrap_or("longshore"), 30);
        let wire = wire::Wire::connect(params, &format!("{application} {holder}"), control)?;
        let mut postgres =
            Self { wire, rollbacks, version: 0, job: String::new(), defers: false, stand_in: None };
        postgres.configure()?;
        let sql = "SELECT current_setting('server_version_num')::bigint, pg_backend_pid()";
        let answer = postgres.query(sql, &[])?.concat();
        postgres.version = answer[0].number();
        postgres.wire.locks =
            Some(lock_watch::LockWatch { params: params.clone(), pid: answer[1].number() });
        Ok(postgres)
    }

    fn configure(&mut self) -> Result<()> {
        self.script(settings::NEEDED)?;
        settings::make_helpful(|sql| self.script(sql))
    }

    fn ask(&mut self, sql: &str, params: &[Datum]) -> Result<Datum> {
        (self as &mut dyn Database).value(sql, params)
    }

    fn names(&mut self, filter: &str, params: &[Datum]) -> Result<Vec<TableName>> {
        let sql = format!(
            "SELECT nspname::text, relname::text FROM pg_class \
             JOIN pg_namespace ON pg_namespace.oid = relnamespace \
             WHERE relkind IN ('r', 'p', 'f') AND {filter}"
        );
        let rows = self.query(&sql, params)?;
        Ok(rows
            .iter()
            .map(|row| TableName { schema: row[0].string(), name: row[1].string() })
            .collect())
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

fn advisory_key(purpose: &str) -> i64 {
    checksum(&format!("{MARK}{purpose}")).cast_signed()
}

fn guard_function(table: &TableName, run: &RunId) -> String {
    let name = format!("longshore_guard_{}", digest(&format!("{run}{table}")));
    format!("{}.{}()", quote(&table.schema), quote(&name))
}

impl Database for Postgres {
    fn dialect(&self) -> &'static dyn Dialect {
        &dialect::PostgresDialect
    }

    fn hold(&mut self, job: &JobName) -> Result<bool> {
        self.job = job.to_string();
        let key = advisory_key(&format!("job:{job}"));
        if self
            .ask("SELECT pg_try_advisory_lock($1)::int::bigint", &[Datum::Integer(key)])?
            .number()
            == 1
        {
            return Ok(true);
        }
        // The server may not have noticed yet that this same process lost its last connection.
        self.script(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid() \
             AND usename = session_user AND application_name = current_setting('application_name')",
        )?;
        Ok(false)
    }

    fn begin(&mut self) -> Result<()> {
        self.script("BEGIN ISOLATION LEVEL READ COMMITTED")
    }

    fn commit(&mut self) -> Result<()> {
        if let Some(table) = self.stand_in.take() {
            self.script(&format!("DROP TABLE IF EXISTS {}", table.sql()))?;
        }
        // In a failed transaction COMMIT alone would roll back and report no error.
        self.script("SELECT; COMMIT")
    }

    fn exclude_other_setups(&mut self) -> Result<()> {
        self.script(&format!("SELECT pg_advisory_xact_lock({})", advisory_key("setup")))
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.wire.call(async |client| client.batch_execute(sql).await)
    }

    /// The server takes only one statement at a time this way, so none can hide behind another.
    fn job_script(&mut self, sql: &str) -> Result<()> {
        let statements = job::statements(sql, Flavor::Postgres);
        for statement in statements.map_err(|why| Fault::new(Cause::Database, why))? {
            self.execute(statement.text, &[])?;
        }
        self.script(settings::NEEDED)
    }

    fn reset_session(&mut self) -> Result<()> {
        // RESET ALL would take the helpful settings too, and a refused one would end the transaction.
        let others = "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'jit' \
            AND name !~ '^(tcp_|client_connection_|transaction_)'";
        let others = self.query(others, &[])?;
        let others = others.iter().map(|row| format!("RESET {}; ", quote(&row[0].string())));
        let resets = format!("RESET SESSION AUTHORIZATION; RESET ROLE; {}", joined(others, ""));
        self.script(&(resets + settings::NEEDED))
    }

    fn contain(&mut self, commands: &[String], sequences: bool) -> Result<Option<String>> {
        trial::contain(self, commands, sequences)
    }

    fn role_switches(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT format('SET ROLE %I', rolname) FROM pg_roles WHERE pg_has_role(oid, 'MEMBER')
            AND rolname <> current_user AND current_setting('is_superuser') = 'off' ORDER BY rolname";
        Ok(self.query(sql, &[])?.iter().map(|row| row[0].string()).collect())
    }

    fn execute(&mut self, sql: &str, params: &[Datum]) -> Result<u64> {
        self.wire.call(async |client| client.execute_typed(sql, &typed(params)).await)
    }

    fn query(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Vec<Datum>>> {
        let datum = |row: &tokio_postgres::Row, i: usize| {
            let datum = match *row.columns()[i].type_() {
                Pg::INT8 => row.try_get::<_, Option<_>>(i)?.map(Datum::Integer),
                Pg::INT4 => row.try_get::<_, Option<i32>>(i)?.map(|n| Datum::Integer(n.into())),
                _ => row.try_get::<_, Option<_>>(i)?.map(Datum::Text),
            };
            Ok(datum.unwrap_or(Datum::Null))
        };
        self.wire.call(async |client| {
            let rows = client.query_typed(sql, &typed(params)).await?;
            rows.iter().map(|row| (0..row.len()).map(|i| datum(row, i)).collect()).collect()
        })
    }

    fn copy(
        &mut self,
        table: &TableName,
        columns: &[String],
        rows: &Rows,
        extent: Extent,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let sql =
            format!("COPY {} ({}) FROM STDIN (FORMAT binary)", table.sql(), columns.join(", "));
        let width = (columns.len() as u16).to_be_bytes();
        self.wire.call(async |client| {
            let mut sink = std::pin::pin!(client.copy_in(&sql).await?);
            let mut message = encode::HEADER.to_vec();
            for row in rows.iter(extent) {
                if message.len() + row.len() > MESSAGE {
                    let full =
                        std::mem::replace(&mut message, Vec::with_capacity(MESSAGE + width.len()));
                    sink.send(Bytes::from(full)).await?;
                }
                message.extend_from_slice(&width);
                message.extend_from_slice(row);
            }
            message.extend_from_slice(encode::TRAILER);
            sink.send(Bytes::from(message)).await?;
            sink.finish().await.map(drop)
        })
    }

    /// An unquoted name is taken as it is written if there is such a table, and else as SQL would.
    fn find(&mut self, name: &SqlName) -> Result<Option<TableName>> {
        let spellings = |id: &Identifier| {
            [id.text.clone(), dialect::PostgresDialect.stored_name(id)].map(|s| quote(&s))
        };
        let schemas = name
            .schema
            .as_ref()
            .map_or(vec![String::new()], |id| spellings(id).map(|s| s + ".").to_vec());
        for schema in schemas {
            for table in spellings(&name.name) {
                let spelling = Datum::Text(format!("{schema}{table}"));
                if let Some(found) =
                    self.names("pg_class.oid = to_regclass($1)", &[spelling])?.pop()
                {
                    return Ok(Some(found));
                }
            }
        }
        Ok(None)
    }

    fn default_schema(&mut self) -> Result<String> {
        Ok((self as &mut dyn Database).value("SELECT current_schema()::text", &[])?.string())
    }

    fn describe(&mut self, name: &TableName) -> Result<Table> {
        let version = self.version;
        catalog::describe(self, name, version)
    }

    fn may_read_tables(&mut self, expressions: &str) -> Result<bool> {
        catalog::may_read_tables(self, expressions)
    }

    fn tables_named(&mut self, name: &str) -> Result<Vec<TableName>> {
        let readable = "has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(pg_class.oid, 'SELECT')";
        self.names(&format!("relname = $1::name AND {readable} ORDER BY 1"), &[name.into()])
    }

    fn create(&mut self, table: &TableName, columns: &str, mark: &str) -> Result<()> {
        self.script(&format!("CREATE TABLE {} ({columns})", table.sql()))?;
        self.adopt(table, mark)
    }

    fn adopt(&mut self, table: &TableName, mark: &str) -> Result<()> {
        self.script(&format!("COMMENT ON TABLE {} IS {}", table.sql(), literal(mark)))?;
        audience::close(self, table)
    }

    fn stranger_to(&mut self, table: &TableName) -> Result<Option<String>> {
        audience::stranger_to(self, table)
    }

    fn partial_viewer(&mut self, table: &TableName) -> Result<Option<String>> {
        // A policy may go by a setting that the job makes, as well as by the role.
        Ok(audience::partial_viewer(self, table)?.map(|role| format!("{role} in job {}", self.job)))
    }

    fn publication_of(&mut self, schema: &str) -> Result<Option<String>> {
        let version = self.version;
        audience::publication_of(self, schema, version)
    }

    /// A stand-in is never committed, so nobody sees it, and unlogged, so it is never published.
    fn scratch(&mut self, columns: &str, schema: &str) -> Result<TableName> {
        let sql =
            "SELECT has_database_privilege(current_database(), 'TEMP')::int, pg_backend_pid()";
        let (dialect, answer) = (self.dialect(), self.query(sql, &[])?.concat());
        if answer[0].number() == 1 {
            return self.script(&dialect.empty_scratch(columns)).map(|()| dialect.scratch_table());
        }
        let name = format!("longshore_pack_{}", answer[1].number());
        let table = self.stand_in.insert(TableName { schema: schema.to_owned(), name }).clone();
        // Inside a transaction, BEGIN does nothing.
        self.script(&format!(
            "BEGIN; DROP TABLE IF EXISTS {0}; CREATE UNLOGGED TABLE {0} ({columns}); \
             CREATE INDEX ON {0} USING brin ({RECORD})",
            table.sql()
        ))?;
        Ok(table)
    }

    fn presence(&mut self, table: &TableName) -> Result<Presence> {
        let sql = "SELECT obj_description(pg_class.oid, 'pg_class') FROM pg_class \
            JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE nspname = $1::name AND relname = $2::name";
        let rows = self.query(sql, &[table.schema.as_str().into(), table.name.as_str().into()])?;
        Ok(rows.first().map_or(Presence::Absent, |row| Presence::of(row[0].text())))
    }

    fn share(&mut self, table: &TableName, subject: permanent::Subject) -> Result<()> {
        share::share(self, table, subject)
    }

    fn shares(&mut self, name: &str) -> Result<Vec<TableName>> {
        share::shares(self, name)
    }

    fn drop_table(&mut self, table: &TableName) -> Result<()> {
        let (change, restore) = settings::for_a_while(&[("lock_timeout", "5s")]);
        self.script(&format!("{change}; DROP TABLE {}; {restore}", table.sql()))
    }

    fn attach(&mut self, table: &TableName, run: &RunId, guard: bool) -> Result<()> {
        if !guard {
            return Ok(());
        }
        let function = guard_function(table, run);
        let body = format!(
            "BEGIN
                IF current_setting('longshore.run', true) IS DISTINCT FROM {} THEN
                    RAISE object_in_use USING MESSAGE = {};
                END IF;
                RETURN NULL;
            END",
            literal(&run.0),
            guard_message(table, run)
        );
        self.script(&format!(
            "CREATE FUNCTION {function} RETURNS trigger LANGUAGE plpgsql AS {}",
            literal(&body)
        ))?;
        // A statement trigger does not fire for a write straight into a partition.
        let tree = "(pg_class.oid = $1::regclass OR pg_class.oid IN (SELECT relid FROM pg_partition_tree($1::regclass)))";
        self.names(tree, &[table.sql().as_str().into()])?.iter().try_for_each(|member| {
            self.script(&format!(
                "CREATE TRIGGER {} BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON {} EXECUTE FUNCTION {function}",
                quote(&format!("{MARK}{run}")),
                member.sql()
            ))
        })
    }

    fn detach(&mut self, table: &TableName, run: &RunId) -> Result<()> {
        self.script(&format!("DROP FUNCTION IF EXISTS {} CASCADE", guard_function(table, run)))
    }

    fn identity(&mut self, table: &TableName, _run: &RunId) -> Result<Option<String>> {
        let oid = self.ask("SELECT to_regclass($1)::oid::text", &[table.sql().as_str().into()])?;
        Ok(oid.text().map(str::to_owned))
    }

    fn pin(&mut self, table: &TableName, alone: bool) -> Result<Option<String>> {
        standing::pin(self, table, alone)
    }

    fn footprint(&mut self, table: &TableName, earlier: &str) -> Result<Option<String>> {
        standing::footprint(self, table, earlier)
    }

    fn keeps(&mut self, table: &TableName, footprint: &str) -> Result<bool> {
        standing::keeps(self, table, footprint)
    }

    fn pass_guard(&mut self, _table: &TableName, run: &RunId, passing: bool) -> Result<()> {
        if passing {
            self.query("SELECT set_config('longshore.run', $1, true)", &[run.0.as_str().into()])?;
        }
        Ok(())
    }

    fn check_values(&mut self, ty: &Type, values: &[&str]) -> Result<Vec<(usize, String)>> {
        checked::check_values(self, ty, values)
    }

    /// Records lie in order, so a block-range index serves, at a fraction of a B-tree's cost.
    fn seal(&mut self, work: &TableName) -> Result<()> {
        self.script(&format!(
            "CREATE INDEX ON {} USING brin ({RECORD}) WITH (pages_per_range = 16)",
            work.sql()
        ))
    }

    fn defer(&mut self, on: bool) {
        self.defers = on;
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

    fn applying(&mut self, on: bool) -> Result<()> {
        let (change, restore) =
            settings::for_a_while(&[("enable_seqscan", "off"), ("work_mem", "32MB")]);
        self.script(&match (on, self.defers) {
            (true, false) => format!("SET CONSTRAINTS ALL IMMEDIATE; {change}"),
            (true, true) => change,
            (false, _) => restore,
        })
    }

    fn apply_singly(&mut self, routine: &Routine, outcome: &mut Outcome) -> Result<()> {
        let rollbacks = self.rollbacks.clone();
        singly::apply(self, routine, &rollbacks, outcome)
    }

    fn advance_sequence(&mut self, table: &TableName, column: &str) -> Result<()> {
        sequences::advance(self, table, column)
    }
}

//! SQLite, embedded.

mod catalog;
mod dialect;
pub mod encode;
mod fit;
mod hold;
mod job_sql;
mod singly;
mod triggers;

use super::apply::{Outcome, Rollbacks, Routine};
use super::*;
use encode::Lent;
use longshore_connect::sqlite::opens_no_file;
use longshore_model::control::Control;
use longshore_model::fault::TableError;
use rusqlite::config::DbConfig;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, Statement};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Another program's lock is waited for in this many steps of this length.
const BUSY_WAIT: (i32, Duration) = (1000, Duration::from_millis(5));

/// More rows than this in one INSERT are no faster.
const ROWS_AT_ONCE: usize = 50;
const MOST_PARAMETERS: usize = 32_766;

pub struct Sqlite {
    connection: Connection,
    /// `None` for a database in memory.
    path: Option<PathBuf>,
    control: Control,
    rollbacks: Rollbacks,
    defers: bool,
    // Declared after the connection, so that its transaction has ended when the job is let go.
    held: Option<hold::Held>,
}

impl Sqlite {
    pub fn open(
        path: &Path,
        confined: bool,
        if_missing: IfMissing,
        control: Control,
        rollbacks: Rollbacks,
    ) -> Result<Self> {
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        flags.set(OpenFlags::SQLITE_OPEN_NOFOLLOW, confined);
        let opened = match if_missing {
            _ if path.exists() => Connection::open_with_flags(path, flags),
            IfMissing::Create => {
                Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_CREATE)
            }
            IfMissing::Pretend => Connection::open_in_memory_with_flags(flags),
            IfMissing::Fail => {
                return Err(Fault::job(format!("there is no database file {}", path.display())).advise(
                    "Correct the URL. A job creates its file only if `before` creates its tables.",
                ));
            }
        };
        let connection = opened.map_err(|error| {
            Fault::job(error.to_string())
                .advise("Check the URL, and that its folder exists and can be written.")
        })?;
        let mut sqlite = Self {
            connection,
            path: path.canonicalize().ok(),
            control,
            rollbacks,
            defers: false,
            held: None,
        };
        sqlite.configure(confined).map_err(|error| sqlite.fault(error).within(path.display()))?;
        Ok(sqlite)
    }

    fn configure(&mut self, confined: bool) -> rusqlite::Result<()> {
        if confined {
            self.connection.authorizer(Some(opens_no_file))?;
        }
        let control = self.control.clone();
        self.connection.busy_handler(Some(move |tries| {
            std::thread::sleep(BUSY_WAIT.1);
            if tries == BUSY_WAIT.0 / 5 {
                control.hold_up("another program has locked the database".into());
            }
            tries < BUSY_WAIT.0 && control.keep_waiting().is_ok()
        }))?;
        let control = self.control.clone();
        self.connection.progress_handler(100_000, Some(move || control.keep_waiting().is_err()))?;
        self.connection.create_scalar_function(
            dialect::REFUSE,
            1,
            FunctionFlags::SQLITE_UTF8,
            |call| Err::<i64, _>(rusqlite::Error::UserFunctionError(call.get::<String>(0)?.into())),
        )?;
        fit::register(&mut self.connection)?;
        // Old triggers and views write their strings in double quotes.
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, true)?;
        // EXTRA is FULL, and also syncs the folder once a rollback journal is deleted. Without that
        // a power cut can bring the journal back and undo a commit.
        self.connection.execute_batch(
            "PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON; PRAGMA cache_size = -24000",
        )
    }

    fn fault(&self, error: rusqlite::Error) -> Fault {
        let cause = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Cause::Busy,
            Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig) => {
                Cause::Row
            }
            Some(ErrorCode::DiskFull) => Cause::DiskFull,
            Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied | ErrorCode::CannotOpen) => {
                Cause::Permission
            }
            Some(ErrorCode::AuthorizationForStatementDenied) => {
                let why = "the service does not let a job's SQL open files outside its database";
                return Fault::job(why);
            }
            Some(ErrorCode::OperationInterrupted) => Cause::Stopped,
            _ => Cause::Database,
        };
        if let (Cause::Busy | Cause::Stopped, Err(halt)) = (cause, self.control.keep_waiting()) {
            return halt;
        }
        let mut fault = match error {
            rusqlite::Error::SqlInputError { msg, .. } => Fault::new(cause, msg),
            error => Fault::new(cause, error.to_string()),
        };
        // SQLite has one code for all of these, and never translates its messages.
        if fault.message.starts_with("no such table:") || fault.message.starts_with("no such view:")
        {
            fault.table_error = Some(TableError::MissingTable);
        } else if fault.message.ends_with(" already exists") {
            fault.table_error = Some(TableError::ExistingTable);
        }
        fault
    }

    /// Runs `action` on the connection, and words its error.
    fn with<T>(&self, action: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let result = action(&self.connection);
        self.control.go_on();
        result.map_err(|error| self.fault(error))
    }

    fn bound<'c>(
        connection: &'c Connection,
        sql: &str,
        params: &[Datum],
    ) -> rusqlite::Result<Statement<'c>> {
        let mut statement = connection.prepare(sql)?;
        for (index, param) in params.iter().enumerate() {
            let value = match param {
                Datum::Null => ValueRef::Null,
                Datum::Integer(number) => ValueRef::Integer(*number),
                Datum::Text(text) => ValueRef::from(text.as_str()),
            };
            let name = format!("${}", index + 1);
            statement.raw_bind_parameter(name.as_str(), value)?;
        }
        Ok(statement)
    }

    /// The definition of a virtual table, which can have no triggers.
    fn of_virtual(&mut self, table: &TableName) -> Result<Option<String>> {
        let sql =
            "SELECT sql FROM sqlite_schema WHERE type = 'table' AND rootpage = 0 AND name = $1";
        Ok((self as &mut dyn Database).value(sql, &[table.name.as_str().into()])?.shown())
    }

    fn guards(table: &TableName, run: &RunId) -> [(String, &'static str); 3] {
        ["INSERT", "UPDATE", "DELETE"].map(|verb| (trigger(table, run, verb), verb))
    }
}

/// The name of one of a run's triggers on a target.
fn trigger(table: &TableName, run: &RunId, purpose: &str) -> String {
    format!("{MARK}{run}:{purpose}:{}", table.name)
}

impl Database for Sqlite {
    fn dialect(&self) -> &'static dyn Dialect {
        &dialect::SqliteDialect
    }

    fn hold(&mut self, job: &JobName) -> Result<bool> {
        let Some(path) = &self.path else { return Ok(true) };
        self.held = hold::Held::take(path, job)?;
        Ok(self.held.is_some())
    }

    fn begin(&mut self) -> Result<()> {
        self.script("BEGIN IMMEDIATE")
    }

    fn commit(&mut self) -> Result<()> {
        self.script("COMMIT")
    }

    fn exclude_other_setups(&mut self) -> Result<()> {
        // There is only ever one writer.
        Ok(())
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.with(|connection| connection.execute_batch(sql))
    }

    fn job_script(&mut self, sql: &str) -> Result<()> {
        job_sql::run(self, sql)
    }

    fn reset_session(&mut self) -> Result<()> {
        job_sql::enforce_foreign_keys(self, true)
    }

    /// A name in double quotes that no column has would pass for a string. A query fires no trigger, so
    /// there it can be refused.
    fn validate(&mut self, sql: &str) -> Result<()> {
        let takes_strings = |db: &mut Self, on| {
            let set = db.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, on);
            set.map(drop).map_err(|error| db.fault(error))
        };
        takes_strings(self, !sql.starts_with("SELECT"))?;
        let planned = self.query(&format!("EXPLAIN {sql}"), &[]);
        takes_strings(self, true).and(planned.map(drop))
    }

    fn execute(&mut self, sql: &str, params: &[Datum]) -> Result<u64> {
        let deferred = self.defers || self.deferred_violations();
        let changed =
            self.with(|connection| Self::bound(connection, sql, params)?.raw_execute())?;
        if self.deferred_violations() && !deferred {
            return Err(Fault::new(Cause::Row, singly::ORPHAN));
        }
        Ok(changed as u64)
    }

    fn query(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Vec<Datum>>> {
        let datum = |value: ValueRef| match value {
            ValueRef::Null => Datum::Null,
            ValueRef::Integer(number) => Datum::Integer(number),
            ValueRef::Real(number) => Datum::Text(number.to_string()),
            ValueRef::Text(text) => Datum::Text(String::from_utf8_lossy(text).into_owned()),
            ValueRef::Blob(bytes) => Datum::Text(format!("\\x{}", hex::encode(bytes))),
        };
        self.with(|connection| {
            let mut statement = Self::bound(connection, sql, params)?;
            let width = statement.column_count();
            let rows = statement.raw_query();
            rows.mapped(|row| (0..width).map(|i| row.get_ref(i).map(datum)).collect()).collect()
        })
    }

    fn copy(
        &mut self,
        table: &TableName,
        columns: &[String],
        rows: &Rows,
        extent: Extent,
    ) -> Result<()> {
        let head = format!("INSERT INTO {} ({}) VALUES ", table.sql(), columns.join(", "));
        let tuple = format!("({})", vec!["?"; columns.len()].join(","));
        let many = ROWS_AT_ONCE.min(MOST_PARAMETERS / columns.len());
        let mut rows = rows.iter(extent);
        self.with(|connection| {
            for at_once in [many, 1] {
                if rows.len() < at_once {
                    continue;
                }
                let sql = format!("{head}{}", vec![tuple.as_str(); at_once].join(","));
                let mut statement = connection.prepare_cached(&sql)?;
                while rows.len() >= at_once {
                    let values = rows.by_ref().take(at_once).flat_map(encode::values);
                    for (index, value) in values.enumerate() {
                        // SAFETY: the rows outlive this borrowing of the statement, and the cache
                        // clears its parameters when it takes it back.
                        statement.raw_bind_parameter(index + 1, unsafe { Lent::new(value) })?;
                    }
                    statement.raw_execute()?;
                }
            }
            Ok(())
        })?;
        if !self.defers && self.deferred_violations() {
            Err(Fault::new(Cause::Row, singly::ORPHAN))
        } else {
            Ok(())
        }
    }

    fn find(&mut self, name: &SqlName) -> Result<Option<TableName>> {
        if name.schema.as_ref().is_some_and(|schema| !schema.text.eq_ignore_ascii_case("main")) {
            return Ok(None);
        }
        Ok(self.tables_named(&name.name.text)?.pop())
    }

    fn default_schema(&mut self) -> Result<String> {
        Ok("main".into())
    }

    fn describe(&mut self, name: &TableName) -> Result<Table> {
        catalog::describe(self, name)
    }

    fn tables_named(&mut self, name: &str) -> Result<Vec<TableName>> {
        let sql =
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name = $1 COLLATE NOCASE";
        Ok(self.query(sql, &[name.into()])?.iter().map(|row| catalog::in_main(&row[0])).collect())
    }

    fn create(&mut self, table: &TableName, columns: &str, mark: &str) -> Result<()> {
        // SQLite keeps a table's definition as it was written, comments and all.
        self.script(&format!("CREATE TABLE {} ({columns} /*{mark}*/)", table.sql()))
    }

    fn presence(&mut self, table: &TableName) -> Result<Presence> {
        let sql =
            "SELECT sql FROM sqlite_schema WHERE type <> 'trigger' AND name = $1 COLLATE NOCASE";
        let rows = self.query(sql, &[table.name.as_str().into()])?;
        Ok(rows.first().map_or(Presence::Absent, |row| {
            let comment = row[0].text().and_then(|sql| sql.strip_suffix("*/)")?.rsplit_once("/*"));
            Presence::of(comment.map(|(_, comment)| comment))
        }))
    }

    fn drop_table(&mut self, table: &TableName) -> Result<()> {
        self.script(&format!("DROP TABLE {}", table.sql()))
    }

    /// SQLite gives tables no identity, but their triggers go when they are dropped. This one
    /// watches a column that does not exist, so it never runs.
    fn attach(&mut self, table: &TableName, run: &RunId, guard: bool) -> Result<()> {
        if self.of_virtual(table)?.is_some() {
            let refusal = Fault::job("a virtual table can have no guard").advise("Remove `guard`.");
            return if guard { Err(refusal) } else { Ok(()) };
        }
        let (tag, name) = (quote(&trigger(table, run, "tag")), quote(&table.name));
        self.script(&format!(
            "CREATE TRIGGER {tag} BEFORE UPDATE OF {tag} ON {name} BEGIN SELECT 1; END"
        ))?;
        if guard { self.pass_guard(table, run, false) } else { Ok(()) }
    }

    fn detach(&mut self, table: &TableName, run: &RunId) -> Result<()> {
        self.pass_guard(table, run, true)?;
        self.script(&format!("DROP TRIGGER IF EXISTS {}", quote(&trigger(table, run, "tag"))))
    }

    fn identity(&mut self, table: &TableName, run: &RunId) -> Result<Option<String>> {
        let sql = "SELECT 'tagged' FROM sqlite_schema WHERE type = 'trigger' AND name = $1 AND tbl_name = $2";
        let found = (self as &mut dyn Database).value(
            sql,
            &[trigger(table, run, "tag").as_str().into(), table.name.as_str().into()],
        )?;
        found.shown().map_or_else(|| self.of_virtual(table), |found| Ok(Some(found)))
    }

    /// The transaction keeps all other writers out already.
    fn pin(&mut self, _table: &TableName, _alone: bool) -> Result<Option<String>> {
        Ok((self as &mut dyn Database).value("PRAGMA schema_version", &[])?.shown())
    }

    /// The guard is away only inside this transaction, which keeps all other writers out.
    fn pass_guard(&mut self, table: &TableName, run: &RunId, passing: bool) -> Result<()> {
        let (name, message) = (quote(&table.name), guard_message(table, run));
        Self::guards(table, run).iter().try_for_each(|(guard, verb)| {
            self.script(&match (passing, quote(guard)) {
                (true, guard) => format!("DROP TRIGGER IF EXISTS {guard}"),
                (false, guard) => format!(
                    "CREATE TRIGGER {guard} BEFORE {verb} ON {name} BEGIN SELECT RAISE(ABORT, {message}); END"
                ),
            })
        })
    }

    fn apply_singly(&mut self, routine: &Routine, outcome: &mut Outcome) -> Result<()> {
        triggers::aborting(self, |db| singly::apply(db, routine, outcome))
    }

    fn defer(&mut self, on: bool) {
        self.defers = on;
    }

    fn broken_constraint(&mut self) -> Result<Option<Fault>> {
        Ok(self.deferred_violations().then(|| Fault::new(Cause::Row, singly::ORPHAN)))
    }
}

//! The databases that are loaded.
//!
//! [`Database`] and [`Dialect`] hold what differs between them. Everything else in this folder is
//! written once, on top of those two.

pub mod apply;
mod capabilities;
pub mod checkpoints;
mod connector;
pub mod deliveries;
pub mod delivery;
mod dialect;
pub mod ledger;
mod mssql;
pub mod own;
pub mod permanent;
mod postgres;
pub mod rejects;
mod rows;
mod run_detail;
mod sqlite;
mod step_mark;
mod table;
pub mod target_log;
pub mod upgrade;
mod waiting;

pub use capabilities::Capabilities;
pub use connector::{Connector, IfMissing};
pub use dialect::{Dialect, OwnTypes, Savepoint};
pub use mssql::Fit;
pub use rows::{Encoding, Extent, Rows};
pub use table::*;

use apply::{Outcome, Routine, Step};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::{JobName, SqlName, quote};
use longshore_model::state::RunId;

/// One connection. Dropping it rolls back an open transaction and frees what [`Self::hold`] took.
pub trait Database {
    fn dialect(&self) -> &'static dyn Dialect;

    /// Takes the job for as long as this connection lives. False if a live process has it.
    fn hold(&mut self, job: &JobName) -> Result<bool>;
    fn begin(&mut self) -> Result<()>;
    /// Begins a transaction that will not be committed.
    fn begin_trial(&mut self) -> Result<()> {
        self.script("BEGIN")
    }
    fn commit(&mut self) -> Result<()>;
    fn rollback(&mut self) -> Result<()> {
        self.script("ROLLBACK")
    }
    /// Keeps every other run's setup waiting until this transaction ends.
    fn exclude_other_setups(&mut self) -> Result<()>;

    /// Runs any number of statements that take no parameters.
    fn script(&mut self, sql: &str) -> Result<()>;
    /// The same for a job's own SQL, which must leave the transaction and the session as they are.
    fn job_script(&mut self, sql: &str) -> Result<()> {
        self.script(sql)
    }
    /// Takes back the settings that a job's SQL has made.
    fn reset_session(&mut self) -> Result<()> {
        Ok(())
    }
    /// Readies a trial for a statement that runs these [`longshore_job::commands`], so that what they set
    /// off ends with the rollback; with `sequences`, even the numbers drawn. Else names what would last.
    fn contain(&mut self, _commands: &[String], _sequences: bool) -> Result<Option<String>> {
        Ok(None)
    }
    /// The statements that switch to each other role that this one may act as.
    fn role_switches(&mut self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
    /// Parameters are written `$1`, `$2`. Returns the number of rows changed.
    fn execute(&mut self, sql: &str, params: &[Datum]) -> Result<u64>;
    fn query(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Vec<Datum>>>;
    /// Runs a rule's `INSERT … SELECT`. Returns the number of rows.
    fn insert_set(&mut self, sql: &str, _table: &Table, _step: &Step) -> Result<u64> {
        self.execute(sql, &[])
    }
    /// Fails if the statement could not be run, and does not run it.
    fn validate(&mut self, sql: &str) -> Result<()> {
        self.query(&format!("EXPLAIN {sql}"), &[]).map(drop)
    }
    /// Inserts rows by the database's bulk path. `columns` are quoted already.
    fn copy(
        &mut self,
        table: &TableName,
        columns: &[String],
        rows: &Rows,
        extent: Extent,
    ) -> Result<()>;

    /// The table that a job means by `name`.
    fn find(&mut self, name: &SqlName) -> Result<Option<TableName>>;
    /// Where a table goes whose name has no schema.
    fn default_schema(&mut self) -> Result<String>;
    fn describe(&mut self, name: &TableName) -> Result<Table>;
    /// Whether a function or an operator in these expressions may read a table, or depends on the order
    /// of its calls.
    fn may_read_tables(&mut self, _expressions: &str) -> Result<bool> {
        Ok(false)
    }
    /// Refuses a job that these targets cannot take as plain SQL would, and names the reason.
    fn admit(&mut self, _layout: &apply::Layout, _plan: &longshore_job::Plan) -> Result<()> {
        Ok(())
    }
    /// Every table of this name that can be read, whatever its schema.
    fn tables_named(&mut self, name: &str) -> Result<Vec<TableName>>;
    /// Creates a table that is this role's alone, and carries `mark` for as long as it exists.
    fn create(&mut self, table: &TableName, columns: &str, mark: &str) -> Result<()>;
    /// Makes a table of the first release what [`Self::create`] makes today.
    fn adopt(&mut self, _table: &TableName, _mark: &str) -> Result<()> {
        Ok(())
    }
    fn presence(&mut self, table: &TableName) -> Result<Presence>;
    /// This role's name, if the table is there and belongs to another.
    fn stranger_to(&mut self, _table: &TableName) -> Result<Option<String>> {
        Ok(None)
    }
    /// Who is looking, if a policy shows them only some of the table's rows.
    fn partial_viewer(&mut self, _table: &TableName) -> Result<Option<String>> {
        Ok(None)
    }
    /// A publication that would take in any table that is created in the schema.
    fn publication_of(&mut self, _schema: &str) -> Result<Option<String>> {
        Ok(None)
    }
    /// An empty table that no other connection sees, at least until the transaction ends. Its columns
    /// have [`apply::RECORD`] among them, and stay the same until it is dropped.
    fn scratch(&mut self, columns: &str, _schema: &str) -> Result<TableName> {
        self.script(&self.dialect().empty_scratch(columns))?;
        Ok(self.dialect().scratch_table())
    }
    /// Lets the other roles that load in its schema use a permanent table's rows about their own
    /// targets. Nothing is needed where the right to create tables brings that along.
    fn share(&mut self, _table: &TableName, _subject: permanent::Subject) -> Result<()> {
        Ok(())
    }
    /// What this role uses in place of the tables of this name that another has shared.
    fn shares(&mut self, _name: &str) -> Result<Vec<TableName>> {
        Ok(Vec::new())
    }
    /// Fails as [`Cause::Busy`] rather than wait long for the table's readers.
    fn drop_table(&mut self, table: &TableName) -> Result<()>;

    /// Ties a target to a run, so that [`Self::identity`] can tell it from one made again. With
    /// `guard`, other programs' writes are refused until [`Self::detach`].
    fn attach(&mut self, table: &TableName, run: &RunId, guard: bool) -> Result<()>;
    fn detach(&mut self, table: &TableName, run: &RunId) -> Result<()>;
    fn identity(&mut self, table: &TableName, run: &RunId) -> Result<Option<String>>;
    /// Keeps a target's definition as it is until the transaction ends; `alone`, it keeps other writers
    /// out too. Returns a text that changes whenever the definition may have, if there is one.
    fn pin(&mut self, _table: &TableName, _alone: bool) -> Result<Option<String>> {
        Ok(None)
    }
    /// What [`Self::keeps`] needs to know of a table's rows as of this transaction. `None` if it is empty.
    fn footprint(&mut self, table: &TableName, _earlier: &str) -> Result<Option<String>> {
        let sql = self.dialect().limited(&format!("SELECT 1 FROM {}", table.sql()), 1);
        Ok(self.query(&sql, &[])?.first().map(|_| String::new()))
    }
    /// False if the table has been emptied since it had that footprint.
    fn keeps(&mut self, table: &TableName, _footprint: &str) -> Result<bool> {
        Ok(self.footprint(table, "")?.is_some())
    }
    /// Lets this transaction through a guard, or closes the way again before it commits.
    fn pass_guard(&mut self, table: &TableName, run: &RunId, passing: bool) -> Result<()>;

    /// The places in `values` that do not convert to a type that only the server knows, and why.
    fn check_values(&mut self, _ty: &Type, _values: &[&str]) -> Result<Vec<(usize, String)>> {
        Ok(Vec::new())
    }
    /// Readies a filled work table for being read a range at a time.
    fn seal(&mut self, _work: &TableName) -> Result<()> {
        Ok(())
    }
    /// While on, deferred constraints are left to [`Self::broken_constraint`].
    fn defer(&mut self, _on: bool) {}
    /// What a commit would fail with now, because of a deferred constraint.
    fn broken_constraint(&mut self) -> Result<Option<Fault>> {
        Ok(None)
    }
    /// While on, lookups use indexes, however stale the planner's statistics are, and constraints that
    /// are not [left for later](Self::defer) fail at their statement.
    fn applying(&mut self, _on: bool) -> Result<()> {
        Ok(())
    }
    /// Applies records one at a time, each rule on its own. All refusals come from here.
    fn apply_singly(&mut self, routine: &Routine, outcome: &mut Outcome) -> Result<()>;
    /// Moves the sequences behind a column past its values, and never back.
    fn advance_sequence(&mut self, _table: &TableName, _column: &str) -> Result<()> {
        Ok(())
    }
}

/// A value in a statement's parameters or results.
#[derive(Debug, Clone, PartialEq)]
pub enum Datum {
    Null,
    Integer(i64),
    Text(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Presence {
    Absent,
    /// The name is taken by something that Longshore did not create.
    Foreign,
    Marked(String),
}

/// What every mark starts with.
const MARK: &str = "longshore:";

impl Presence {
    fn of(comment: Option<&str>) -> Self {
        comment
            .filter(|text| text.starts_with(MARK))
            .map_or(Self::Foreign, |m| Self::Marked(m.into()))
    }
}

impl Datum {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The text, or nothing for NULL.
    pub fn string(&self) -> String {
        self.text().unwrap_or_default().to_owned()
    }

    /// Any value but NULL, as text.
    pub fn shown(&self) -> Option<String> {
        match self {
            Self::Null => None,
            Self::Integer(number) => Some(number.to_string()),
            Self::Text(text) => Some(text.clone()),
        }
    }

    /// A count or a record number; zero for NULL.
    pub fn number(&self) -> u64 {
        if let Self::Integer(number) = self { u64::try_from(*number).unwrap_or(0) } else { 0 }
    }

    fn json<T: serde::de::DeserializeOwned>(&self, table: &TableName) -> Result<T> {
        serde_json::from_str(self.text().unwrap_or_default()).map_err(|error| {
            Fault::new(Cause::Database, format!("{table} holds an unreadable row: {error}"))
                .advise("If the row was edited by hand, put it back as it was.")
        })
    }
}

impl From<&str> for Datum {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<u64> for Datum {
    fn from(number: u64) -> Self {
        Self::Integer(number.cast_signed())
    }
}

impl From<serde_json::Value> for Datum {
    fn from(json: serde_json::Value) -> Self {
        Self::Text(json.to_string())
    }
}

impl dyn Database + '_ {
    /// Runs `action` under a savepoint, and takes it back if it fails. A fault that leaves the
    /// transaction usable is the inner error; any other is the outer one.
    pub fn tentatively<T>(
        &mut self,
        action: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Result<T>> {
        let Savepoint { set, keep, undo } = self.dialect().savepoint();
        self.script(set)?;
        let result = action(self);
        match &result {
            Ok(_) => keep.map_or(Ok(()), |keep| self.script(keep))?,
            Err(fault) => {
                let local = [Cause::Row, Cause::Database, Cause::Permission, Cause::Busy];
                if !local.contains(&fault.cause) || self.script(undo).is_err() {
                    return Err(fault.clone());
                }
            }
        }
        Ok(result)
    }

    /// A job's SQL may have switched roles, and what it stored is then that role's. For a command that
    /// has no such SQL, this switches to the first role that `sees` what it is looking for, if it must.
    pub fn act_as(&mut self, sees: impl Fn(&mut dyn Database) -> Result<bool>) -> Result<()> {
        if sees(self)? {
            return Ok(());
        }
        let switches = self.role_switches()?;
        for switch in &switches {
            if self.script(switch).is_ok() && sees(self).unwrap_or(false) {
                return Ok(());
            }
        }
        if switches.is_empty() { Ok(()) } else { self.reset_session() }
    }

    /// The first column of the first row, or NULL.
    pub fn value(&mut self, sql: &str, params: &[Datum]) -> Result<Datum> {
        Ok(self.query(sql, params)?.into_iter().flatten().next().unwrap_or(Datum::Null))
    }

    pub fn is_empty(&mut self, table: &TableName) -> Result<bool> {
        let sql = self.dialect().limited(&format!("SELECT 1 FROM {}", table.sql()), 1);
        Ok(self.query(&sql, &[])?.is_empty())
    }
}

/// For the few places, all in DDL or procedural code, where a value cannot be bound.
fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn joined<T: AsRef<str>>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let items: Vec<T> = items.into_iter().collect();
    items.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(separator)
}

fn guard_message(table: &TableName, run: &RunId) -> String {
    literal(&format!("{table} is being loaded by Longshore run {run}"))
}

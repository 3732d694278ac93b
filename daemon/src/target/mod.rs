//! The databases that are loaded.
//!
//! [`Database`] and [`Dialect`] hold what differs between them. Everything else in this folder is
//! written once, on top of those two.

mod address;
pub mod apply;
pub mod ledger;
pub mod own;
mod postgres;
pub mod rejects;
pub mod restart_log;
mod rows;
mod sqlite;
mod step_mark;
mod table;

pub use address::{Address, Connector, IfMissing};
pub use rows::{Encoding, Extent, Rows};
pub use table::*;

use crate::fault::{Cause, Fault, Result};
use crate::format::Kind;
use crate::job::{Identifier, JobName, SqlName};
use crate::state::RunId;
use apply::{Outcome, Routine};

/// One connection. Dropping it rolls back an open transaction and frees what [`Self::hold`] took.
pub trait Database {
    fn dialect(&self) -> &'static dyn Dialect;

    /// Takes the job for as long as this connection lives. False if a live process has it.
    fn hold(&mut self, job: &JobName) -> Result<bool>;
    fn begin(&mut self) -> Result<()>;
    fn commit(&mut self) -> Result<()>;
    /// Keeps every other run's setup waiting until this transaction ends.
    fn exclude_other_setups(&mut self) -> Result<()>;

    /// Runs any number of statements that take no parameters.
    fn script(&mut self, sql: &str) -> Result<()>;
    /// Parameters are written `$1`, `$2`. Returns the number of rows changed.
    fn execute(&mut self, sql: &str, params: &[Datum]) -> Result<u64>;
    fn query(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Vec<Datum>>>;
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
    /// Every table of this name that can be read, whatever its schema.
    fn tables_named(&mut self, name: &str) -> Result<Vec<TableName>>;
    /// Creates a table that carries `mark` for as long as it exists.
    fn create(&mut self, table: &TableName, columns: &str, mark: &str) -> Result<()>;
    fn presence(&mut self, table: &TableName) -> Result<Presence>;
    /// Fails as [`Cause::Busy`] rather than wait long for the table's readers.
    fn drop_table(&mut self, table: &TableName) -> Result<()>;

    /// Ties a target to a run, so that [`Self::identity`] can tell it from one made again. With
    /// `guard`, other programs' writes are refused until [`Self::detach`].
    fn attach(&mut self, table: &TableName, run: &RunId, guard: bool) -> Result<()>;
    fn detach(&mut self, table: &TableName, run: &RunId) -> Result<()>;
    fn identity(&mut self, table: &TableName, run: &RunId) -> Result<Option<String>>;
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
    /// While on, constraints fail at their statement and lookups use indexes, however stale the
    /// planner's statistics are.
    fn applying(&mut self, _on: bool) -> Result<()> {
        Ok(())
    }
    /// Applies records one at a time, each rule on its own. All refusals come from here.
    fn apply_singly(&mut self, routine: &Routine, outcome: &mut Outcome) -> Result<()>;
    /// Moves the sequence behind a column past the values that were loaded into it.
    fn advance_sequence(&mut self, _table: &TableName, _column: &str) -> Result<()> {
        Ok(())
    }
}

/// How a database spells things.
pub trait Dialect: Sync {
    fn encoding(&self) -> Encoding;
    /// In bytes.
    fn identifier_limit(&self) -> usize;
    /// The name that the database stores when a table is created with this identifier.
    fn stored_name(&self, identifier: &Identifier) -> String;
    fn same_name(&self, a: &str, b: &str) -> bool;
    fn type_of(&self, kind: Kind) -> Type;
    fn bytes_type(&self) -> &'static str;
    /// The type that a new table's column of this kind gets.
    fn declared(&self, kind: &Kind) -> String {
        self.type_of(kind.clone()).cast
    }
    /// Whether a decimal column keeps more digits than a float would.
    fn keeps_long_decimals(&self) -> bool {
        true
    }
    /// The bytes in a text or binary column.
    fn size_of(&self, column: &str) -> String {
        format!("octet_length({column})")
    }
    /// A binary column as hexadecimal digits.
    fn hex_of(&self, column: &str) -> String;
    /// The type of a work table's record number.
    fn record_type(&self, scratch: bool) -> &'static str;
    /// The name of a table that only this connection sees.
    fn scratch_table(&self) -> TableName;
    fn clear_scratch(&self) -> String;
    /// `sql` as a value of type `ty`. Never cuts text short.
    fn cast(&self, sql: &str, ty: &Type) -> String;
    /// `sql`, made to fail if it is a NULL that the database would let into a primary key.
    fn keyed(&self, sql: String, _table: &Table, _column: &Column) -> String {
        sql
    }
    /// `INSERT` or `UPDATE`, such that a conflict fails the statement and nothing more.
    fn verb(&self, verb: &str, _table: &Table) -> String {
        verb.to_owned()
    }
    /// An equality that is answered by looking `value` up in the index on `column`.
    fn looked_up(&self, column: &str, value: &str, _ty: &Type) -> String {
        format!("{column} = {value}")
    }
    /// True if `column` is one of `numbers`, a list with commas.
    fn among(&self, column: &str, numbers: &str) -> String {
        format!("{column} IN ({numbers})")
    }
    /// Whether statements cost so much more than rows that changes are worth gathering into sets.
    fn prefers_sets(&self) -> bool;
    /// Goes between an insert's columns and its values.
    fn insert_option(&self) -> &'static str {
        ""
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
        self.script("SAVEPOINT longshore_try")?;
        let result = action(self);
        match &result {
            Ok(_) => self.script("RELEASE longshore_try")?,
            Err(fault) => {
                let local = [Cause::Row, Cause::Database, Cause::Permission, Cause::Busy];
                let undo = "ROLLBACK TO longshore_try; RELEASE longshore_try";
                if !local.contains(&fault.cause) || self.script(undo).is_err() {
                    return Err(fault.clone());
                }
            }
        }
        Ok(result)
    }

    /// The first column of the first row, or NULL.
    pub fn value(&mut self, sql: &str, params: &[Datum]) -> Result<Datum> {
        Ok(self.query(sql, params)?.into_iter().flatten().next().unwrap_or(Datum::Null))
    }

    pub fn is_empty(&mut self, table: &TableName) -> Result<bool> {
        Ok(self.query(&format!("SELECT 1 FROM {} LIMIT 1", table.sql()), &[])?.is_empty())
    }
}

pub fn quote(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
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

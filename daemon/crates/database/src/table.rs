//! What is known about a target table.

use crate::Type;
use longshore_format::Kind;
use longshore_model::name::quote;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// A table's name as the database stores it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableName {
    pub schema: String,
    pub name: String,
}

#[derive(Clone, Default, PartialEq)]
pub struct Table {
    pub name: TableName,
    pub columns: Vec<Column>,
    /// Here and below, columns are given by their place in `columns`.
    pub primary_key: Vec<usize>,
    /// Unique indexes over whole columns and all rows, the primary key among them.
    pub uniques: Vec<Vec<usize>>,
    /// Unique indexes that take two NULLs for equal. They are not among `uniques`.
    pub null_equal: Vec<Vec<usize>>,
    pub collations: Vec<Collated>,
    /// The integer key in whose order the rows are stored, if there is one.
    pub row_id: Option<usize>,
    /// Its rows have a hidden number, by which anybody can see in which order they came.
    pub numbers_rows: bool,
    /// The columns that some index starts with. Where a view hides that, all of them.
    pub indexed: Vec<usize>,
    /// CHECK conditions, where the database can list them.
    pub checks: Vec<String>,
    pub foreign_keys: Vec<ForeignKey>,
    pub referrers: Vec<Referrer>,
    pub deferred: Deferred,
    /// An expression for what an insert gives each column that it leaves out, unless that is NULL.
    pub defaults: BTreeMap<usize, String>,
    /// The sequences that number its columns, and that a load has to move past its own values.
    pub sequences: Vec<Sequence>,
    /// The columns that this role may not write.
    pub closed: Vec<usize>,
    /// The columns for which a trigger runs whenever an UPDATE names them.
    pub watched: Vec<usize>,
    /// Triggers, policies or functions run on each row, and may read or write anything.
    pub reactive: bool,
    /// A trigger or a rule may keep a statement from changing its row, with no error.
    pub skips: bool,
    /// Set if row security applies to this role.
    pub policy: Option<Policy>,
    /// Rules rewrite its statements.
    pub has_rules: bool,
    /// A crash of the server empties it.
    pub unlogged: bool,
    /// It has a unique index, or a part with constraints, that the lists above leave out.
    pub opaque: bool,
    /// If it is opaque only for its own indexes: for each that refuses rows, the columns in which two
    /// rows have to be equal to collide.
    pub collisions: Option<Vec<Vec<usize>>>,
    /// Its definition has a conflict end the transaction, or keep half a statement.
    pub resolves_conflicts: bool,
    /// It takes its dialect's [upsert in one statement](crate::Statements::merge).
    pub merges: bool,
    /// Set if it is a view. All else then says what holds of writes through it.
    pub view: Option<View>,
    /// Set if a cluster holds its rows.
    pub shards: Option<Shards>,
}

/// How a table's rows are spread over a cluster. A statement can join it only to a table that lies
/// [beside](crate::apply::Placement) it.
#[derive(Clone, PartialEq, Deserialize)]
pub struct Shards {
    /// The column whose value decides where a row lies. With none, all rows lie together.
    pub column: Option<usize>,
    /// That column's type is one of the server's own, with no conditions on its values.
    pub has_plain_type: bool,
    /// Each server has all the rows.
    pub is_replicated: bool,
    /// Its one shard is on the server that is connected to, where any table can be joined to it.
    pub is_here: bool,
    /// The columns that have a collation of their own, as SQL names it.
    pub collations: Vec<(usize, String)>,
}

#[derive(Clone, PartialEq)]
pub struct View {
    pub insert: Writing,
    pub update: Writing,
    pub delete: Writing,
    /// The table whose rows it shows one for one, if it is that simple and the table can be seen.
    pub base: Option<TableName>,
}

/// What a view does with one kind of statement.
#[derive(Clone, PartialEq)]
pub enum Writing {
    /// The database applies it to the table under the view.
    Through,
    /// A trigger or a rule runs in its place.
    Diverted,
    /// It fails. The text says why, as a clause about the view.
    Refused(String),
}

#[derive(Clone, PartialEq)]
pub struct Sequence {
    pub column: usize,
    /// What its database knows it by.
    pub(crate) id: String,
}

/// Conditions that hold of the rows that a role may update, and of those that it may delete.
#[derive(Clone, PartialEq, Deserialize)]
pub struct Policy {
    pub update: String,
    pub delete: String,
}

/// A unique index that may compare text otherwise than its columns do.
#[derive(Clone, PartialEq)]
pub struct Collated {
    pub columns: Vec<usize>,
    /// Columns, each with its collation as SQL names it.
    pub collations: Vec<(usize, String)>,
}

/// The constraints that are checked when a transaction ends.
#[derive(Clone, Default, PartialEq, Deserialize)]
pub struct Deferred {
    /// Its own foreign keys.
    pub parents: Vec<Link>,
    /// The foreign keys that refer to it.
    pub children: Vec<Link>,
    pub uniques: Vec<Vec<usize>>,
    /// There are others, such as constraint triggers, that a change to this table may break.
    pub others: bool,
}

/// A foreign key, seen from one of its two tables.
#[derive(Clone, PartialEq, Deserialize)]
pub struct Link {
    pub columns: Vec<usize>,
    pub other: TableName,
    /// Empty where the other table cannot be looked into.
    pub other_columns: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub struct Column {
    pub name: String,
    /// The type as the table declares it.
    pub declared: String,
    pub ty: Type,
    pub not_null: bool,
    pub filled: Filled,
}

/// What a column holds when an insert leaves it out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Filled {
    Null,
    Default,
    Sequence,
    /// Computed from the other columns; it cannot be written.
    Generated,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct ForeignKey {
    pub columns: Vec<usize>,
    pub parent: TableName,
    /// Empty where the parent cannot be looked into.
    pub parent_columns: Vec<String>,
}

/// A table with a foreign key to this one, and which changes here go on to change it.
#[derive(Clone, PartialEq, Deserialize)]
pub struct Referrer {
    pub table: TableName,
    pub follows_deletes: bool,
    pub follows_updates: bool,
}

impl TableName {
    pub fn sql(&self) -> String {
        match self.schema.is_empty() {
            true => quote(&self.name),
            false => format!("{}.{}", quote(&self.schema), quote(&self.name)),
        }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !["", "main", "public", "dbo"].contains(&self.schema.as_str()) {
            write!(f, "{}.", self.schema)?;
        }
        f.write_str(&self.name)
    }
}

impl Column {
    /// Whether it holds the kind of number that a sequence gives.
    pub(crate) fn is_exact_number(&self) -> bool {
        matches!(self.ty.kind, Kind::Integer { .. } | Kind::Decimal { .. })
    }
}

impl Table {
    /// Why a script may not add to the columns of these `names`, if one of them holds dates or times.
    pub fn refusal_of_sums(&self, names: &[String]) -> Option<String> {
        use longshore_format::Kind::{Date, Time, Timestamp, TimestampTz};
        let is_moment = |it: &&Column| matches!(it.ty.kind, Date | Time | Timestamp | TimestampTz);
        let mut moments = self.columns.iter().filter(is_moment).map(|it| &it.name);
        let name = moments.find(|it| names.contains(&it.to_lowercase()))?;
        Some(format!(
            "this database would take {name} for a number here, and not count days as Teradata \
             does; use its own functions for dates, in the converted job"
        ))
    }

    pub fn is_unique(&self, columns: &[usize]) -> bool {
        self.uniques.iter().any(|unique| same_set(unique, columns))
    }

    /// The column whose value decides on which server a row lies. It never holds a NULL.
    pub fn placed_by(&self) -> Option<usize> {
        self.shards.as_ref()?.column
    }

    /// Its shards, if they lie on other servers.
    pub fn distant_shards(&self) -> Option<&Shards> {
        self.shards.as_ref().filter(|shards| !shards.is_here)
    }

    /// ` COLLATE …` for a column of a table with shards, if it has a collation of its own.
    pub(crate) fn collate(&self, column: usize) -> String {
        let mut all = self.shards.iter().flat_map(|shards| &shards.collations);
        all.find(|it| it.0 == column).map(|it| format!(" COLLATE {}", it.1)).unwrap_or_default()
    }

    pub fn references(&self, parent: &TableName) -> bool {
        self.foreign_keys.iter().any(|key| key.parent == *parent)
    }
}

pub(crate) fn same_set(a: &[usize], b: &[usize]) -> bool {
    a.iter().all(|item| b.contains(item)) && b.iter().all(|item| a.contains(item))
}

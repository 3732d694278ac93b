//! How a database spells the parts of statements.

use crate::Table;

/// The statements that set a savepoint, let it go, and take back what followed it.
pub struct Savepoint {
    pub set: &'static str,
    pub keep: Option<&'static str>,
    pub undo: &'static str,
}

pub trait Statements {
    fn savepoint(&self) -> Savepoint {
        Savepoint {
            set: "SAVEPOINT longshore_try",
            keep: Some("RELEASE longshore_try"),
            undo: "ROLLBACK TO longshore_try; RELEASE longshore_try",
        }
    }

    /// The first rows of a `SELECT`.
    fn limited(&self, query: &str, most: u64) -> String {
        format!("{query} LIMIT {most}")
    }

    /// `INSERT` or `UPDATE`, such that a conflict fails the statement and nothing more.
    fn verb(&self, verb: &str, _table: &Table) -> String {
        verb.to_owned()
    }

    /// Goes between an insert's columns and its values.
    fn insert_option(&self) -> &'static str {
        ""
    }

    /// Makes an UPDATE or a DELETE that lacks its WHERE change the rows that are `equal` to one of
    /// `records`, which is a work table and its WHERE.
    fn change_from(&self, change: &str, records: &str, equal: &str) -> String {
        let with = if change.starts_with("DELETE") { "USING" } else { "FROM" };
        format!("{change} {with} {records} AND {equal}")
    }

    /// Makes an `INSERT … SELECT` update the columns `set` where it meets a row with the same `key`.
    /// The statement answers how many rows it inserted, and how many it updated. The names are quoted
    /// already. It is asked for only of a table that [merges](Table::merges).
    fn merge(&self, _insert: &str, _key: &[String], _set: &[String]) -> Option<String> {
        None
    }

    /// A faster way to the same answer as [`Self::merge`], which fails where another session inserts
    /// one of the keys meanwhile. It runs `update`, and inserts the records that found no row. `insert`
    /// takes the condition for those.
    fn update_or_insert(&self, _update: &str, _insert: &dyn Fn(&str) -> String) -> Option<String> {
        None
    }

    /// What goes before a new table's columns. `table` is quoted already.
    fn create_if_absent(&self, table: &str) -> String {
        format!("CREATE TABLE IF NOT EXISTS {table}")
    }

    /// The words of ALTER TABLE that change a column.
    fn alter_column(&self) -> &'static str {
        "ALTER COLUMN"
    }

    /// What follows a column's name in ALTER COLUMN, to give it another type.
    fn retyped(&self, ty: &str) -> String {
        ty.to_owned()
    }
}

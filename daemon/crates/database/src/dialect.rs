//! How a database spells things. The defaults are what SQLite and PostgreSQL share.

use super::{Capabilities, Column, Encoding, Table, TableName, Type};
use longshore_format::{Converter, Kind};
use longshore_job::Flavor;
use longshore_model::name::Identifier;

/// The types of the columns in Longshore's own tables.
#[derive(Clone, Copy)]
pub struct OwnTypes {
    /// A name or an id, which can be indexed and compares exactly.
    pub word: &'static str,
    /// The same, for a file's name.
    pub path: &'static str,
    pub text: &'static str,
    pub bytes: &'static str,
    /// For a key that may be long.
    pub primary_key: &'static str,
}

impl OwnTypes {
    pub const USUAL: Self = Self {
        word: "text",
        path: "text",
        text: "text",
        bytes: "blob",
        primary_key: "PRIMARY KEY",
    };
}

/// The statements that set a savepoint, let it go, and take back what followed it.
pub struct Savepoint {
    pub set: &'static str,
    pub keep: Option<&'static str>,
    pub undo: &'static str,
}

pub trait Dialect: Sync {
    fn capabilities(&self) -> Capabilities;
    fn encoding(&self) -> Encoding;
    fn flavor(&self) -> Flavor {
        match self.encoding() {
            Encoding::Sqlite => Flavor::Sqlite,
            Encoding::Postgres => Flavor::Postgres,
            Encoding::Mssql => Flavor::Mssql,
        }
    }
    fn width(&self, c: char) -> usize {
        c.len_utf8()
    }
    /// As much of `name` as fits an identifier with `spare` units left over.
    fn cut_name<'a>(&self, name: &'a str, spare: usize) -> &'a str {
        let mut used = spare;
        let over = name.find(|c| {
            used += self.width(c);
            used > self.capabilities().identifier_limit
        });
        &name[..over.unwrap_or(name.len())]
    }
    /// The name that the database stores when a table is created with this identifier.
    fn stored_name(&self, identifier: &Identifier) -> String;
    fn same_name(&self, a: &str, b: &str) -> bool;

    fn type_of(&self, kind: Kind) -> Type;
    fn own_types(&self) -> OwnTypes;
    /// The type that a new table's column of this kind gets.
    fn declared(&self, kind: &Kind, is_key: bool) -> String;
    /// Whether a decimal column keeps more digits than a float would.
    fn keeps_long_decimals(&self) -> bool {
        true
    }
    /// Sets up a converter for what this database keeps, and how its users spell values.
    fn adapt(&self, _converter: &mut Converter) {}
    /// What goes before a new table's columns. `table` is quoted already.
    fn create_if_absent(&self, table: &str) -> String {
        format!("CREATE TABLE IF NOT EXISTS {table}")
    }

    /// The type of a work table's record number.
    fn record_type(&self) -> &'static str;
    /// The name of a table that only this connection sees.
    fn scratch_table(&self) -> TableName;
    /// Creates it, or empties it if it is there.
    fn empty_scratch(&self, columns: &str) -> String;
    /// How a table is named after the ON of a CREATE INDEX.
    fn indexed(&self, table: &TableName) -> String {
        table.sql()
    }
    /// The statements that index `longshore_loads`, unless it is indexed.
    fn ledger_indexes(&self, ledger: &TableName) -> Vec<String> {
        let (create, on) = ("CREATE INDEX IF NOT EXISTS longshore_loads", self.indexed(ledger));
        vec![
            format!("{create}_by_job ON {on} (job, run_no)"),
            format!("{create}_open ON {on} (job) WHERE {}", super::ledger::OPEN),
        ]
    }
    /// Whether version 1 of `longshore_loads` has those indexes already.
    fn ledger_was_indexed(&self) -> bool {
        false
    }
    /// What follows FROM in a query of `longshore_loads`.
    fn ledger_source(&self, ledger: &TableName) -> String {
        ledger.sql()
    }
    fn savepoint(&self) -> Savepoint {
        Savepoint {
            set: "SAVEPOINT longshore_try",
            keep: Some("RELEASE longshore_try"),
            undo: "ROLLBACK TO longshore_try; RELEASE longshore_try",
        }
    }

    /// `sql` as a value of type `ty`. Never cuts text short.
    fn cast(&self, sql: &str, ty: &Type) -> String;
    /// The same for a work table's column, whose value is known to fit.
    fn unstaged(&self, column: &str, ty: &Type) -> String {
        self.cast(column, ty)
    }
    /// True of a value in a work table's column that [`Self::unstaged`] would change, since it was staged
    /// for a wider type. `None` where the column's own type tells.
    fn spoils(&self, _column: &str, _ty: &Type) -> Option<String> {
        None
    }
    /// A text that arithmetic is done with, made to fail unless it spells a number.
    fn operand(&self, sql: String) -> String {
        sql
    }
    /// What follows a column's name in ALTER COLUMN, to give it another type.
    fn retyped(&self, ty: &str) -> String {
        ty.to_owned()
    }
    /// A work table's column as text that converts back to the same value.
    fn text_of(&self, column: &str, _ty: &Type) -> String {
        self.cast(column, &self.type_of(Kind::Text { max_chars: None }))
    }
    /// A list of expressions that are all equal only for the very same value of a work table's column.
    fn exactly(&self, column: &str, _ty: &Type) -> String {
        column.to_owned()
    }
    /// The bytes in a text or binary column.
    fn size_of(&self, column: &str) -> String {
        format!("octet_length({column})")
    }
    /// A binary column as hexadecimal digits, with or without `\x`.
    fn hex_of(&self, column: &str) -> String;
    /// `sql`, made to fail if it is a NULL that the database would let into a primary key.
    fn keyed(&self, sql: String, _table: &Table, _column: &Column) -> String {
        sql
    }

    /// `INSERT` or `UPDATE`, such that a conflict fails the statement and nothing more.
    fn verb(&self, verb: &str, _table: &Table) -> String {
        verb.to_owned()
    }
    /// Goes between an insert's columns and its values.
    fn insert_option(&self) -> &'static str {
        ""
    }
    /// The word that brings a second table into a DELETE.
    fn joins_delete(&self) -> &'static str {
        "USING"
    }
    /// The first rows of a `SELECT`.
    fn limited(&self, query: &str, most: u64) -> String {
        format!("{query} LIMIT {most}")
    }
    /// Like EXISTS, which a planner may answer by reading the whole table, once for every range.
    fn exists(&self, from_where: &str) -> String {
        format!("((SELECT 1 {from_where} LIMIT 1) IS NOT NULL)")
    }
    /// An equality that is answered by looking `value` up in the index on `column`.
    fn looked_up(&self, column: &str, value: &str, _ty: &Type) -> String {
        format!("{column} = {value}")
    }
    /// True if `column` is one of `numbers`, a list with commas.
    fn among(&self, column: &str, numbers: &str) -> String {
        format!("{column} IN ({numbers})")
    }
}

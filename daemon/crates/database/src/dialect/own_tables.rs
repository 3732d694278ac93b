//! How a database defines Longshore's own tables.

use crate::TableName;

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
    pub(crate) const USUAL: Self = Self {
        word: "text",
        path: "text",
        text: "text",
        bytes: "blob",
        primary_key: "PRIMARY KEY",
    };
}

pub trait OwnDefinitions {
    fn own_types(&self) -> OwnTypes;

    /// The index by which a log table's rows are found. They have a word `kind` and a path `name`.
    fn log_key(&self) -> String {
        format!("{} (kind, name)", self.own_types().primary_key)
    }

    /// The type of a work table's record number.
    fn record_type(&self) -> &'static str;

    /// The name of a table that only this connection sees.
    fn scratch_table(&self) -> TableName;

    /// Creates it, or empties it if it is there.
    fn empty_scratch(&self, columns: &str) -> String;

    /// Drops a scratch table, if it is there, and commits nothing.
    fn drop_scratch(&self, table: &TableName) -> String {
        format!("DROP TABLE IF EXISTS {}", table.sql())
    }

    /// How a table is named after the ON of a CREATE INDEX.
    fn indexed(&self, table: &TableName) -> String {
        table.sql()
    }

    /// The statements that index `longshore_loads`, unless it is indexed. `is_open` is true of the
    /// rows of open runs.
    fn ledger_indexes(&self, ledger: &TableName, is_open: &str) -> Vec<String> {
        let (create, on) = ("CREATE INDEX IF NOT EXISTS longshore_loads", self.indexed(ledger));
        vec![
            format!("{create}_by_job ON {on} (job, run_no)"),
            format!("{create}_open ON {on} (job) WHERE {is_open}"),
        ]
    }

    /// What follows FROM in a query of `longshore_loads`.
    fn ledger_source(&self, ledger: &TableName) -> String {
        ledger.sql()
    }
}

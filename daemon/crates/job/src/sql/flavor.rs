//! The kinds of SQL that Longshore can read.

use longshore_connect::Address;

/// The kind of database that some SQL is written for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Flavor {
    Sqlite,
    #[default]
    Postgres,
    Mssql,
}

impl Flavor {
    pub fn of(database: &Address) -> Self {
        match database {
            Address::Sqlite { .. } => Self::Sqlite,
            Address::Postgres(_) => Self::Postgres,
            Address::Mssql(_) => Self::Mssql,
        }
    }

    /// `text` as a literal. Without its N, SQL Server would put `?` for what its code page lacks.
    pub fn string(self, text: &str) -> String {
        let prefix = if self == Self::Mssql && !text.is_ascii() { "N" } else { "" };
        format!("{prefix}'{}'", text.replace('\'', "''"))
    }
}

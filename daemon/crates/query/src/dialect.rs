//! What differs between the databases' SQL.

use crate::value::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
    Mssql,
}

/// What is read.
#[derive(Clone)]
pub enum Subject {
    /// The table's own name comes last, after those of its database and schema.
    Table(Vec<String>),
    Query(String),
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    /// SQL that gives the value exactly, with `{}` for the column. `None` if the column does.
    pub exact: Option<&'static str>,
    pub binding: Binding,
}

/// How a value of a key's column is given back to the database.
#[derive(Clone, Copy)]
pub enum Binding {
    /// The database takes the parameter for the column's type.
    Plain,
    /// SQL with `{}` for the parameter.
    Cast(&'static str),
    /// Cast to `decimal`, at the scale that the value is written with.
    Decimal,
    Never,
}

#[derive(Default)]
pub struct Statement {
    pub sql: String,
    pub parameters: Vec<Value<'static>>,
}

impl Dialect {
    pub fn quote(self, name: &str) -> String {
        match self {
            Self::Mssql => format!("[{}]", name.replace(']', "]]")),
            _ => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    pub fn path(self, names: &[String]) -> String {
        names.iter().map(|name| self.quote(name)).collect::<Vec<_>>().join(".")
    }

    /// The subject under the name `q`.
    pub fn relation(self, subject: &Subject) -> String {
        match subject {
            Subject::Table(names) => format!("{} AS q", self.path(names)),
            // The line feed ends a comment that the query may end with.
            Subject::Query(query) => format!("({query}\n) AS q"),
        }
    }

    /// `SELECT rest`, for one row at most.
    pub fn first(self, rest: &str) -> String {
        match self {
            Self::Mssql => format!("SELECT TOP 1 {rest}"),
            _ => format!("SELECT {rest} LIMIT 1"),
        }
    }

    pub fn mark(self, number: usize) -> String {
        match self {
            Self::Sqlite => format!("?{number}"),
            Self::Postgres => format!("${number}"),
            Self::Mssql => format!("@P{number}"),
        }
    }
}

//! The SQL that a job holds, read as its database would read it.
//!
//! It is cut into tokens and statements, and never parsed: whether it makes sense is for the
//! database to say. Whatever has to find something in that SQL does so here.

mod lasting;
mod nested;
mod quoting;
mod refusal;
mod session;
mod statement;
mod tables;
#[cfg(test)]
mod tests;
mod token;

pub use lasting::lasting_effect;
pub use nested::{commands, commands_of_body};
pub use quoting::{fill, is_plain};
pub use statement::{Statement, batches, statements};
pub use tables::deletes_from;
pub(super) use tables::names_after;
pub(super) use token::{Kind, Token, lex};

use longshore_connect::Address;
use std::ops::Range;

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

/// Every token but white space and comments, as it is written. An operator comes a character at a
/// time. Like the functions below, this finds nothing in a fragment that leaves a quote open.
pub fn tokens(sql: &str, flavor: Flavor) -> Vec<(Range<usize>, &str)> {
    code(sql, flavor).iter().map(|token| (token.range(), token.text)).collect()
}

/// The words, names and numbers outside strings and comments, unquoted and in lower case.
pub fn words(sql: &str, flavor: Flavor) -> Vec<String> {
    code(sql, flavor).iter().filter_map(Token::word).collect()
}

/// The last part of each name that a `(` follows, in lower case unless it is quoted.
pub fn calls(sql: &str, flavor: Flavor) -> Vec<String> {
    let name = |pair: &[Token]| match pair[0].kind {
        Kind::Word if pair[1].is("(") => pair[0].word(),
        Kind::Name if pair[1].is("(") => Some(pair[0].content()),
        _ => None,
    };
    code(sql, flavor).windows(2).filter_map(name).collect()
}

fn code(sql: &str, flavor: Flavor) -> Vec<Token<'_>> {
    lex(sql, flavor).into_iter().flatten().filter(Token::is_code).collect()
}

//! The SQL that a job holds, read as its database would read it.
//!
//! It is cut into tokens and statements, and never parsed: whether it makes sense is for the
//! database to say. Whatever has to find something in that SQL does so here.

mod any_case;
mod commands;
mod comparisons;
mod escaping;
mod flavor;
mod kind;
mod lasting_effect;
mod mysql;
mod mysql_lexer;
mod operands;
mod padding;
mod refusal;
mod session;
mod sides;
mod statement;
mod sums;
mod tables;
#[cfg(test)]
mod tests;
mod token;
mod varying;
mod words;

pub use any_case::{Spelled, Spellings};
pub use commands::{commands, commands_of_body};
pub use comparisons::{Comparison, comparisons};
pub use escaping::{fill_sql, is_plain_in_sql};
pub use flavor::Flavor;
pub use lasting_effect::lasting_effect;
pub use mysql::Definition;
pub use sides::Side;
pub use statement::{Statement, batches, statements};
pub use sums::names_in_sums;
pub use tables::{deletes_from, written_tables};
pub use varying::varies;
pub use words::{calls, tokens, words};

pub(crate) use kind::Kind;
pub(crate) use tables::{names_after, read_tables};
pub(crate) use token::{Token, lex};

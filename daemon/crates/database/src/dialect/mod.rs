//! How a database spells things. A default is the spelling that most databases share.

mod expressions;
mod names;
mod own_tables;
mod statements;
mod types;

pub use expressions::Expressions;
pub use names::Names;
pub use own_tables::{OwnDefinitions, OwnTypes};
pub use statements::{Savepoint, Statements};
pub use types::Types;

use crate::{Capabilities, Encoding};
use longshore_job::Flavor;

/// All that is known of a kind of database without a connection to one.
pub trait Dialect: Names + Types + Expressions + Statements + OwnDefinitions + Sync {
    fn capabilities(&self) -> Capabilities;

    fn encoding(&self) -> Encoding;

    /// How its SQL is cut into tokens and statements.
    fn flavor(&self) -> Flavor {
        self.encoding().flavor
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
}

//! How a database stores and compares names.

use longshore_model::name::Identifier;

pub trait Names {
    /// The name that the database stores when a table is created with this identifier.
    fn stored_name(&self, identifier: &Identifier) -> String;

    /// Whether two stored names may be those of one table.
    fn same_name(&self, a: &str, b: &str) -> bool;

    /// Whether every table has a column of this name already.
    fn is_system_column(&self, _name: &str) -> bool {
        false
    }

    /// How much of the limit on a name's length this character takes.
    fn width(&self, c: char) -> usize {
        c.len_utf8()
    }
}

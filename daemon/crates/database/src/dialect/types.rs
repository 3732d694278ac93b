//! Which of a database's types holds each kind of value.

use crate::Type;
use longshore_format::{Converter, Kind};

pub trait Types {
    /// The type of a field that no column gives one.
    fn type_of(&self, kind: Kind) -> Type;

    /// The type that a new table's column of this kind gets.
    fn declared(&self, kind: &Kind, is_key: bool) -> String;

    /// Sets up a converter for what this database keeps, and how its users spell values.
    fn adapt(&self, _converter: &mut Converter) {}
}

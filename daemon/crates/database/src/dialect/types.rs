//! Which of a database's types holds each kind of value.

use crate::{Rows, Type};
use longshore_format::{Converter, Kind};

pub trait Types {
    /// The type of a field that no column gives one.
    fn type_of(&self, kind: Kind) -> Type;

    /// The type that a new table's column of this kind gets.
    fn declared(&self, kind: &Kind, is_key: bool) -> String;

    /// Whether the bulk path can put a field of this type straight into its column.
    fn takes_in_bulk(&self, ty: &Type) -> bool {
        ty.staged == ty.cast
    }

    /// The rows' fields as columns of these types take them in bulk. `None` if that is as they are.
    fn recast(&self, _rows: &Rows, _types: &[Type]) -> Option<Rows> {
        None
    }

    /// Whether a work table's text column of the type `old` has to be widened for values of the `new`.
    fn outgrows(&self, _new: &Type, _old: &Type) -> bool {
        false
    }

    /// The type under which the encoder rounds what it would refuse under `ty`, if there is one.
    fn rounding(&self, _ty: &Type) -> Option<Type> {
        None
    }

    /// Sets up a converter for what this database keeps, and how its users spell values.
    fn adapt(&self, _converter: &mut Converter) {}
}

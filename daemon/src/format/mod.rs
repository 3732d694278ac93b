//! Bytes to records, and their fields to typed values.
//!
//! [`Records`] cuts what a feed yields into records, and [`Converter`] turns a field into a
//! [`Value`] of its column's [`Kind`]. Both lend their results, so a good record costs no
//! allocation. What is wrong with one record is a [`Problem`], and the load goes on; input that
//! leaves in doubt where the next record starts is a fault.

mod convert;
mod delimited;
mod input;
mod kind;
mod problem;
mod record;
mod records;
mod settings;
#[cfg(test)]
mod tests;
mod value;

pub use convert::Converter;
pub use delimited::write_record;
pub use input::Input;
pub use kind::Kind;
pub use problem::Problem;
pub use record::{Field, Names, Part, Record, Shape, Step};
pub use records::{Cursor, Records};
pub use settings::{Format, FormatType};
pub use value::{Decimal, Value};

/// The most fields that a record may have.
pub const MAX_FIELDS: usize = 10_000;

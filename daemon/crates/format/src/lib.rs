//! Bytes to records, and their fields to typed values.
//!
//! [`Records`] cuts what a feed yields into records, and [`Converter`] turns a field into a
//! [`Value`] of its column's [`Kind`]. Both lend their results, so a good record costs no
//! allocation. What is wrong with one record is a [`Problem`], and the load goes on; input that
//! leaves in doubt where the next record starts is a fault.

mod convert;
mod decode;
mod delimited;
mod far;
mod fixed;
mod formulas;
mod hashed;
mod heading;
mod infer;
pub mod jsonl;
mod kind;
mod opening;
mod problem;
mod record;
mod records;
mod settings;
mod stage;
mod tally;
#[cfg(test)]
mod tests;
mod validate;
mod value;

pub use convert::Converter;
pub use delimited::write_record;
pub use far::{Far, Reach};
pub use formulas::NOTICE;
pub use hashed::{Hashed, Sum};
pub use heading::{Cell, Heading, rewrite};
pub use infer::Inference;
pub use kind::{Compound, Kind};
pub use problem::Problem;
pub use record::{Field, Names, Part, Record, Shape, Spelling, Step};
pub use records::{Cursor, Records};
pub use settings::{FieldFormat, Format, FormatType, LongRecords, ShortRecords, WidthUnit};
pub use tally::{Extent, Sketch, Tally};
pub use value::{Decimal, Value, date_text, timestamp_text};

/// Names match regardless of letter case and surrounding spaces.
pub fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}

//! Fields to typed values. A value is exact or it is refused: nothing is cut or guessed, and only
//! floats and fractions of a microsecond are rounded.

mod calendar;
mod json;
mod moment;
mod number;
mod pattern;
mod text;

pub(super) use calendar::find_zone;
pub(super) use pattern::check_pattern;

use self::calendar::Calendar;
use self::number::Numbers;
use super::{Field, Format, Kind, Problem, Value};
use crate::fault::{Fault, Result};

/// Converts fields as a job's `[format]` says.
pub struct Converter {
    nulls: Vec<String>,
    trim: bool,
    numbers: Numbers,
    calendar: Calendar,
    decoded: Vec<u8>,
    /// The fields are those of a module's rows.
    pub rows: bool,
}

impl Converter {
    pub fn new(format: &Format) -> Result<Self> {
        format.check()?;
        Ok(Self {
            nulls: format.null.clone(),
            trim: format.trim,
            numbers: Numbers::new(format),
            calendar: Calendar::new(format).map_err(Fault::job)?,
            decoded: Vec::new(),
            rows: false,
        })
    }

    /// The value borrows from the field, or from the converter where it had to be rewritten.
    #[inline]
    pub fn convert<'a>(&'a mut self, kind: &Kind, field: Field<'a>) -> Result<Value<'a>, Problem> {
        if self.rows && !field.quoted && !field.bytes.is_empty() && *kind != Kind::Bytes {
            return self.binary(kind, field.bytes);
        }
        let is_text = matches!(kind, Kind::Text { .. });
        let keeps_padding = is_text && (field.quoted || !self.trim);
        let text = if keeps_padding { field.bytes } else { field.bytes.trim_ascii() };
        let is_null = if field.quoted {
            text.is_empty() && !is_text
        } else {
            text.is_empty() || self.spells_null(text, field.bytes)
        };
        if is_null {
            return Ok(Value::Null);
        }
        match *kind {
            Kind::Integer { min, max } => self.numbers.integer(text, min, max).map(Value::Integer),
            Kind::Decimal { digits } => self.numbers.decimal(text, digits).map(Value::Decimal),
            Kind::Float32 => self.numbers.float(text).map(Value::Float32),
            Kind::Float64 => self.numbers.float(text).map(Value::Float64),
            Kind::Boolean => text::boolean(text).map(Value::Boolean),
            Kind::Text { max_chars } => text::text(text, max_chars).map(Value::Text),
            Kind::Other => text::text(text, None).map(Value::Text),
            Kind::Date => self.calendar.date(text).map(Value::Date),
            Kind::Time => self.calendar.time(text).map(Value::Time),
            Kind::Timestamp => self.calendar.local(text).map(Value::Timestamp),
            Kind::TimestampTz => self.calendar.utc(text).map(Value::TimestampTz),
            Kind::Uuid => text::uuid(text).map(Value::Uuid),
            Kind::Json => json::json(field.bytes).map(Value::Text),
            Kind::Bytes => text::bytes(field.bytes, &mut self.decoded).map(Value::Bytes),
        }
    }

    /// A binary field of a row, for a column that is not binary.
    #[cold]
    fn binary<'a>(&'a mut self, kind: &Kind, written: &'a [u8]) -> Result<Value<'a>, Problem> {
        let bytes = text::bytes(written, &mut self.decoded)?;
        match (kind, bytes.try_into()) {
            (Kind::Text { max_chars }, _) => text::text(bytes, *max_chars).map(Value::Text),
            (Kind::Uuid, Ok(uuid)) => Ok(Value::Uuid(uuid)),
            _ => {
                let complaint = "is binary and the column is not; convert it in the source";
                Err(Problem::with("invalid_value", written, complaint))
            }
        }
    }

    #[inline]
    fn spells_null(&self, trimmed: &[u8], written: &[u8]) -> bool {
        self.nulls.iter().any(|null| null.as_bytes() == trimmed || null.as_bytes() == written)
    }
}

/// What to try when a value is nothing like its type, as with `N/A` in a column of numbers.
const OR_NULL: &str = "correct it, or list it in format.null if it means no value";

#[inline]
fn leading_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|b| !b.is_ascii_digit()).unwrap_or(text.len()))
}

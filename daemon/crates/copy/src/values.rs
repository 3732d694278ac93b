//! A source's value as one for a target's column. Beyond what a load does, no text ever means NULL.

use longshore_database::Dialect;
use longshore_format::{Converter, Format, Kind, Problem, Spelling, Value};
use longshore_job::{Flavor, ZeroDates};
use longshore_model::fault::Result;
use longshore_model::packed_rows::Cell;
use longshore_plugin_api::Field;

pub struct Values {
    converter: Converter,
    zero_dates: ZeroDates,
    /// The target's text can hold U+0000.
    holds_nul: bool,
}

impl Values {
    pub fn new(dialect: &dyn Dialect, zero_dates: ZeroDates) -> Result<Self> {
        let mut converter = Converter::new(&Format::default())?.spelled(Spelling::Rows);
        dialect.adapt(&mut converter);
        Ok(Self { converter, zero_dates, holds_nul: dialect.flavor() != Flavor::Postgres })
    }

    #[inline(always)]
    pub fn convert<'a>(&'a mut self, cell: Cell<'a>, kind: &Kind) -> Result<Value<'a>, Problem> {
        let cell = match (cell, kind) {
            (Cell::Typed(Field::Null), _) => return Ok(Value::Null),
            (Cell::Text(bytes), Kind::Bytes) => return Ok(Value::Bytes(bytes)),
            (Cell::Typed(Field::Bytes(bytes)), Kind::Text { .. }) => Cell::Text(bytes),
            (Cell::Typed(Field::Boolean(truth)), Kind::Integer { .. } | Kind::Decimal { .. }) => {
                Cell::Typed(Field::Integer(truth.into()))
            }
            (Cell::Text(text), Kind::Date | Kind::Timestamp | Kind::TimestampTz)
                if is_zero_date(text) =>
            {
                return zero_date(self.zero_dates);
            }
            _ => cell,
        };
        match self.converter.convert_cell(kind, cell) {
            Ok(Value::Null) => Err(blank()),
            Err(problem) if self.holds_nul => with_nul(cell, kind).ok_or(problem),
            converted => converted,
        }
    }
}

/// A value of SQLite's, for a column of SQLite's, which holds any.
#[inline]
pub fn verbatim(cell: Cell<'_>) -> Result<Value<'_>, Problem> {
    Ok(match cell {
        Cell::Text(bytes) => Value::Text(str::from_utf8(bytes).map_err(|_| Problem {
            code: "invalid_encoding",
            message: "the text is not UTF-8; correct it in the source, or cast it to a blob".into(),
        })?),
        Cell::Typed(Field::Integer(number)) => Value::Integer(number),
        Cell::Typed(Field::Float64(number)) => Value::Float64(number),
        Cell::Typed(Field::Bytes(bytes)) => Value::Bytes(bytes),
        Cell::Typed(_) => Value::Null,
    })
}

pub fn is_zero_date(text: &[u8]) -> bool {
    text.starts_with(b"0000-00-00")
}

#[cold]
fn zero_date(choice: ZeroDates) -> Result<Value<'static>, Problem> {
    let message = "0000-00-00 is no date; correct it in the source, or copy with --zero-dates null";
    match choice {
        ZeroDates::Null => Ok(Value::Null),
        ZeroDates::Reject => Err(Problem { code: "invalid_date", message: message.into() }),
    }
}

#[cold]
fn blank() -> Problem {
    let message = "a blank text is no value of this column's type; correct it in the source";
    Problem { code: "invalid_value", message: message.into() }
}

#[cold]
fn with_nul<'a>(cell: Cell<'a>, kind: &Kind) -> Option<Value<'a>> {
    let (Cell::Text(bytes), Kind::Text { max_chars }) = (cell, kind) else { return None };
    let fits = |text: &&str| max_chars.is_none_or(|most| text.chars().count() <= most as usize);
    str::from_utf8(bytes).ok().filter(fits).map(Value::Text)
}

//! A row's values that go into their columns with no text in between.
//!
//! These are shortcuts, and no rules of their own: each gives the very value that converting the
//! cell's text would. Whatever needs rounding, a setting or a reject is left to that conversion.

use super::scalars::Scalars;
use super::text::text;
use crate::{Decimal, Kind, Value};
use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use longshore_model::packed_rows::Cell;
use longshore_plugin_api::Field;

const DAY_SECONDS: i64 = 86_400;
const DAY_NANOS: i64 = DAY_SECONDS * 1_000_000_000;

/// Room for the digits of any `i128`.
pub struct Digits([u8; 39]);

impl Default for Digits {
    fn default() -> Self {
        Self([b'0'; _])
    }
}

/// `None` if the cell has to be converted from its text.
#[inline(always)]
pub fn as_it_is<'a>(
    settings: &Scalars,
    kind: &Kind,
    cell: Cell<'a>,
    room: &'a mut Digits,
) -> Option<Value<'a>> {
    let field = match (cell, kind) {
        (Cell::Typed(Field::Null), _) => return Some(Value::Null),
        _ if settings.has_nulls() => return None,
        (Cell::Text(bytes), Kind::Text { max_chars }) if settings.cut.is_none() => {
            return text(bytes, *max_chars).ok().map(Value::Text);
        }
        (Cell::Text(_), _) => return None,
        (Cell::Typed(field), _) => field,
    };
    let calendar = &settings.calendar;
    Some(match (field, kind) {
        (Field::Bytes(bytes), Kind::Bytes) => Value::Bytes(bytes),
        (Field::Boolean(truth), Kind::Boolean) => Value::Boolean(truth),
        _ if !settings.numbers.is_usual() => return None,
        (Field::Integer(number), &Kind::Integer { min, max }) if (min..=max).contains(&number) => {
            Value::Integer(number)
        }
        (Field::Integer(number), &Kind::Decimal { digits }) => {
            room.decimal(number.into(), 0, digits)?
        }
        (Field::Decimal { unscaled, scale }, &Kind::Decimal { digits }) => {
            room.decimal(unscaled, scale, digits)?
        }
        (Field::Float32(number), Kind::Float32) if !number.is_nan() => Value::Float32(number),
        (Field::Float64(number), Kind::Float64) if !number.is_nan() => Value::Float64(number),
        (Field::Time(nanos @ 0..DAY_NANOS), Kind::Time) if nanos % 1000 == 0 => {
            Value::Time(Time::midnight().wrapping_add(SignedDuration::from_nanos(nanos)))
        }
        _ if calendar.has_pattern() => return None,
        (Field::Date(days), Kind::Date) => {
            Value::Date(civil(i64::from(days) * DAY_SECONDS, 0)?.date())
        }
        (Field::Timestamp { seconds, nanos } | Field::Instant { seconds, nanos }, _) => {
            let written =
                (civil(seconds, nanos)?, matches!(field, Field::Instant { .. }).then_some(0));
            match kind {
                Kind::Timestamp => Value::Timestamp(calendar.in_zone(&[], written).ok()?),
                Kind::TimestampTz => calendar.instant_at(&[], written).ok()?,
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// `None` for a far year, or a fraction of a microsecond.
#[inline]
fn civil(seconds: i64, nanos: u32) -> Option<DateTime> {
    let nanos = i32::try_from(nanos).ok().filter(|nanos| nanos % 1000 == 0)?;
    Some(Offset::UTC.to_datetime(Timestamp::new(seconds, nanos).ok()?)).filter(|at| at.year() > 0)
}

impl Digits {
    /// `None` unless the number plainly fits the `column`'s precision and scale.
    #[inline]
    fn decimal(
        &mut self,
        unscaled: i128,
        scale: i8,
        column: Option<(u32, i32)>,
    ) -> Option<Value<'_>> {
        let point = self.0.len().checked_sub(usize::try_from(scale).ok()?)?;
        let (mut start, mut large) = (self.0.len(), unscaled.unsigned_abs());
        *self = Self::default();
        let mut put = |digit: u8| {
            start -= 1;
            self.0[start] = b'0' + digit;
        };
        // Dividing 64 bits is many times as fast as dividing 128.
        while large > u64::MAX.into() {
            put((large % 10) as u8);
            large /= 10;
        }
        let mut small = large as u64;
        while small > 0 {
            put((small % 10) as u8);
            small /= 10;
        }
        let (whole, fraction) = (&self.0[start.min(point)..point], &self.0[point..]);
        let fits = column.is_none_or(|(precision, places)| {
            i32::from(scale) <= places
                && whole.len() as i64 <= i64::from(precision) - i64::from(places)
        });
        fits.then_some(Value::Decimal(Decimal { negative: unscaled < 0, whole, fraction }))
    }
}

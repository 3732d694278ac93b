//! Short cuts for the plainest spellings of the commonest types.
//!
//! A short cut gives the value that the converter would, or declines. It never refuses a field, so
//! every problem has one origin.

use super::moment::{iso_date, iso_timestamp};
use super::number::{MAX_FRACTION_DIGITS, MAX_WHOLE_DIGITS, short_integer};
use super::scalars::Scalars;
use crate::record::Span;
use crate::{Decimal, Kind, Record, Value};

/// What to try for a column's fields before its converter. The default knows only the empty field.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shortcut(Way);

#[derive(Clone, Copy, Debug, Default)]
// It is matched for every field, and a tag of its own is the quickest to read.
#[repr(u8)]
enum Way {
    #[default]
    None,
    Integer {
        min: i64,
        max: i64,
    },
    /// With the most digits before and after the point.
    Decimal {
        before: usize,
        after: usize,
    },
    /// With the fewest and the most bytes.
    Text {
        least: usize,
        most: usize,
    },
    Date,
    Timestamp,
}

impl Shortcut {
    /// For fields that are spelled as text.
    pub(super) fn new(scalars: &Scalars, kind: &Kind) -> Self {
        let way = match *kind {
            Kind::Integer { min, max } => Way::Integer { min, max },
            Kind::Decimal { digits } if scalars.numbers.is_usual() => decimal_way(digits),
            Kind::Text { max_chars } if !scalars.trim && scalars.cut.is_none() => Way::Text {
                // A text this long is no spelling of NULL.
                least: 1 + scalars.nulls.iter().map(String::len).max().unwrap_or(0),
                most: max_chars.map_or(usize::MAX, |max| max as usize),
            },
            Kind::Date if scalars.calendar.accepts_iso => Way::Date,
            Kind::Timestamp if scalars.calendar.accepts_iso => Way::Timestamp,
            _ => Way::None,
        };
        let is_a_value = |null: &String| way.read(null.as_bytes(), || Some(null), |_| ()).is_some();
        Self(if scalars.nulls.iter().any(is_a_value) { Way::None } else { way })
    }

    /// Hands the value of a record's field to `take`, unless it declines.
    #[inline(always)]
    pub(crate) fn read<T>(
        &self,
        record: &Record,
        place: usize,
        take: impl FnOnce(Value) -> T,
    ) -> Option<T> {
        let &Span { start, end, quoted, rewritten: false } = record.spans.get(place)? else {
            return None;
        };
        if start == end && !quoted {
            return Some(take(Value::Null));
        }
        self.0.read(record.raw.get(start..end)?, || record.text.get(start..end), take)
    }
}

impl Way {
    /// `text` gives the same bytes, if they are known to be UTF-8 without a NUL.
    #[inline(always)]
    fn read<'a, T>(
        &self,
        bytes: &'a [u8],
        text: impl FnOnce() -> Option<&'a str>,
        take: impl FnOnce(Value) -> T,
    ) -> Option<T> {
        Some(match *self {
            Self::Integer { min, max } => {
                take(Value::Integer(short_integer(bytes).filter(|n| (min..=max).contains(n))?))
            }
            Self::Decimal { before, after } => take(Value::Decimal(decimal(bytes, before, after)?)),
            Self::Text { least, most } if (least..=most).contains(&bytes.len()) => {
                take(Value::Text(text()?))
            }
            Self::Date => take(Value::Date(iso_date(bytes)?)),
            Self::Timestamp => take(Value::Timestamp(iso_timestamp(bytes)?)),
            Self::Text { .. } | Self::None => return None,
        })
    }
}

/// A scale that is negative, or greater than the precision, has no short cut.
fn decimal_way(digits: Option<(u32, i32)>) -> Way {
    let (before, after) = match digits.map(|(precision, scale)| (precision, u32::try_from(scale))) {
        None => (usize::MAX, usize::MAX),
        Some((precision, Ok(scale))) if scale <= precision => {
            ((precision - scale) as usize, scale as usize)
        }
        Some(_) => return Way::None,
    };
    Way::Decimal { before: before.min(MAX_WHOLE_DIGITS), after: after.min(MAX_FRACTION_DIGITS) }
}

/// A number such as `12`, `-12.50` or `0.5`, with no more digits than these.
#[inline(always)]
fn decimal(bytes: &[u8], before: usize, after: usize) -> Option<Decimal<'_>> {
    let unsigned = bytes.strip_prefix(b"-").unwrap_or(bytes);
    let negative = unsigned.len() < bytes.len();
    let (whole, fraction) = match unsigned.iter().position(|byte| !byte.is_ascii_digit()) {
        None => (unsigned, &[][..]),
        Some(point) => (&unsigned[..point], unsigned[point..].strip_prefix(b".")?),
    };
    let whole = match whole {
        [b'1'..=b'9', ..] => whole,
        [b'0'] if !negative || fraction.iter().any(|&digit| digit != b'0') => &[],
        _ => return None,
    };
    let fits = whole.len() <= before && fraction.len() <= after;
    (fits && fraction.iter().all(u8::is_ascii_digit)).then_some(Decimal {
        negative,
        whole,
        fraction,
    })
}

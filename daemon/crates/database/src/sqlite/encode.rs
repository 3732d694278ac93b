//! Values on their way to SQLite: a tag, then eight bytes, then as many more for text and blobs.

use super::types::has_numeric_affinity;
use crate::{Buffer, Encoding, Type};
use longshore_format::{Decimal, Far, Kind, Problem, Reach, Value, date_text, timestamp_text};
use longshore_job::Flavor;
use longshore_model::text::abridged;
use rusqlite::ffi::SQLITE_STATIC;
use rusqlite::types::{Assign, ToSql, ValueRef};
use std::io::Write;

pub const ENCODING: Encoding = Encoding {
    flavor: Flavor::Sqlite,
    plain,
    bytes: |row, field| values(row).nth(field)?.as_bytes().ok(),
    integer: |row, field| values(row).nth(field)?.as_i64().ok(),
    is_null_key: Some(|row, field| values(row).nth(field) == Some(ValueRef::Null)),
};

const NULL: u8 = 0;
const INTEGER: u8 = 1;
const REAL: u8 = 2;
const TEXT: u8 = 3;
const BLOB: u8 = 4;

/// The decimal digits that always survive a trip through a REAL.
const REAL_DIGITS: usize = 15;

#[inline(always)]
pub fn field(value: Value, ty: &Type, out: &mut Buffer) -> Result<(), Problem> {
    match value {
        Value::Decimal(decimal) => {
            let (tag, word) = number(decimal, ty).ok_or_else(|| {
                unstorable(value, "has more than the 15 digits that SQLite keeps of a decimal")
            })?;
            put(tag, word.to_ne_bytes(), out);
        }
        Value::Float64(real) if real.is_nan() => return Err(not_a_number()),
        Value::Far(value) => plain(far(value)?, out),
        Value::Text(text) if has_numeric_affinity(ty) && changes_as_number(text) => {
            return Err(unstorable(value, "would be changed into a number by this column's type"));
        }
        value => plain(value, out),
    }
    Ok(())
}

/// Dates and times are text, in which the infinities and `24:00:00` sort where they belong.
#[cold]
fn far(value: Far) -> Result<Value<'static>, Problem> {
    match value {
        Far::Number(number) if number.is_nan() => Err(not_a_number()),
        Far::Number(number) => Ok(Value::Float64(number)),
        Far::Date(Reach::At { .. })
        | Far::Timestamp(Reach::At { .. })
        | Far::TimestampTz(Reach::At { .. }) => {
            let why = "falls outside the years 0001 to 9999, which SQLite can sort and reckon with";
            Err(Problem { code: "out_of_range", ..unstorable(Value::Far(value), why) })
        }
        _ => Ok(Value::Far(value)),
    }
}

#[cold]
fn not_a_number() -> Problem {
    let message = "SQLite cannot store NaN; list it in format.null if it means no value";
    Problem { code: "unstorable", message: message.into() }
}

#[inline(always)]
pub fn plain(value: Value, out: &mut Buffer) {
    match value {
        Value::Null => put(NULL, [0; 8], out),
        Value::Integer(number) => put(INTEGER, number.to_ne_bytes(), out),
        Value::Boolean(truth) => put(INTEGER, i64::from(truth).to_ne_bytes(), out),
        Value::Float32(real) => put(REAL, f64::from(real).to_ne_bytes(), out),
        Value::Float64(real) => put(REAL, real.to_ne_bytes(), out),
        Value::Text(text) => put_bytes(TEXT, text.as_bytes(), out),
        Value::Bytes(bytes) => put_bytes(BLOB, bytes, out),
        Value::Date(date) => put_bytes(TEXT, &date_text(date), out),
        Value::Timestamp(at) if at.subsec_nanosecond() == 0 => {
            put_bytes(TEXT, &timestamp_text(at), out)
        }
        _ => put_shown(value, out),
    }
}

#[inline(always)]
fn put(tag: u8, word: [u8; 8], out: &mut Buffer) {
    out.append([&[tag], &word]);
}

#[inline(always)]
fn put_bytes(tag: u8, bytes: &[u8], out: &mut Buffer) {
    out.append([&[tag], &(bytes.len() as u64).to_ne_bytes(), bytes]);
}

fn put_shown(value: Value, out: &mut Buffer) {
    put(TEXT, [0; 8], out);
    let start = out.len();
    write!(out, "{value}").expect("writing to memory cannot fail");
    let length = (out.len() - start) as u64;
    out[start - 8..start].copy_from_slice(&length.to_ne_bytes());
}

/// The values of one encoded row.
#[inline]
pub fn values(mut row: &[u8]) -> impl Iterator<Item = ValueRef<'_>> {
    std::iter::from_fn(move || {
        let (tag, rest) = row.split_first()?;
        let (word, rest) = rest.split_first_chunk()?;
        let length = if *tag >= TEXT { u64::from_ne_bytes(*word) as usize } else { 0 };
        let (bytes, rest) = rest.split_at(length);
        row = rest;
        Some(match *tag {
            INTEGER => ValueRef::Integer(i64::from_ne_bytes(*word)),
            REAL => ValueRef::Real(f64::from_ne_bytes(*word)),
            TEXT => ValueRef::Text(bytes),
            BLOB => ValueRef::Blob(bytes),
            _ => ValueRef::Null,
        })
    })
}

/// A parameter whose text SQLite reads where it lies. A copy of each would cost a tenth of a load.
pub struct Lent<'a>(ValueRef<'a>);

impl<'a> Lent<'a> {
    /// # Safety
    ///
    /// The value must live until the statement's parameter is cleared or bound again.
    pub unsafe fn new(value: ValueRef<'a>) -> Self {
        Self(value)
    }
}

impl ToSql for Lent<'_> {
    #[inline(always)]
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match self.0 {
            // SAFETY: the caller of `new` keeps the text alive.
            ValueRef::Text(text) => unsafe { assign.assign_text_slice(text, SQLITE_STATIC()) },
            ValueRef::Integer(number) => assign.assign_int(number),
            ValueRef::Real(number) => assign.assign_real(number),
            other => other.to_sql(assign),
        }
    }
}

/// A tag and its eight bytes.
type Number = (u8, u64);

#[inline(always)]
fn as_integer(number: i64) -> Number {
    (INTEGER, number.cast_unsigned())
}

#[inline(always)]
fn as_real(number: f64) -> Number {
    (REAL, number.to_bits())
}

/// The INTEGER or REAL that reads back as exactly this decimal, if there is one.
#[inline(always)]
fn number(decimal: Decimal, ty: &Type) -> Option<Number> {
    // A field with decimal places stays REAL even when whole, so that dividing it keeps them.
    let places =
        matches!(ty.kind, Kind::Decimal { digits: Some((_, 1..)) }) || !decimal.fraction.is_empty();
    match short_number(decimal, places) {
        None => long_number(decimal, places, ty),
        short => short,
    }
}

/// `None` if it has more digits than a REAL keeps.
#[inline(always)]
fn short_number(decimal: Decimal, places: bool) -> Option<Number> {
    const POWERS: [f64; REAL_DIGITS + 1] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let Decimal { negative, whole, fraction } = decimal;
    if whole.len() + fraction.len() > REAL_DIGITS {
        return None;
    }
    let push = |sum, digit: &u8| sum * 10 + i64::from(digit - b'0');
    let size = fraction.iter().fold(whole.iter().fold(0, push), push);
    let units = if negative { -size } else { size };
    // Both operands are exact, so the quotient is the nearest REAL.
    let real = units as f64 / POWERS[fraction.len()];
    Some(if places { as_real(real) } else { as_integer(units) })
}

fn long_number(decimal: Decimal, places: bool, ty: &Type) -> Option<Number> {
    let zeros =
        |digits: &mut dyn Iterator<Item = &u8>| digits.take_while(|digit| **digit == b'0').count();
    let fraction =
        &decimal.fraction[..decimal.fraction.len() - zeros(&mut decimal.fraction.iter().rev())];
    if let Some(number) = short_number(Decimal { fraction, ..decimal }, places) {
        return Some(number);
    }
    let digits = || decimal.whole.iter().chain(fraction);
    let text = Decimal { fraction, ..decimal }.to_string();
    let padding = zeros(&mut digits()) + zeros(&mut digits().rev());
    let fits = digits().count().saturating_sub(padding) <= REAL_DIGITS;
    // A column with no scale also takes a float, such as a product, that has all of its 17 digits.
    let is_float =
        |real: &f64| ty.kind == Kind::Decimal { digits: None } && real.to_string() == text;
    let is_kept = |real: &f64| real.is_normal() && (fits || is_float(real));
    let real = || text.parse().ok().filter(is_kept).map(as_real);
    text.parse().ok().map(as_integer).or_else(real)
}

fn changes_as_number(text: &str) -> bool {
    let numeric =
        text.trim().parse::<f64>().is_ok() && text.bytes().any(|byte| byte.is_ascii_digit());
    let same_integer = || text.parse::<i64>().is_ok_and(|number| number.to_string() == text);
    let same_real =
        || text.len() <= REAL_DIGITS && text.parse::<f64>().is_ok_and(|n| n.to_string() == text);
    numeric && !same_integer() && !same_real()
}

#[cold]
fn unstorable(value: Value, why: &str) -> Problem {
    let value = abridged(&value.to_string(), 60);
    Problem {
        code: "unstorable",
        message: format!("{value:?} {why}; declare the column TEXT to keep it"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sqlite::types::column_type;

    #[test]
    fn a_decimal_of_few_digits_is_the_nearest_real_however_many_zeros_follow() {
        let (mut random, ty) = (fastrand::Rng::with_seed(1), column_type("numeric"));
        for _ in 0..5000 {
            let digits = random.u64(1..10_u64.pow(random.clone().u32(1..=15))).to_string();
            let (whole, fraction) = digits.split_at(random.usize(..=digits.len()));
            let fraction = fraction.to_owned() + &"0".repeat(random.usize(..8));
            let (whole, fraction) = (whole.as_bytes(), fraction.as_bytes());
            let decimal = Decimal { negative: random.bool(), whole, fraction };
            let text = decimal.to_string();
            let expected = text.parse().map_or(as_real(text.parse().unwrap()), as_integer);

            assert_eq!(number(decimal, &ty), Some(expected), "{text}");
        }
    }
}

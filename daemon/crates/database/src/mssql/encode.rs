//! Values on their way to SQL Server: each made to fit its column, and kept as a [`Cell`].

use super::types::{CodePage, Fit, undeclared};
use crate::{Buffer, Encoding, Type};
use jiff::civil::{Date, DateTime, Time};
use longshore_format::{Decimal, Problem, Value};
use longshore_job::Flavor;
use longshore_model::text::abridged;
use serde::{Deserialize, Serialize};
use std::fmt::Display;

pub const ENCODING: Encoding = Encoding {
    flavor: Flavor::Mssql,
    plain,
    bytes: |_, _| None,
    integer: |_, _| None,
    is_null_key: None,
};

/// A tick is 100 ns, the seventh decimal of a second.
pub const SECOND: i64 = 10_000_000;
pub const DAY: i64 = 86_400 * SECOND;
const MINUTE: i64 = 60 * SECOND;

const YEAR_1: DateTime = DateTime::constant(1, 1, 1, 0, 0, 0, 0);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Cell<'a> {
    Null,
    Integer(i64),
    Float32(f32),
    Float64(f64),
    Boolean(bool),
    Text(&'a str),
    /// Ticks since the year 1 began, or since midnight; and minutes east of UTC.
    Moment(i64, i16),
    Uuid([u8; 16]),
    Bytes(#[serde(serialize_with = "as_bytes")] &'a [u8]),
}

fn as_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

pub fn field(value: Value, ty: &Type, out: &mut Buffer) -> Result<(), Problem> {
    match value {
        Value::Decimal(decimal) => put(Cell::Text(&spelled(decimal, ty)?), out),
        _ => put(fitted(value, ty)?, out),
    }
    Ok(())
}

/// Longshore's own columns are integers, text and bytes.
pub fn plain(value: Value, out: &mut Buffer) {
    let cell = match value {
        Value::Integer(number) => Cell::Integer(number),
        Value::Text(text) => Cell::Text(text),
        Value::Bytes(bytes) => Cell::Bytes(bytes),
        _ => Cell::Null,
    };
    put(cell, out);
}

fn put(cell: Cell, out: &mut Buffer) {
    postcard::to_io(&cell, out).expect("writing to memory cannot fail");
}

/// The cells of one encoded row.
pub fn cells(mut row: &[u8]) -> impl Iterator<Item = Cell<'_>> {
    std::iter::from_fn(move || {
        let cell;
        (cell, row) = postcard::take_from_bytes(row).ok()?;
        Some(cell)
    })
}

fn fitted<'a>(value: Value<'a>, ty: &Type) -> Result<Cell<'a>, Problem> {
    let unstorable = || refusal("unstorable", value, "is not a number that SQL Server stores");
    let moment = |at| rounded(ticks(at), Fit::of(ty)).map_err(|range| outside(value, range));
    Ok(match value {
        Value::Null => Cell::Null,
        Value::Integer(number) => Cell::Integer(number),
        Value::Boolean(truth) => Cell::Boolean(truth),
        Value::Far(_) => return Err(outside(value, "what SQL Server holds")),
        Value::Uuid(bytes) => Cell::Uuid(bytes),
        Value::Float32(real) if real.is_normal() || real == 0.0 => Cell::Float32(real),
        Value::Float64(real) if real.is_normal() || real == 0.0 => Cell::Float64(real),
        Value::Float32(_) | Value::Float64(_) | Value::Decimal(_) => return Err(unstorable()),
        Value::Text(text) if *Fit::of(ty) == Fit::Xml => Cell::Text(undeclared(text)),
        Value::Text(text) => Cell::Text(fitted_text(text, Fit::of(ty))?),
        Value::Bytes(bytes) => match *Fit::of(ty) {
            Fit::Bytes { most } if bytes.len() > most as usize => {
                return Err(too_long(value, bytes.len(), "bytes", most));
            }
            _ => Cell::Bytes(bytes),
        },
        Value::Date(date) => Cell::Moment(ticks(date.into()), 0),
        Value::Time(time) => match moment(YEAR_1.date().to_datetime(time))? {
            DAY.. => return Err(outside(value, "the day, once rounded")),
            ticks => Cell::Moment(ticks, 0),
        },
        Value::Timestamp(at) | Value::TimestampTz(at) => Cell::Moment(moment(at)?, 0),
        Value::Zoned(utc, seconds) => {
            // The instant is kept where its offset cannot be: local mean times are not whole minutes.
            let kept = seconds % 60 == 0 && seconds.abs() <= 14 * 3600;
            let (utc, minutes) = (moment(utc)?, if kept { seconds / 60 } else { 0 });
            rounded(utc + i64::from(minutes) * MINUTE, Fit::of(ty))
                .map_err(|range| outside(value, range))?;
            Cell::Moment(utc, minutes as i16)
        }
    })
}

/// In one spelling for each number. The converter has seen to it that the digits fit.
fn spelled(decimal: Decimal, ty: &Type) -> Result<String, Problem> {
    let significant =
        decimal.fraction.iter().rposition(|digit| *digit != b'0').map_or(0, |at| at + 1);
    let decimal = Decimal { fraction: &decimal.fraction[..significant], ..decimal };
    if let Fit::Money { bits } = *Fit::of(ty) {
        let fraction = decimal.fraction.iter().chain(b"0000").take(4);
        let digits = decimal.whole.iter().chain(fraction);
        let amount = digits.fold(0, |sum, digit| sum * 10 + i128::from(digit - b'0'));
        if amount - i128::from(decimal.negative) >= 1 << (bits - 1) {
            return Err(outside(Value::Decimal(decimal), &format!("the range of {}", ty.cast)));
        }
    }
    Ok(decimal.to_string())
}

fn fitted_text<'a>(text: &'a str, fit: &Fit) -> Result<&'a str, Problem> {
    let Fit::Text { most, code_page, .. } = fit else { return Ok(text) };
    let (length, unit) = match code_page {
        _ if text.is_ascii() => (text.len(), "characters"),
        None => (text.encode_utf16().count(), "UTF-16 units"),
        Some(CodePage::Utf8) => (text.len(), "bytes"),
        Some(CodePage::Other) => return Ok(text),
        Some(CodePage::Windows(encoding)) => match encoding.encode(text) {
            (bytes, _, false) => (bytes.len(), "characters"),
            (.., true) => {
                let complaint = format!(
                    "has a character that the column's code page, {}, lacks; remove it, or make \
                     the column nvarchar",
                    encoding.name()
                );
                return Err(refusal("unstorable", text, &complaint));
            }
        },
    };
    match *most {
        Some(most) if length > most as usize => Err(too_long(text, length, unit, most)),
        _ => Ok(text),
    }
}

pub fn ticks(at: DateTime) -> i64 {
    let since = at.duration_since(YEAR_1);
    since.as_secs() * SECOND + (i64::from(since.subsec_nanos()) + 50) / 100
}

/// Rounds as the server does. The error is the range that the result falls outside.
fn rounded(exact: i64, fit: &Fit) -> Result<i64, &'static str> {
    let day = |year, month, day| ticks(Date::constant(year, month, day).to_datetime(Time::MIN));
    let nearest = |ticks: i64, unit: i64| (ticks + unit / 2) / unit * unit;
    // `datetime` counts 300ths of a second, and shows them as milliseconds.
    let in_300ths = || {
        let parts = (exact % SECOND * 300 + SECOND / 2) / SECOND;
        exact - exact % SECOND + (parts * 10 + 1) / 3 * (SECOND / 1000)
    };
    let end = day(9999, 12, 31) + DAY;
    let (ticks, range, name) = match *fit {
        Fit::Datetime => (in_300ths(), day(1753, 1, 1)..end, "the years 1753 to 9999"),
        Fit::Smalldatetime => {
            let range = day(1900, 1, 1)..day(2079, 6, 7);
            (nearest(in_300ths(), MINUTE), range, "1900-01-01 to 2079-06-06")
        }
        Fit::Scale(scale @ ..7) => {
            (nearest(exact, 10_i64.pow(7 - u32::from(scale))), 0..end, "the years 0001 to 9999")
        }
        _ => (exact, 0..end, "the years 0001 to 9999"),
    };
    // The last instant stands for "never", and is not rounded into the year 10000.
    let ticks = match *fit {
        Fit::Datetime if exact <= end => ticks.min(end - 3 * (SECOND / 1000)),
        Fit::Scale(scale @ ..=7) if exact <= end => {
            ticks.min(end - 10_i64.pow(7 - u32::from(scale)))
        }
        _ => ticks,
    };
    range.contains(&ticks).then_some(ticks).ok_or(name)
}

#[cold]
fn refusal(code: &'static str, value: impl Display, complaint: &str) -> Problem {
    Problem { code, message: format!("{:?} {complaint}", abridged(&value.to_string(), 60)) }
}

fn outside(value: Value, range: &str) -> Problem {
    refusal(
        "out_of_range",
        value,
        &format!("falls outside {range}; correct it, or widen the column"),
    )
}

fn too_long(value: impl Display, length: usize, unit: &str, most: u32) -> Problem {
    let complaint =
        format!("has {length} {unit} and the column takes {most}; shorten it or widen the column");
    refusal("text_too_long", value, &complaint)
}

//! Values on their way to MySQL, as LOAD DATA reads them: each ends in a tab, and `\N` is NULL.
//!
//! A string literal has the same escapes, so a value also goes between an INSERT's quotes as it is.

use super::fit::{Fit, check_numbers, refusal, too_long};
use crate::{Buffer, Encoding, Type};
use jiff::civil::DateTime;
use jiff::{SignedDuration, Unit};
use longshore_format::{Decimal, Far, Problem, Value, date_text, timestamp_text};
use longshore_job::Flavor;
use std::borrow::Cow;
use std::io::Write;

pub const ENCODING: Encoding = Encoding {
    flavor: Flavor::Mysql,
    plain,
    bytes: |row, field| cells(row).nth(field).filter(|it| *it != NULL),
    integer: |row, field| str::from_utf8(cells(row).nth(field)?).ok()?.parse().ok(),
    is_null_key: None,
};

pub const NULL: &[u8] = br"\N";

/// The longest `time`, 838:59:59.
const LONGEST: SignedDuration = SignedDuration::from_secs(839 * 3600 - 1);

#[inline(always)]
pub fn field(value: Value, ty: &Type, out: &mut Buffer) -> Result<(), Problem> {
    match (value, Fit::of(ty)) {
        (Value::Integer(0), Fit::Year) => out.append([b"0000\t"]),
        (Value::Integer(..1901), Fit::Year) => {
            return Err(outside(value, "the years 1901 to 2155"));
        }
        (Value::Integer(number), &Fit::Flag { min, max }) if !(min..=max).contains(&number) => {
            return Err(outside(value, &format!("{min} to {max}")));
        }
        (Value::Decimal(decimal), fit) => put_decimal(decimal, fit, out)?,
        (Value::Text(text), Fit::Text(fit)) => put_bytes(fit.fitted(text)?.as_bytes(), out),
        (Value::Text(text), Fit::Json) => check_numbers(text).map(|()| plain(value, out))?,
        (Value::Bytes(bytes), &Fit::Bytes { most, .. }) if bytes.len() > most as usize => {
            return Err(too_long(Value::Bytes(&bytes[..bytes.len().min(40)]), bytes.len(), most));
        }
        (Value::Bytes(bytes), &Fit::Bytes { least, .. }) if bytes.len() < least as usize => {
            let complaint =
                format!("would be padded to {least} bytes; pad it, or make the column varbinary");
            return Err(refusal("unstorable", value, &complaint));
        }
        (
            Value::Time(_) | Value::Text(_) | Value::Far(Far::EndOfDay),
            fit @ Fit::Seconds { .. },
        ) => {
            put_time(value, fit, out)?;
        }
        (Value::Timestamp(at) | Value::TimestampTz(at) | Value::Zoned(at, _), fit) => {
            put_timestamp(at, fit, out)?;
        }
        (Value::Float32(real), _) if real.is_finite() => put_float(real.into(), out),
        (Value::Float64(real), _) if real.is_finite() => put_float(real, out),
        (Value::Float32(_) | Value::Float64(_) | Value::Far(Far::Number(_)), _) => {
            return Err(refusal("unstorable", value, "is not a number that MySQL stores"));
        }
        (Value::Far(_), _) => return Err(outside(value, "what MySQL holds")),
        _ => plain(value, out),
    }
    Ok(())
}

#[inline(always)]
pub fn plain(value: Value, out: &mut Buffer) {
    match value {
        Value::Null => out.append([NULL, b"\t"]),
        Value::Integer(number) => put_integer(number, out),
        Value::Boolean(truth) => out.append([&[b'0' + u8::from(truth), b'\t']]),
        Value::Text(text) => put_bytes(text.as_bytes(), out),
        Value::Bytes(bytes) => put_bytes(bytes, out),
        Value::Date(date) => out.append([&date_text(date), b"\t"]),
        _ => _ = write!(out, "{value}\t"),
    }
}

#[inline(always)]
fn put_integer(number: i64, out: &mut Buffer) {
    let (mut text, mut start, mut rest) = ([b'\t'; 21], 20, number.unsigned_abs());
    while start == 20 || rest > 0 {
        start -= 1;
        (text[start], rest) = (b'0' + (rest % 10) as u8, rest / 10);
    }
    if number < 0 {
        start -= 1;
        text[start] = b'-';
    }
    out.append([&text[start..]]);
}

/// A `float` too goes with the digits of a double, which is what the server reads first.
fn put_float(real: f64, out: &mut Buffer) {
    _ = write!(out, "{real:e}\t");
}

/// The converter has seen to it that the digits fit.
#[inline(always)]
fn put_decimal(decimal: Decimal, fit: &Fit, out: &mut Buffer) -> Result<(), Problem> {
    let Decimal { negative, whole, fraction } = decimal;
    if let Fit::Unsigned { most } = fit {
        let add =
            |sum: u128, digit: &u8| sum.saturating_mul(10).saturating_add((digit - b'0').into());
        if negative || whole.iter().fold(0, add) > *most {
            return Err(outside(Value::Decimal(decimal), "the range of an unsigned column"));
        }
    }
    let fraction = &fraction[..fraction.iter().rposition(|it| *it != b'0').map_or(0, |at| at + 1)];
    let sign: &[u8] = if negative { b"-" } else { b"" };
    let point: &[u8] = if fraction.is_empty() { b"" } else { b"." };
    out.append([sign, if whole.is_empty() { b"0" } else { whole }, point, fraction, b"\t"]);
    Ok(())
}

#[inline(always)]
fn put_timestamp(at: DateTime, fit: &Fit, out: &mut Buffer) -> Result<(), Problem> {
    if at.subsec_nanosecond() == 0 {
        out.append([&timestamp_text(at), b"\t"]);
        return Ok(());
    }
    let (value, fraction) =
        (Value::Timestamp(at), SignedDuration::from_nanos(at.subsec_nanosecond().into()));
    let at = at.checked_add(in_steps(value, fraction, fit)? - fraction);
    plain(Value::Timestamp(at.map_err(|_| outside(value, "the years 0001 to 9999"))?), out);
    Ok(())
}

/// Text is a time that lies outside the day, as the converter has passed it on.
fn put_time(value: Value, fit: &Fit, out: &mut Buffer) -> Result<(), Problem> {
    let length = match value {
        Value::Time(time) => Some(time.duration_since(jiff::civil::Time::MIN)),
        _ => value.to_string().parse().ok(),
    };
    let length =
        length.map(|it| in_steps(value, it, fit)).transpose()?.filter(|it| it.abs() <= LONGEST);
    let length = length.ok_or_else(|| outside(value, "-838:59:59 to 838:59:59"))?;
    let (sign, seconds) = (if length.is_negative() { "-" } else { "" }, length.abs().as_secs());
    let (hours, minutes, micros) =
        (seconds / 3600, seconds / 60 % 60, length.abs().subsec_micros());
    _ = write!(out, "{sign}{hours:02}:{minutes:02}:{:02}.{micros:06}\t", seconds % 60);
    Ok(())
}

/// With no more decimals than the column keeps. MariaDB would cut the others, and MySQL round them.
fn in_steps(value: Value, length: SignedDuration, fit: &Fit) -> Result<SignedDuration, Problem> {
    let &Fit::Seconds { digits, rounds } = fit else { return Ok(length) };
    let step = 10_i64.pow(9 - digits.min(6));
    if i64::from(length.subsec_nanos()) % step == 0 {
        return Ok(length);
    }
    let rounded = length.round((Unit::Nanosecond, step)).ok().filter(|_| rounds);
    rounded.ok_or_else(|| {
        let complaint = format!(
            "has more than the {digits} decimals of a second that the column keeps; give the column \
             more, or set format.round = true"
        );
        refusal("too_many_decimals", value, &complaint)
    })
}

#[inline(always)]
fn put_bytes(bytes: &[u8], out: &mut Buffer) {
    let is_special = |byte: u8| (byte <= b'\n') | (byte == b'\\') | (byte == b'\'');
    // Without an early exit the loop is vectorized.
    if !bytes.iter().fold(false, |found, &byte| found | is_special(byte)) {
        return out.append([bytes, b"\t"]);
    }
    for piece in bytes.split_inclusive(|byte| is_special(*byte)) {
        match piece {
            [start @ .., b'\0'] => out.append([start, br"\0"]),
            [start @ .., b'\t'] => out.append([start, br"\t"]),
            [start @ .., b'\n'] => out.append([start, br"\n"]),
            [start @ .., last @ (b'\\' | b'\'')] => out.append([start, &[b'\\', *last]]),
            _ => out.append([piece]),
        }
    }
    out.append([b"\t"]);
}

/// The values of one encoded row, still escaped.
pub fn cells(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    row[..row.len().saturating_sub(1)].split(|byte| *byte == b'\t')
}

pub fn unescaped(cell: &[u8]) -> Cow<'_, [u8]> {
    if !cell.contains(&b'\\') {
        return cell.into();
    }
    let (mut bytes, mut plain) = (cell.iter().copied(), Vec::with_capacity(cell.len()));
    while let Some(byte) = bytes.next() {
        plain.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            Some(b'0') => b'\0',
            Some(b't') => b'\t',
            Some(b'n') => b'\n',
            escaped => escaped.unwrap_or(byte),
        });
    }
    plain.into()
}

#[cold]
fn outside(value: Value, range: &str) -> Problem {
    refusal(
        "out_of_range",
        value,
        &format!("falls outside {range}; correct it, or widen the column"),
    )
}

//! Values in the binary format of COPY: a 32-bit length, then the type's own wire form.

use crate::{Buffer, Encoding, Extent, Rows, Type};
use jiff::civil::{Date, DateTime, Time};
use longshore_format::{Decimal, Far, Kind, Problem, Reach, Value};
use longshore_job::Flavor;
use std::ops::Range;

pub const ENCODING: Encoding =
    Encoding { flavor: Flavor::Postgres, plain, bytes, integer, is_null_key: None };

pub const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub const TRAILER: &[u8] = b"\xff\xff";

/// The most digits that `numeric` holds before and after the point.
const NUMERIC_DIGITS: (usize, usize) = (131_072, 16_383);

/// In microseconds.
const DAY: i64 = 86_400_000_000;
/// What `date` and `timestamp` hold, in days from the year 2000.
const DATES: Range<i64> = -2_451_545..2_145_031_949;
const TIMESTAMPS: Range<i64> = -2_451_545..106_751_983;

/// The width in bytes of the narrowest integer type that holds `max`.
pub fn integer_width(max: i64) -> usize {
    match max {
        ..=0x7fff => 2,
        0x8000..=0x7fff_ffff => 4,
        _ => 8,
    }
}

#[inline(always)]
pub fn field(value: Value, ty: &Type, out: &mut Buffer) -> Result<(), Problem> {
    match (value, &ty.kind) {
        (Value::Integer(number), Kind::Integer { max, .. }) => match integer_width(*max) {
            2 => put(&(number as i16).to_be_bytes(), out),
            4 => put(&(number as i32).to_be_bytes(), out),
            _ => put(&number.to_be_bytes(), out),
        },
        (Value::Decimal(Decimal { whole, fraction, .. }), _)
            if whole.len() > NUMERIC_DIGITS.0 || fraction.len() > NUMERIC_DIGITS.1 =>
        {
            return Err(Problem {
                code: "unstorable",
                message: "more digits than numeric holds".into(),
            });
        }
        (Value::Far(value), _) => return far(value, out),
        (Value::Timestamp(at) | Value::TimestampTz(at), _) if at.year() == 9999 => {
            plain(Value::Timestamp(within_its_year(at, ty)), out);
        }
        _ => plain(value, out),
    }
    Ok(())
}

#[inline(always)]
pub fn plain(value: Value, out: &mut Buffer) {
    match value {
        Value::Null => out.append([&(-1i32).to_be_bytes()]),
        Value::Integer(number) => put(&number.to_be_bytes(), out),
        Value::Decimal(decimal) => numeric(decimal, out),
        Value::Float32(real) => put(&real.to_be_bytes(), out),
        Value::Float64(real) => put(&real.to_be_bytes(), out),
        Value::Boolean(truth) => put(&[u8::from(truth)], out),
        Value::Text(text) => put(text.as_bytes(), out),
        Value::Date(date) => put(&days(date).to_be_bytes(), out),
        Value::Time(time) => put(&microseconds(time).to_be_bytes(), out),
        Value::Timestamp(at) | Value::TimestampTz(at) | Value::Zoned(at, _) => {
            put(&timestamp(at).to_be_bytes(), out)
        }
        Value::Uuid(bytes) => put(&bytes, out),
        Value::Bytes(bytes) => put(bytes, out),
        Value::Far(_) => unreachable!("only a field can be far"),
    }
}

/// A column with fewer decimals, such as `timestamp(3)`, would round the last instant into the year 10000.
#[cold]
fn within_its_year(at: DateTime, ty: &Type) -> DateTime {
    let decimals = ty.cast.strip_prefix("timestamp(").and_then(|it| it.chars().next()?.to_digit(7));
    let unit = 10_i32.pow(9 - decimals.unwrap_or(6));
    at.min(DateTime::constant(9999, 12, 31, 23, 59, 59, 1_000_000_000 - unit))
}

#[cold]
fn far(value: Far, out: &mut Buffer) -> Result<(), Problem> {
    let day_within = |range: Range<i64>, last_year: &str, near: DateTime, cycles: i32| {
        let day = i64::from(days(near.date())) + i64::from(cycles) * Reach::CYCLE_DAYS;
        range.contains(&day).then_some(day).ok_or_else(|| Problem {
            code: "out_of_range",
            message: format!(
                "\"{value}\" falls outside 4714-11-24 BC to {last_year}-12-31; correct it"
            ),
        })
    };
    match value {
        // These have no digits, and a sign of their own.
        Far::Number(number) => {
            let sign = match number {
                f64::INFINITY => 0xD0,
                f64::NEG_INFINITY => 0xF0,
                _ => 0xC0,
            };
            put(&[0, 0, 0, 0, sign, 0, 0, 0], out);
        }
        Far::EndOfDay => put(&DAY.to_be_bytes(), out),
        Far::Date(reach) => {
            let day = match reach {
                Reach::Earliest => i32::MIN,
                Reach::Latest => i32::MAX,
                Reach::At { near, cycles } => day_within(DATES, "5874897", near, cycles)? as i32,
            };
            put(&day.to_be_bytes(), out);
        }
        Far::Timestamp(reach) | Far::TimestampTz(reach) => {
            let at = match reach {
                Reach::Earliest => i64::MIN,
                Reach::Latest => i64::MAX,
                Reach::At { near, cycles } => {
                    day_within(TIMESTAMPS, "294276", near, cycles)? * DAY
                        + microseconds(near.time())
                }
            };
            put(&at.to_be_bytes(), out);
        }
    }
    Ok(())
}

/// The fields of an encoded row, with `None` for NULL.
fn fields(mut row: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    std::iter::from_fn(move || {
        let (length, rest) = row.split_first_chunk()?;
        let length = usize::try_from(i32::from_be_bytes(*length)).ok();
        row = &rest[length.unwrap_or(0)..];
        Some(length.map(|length| &rest[..length]))
    })
}

fn bytes(row: &[u8], field: usize) -> Option<&[u8]> {
    fields(row).nth(field)?
}

/// The rows' fields, with the version that `jsonb` expects before the text of those that are such.
pub fn with_jsonb(rows: &Rows, is_jsonb: &[bool]) -> Rows {
    let mut recast = Rows::new(ENCODING, rows.size());
    for row in rows.iter(Extent::Fields) {
        for (field, is_jsonb) in fields(row).zip(is_jsonb) {
            let version: &[u8] = if *is_jsonb && field.is_some() { &[1] } else { &[] };
            let length = field.map_or(-1, |field| (version.len() + field.len()) as i32);
            recast.output().1.append([&length.to_be_bytes(), version, field.unwrap_or_default()]);
        }
        recast.end_fields();
        recast.end_row();
    }
    recast
}

fn integer(row: &[u8], field: usize) -> Option<i64> {
    let (first, rest) = bytes(row, field)?.split_first()?;
    Some(rest.iter().fold(first.cast_signed().into(), |n: i64, byte| n << 8 | i64::from(*byte)))
}

#[inline(always)]
fn put(bytes: &[u8], out: &mut Buffer) {
    out.append([&(bytes.len() as u32).to_be_bytes(), bytes]);
}

/// Since the year 2000 began.
#[inline(always)]
fn days(date: Date) -> i32 {
    /// Counting from March of this year keeps every number positive.
    const FIRST_YEAR: i32 = -10_000;
    const EPOCH: i32 = 4_382_850;
    // A year that starts in March has its leap day last, and its months' lengths in a pattern.
    let is_early = date.month() < 3;
    let year = (i32::from(date.year()) - FIRST_YEAR).cast_unsigned() - u32::from(is_early);
    let month = u32::from(date.month().unsigned_abs()) + 12 * u32::from(is_early) - 3;
    let before = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    before.cast_signed() + i32::from(date.day()) - 1 - EPOCH
}

#[inline(always)]
fn microseconds(time: Time) -> i64 {
    let seconds =
        (i64::from(time.hour()) * 60 + i64::from(time.minute())) * 60 + i64::from(time.second());
    seconds * 1_000_000 + i64::from(time.subsec_nanosecond() / 1000)
}

#[inline(always)]
fn timestamp(at: DateTime) -> i64 {
    i64::from(days(at.date())) * DAY + microseconds(at.time())
}

/// Digits in base 10,000, grouped outwards from the point. The server strips the zero groups.
fn numeric(Decimal { negative, whole, fraction }: Decimal, out: &mut Buffer) {
    let (before, after) = (whole.len().div_ceil(4), fraction.len().div_ceil(4));
    let (count, weight) = ((before + after) as u16, (before as u16).wrapping_sub(1));
    let head = [count, weight, if negative { 0x4000 } else { 0 }, fraction.len() as u16];
    let head = head.into_iter().fold(0, |head, word| head << 16 | u64::from(word));
    out.append([&(8 + 2 * (before + after) as u32).to_be_bytes(), &head.to_be_bytes()]);
    let ((first, whole), (fraction, last)) = (whole.as_rchunks(), fraction.as_chunks());
    match *first {
        [a] => put_group([b'0', b'0', b'0', a], out),
        [a, b] => put_group([b'0', b'0', a, b], out),
        [a, b, c] => put_group([b'0', a, b, c], out),
        _ => {}
    }
    for digits in whole {
        put_group(*digits, out);
    }
    for digits in fraction {
        put_group(*digits, out);
    }
    match *last {
        [a] => put_group([a, b'0', b'0', b'0'], out),
        [a, b] => put_group([a, b, b'0', b'0'], out),
        [a, b, c] => put_group([a, b, c, b'0'], out),
        _ => {}
    }
}

#[inline(always)]
fn put_group(digits: [u8; 4], out: &mut Buffer) {
    let digit = |place: usize| u16::from(digits[place] - b'0');
    let group = 1000 * digit(0) + 100 * digit(1) + 10 * digit(2) + digit(3);
    out.append([&group.to_be_bytes()]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_are_counted_as_the_calendar_counts_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let years = (0..200).map(|_| random.i16(-9999..=9999));
        for year in years.chain([-9999, 0, 1, 1900, 2000, 2100, 9999]) {
            for date in Date::new(year, 1, 1).unwrap().series(jiff::Span::new().days(1)).take(366) {
                let expected = date.duration_since(Date::constant(2000, 1, 1)).as_secs() / 86_400;
                assert_eq!(i64::from(days(date)), expected, "{date}");
            }
        }
    }

    #[test]
    fn a_numeric_is_its_digits_padded_to_fours_on_each_side_of_the_point() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let [whole, fraction] = [(); 2]
                .map(|()| (0..random.u8(..14)).map(|_| random.digit(10)).collect::<String>());
            let (before, after) = (whole.len().div_ceil(4), fraction.len().div_ceil(4));
            let (negative, mut found) = (random.bool(), Buffer::default());
            let padded = format!("{whole:0>0$}{fraction:0<1$}", 4 * before, 4 * after);
            let (count, sign) = (before + after, 0x4000 * usize::from(negative));
            let head = [0, 8 + 2 * count, count, before.wrapping_sub(1), sign, fraction.len()];
            let groups = (0..count).map(|group| padded[4 * group..][..4].parse().unwrap());
            let expected = head.into_iter().chain(groups).flat_map(|it| (it as u16).to_be_bytes());

            let (whole, fraction) = (whole.as_bytes(), fraction.as_bytes());
            numeric(Decimal { negative, whole, fraction }, &mut found);

            assert_eq!(*found, expected.collect::<Vec<_>>(), "{padded}");
        }
    }
}

//! One value of a row, and its text.

use std::fmt::{self, Display, Formatter};

const DAY_SECONDS: i64 = 86_400;
const SECOND_NANOS: u64 = 1_000_000_000;

/// A value. If its type suits its column, it is loaded as it is. Otherwise it is converted from the
/// text that [`Display`] gives, which is also how a reject shows it.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Field<'a> {
    Null,
    /// Text, or any value that is spelled exactly.
    Text(&'a str),
    Bytes(&'a [u8]),
    Boolean(bool),
    Integer(i64),
    Float32(f32),
    Float64(f64),
    /// `unscaled`, with the last `scale` of its digits after the point.
    Decimal {
        unscaled: i128,
        scale: i8,
    },
    /// Days since 1970-01-01.
    Date(i32),
    /// Nanoseconds since midnight.
    Time(i64),
    /// A date and a time in no zone, counted from 1970-01-01 00:00:00. `nanos` is less than a second.
    Timestamp {
        seconds: i64,
        nanos: u32,
    },
    /// The same in UTC.
    Instant {
        seconds: i64,
        nanos: u32,
    },
}

/// Stored checksums cover this text, so it never changes. Dates and times are as PostgreSQL writes
/// them, and a float has the fewest digits that read back as the same number.
impl Display for Field<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Null => f.write_str("NULL"),
            Self::Text(text) => f.write_str(text),
            Self::Bytes(bytes) => {
                f.write_str("\\x")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
            Self::Boolean(truth) => write!(f, "{truth}"),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Float32(number) => write!(f, "{number:?}"),
            Self::Float64(number) => write!(f, "{number:?}"),
            Self::Decimal { unscaled, scale } => decimal(f, unscaled, scale),
            Self::Date(days) => date(f, days.into()).and_then(|era| f.write_str(era)),
            Self::Time(nanos) => {
                f.write_str(if nanos < 0 { "-" } else { "" })?;
                time(f, nanos.unsigned_abs())
            }
            Self::Timestamp { seconds, nanos } => timestamp(f, seconds, nanos, ""),
            Self::Instant { seconds, nanos } => timestamp(f, seconds, nanos, "+00"),
        }
    }
}

fn decimal(f: &mut Formatter, unscaled: i128, scale: i8) -> fmt::Result {
    let places = usize::from(scale.unsigned_abs());
    if scale <= 0 {
        let zeros = if unscaled == 0 { 0 } else { places };
        return write!(f, "{unscaled}{:0<zeros$}", "");
    }
    let digits = format!("{:0width$}", unscaled.unsigned_abs(), width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    write!(f, "{}{whole}.{fraction}", if unscaled < 0 { "-" } else { "" })
}

fn timestamp(f: &mut Formatter, seconds: i64, nanos: u32, offset: &str) -> fmt::Result {
    let era = date(f, seconds.div_euclid(DAY_SECONDS))?;
    f.write_str(" ")?;
    time(f, seconds.rem_euclid(DAY_SECONDS).unsigned_abs() * SECOND_NANOS + u64::from(nanos))?;
    write!(f, "{offset}{era}")
}

/// Returns the era, which comes at the end of the whole value.
fn date(f: &mut Formatter, days: i64) -> Result<&'static str, fmt::Error> {
    // The calendar repeats itself every 400 years. Counted from March, a year ends with its leap day.
    const CYCLE_DAYS: i64 = 146_097;
    const DAYS_FROM_MARCH_OF_YEAR_0: i64 = 719_468;
    let days = days + DAYS_FROM_MARCH_OF_YEAR_0;
    let (cycle, day) = (days.div_euclid(CYCLE_DAYS), days.rem_euclid(CYCLE_DAYS));
    let year = (day - day / 1460 + day / 36_524 - day / (CYCLE_DAYS - 1)) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let month = (5 * day + 2) / 153;
    let day = day - (153 * month + 2) / 5 + 1;
    let (year, month) = (400 * cycle + year + i64::from(month >= 10), (month + 2) % 12 + 1);
    let (year, era) = if year > 0 { (year, "") } else { (1 - year, " BC") };
    write!(f, "{year:04}-{month:02}-{day:02}").map(|()| era)
}

fn time(f: &mut Formatter, nanos: u64) -> fmt::Result {
    let (seconds, mut fraction, mut places) = (nanos / SECOND_NANOS, nanos % SECOND_NANOS, 9);
    write!(f, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
    if fraction == 0 {
        return Ok(());
    }
    while fraction % 10 == 0 {
        (fraction, places) = (fraction / 10, places - 1);
    }
    write!(f, ".{fraction:0places$}")
}

#[cfg(test)]
mod tests {
    use super::Field::*;

    #[test]
    fn the_text_of_each_type_is_pinned() {
        for (field, text) in [
            (Float64(1e300), "1e300"),
            (Float64(-0.0), "-0.0"),
            (Float64(f64::NEG_INFINITY), "-inf"),
            (Float32(0.1), "0.1"),
            (Decimal { unscaled: -5, scale: 4 }, "-0.0005"),
            (Decimal { unscaled: 12, scale: -2 }, "1200"),
            (Decimal { unscaled: 0, scale: -2 }, "0"),
            (Date(11_016), "2000-02-29"),
            (Date(-719_163), "0001-12-31 BC"),
            (Date(i32::MAX), "5881580-07-11"),
            (Time(86_400_000_000_000), "24:00:00"),
            (Time(-100), "-00:00:00.0000001"),
            (Timestamp { seconds: -1, nanos: 500_000_000 }, "1969-12-31 23:59:59.5"),
            (Instant { seconds: -62_135_596_801, nanos: 0 }, "0001-12-31 23:59:59+00 BC"),
            (Timestamp { seconds: i64::MAX, nanos: 0 }, "292277026596-12-04 15:30:07"),
        ] {
            assert_eq!(field.to_string(), text);
        }
    }
}

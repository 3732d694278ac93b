//! Values that PostgreSQL has, and that lie beyond a decimal's digits, the years 1 to 9999 or the day.

use super::Value;
use jiff::civil::DateTime;
use std::fmt::{self, Display, Formatter};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Far {
    /// A decimal that is NaN or infinite.
    Number(f64),
    /// The time `24:00:00`.
    EndOfDay,
    Date(Reach),
    Timestamp(Reach),
    /// In UTC.
    TimestampTz(Reach),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    Earliest,
    /// The calendar repeats itself every 400 years, so this is `near`, that many `cycles` later.
    At {
        near: DateTime,
        cycles: i32,
    },
    Latest,
}

impl Reach {
    pub const CYCLE_YEARS: i32 = 400;
    pub const CYCLE_DAYS: i64 = 146_097;
}

/// As PostgreSQL spells them.
impl Display for Far {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (reach, ordinary): (_, fn(DateTime) -> Value<'static>) = match *self {
            Self::Number(number) => return Value::Float64(number).fmt(f),
            Self::EndOfDay => return f.write_str("24:00:00"),
            Self::Date(reach) => (reach, |at| Value::Date(at.date())),
            Self::Timestamp(reach) => (reach, Value::Timestamp),
            Self::TimestampTz(reach) => (reach, Value::TimestampTz),
        };
        match reach {
            Reach::Earliest => f.write_str("-infinity"),
            Reach::Latest => f.write_str("infinity"),
            Reach::At { near, cycles } => {
                let year = i32::from(near.year()) + cycles * Reach::CYCLE_YEARS;
                let (year, era) = if year > 0 { (year, "") } else { (1 - year, " BC") };
                write!(f, "{year:04}{}{era}", &ordinary(near).to_string()[4..])
            }
        }
    }
}

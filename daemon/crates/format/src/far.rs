//! Values that PostgreSQL has, and that lie beyond a decimal's digits, the years 1 to 9999 or the day.

use jiff::civil::DateTime;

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
    pub(crate) const CYCLE_YEARS: i32 = 400;
    pub const CYCLE_DAYS: i64 = 146_097;
}

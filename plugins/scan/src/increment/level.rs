//! Reckoning with the values of a rising column.
//!
//! Only the database compares them. A date or a time keeps the spelling that it came in, since SQLite
//! compares it as text.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use longshore_plugin_api::Field;
use longshore_query::Value;

use crate::options::Lookback;

/// No time zone is this far ahead, so a later time is a mistake or stands for "never".
const FUTURE: SignedDuration = SignedDuration::from_hours(24);

pub enum Level {
    Number(Value<'static>),
    /// The time, and the text that it was read from.
    Moment(DateTime, String),
    /// SQL Server's `rowversion`.
    Version(u64),
}

impl Level {
    /// `None` if it is of no kind that rises. `spells_numbers` says that the column is numeric, even
    /// if its values come as text.
    pub fn of(value: &Value<'static>, spells_numbers: bool) -> Option<Self> {
        let text = value.to_string();
        let is_numeric = spells_numbers || !matches!(value.field(), Field::Text(_));
        match value {
            Value::Bytes(bytes) => {
                Some(Self::Version(u64::from_be_bytes(bytes[..].try_into().ok()?)))
            }
            _ if is_numeric && text.parse().is_ok_and(f64::is_finite) => {
                Some(Self::Number(value.stored()))
            }
            _ => {
                let date: Date = text.get(..10)?.parse().ok()?;
                let time = match clock_length(&text) {
                    0 if text.len() == 10 => Time::midnight(),
                    length => text.get(11..11 + length)?.parse().ok()?,
                };
                (!text.ends_with("BC")).then(|| Self::Moment(date.to_datetime(time), text))
            }
        }
    }

    /// The latest time that can be taken for the present, if this is later.
    pub fn horizon(&self) -> Option<Value<'static>> {
        let Self::Moment(at, text) = self else { return None };
        let horizon = TimeZone::UTC.to_datetime(Timestamp::now() + FUTURE);
        (*at > horizon).then(|| spelled_like(text, horizon))
    }

    /// A value that is at least `lookback` lower, or `None` if there is none. The error says what
    /// `lookback` should be.
    pub fn less(&self, lookback: Lookback) -> Result<Option<Value<'static>>, &'static str> {
        match (self, lookback) {
            (Self::Number(value), Lookback::Number(by)) => Ok(lower_number(value, by)),
            (Self::Version(version), Lookback::Number(by)) => {
                let lower = version.checked_sub(by.ceil() as u64);
                Ok(lower.map(|it| Value::Bytes(it.to_be_bytes().to_vec().into())))
            }
            (Self::Moment(at, text), Lookback::Duration(by)) => {
                let whole =
                    SignedDuration::from_secs(by.as_secs() + i64::from(by.subsec_nanos() > 0));
                let earlier = at.checked_sub(whole).ok().filter(|it| it.year() > 0);
                Ok(earlier.map(|it| spelled_like(text, it)))
            }
            (Self::Moment(..), _) => Err("dates or times, so it is a duration such as \"15m\""),
            _ => Err("numbers, so it is a number"),
        }
    }
}

fn lower_number(value: &Value, by: f64) -> Option<Value<'static>> {
    let (text, whole) = (value.to_string(), by.ceil() as i64);
    match value {
        Value::Integer(number) => number.checked_sub(whole).map(Value::Integer),
        Value::Real(number) => Some(Value::Real(number - by)),
        _ if text.contains(['e', 'E']) => {
            Some(Value::spelled((text.parse::<f64>().ok()? - by).to_string()))
        }
        _ => {
            let digits: i128 = text.split('.').next()?.parse().ok()?;
            let rounding = i128::from(text.starts_with('-') && text.contains('.'));
            Some(Value::spelled(digits.checked_sub(i128::from(whole) + rounding)?.to_string()))
        }
    }
}

/// The length of the `HH:MM` or `HH:MM:SS` after a date, or 0.
fn clock_length(text: &str) -> usize {
    match text.as_bytes().get(10..) {
        Some([b' ' | b'T', _, _, b':', _, _, b':', _, _, ..]) => 8,
        Some([b' ' | b'T', _, _, b':', _, _, ..]) => 5,
        _ => 0,
    }
}

/// `at`, cut to the fields that `model` has, and with its fraction and offset.
fn spelled_like(model: &str, at: DateTime) -> Value<'static> {
    let (date, clock) = (at.date(), at.strftime("%H:%M:%S").to_string());
    Value::spelled(match clock_length(model) {
        0 => date.to_string(),
        length => format!("{date}{}{}{}", &model[10..11], &clock[..length], &model[11 + length..]),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lower_value_keeps_its_spelling_and_is_never_rounded_up() {
        let quarter = Lookback::Duration(SignedDuration::from_mins(15));
        for (text, lookback, lower) in [
            ("2026-03-01 00:05:06.7+00", quarter, Some("2026-02-28 23:50:06.7+00")),
            ("2026-03-01T10:05Z", quarter, Some("2026-03-01T09:50Z")),
            ("2026-03-01", quarter, Some("2026-02-28")),
            ("0001-01-01", quarter, None),
            ("18446744073709551615", Lookback::Number(5.0), Some("18446744073709551610")),
            ("-0.75", Lookback::Number(0.5), Some("-2")),
            ("1e+20", Lookback::Number(1e19), Some("90000000000000000000")),
        ] {
            let found =
                Level::of(&Value::spelled(text.into()), true).unwrap().less(lookback).unwrap();
            assert_eq!(found.map(|it| it.to_string()).as_deref(), lower, "{text}");
        }
        for text in ["999", "infinity", "0044-03-15 BC", "2026-03-01x", "2026-03-0é", "0000-00-00"]
        {
            assert!(Level::of(&Value::spelled(text.into()), false).is_none(), "{text}");
        }
    }
}

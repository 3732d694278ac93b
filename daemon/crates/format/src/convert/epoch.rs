//! Instants that are written as a count since 1970.

use super::moment::{Clock, Moment, round_to_micros};
use super::written::Written;
use jiff::SignedDuration;
use jiff::civil::{self, Time};

/// What stands in place of a pattern, and the nanoseconds in its unit.
const UNITS: [(&str, i128); 4] =
    [("epoch_s", 1_000_000_000), ("epoch_ms", 1_000_000), ("epoch_us", 1_000), ("epoch_ns", 1)];

pub fn unit(pattern: &str) -> Option<i128> {
    UNITS.iter().find(|(name, _)| *name == pattern).map(|(_, nanos)| *nanos)
}

pub fn read(unit: i128, text: &[u8]) -> Option<Moment> {
    let since = SignedDuration::try_from_nanos_i128(nanoseconds(unit, text)?)?;
    let at = civil::date(1970, 1, 1).to_datetime(Time::midnight()).checked_add(since).ok()?;
    let nanos = i64::from(at.subsec_nanosecond());
    let fraction = round_to_micros(nanos as f64 / 1e9);
    let micros = at.time().duration_since(Time::midnight()).as_secs() * 1_000_000 + fraction;
    let clock = Clock { micros, rest: nanos - fraction * 1000, offset: Some(0) };
    (at.year() > 0).then_some(Moment { date: at.date(), clock })
}

/// The unit in which `text` is an instant between 1989 and 2103. No number is that in two units.
pub fn likely_unit(text: &[u8]) -> Option<&'static str> {
    let is_recent = |nanos: i128| (600_000_000..4_200_000_000).contains(&(nanos / 1_000_000_000));
    let found = UNITS.iter().find(|(_, unit)| nanoseconds(*unit, text).is_some_and(is_recent));
    found.map(|(name, _)| *name)
}

fn nanoseconds(unit: i128, text: &[u8]) -> Option<i128> {
    let Written { negative, whole, fraction, exponent: None } = Written::parse(text)? else {
        return None;
    };
    let push = |sum: i128, digit: &u8| sum.checked_mul(10)?.checked_add((digit - b'0').into());
    let billionths = fraction.iter().chain(&[b'0'; 9]).take(9);
    let size = whole.iter().chain(billionths).try_fold(0, push)?.checked_mul(unit)? / 1_000_000_000;
    Some(if negative { -size } else { size })
}

//! Dates and times in a job's own `strftime` pattern.

use super::epoch;
use super::moment::{Clock, Moment, SECOND, clock_after_date, round_to_micros};
use crate::Format;
use jiff::civil::{self, Time};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::{Offset, TimeZone};

/// The usual spellings of a date that do not say by themselves how they are to be read.
pub const COMMON: [&str; 18] = [
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%m.%d.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%y/%m/%d",
    "%d.%m.%y",
    "%m.%d.%y",
    "%y.%m.%d",
    "%d-%m-%y",
    "%m-%d-%y",
    "%y-%m-%d",
    "%d-%b-%y",
    "%d %b %y",
    "%b %d, %y",
];

/// Those of them that read `text`.
pub fn fitting(text: &[u8]) -> impl Iterator<Item = &'static str> {
    COMMON.into_iter().filter(|pattern| read(pattern, text, true).is_some())
}

/// Checks that the pattern reads back what it writes, so that a useless one is refused before
/// any record is.
pub fn check_pattern(pattern: &str) -> Result<(), String> {
    if epoch::unit(pattern).is_some() {
        return Ok(());
    }
    if pattern.starts_with("epoch") {
        return Err("the counts since 1970 are epoch_s, epoch_ms, epoch_us and epoch_ns".into());
    }
    if ["%Z", "%Q", "%:Q"].iter().any(|zone| pattern.contains(zone)) {
        return Err("zone names cannot be read; use %z for an offset, or set `time_zone`".into());
    }
    let sample = civil::date(2026, 11, 23).at(15, 0, 0, 0);
    let written = TimeZone::UTC
        .to_zoned_datetime(sample)
        .and_then(|zoned| strtime::format(pattern, &zoned))
        .map_err(|error| format!("{pattern:?} is not a strftime pattern: {error}"))?;
    match read(pattern, written.trim_ascii().as_bytes(), false) {
        Some(Moment { date, clock }) if date == sample.date() => {
            let sound = [0, clock_at(sample.time(), None).micros].contains(&clock.micros);
            sound.then_some(()).ok_or_else(|| format!("{pattern:?} needs %p with its %I, or %H"))
        }
        _ => Err(format!(
            "{pattern:?} is not a strftime pattern that reads a year, a month and a day, as \
             \"%d/%m/%Y\" and \"%m/%d/%y %H:%M\" do"
        )),
    }
}

/// Whether the job's patterns rule out ISO dates, which are otherwise read beside them.
pub fn bars_iso(format: &Format) -> bool {
    format.date_format.iter().chain(&format.timestamp_format).any(|it| contradicts_iso(it))
}

/// Whether the pattern reads `2026-02-03` as the second of March.
fn contradicts_iso(pattern: &str) -> bool {
    let place = |letters: &[char]| pattern.find(letters).unwrap_or(usize::MAX);
    place(&['Y']) < place(&['d', 'e'])
        && place(&['d', 'e']) < place(&['m'])
        && pattern.contains('m')
}

/// With `then_clock`, a time in any built-in spelling may follow a pattern that has none.
pub fn read(pattern: &str, text: &[u8], then_clock: bool) -> Option<Moment> {
    if let Some(unit) = epoch::unit(pattern) {
        return epoch::read(unit, text);
    }
    let (parsed, length) = BrokenDownTime::parse_prefix(pattern, text).ok()?;
    let rest = text.get(length..)?;
    if let Some(instant) = parsed.timestamp() {
        let utc = Offset::UTC.to_datetime(instant);
        let clock = clock_at(utc.time(), Some(0));
        return rest.is_empty().then_some(Moment { date: utc.date(), clock });
    }
    let date = parsed.to_date().ok().filter(|date| date.year() > 0)?;
    // %Y takes the 26 of 03/02/26 for a year of the first century.
    if date.year() < 1000 {
        let in_full = [1000, 100, 10, 1].map(|unit| b'0' + (date.year() / unit % 10) as u8);
        memchr::memmem::find(text, &in_full)?;
    }
    let offset = parsed.offset().map(Offset::seconds);
    let clock = match (parsed.hour(), rest) {
        (Some(_), []) => clock_at(parsed.to_time().ok()?, offset),
        (None, []) => clock_at(Time::midnight(), offset),
        (None, _) if then_clock && offset.is_none() => clock_after_date(rest).ok()?,
        _ => return None,
    };
    Some(Moment { date, clock })
}

fn clock_at(time: Time, offset: Option<i32>) -> Clock {
    let (seconds, nanos) =
        (time.duration_since(Time::midnight()).as_secs(), time.subsec_nanosecond());
    let fraction = round_to_micros(f64::from(nanos) / 1e9);
    Clock { micros: seconds * SECOND + fraction, rest: i64::from(nanos) - fraction * 1000, offset }
}

/// `2026-02-03` as `2026-Feb-03`, with whatever follows.
pub fn with_month_named(text: &str) -> Option<String> {
    let (year, rest) = text.split_once('-')?;
    let (month, rest) = rest.split_once('-')?;
    let month = jiff::civil::Date::new(2000, month.parse().ok()?, 1).ok()?;
    Some(format!("{year}-{}-{rest}", month.strftime("%b")))
}

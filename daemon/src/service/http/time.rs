//! The journal's microseconds, for people to read.

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

/// In the service's time zone, by a `strftime` pattern.
pub fn local(at: i64, pattern: &str) -> String {
    let time = Timestamp::from_microsecond(at).unwrap_or_default();
    time.to_zoned_datetime(TimeZone::system()).strftime(pattern).to_string()
}

/// The time of day, with the date unless that is the date of `now`.
pub fn moment(at: i64, now: i64) -> String {
    local(at, if local(at, "%F") == local(now, "%F") { "%T" } else { "%F %T" })
}

/// `40 ms`, `2.5 s`, `3 min 20 s`, `2 d 4 h`.
pub fn length(microseconds: i64) -> String {
    let (milliseconds, seconds) = (microseconds.max(0) / 1000, microseconds / 1_000_000);
    match seconds {
        ..1 if milliseconds == 0 => "<1 ms".to_owned(),
        ..1 => format!("{milliseconds} ms"),
        1..60 => format!("{seconds}.{} s", milliseconds % 1000 / 100),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
        86_400.. => format!("{} d {} h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

//! Dates, times and timestamps: which spelling applies, and in which zone.
//!
//! The arithmetic stays in civil time, because `jiff::Timestamp` ends before 9999-12-31 does and
//! that day is a common stand-in for "never".

use super::date_hints::{Expected, unreadable};
use super::moment::{self, Clock, Flaw, Moment};
use super::pattern;
use super::text::or_null;
use crate::{Far, Format, Problem, Value};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

const DAY: SignedDuration = SignedDuration::from_hours(24);

/// A timestamp, and its seconds east of UTC if it says.
type Written = (DateTime, Option<i32>);

/// The zone for an IANA name or an offset. The machine's own zone is never an answer.
pub fn find_zone(name: &str) -> Result<TimeZone, String> {
    let zone = match moment::offset(name.as_bytes()) {
        Some(seconds) => Offset::from_seconds(seconds).ok().map(TimeZone::fixed),
        None if name.eq_ignore_ascii_case("localtime") => None,
        None => TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()),
    };
    zone.ok_or_else(|| {
        format!(
            "{name:?} is not in this system's time zone database; give a name such as \
             \"Europe/Berlin\", or an offset such as \"+05:30\""
        )
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Date,
    Timestamp,
}

pub struct Calendar {
    date_format: Option<String>,
    timestamp_format: Option<String>,
    /// False under a year-day-month pattern, where one column could otherwise be read both ways.
    pub accepts_iso: bool,
    zone: TimeZone,
    zone_name: String,
    /// Seconds east of UTC, if the zone's clocks never change.
    fixed_offset: Option<i32>,
    /// Times keep their nanoseconds, and instants their offset.
    pub whole: bool,
}

impl Calendar {
    pub fn new(format: &Format) -> Result<Self, String> {
        let zone = find_zone(&format.time_zone)?;
        Ok(Self {
            date_format: format.date_format.clone(),
            timestamp_format: format.timestamp_format.clone(),
            accepts_iso: !pattern::bars_iso(format),
            fixed_offset: zone.to_fixed_offset().ok().map(Offset::seconds),
            zone,
            zone_name: format.time_zone.clone(),
            whole: false,
        })
    }

    #[inline]
    pub fn has_pattern(&self) -> bool {
        self.date_format.is_some() || self.timestamp_format.is_some()
    }

    #[inline]
    pub fn date(&self, text: &[u8]) -> Result<Date, Problem> {
        match moment::iso_date(text) {
            Some(date) if self.accepts_iso => Ok(date),
            _ => self.any_date(text),
        }
    }

    fn any_date(&self, text: &[u8]) -> Result<Date, Problem> {
        let Moment { date, clock } = self.moment(text, Wanted::Date)?;
        if clock.micros != 0 {
            let complaint = "has a time of day, which a date would lose; remove the time, or use \
                             a timestamp column";
            return Err(Problem::with("time_in_date", text, complaint));
        }
        Ok(date)
    }

    pub fn time(&self, text: &[u8]) -> Result<Time, Problem> {
        let invalid = |complaint: &str| Problem::with("invalid_time", text, complaint);
        let clock = clock_of(text)?;
        let since_midnight = self.since_midnight(&clock);
        let shift = match (clock.offset, self.fixed_offset) {
            (None, _) => SignedDuration::ZERO,
            (Some(from), Some(to)) => seconds(to - from),
            (Some(_), None) => {
                return Err(invalid(
                    "has an offset but no date, so its time in format.time_zone is unknown; \
                     remove the offset",
                ));
            }
        };
        if since_midnight > DAY || (since_midnight == DAY && shift.is_zero()) {
            return Err(past_the_day(text));
        }
        Ok(Time::midnight().wrapping_add(since_midnight + shift))
    }

    pub fn is_end_of_day(&self, text: &[u8]) -> bool {
        moment::clock(text).is_ok_and(|clock| {
            self.since_midnight(&clock) == DAY
                && (clock.offset.is_none() || clock.offset == self.fixed_offset)
        })
    }

    /// A time with its own offset, or else with that of the job's zone.
    pub fn time_with_offset(&self, text: &[u8]) -> Result<String, Problem> {
        let clock = clock_of(text)?;
        let offset = clock.offset.or(self.fixed_offset).ok_or_else(|| {
            let complaint =
                "has no offset, and that of format.time_zone depends on the date; add one";
            Problem::with("invalid_time", text, complaint)
        })?;
        let time = match self.since_midnight(&clock) {
            DAY => Value::Far(Far::EndOfDay),
            time if time > DAY => return Err(past_the_day(text)),
            time => Value::Time(Time::midnight().wrapping_add(time)),
        };
        let sign = if offset < 0 { '-' } else { '+' };
        Ok(format!("{time}{sign}{}", Time::midnight().wrapping_add(seconds(offset.abs()))))
    }

    fn since_midnight(&self, clock: &Clock) -> SignedDuration {
        SignedDuration::from_nanos(clock.micros * 1000 + if self.whole { clock.rest } else { 0 })
    }

    /// The time on the clocks of the job's zone.
    #[inline]
    pub fn local(&self, text: &[u8]) -> Result<DateTime, Problem> {
        self.in_zone(text, self.timestamp(text)?)
    }

    #[inline]
    pub fn in_zone(&self, text: &[u8], written: Written) -> Result<DateTime, Problem> {
        match written {
            (local, None) => Ok(local),
            (written, Some(offset)) => {
                let to = self.fixed_offset.unwrap_or_else(|| self.offset_at(written, offset));
                add(text, written, seconds(to - offset))
            }
        }
    }

    #[inline]
    pub fn instant(&self, text: &[u8]) -> Result<Value<'static>, Problem> {
        self.instant_at(text, self.timestamp(text)?)
    }

    #[inline]
    pub fn instant_at(&self, text: &[u8], written: Written) -> Result<Value<'static>, Problem> {
        let (utc, offset) = self.in_utc(text, written)?;
        Ok(if self.whole { Value::Zoned(utc, offset) } else { Value::TimestampTz(utc) })
    }

    /// Also gives the offset at which it was read.
    #[inline]
    pub fn in_utc(
        &self,
        text: &[u8],
        (written, offset): Written,
    ) -> Result<(DateTime, i32), Problem> {
        let offset = match offset.or(self.fixed_offset) {
            Some(offset) => offset,
            None => self.offset_of_local(text, written)?,
        };
        Ok((add(text, written, seconds(-offset))?, offset))
    }

    #[inline]
    fn timestamp(&self, text: &[u8]) -> Result<Written, Problem> {
        match moment::iso_timestamp(text) {
            Some(at) if self.accepts_iso => Ok((at, None)),
            _ => self.any_timestamp(text),
        }
    }

    fn any_timestamp(&self, text: &[u8]) -> Result<Written, Problem> {
        self.written(text, &self.moment(text, Wanted::Timestamp)?)
    }

    pub fn written(
        &self,
        text: &[u8],
        Moment { date, clock }: &Moment,
    ) -> Result<Written, Problem> {
        // The last instant stands for "never", and is not rounded into the year 10000.
        let is_last = !self.whole && moment::is_last_instant(*date, clock);
        let time = self.since_midnight(clock) - SignedDuration::from_micros(is_last.into());
        Ok((add(text, date.to_datetime(Time::midnight()), time)?, clock.offset))
    }

    pub fn moment(&self, text: &[u8], wanted: Wanted) -> Result<Moment, Problem> {
        let by_date = |then_clock| pattern::read(self.date_format.as_ref()?, text, then_clock);
        let patterned = match (wanted, &self.date_format, &self.timestamp_format) {
            (Wanted::Date, Some(_), _) | (_, _, None) => by_date(true),
            // The two patterns may order day and month differently, so a value with a time never
            // gets a second reading.
            (_, _, Some(pattern)) => pattern::read(pattern, text, false).or_else(|| by_date(false)),
        };
        match patterned {
            Some(moment) => Ok(moment),
            None if self.needs_no_pattern(text) => moment::moment(text),
            None => Err(Flaw::Unreadable),
        }
        .map_err(|flaw| unreadable(text, self.named_in_hints(wanted), flaw))
    }

    fn named_in_hints(&self, wanted: Wanted) -> Expected<'_> {
        let (code, example, key) = match wanted {
            Wanted::Date => ("invalid_date", "a date such as 2026-02-03", "date_format"),
            Wanted::Timestamp => {
                ("invalid_timestamp", "a timestamp such as 2026-02-03 14:30:00", "timestamp_format")
            }
        };
        let pattern = match (wanted, &self.date_format, &self.timestamp_format) {
            (Wanted::Timestamp, _, Some(pattern)) => Some(("timestamp_format", pattern.as_str())),
            (_, pattern, _) => pattern.as_deref().map(|pattern| ("date_format", pattern)),
        };
        Expected { code, example, key, pattern }
    }

    /// Whether the built-in spellings may be tried, which the job's patterns could contradict.
    pub fn needs_no_pattern(&self, text: &[u8]) -> bool {
        self.accepts_iso || names_its_month(text)
    }

    fn offset_at(&self, written: DateTime, offset: i32) -> i32 {
        let instant = Offset::from_seconds(offset).and_then(|offset| offset.to_timestamp(written));
        self.zone.to_offset(instant.unwrap_or(Timestamp::MAX)).seconds()
    }

    fn offset_of_local(&self, text: &[u8], local: DateTime) -> Result<i32, Problem> {
        let (code, happens) = match self.zone.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } => return Ok(offset.seconds()),
            AmbiguousOffset::Gap { .. } => ("skipped_local_time", "skips"),
            AmbiguousOffset::Fold { .. } => ("repeated_local_time", "repeats"),
        };
        let zone = &self.zone_name;
        let complaint =
            format!("is a time that a clock change {happens} in {zone}; add its offset");
        Err(Problem::with(code, text, complaint))
    }
}

fn clock_of(text: &[u8]) -> Result<Clock, Problem> {
    moment::clock(text).map_err(|_| {
        let complaint = format!("is not a time such as 14:30:00 or 2:30 PM; {}", or_null(text));
        Problem::with("invalid_time", text, complaint)
    })
}

#[cold]
fn past_the_day(text: &[u8]) -> Problem {
    Problem::with("out_of_range", text, "is later than 24:00:00; correct it")
}

fn seconds(count: i32) -> SignedDuration {
    SignedDuration::from_secs(count.into())
}

#[inline]
fn add(text: &[u8], at: DateTime, time: SignedDuration) -> Result<DateTime, Problem> {
    let sum = if time.is_zero() { Ok(at) } else { at.checked_add(time) };
    sum.ok().filter(|sum| sum.year() > 0).ok_or_else(|| {
        let complaint = "falls outside the years 0001 to 9999 once rounded and moved to its zone; \
                         correct it";
        Problem::with("out_of_range", text, complaint)
    })
}

/// As in `03 Feb 2026`, which no pattern can put in doubt.
fn names_its_month(text: &[u8]) -> bool {
    text.iter().take(8).filter(|byte| byte.is_ascii_alphabetic()).count() >= 3
}

//! Dates and times that the ordinary conversion has refused, and that may be [`Far`] instead.
//!
//! A far year is read as the ordinary one at the same place in the calendar's cycle. That one lies
//! before or after every recorded change of a zone's rules, so the zone treats the two alike.

use super::calendar::{Calendar, Wanted};
use super::moment::{self, Moment};
use super::text::leading_digits;
use crate::{Far, Kind, Problem, Reach, Value};

/// The first years of the cycles that stand in for the far past and the far future.
const STAND_INS: (i32, i32) = (400, 9200);

impl Calendar {
    /// `problem` is why `text` is no ordinary date or time.
    #[cold]
    pub fn far(&self, kind: &Kind, text: &[u8], problem: Problem) -> Result<Far, Problem> {
        let far = match kind {
            Kind::Time => self.is_end_of_day(text).then_some(Far::EndOfDay),
            _ => infinity(text).or_else(|| self.far_day(text)).map(Far::Date),
        };
        far.ok_or(problem)
    }

    /// The same for a timestamp, which its offset may bring back among the ordinary years.
    #[cold]
    pub fn far_timestamp(
        &self,
        kind: &Kind,
        text: &[u8],
        problem: Problem,
    ) -> Result<Value<'static>, Problem> {
        let is_instant = *kind == Kind::TimestampTz;
        let reach = infinity(text).or_else(|| {
            let (moment, cycles) = self.stand_in(text)?;
            let written = self.written(text, &moment).ok()?;
            let near = match is_instant {
                true => self.in_utc(text, written).ok()?.0,
                false => self.in_zone(text, written).ok()?,
            };
            Some(Reach::At { near, cycles })
        });
        let reach = reach.ok_or(problem)?;
        if let Reach::At { near, cycles } = reach
            && let year @ 1..=9999 = i32::from(near.year()) + cycles * Reach::CYCLE_YEARS
            && let Ok(at) = near.with().year(year as i16).build()
        {
            return Ok(if is_instant { Value::TimestampTz(at) } else { Value::Timestamp(at) });
        }
        Ok(Value::Far(if is_instant { Far::TimestampTz(reach) } else { Far::Timestamp(reach) }))
    }

    fn far_day(&self, text: &[u8]) -> Option<Reach> {
        let (Moment { date, clock }, cycles) = self.with_far_year(text)?;
        (clock.micros == 0).then_some(Reach::At { near: date.into(), cycles })
    }

    /// The first and the last year count too, since rounding or a zone can lead out of them.
    fn stand_in(&self, text: &[u8]) -> Option<(Moment, i32)> {
        self.with_far_year(text).or_else(|| {
            let Moment { date, clock } = self.moment(text, Wanted::Timestamp).ok()?;
            let (year, cycles) =
                nearby(Some(date.year()).filter(|it| [1, 9999].contains(it))?.into());
            Some((Moment { date: date.with().year(year).build().ok()?, clock }, cycles))
        })
    }

    /// Reads `0044-03-15 BC` or `12026-02-03`, with any time.
    fn with_far_year(&self, text: &[u8]) -> Option<(Moment, i32)> {
        let (start, era) = text.split_at(text.len().saturating_sub(3));
        let is_bc = era.eq_ignore_ascii_case(b" bc");
        let (digits, rest) = leading_digits(if is_bc { start } else { text });
        let year: i32 = str::from_utf8(digits).ok()?.parse().ok()?;
        let is_far = if is_bc { year > 0 } else { year > 9999 };
        if !(is_far && (4..=7).contains(&digits.len()) && rest.starts_with(b"-")) {
            return None;
        }
        let (year, cycles) = nearby(if is_bc { 1 - year } else { year });
        let respelled = [format!("{year:04}").as_bytes(), rest].concat();
        let moment =
            moment::moment(&respelled).ok().filter(|_| self.needs_no_pattern(&respelled))?;
        Some((moment, cycles))
    }
}

fn infinity(text: &[u8]) -> Option<Reach> {
    let (reach, word) = match text {
        [b'-', word @ ..] => (Reach::Earliest, word),
        [b'+', word @ ..] | word => (Reach::Latest, word),
    };
    word.eq_ignore_ascii_case(b"infinity").then_some(reach)
}

/// The year that stands in for this one, and how many cycles later this one is.
fn nearby(year: i32) -> (i16, i32) {
    let first = if year < STAND_INS.1 { STAND_INS.0 } else { STAND_INS.1 };
    let since = year - first;
    ((first + since.rem_euclid(Reach::CYCLE_YEARS)) as i16, since.div_euclid(Reach::CYCLE_YEARS))
}

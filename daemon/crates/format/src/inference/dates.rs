//! A column's dates and timestamps, and the patterns that can read them all.

use crate::convert::calendar::{Calendar, Wanted};
use crate::convert::moment::{Moment, is_last_instant};
use crate::convert::pattern;
use crate::{Format, Kind};
use longshore_model::fault::{Fault, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    DayFirst,
    MonthFirst,
}

pub struct Dates {
    calendar: Calendar,
    /// Of the values so far.
    kind: Option<Kind>,
    /// Those that read every value that needs one. Empty while none does.
    pub patterns: Vec<&'static str>,
    /// Digits alone may be a date.
    is_patterned: bool,
    rounds: bool,
}

impl Dates {
    pub fn new(format: &Format, is_patterned: bool) -> Result<Self> {
        let calendar = Calendar::new(format).map_err(Fault::job)?;
        Ok(Self { calendar, kind: None, patterns: Vec::new(), is_patterned, rounds: format.round })
    }

    /// A value that does not fit changes nothing.
    pub fn take(&mut self, text: &[u8]) -> bool {
        if text.iter().all(u8::is_ascii_digit) && !self.is_patterned {
            return false;
        }
        let reads = |it: &&str| pattern::read(it, text, true).is_some();
        let mut patterns: Vec<_> = self.patterns.iter().copied().filter(reads).collect();
        let mut moment = patterns.first().and_then(|it| pattern::read(it, text, true));
        if moment.is_none() {
            patterns.clone_from(&self.patterns);
            moment = self.calendar.moment(text, Wanted::Timestamp).ok();
        }
        if moment.is_none() && patterns.is_empty() && !self.calendar.has_pattern() {
            patterns.extend(pattern::fitting(text));
            moment = patterns.first().and_then(|it| pattern::read(it, text, true));
        }
        let kind = match (moment.and_then(|it| self.kind_of(text, &it)), &self.kind) {
            (Some(Kind::Date | Kind::Timestamp), Some(Kind::Timestamp))
            | (Some(Kind::Timestamp), Some(Kind::Date)) => Kind::Timestamp,
            (Some(kind), so_far) if so_far.as_ref().is_none_or(|it| *it == kind) => kind,
            _ => return false,
        };
        (self.kind, self.patterns) = (Some(kind), patterns);
        true
    }

    /// `None` if a column would lose some of it.
    fn kind_of(&self, text: &[u8], moment: &Moment) -> Option<Kind> {
        let Moment { date, clock } = moment;
        let written = self.calendar.written(text, moment).ok()?;
        match clock.offset {
            _ if clock.rest != 0 && !self.rounds && !is_last_instant(*date, clock) => None,
            Some(_) => self.calendar.in_utc(text, written).ok().map(|_| Kind::TimestampTz),
            None if clock.micros == 0 && !text.contains(&b':') => Some(Kind::Date),
            None => Some(Kind::Timestamp),
        }
    }

    /// The order of day and month, if its own values show it.
    pub fn settled_order(&self) -> Option<Order> {
        let [only] = self.patterns[..] else { return None };
        order_of(only)
    }

    /// The one pattern that is left, given the source's `order`.
    pub fn pattern(&self, order: Option<Order>) -> Option<&'static str> {
        let order = self.settled_order().or(order)?;
        self.patterns.iter().copied().find(|it| order_of(it) == Some(order))
    }

    /// With the pattern that it needs, if any. `None` if that is in doubt.
    pub fn kind(&self, order: Option<Order>) -> Option<(Kind, Option<&'static str>)> {
        let pattern = if self.patterns.is_empty() { None } else { Some(self.pattern(order)?) };
        Some((self.kind.clone()?, pattern))
    }
}

/// `None` for a year of two digits, whose century nothing settles.
fn order_of(pattern: &str) -> Option<Order> {
    let order = if pattern.starts_with("%d") { Order::DayFirst } else { Order::MonthFirst };
    pattern.ends_with("%Y").then_some(order)
}

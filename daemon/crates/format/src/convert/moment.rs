//! The spellings of dates and times that need no setting, because each has only one reading.

use super::text::leading_digits;
use jiff::civil::{Date, DateTime, Time};

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A date and a time of day, as written.
pub struct Moment {
    pub date: Date,
    pub clock: Clock,
}

#[derive(Default)]
pub struct Clock {
    /// Since midnight. Rounding, `24:00` and a leap second can each reach the next day.
    pub micros: i64,
    /// The nanoseconds that rounding took away, or added if negative.
    pub rest: i64,
    /// Seconds east of UTC.
    pub offset: Option<i32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    Unreadable,
    /// Day and month could be either way round, or the century is missing.
    Ambiguous,
    NoSuchDay,
    BadClock,
}

/// Exactly `2026-02-03`.
#[inline(always)]
pub fn iso_date(text: &[u8]) -> Option<Date> {
    let &[c0, c1, ref rest @ ..] = <&[u8; 10]>::try_from(text).ok()?;
    let [year, month, day] = three_pairs(*rest, b'-')?;
    let year = i16::from(pair(c0, c1)?) * 100 + i16::from(year);
    Date::new(year, month, day).ok().filter(|_| year > 0)
}

/// Exactly `2026-02-03 10:11:12`, or the same with a `T`.
#[inline(always)]
pub fn iso_timestamp(text: &[u8]) -> Option<DateTime> {
    let (date, [b' ' | b'T', time @ ..]) = text.split_at_checked(10)? else { return None };
    let [hour, minute, second] = three_pairs(time.try_into().ok()?, b':')?;
    let time = Time::new(hour, minute, second, 0).ok()?;
    Some(iso_date(date)?.to_datetime(time))
}

/// The numbers in text such as `10:11:12`, with all its bytes checked at once.
#[inline(always)]
fn three_pairs(text: [u8; 8], separator: u8) -> Option<[i8; 3]> {
    /// Adding it sets the top bit of a digit over 9, or of a separator's byte that is not 0.
    const HEADROOM: u64 = u64::from_le_bytes([118, 118, 127, 118, 118, 127, 118, 118]);
    const TOP_BITS: u64 = u64::from_le_bytes([128; 8]);
    let zeros = u64::from_le_bytes([b'0', b'0', separator, b'0', b'0', separator, b'0', b'0']);
    let digits = u64::from_le_bytes(text) ^ zeros;
    if (digits | digits.wrapping_add(HEADROOM)) & TOP_BITS != 0 {
        return None;
    }
    let pairs = digits * 10 + (digits >> 8);
    Some([pairs as i8, (pairs >> 24) as i8, (pairs >> 48) as i8])
}

#[inline(always)]
fn pair(tens: u8, ones: u8) -> Option<i8> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| (tens * 10 + ones) as i8)
}

/// A date, with or without a time.
pub fn moment(text: &[u8]) -> Result<Moment, Flaw> {
    // 20260203101112 has nothing between its date and its time.
    if leading_digits(text).0.len() == 14 {
        let (date, time) = text.split_at(8);
        return Ok(Moment { date: Reader(date).date()?, clock: clock(time)? });
    }
    let mut reader = Reader(text);
    let date = reader.date()?;
    Ok(Moment { date, clock: clock_after_date(reader.0)? })
}

/// Reads what follows a date; nothing means midnight.
pub fn clock_after_date(text: &[u8]) -> Result<Clock, Flaw> {
    match text {
        [] => Ok(Clock::default()),
        [b' ' | b'T' | b't' | b',', time @ ..] => clock(time.trim_ascii_start()),
        _ => Err(Flaw::Unreadable),
    }
}

pub fn clock(text: &[u8]) -> Result<Clock, Flaw> {
    Reader(text).clock().ok_or(Flaw::BadClock)
}

/// Seconds east of UTC for `Z`, `UTC`, `+05:30` and the like.
pub fn offset(text: &[u8]) -> Option<i32> {
    let mut reader = Reader(text);
    let named = ["utc", "gmt", "z"].iter().any(|name| reader.eat_word(name));
    let sign = match reader.eat(b"+-") {
        Some(b'-') => -1,
        Some(_) => 1,
        None => return (named && reader.0.is_empty()).then_some(0),
    };
    let (hours, minutes, seconds) = match reader.digits() {
        both @ [_, _, _, _] => (number(&both[..2])?, number(&both[2..])?, 0),
        hours => (small(hours)?, reader.sexagesimal()?, reader.sexagesimal()?),
    };
    let valid = reader.0.is_empty() && hours <= 15 && minutes < 60 && seconds < 60;
    valid.then(|| sign * (hours * 3600 + minutes * 60 + seconds))
}

/// Whether it lies in the last microsecond of the year 9999, and has been rounded up.
pub fn is_last_instant(date: Date, clock: &Clock) -> bool {
    clock.micros == DAY && clock.rest < 0 && date == Date::MAX
}

/// Rounds through a double, ties to even, so that every digit agrees with PostgreSQL's reading.
pub fn round_to_micros(seconds: f64) -> i64 {
    (seconds * 1e6).round_ties_even() as i64
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn date(&mut self) -> Result<Date, Flaw> {
        let weekday = self.name(&WEEKDAYS);
        if weekday.is_some() {
            self.skip(b", ");
        }
        let (year, month, day) = self.date_pieces().ok_or(Flaw::Unreadable)?;
        if year.len() != 4 {
            return Err(Flaw::Ambiguous);
        }
        let year = number(year).filter(|&year| year > 0).ok_or(Flaw::NoSuchDay)?;
        let date = Date::new(year as i16, month as i8, day as i8).map_err(|_| Flaw::NoSuchDay)?;
        match weekday {
            Some(n) if n != i32::from(date.weekday().to_monday_one_offset()) => {
                Err(Flaw::NoSuchDay)
            }
            _ => Ok(date),
        }
    }

    /// The year's digits, the month and the day. In `03/02/2026` it is `03` that is taken for the
    /// year, and found too short.
    fn date_pieces(&mut self) -> Option<(&'a [u8], i32, i32)> {
        if let Some(month) = self.name(&MONTHS) {
            self.skip(b" -/.");
            let day = small(self.digits())?;
            self.skip_ordinal();
            return Some((self.last_year()?, month, day));
        }
        let first = self.digits();
        if first.len() == 8 {
            return Some((&first[..4], number(&first[4..6])?, number(&first[6..])?));
        }
        self.skip_ordinal();
        let separator = self.eat(b"-/. ");
        self.skip(b" ");
        let month = match self.name(&MONTHS) {
            Some(month) if first.len() <= 2 => {
                return Some((self.last_year()?, month, small(first)?));
            }
            Some(month) => month,
            None => small(self.digits())?,
        };
        self.eat(&[separator?])?;
        let last = self.digits();
        let day = if first.len() == 4 { small(last)? } else { number(last)? };
        Some((first, month, day))
    }

    fn last_year(&mut self) -> Option<&'a [u8]> {
        self.skip(b" -/.,");
        Some(self.digits()).filter(|year| matches!(year.len(), 2 | 4))
    }

    fn clock(&mut self) -> Option<Clock> {
        let first = self.digits();
        let (mut hour, mut minute, mut second) = (None, None, None);
        if first.len() == 6 {
            [hour, minute, second] = [0, 2, 4].map(|at| number(&first[at..at + 2]));
        } else if self.0.starts_with(b":") {
            minute = Some(self.sexagesimal()?);
            if self.0.starts_with(b":") {
                second = Some(self.sexagesimal()?);
            }
        }
        let mut hour = hour.or_else(|| small(first))?;
        let has_fraction = second.is_some() && self.eat(b".,").is_some();
        let (fraction, rest) = if has_fraction { self.fraction()? } else { (0, 0) };
        self.skip(b" ");
        let after_noon = self.eat_word("pm");
        if after_noon || self.eat_word("am") {
            hour = Some(hour).filter(|&hour| hour <= 12)? % 12 + if after_noon { 12 } else { 0 };
            self.skip(b" ");
        } else if minute.is_none() {
            return None;
        }
        let (minute, second) = (minute.unwrap_or(0), second.unwrap_or(0));
        let micros = i64::from(hour * 3600 + minute * 60 + second) * SECOND + fraction;
        let offset = if self.0.is_empty() { None } else { Some(offset(self.0)?) };
        let valid = minute < 60 && second <= 60 && (hour < 24 || micros == DAY);
        valid.then_some(Clock { micros, rest, offset })
    }

    /// In microseconds, and the rest.
    fn fraction(&mut self) -> Option<(i64, i64)> {
        let digits = self.digits();
        if digits.len() <= 6 {
            return Some((i64::from(number(digits)?) * 10_i64.pow(6 - digits.len() as u32), 0));
        }
        // A double cannot tell digits beyond these apart.
        let mut text = [b'0'; 32];
        text[0] = b'.';
        text[1..].iter_mut().zip(digits).for_each(|(place, &digit)| *place = digit);
        let text = str::from_utf8(&text).ok()?;
        let micros = round_to_micros(text.parse().ok()?);
        Some((micros, text[1..10].parse::<i64>().ok()? - micros * 1000))
    }

    /// The number after a colon, or 0 if there is no colon.
    fn sexagesimal(&mut self) -> Option<i32> {
        if self.eat(b":").is_some() { small(self.digits()) } else { Some(0) }
    }

    /// Takes one of `names`, cut to no fewer than three letters, and gives its place from 1.
    fn name(&mut self, names: &[&str]) -> Option<i32> {
        let length = self.0.iter().take_while(|b| b.is_ascii_alphabetic()).count();
        let (word, rest) = Some(self.0.split_at(length)).filter(|_| length >= 3)?;
        let place = names.iter().position(|name| {
            name.as_bytes().get(..length).is_some_and(|start| start.eq_ignore_ascii_case(word))
        })?;
        self.0 = rest;
        Some(place as i32 + 1)
    }

    fn skip_ordinal(&mut self) {
        if self.0.first().is_some_and(u8::is_ascii_alphabetic) {
            let _ = ["st", "nd", "rd", "th"].iter().any(|ending| self.eat_word(ending));
        }
    }

    fn digits(&mut self) -> &'a [u8] {
        let digits;
        (digits, self.0) = leading_digits(self.0);
        digits
    }

    fn eat(&mut self, any_of: &[u8]) -> Option<u8> {
        let (&byte, rest) = self.0.split_first().filter(|(byte, _)| any_of.contains(byte))?;
        self.0 = rest;
        Some(byte)
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let split = self.0.split_at_checked(word.len());
        let found = split.filter(|(start, _)| start.eq_ignore_ascii_case(word.as_bytes()));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }

    fn skip(&mut self, any_of: &[u8]) {
        while self.eat(any_of).is_some() {}
    }
}

fn number(digits: &[u8]) -> Option<i32> {
    let value = || digits.iter().fold(0, |n, digit| n * 10 + i32::from(digit - b'0'));
    (1..=6).contains(&digits.len()).then(value)
}

fn small(digits: &[u8]) -> Option<i32> {
    number(digits).filter(|_| digits.len() <= 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_iso_timestamp_with_any_one_byte_changed_is_read_as_any_moment_is_or_not_at_all() {
        let (mut random, mut read) = (fastrand::Rng::with_seed(1), 0);
        for (place, byte) in (0..19).flat_map(|place| (0..=255).map(move |byte| (place, byte))) {
            let (year, month, day) = (random.u16(..10_000), random.u8(1..=12), random.u8(1..=31));
            let (hour, minute, second) = (random.u8(..24), random.u8(..60), random.u8(..60));
            let mut text =
                format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                    .into_bytes();
            let was = std::mem::replace(&mut text[place], byte);
            let Some(found) = iso_timestamp(&text) else { continue };

            let Moment { date, clock } = moment(&text).ok().expect("the general way reads it");

            let micros = found.time().duration_since(Time::midnight()).as_micros();
            assert_eq!((found.date(), micros), (date, clock.micros.into()));
            assert!(byte == was || byte == b'T' || (byte.is_ascii_digit() && was.is_ascii_digit()));
            read += 1;
        }
        assert!(read > 80, "{read}");
    }
}

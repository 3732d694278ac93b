//! A column's numbers, under each notation that can read them all.

use crate::convert::notation::{Amount, Marks, NOTATIONS, Notation};
use crate::convert::number::Numbers;
use crate::convert::written::without_leading_zeros;
use crate::{Decimal, Format, Kind, Spelling};
use std::collections::BTreeMap;

/// Longer runs of digits are identifiers, and are more than a float or a spreadsheet keeps.
const DIGITS: usize = 15;
/// A column with more whole parts than this is not one of versions.
const MOST_MAJORS: usize = 200;

/// What the database can store.
#[derive(Clone, Copy)]
pub struct Holds {
    /// A decimal of any length.
    pub long_decimals: bool,
    pub nan: bool,
    pub infinity: bool,
}

pub struct Numerals {
    /// Never empty.
    pub readings: Vec<Reading>,
    /// Its notation is not the source's: it has one of its own, or is not text.
    pub is_fixed: bool,
    /// The first value that has a mark.
    pub example: Option<String>,
    pub currency: Option<char>,
    /// Some value is more than digits in brackets or before a dash, as footnotes and codes are.
    has_plain: bool,
    has_special: bool,
    /// For each whole part, the shortest fraction, and the longest that ends in a zero. `None` once
    /// a value is unlike a version number.
    majors: Option<BTreeMap<String, (String, String)>>,
    is_typed: bool,
    holds: Holds,
}

pub struct Reading {
    /// `None` for those that the job states.
    pub marks: Option<Marks>,
    numbers: Numbers,
    pub facts: Facts,
    /// Of the current part's values, and the last of them.
    sums: (f64, f64),
}

/// Of one value, or of any of them.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// The most digits before and after the point.
    digits: (usize, usize),
    is_no_integer: bool,
    is_long: bool,
    has_exponent: bool,
    is_no_float: bool,
    /// It cannot be a code or a list, as `192.168.100.200` and `101,102` can.
    pub is_no_code: bool,
    /// It cannot be a list of two, as `1,2` and `19,90` can.
    pub is_no_pair: bool,
}

impl Numerals {
    pub fn new(format: &Format, has_own_marks: bool, spelling: Spelling, holds: Holds) -> Self {
        let is_typed = spelling != Spelling::Text;
        let is_fixed = is_typed || has_own_marks || format.thousands.is_some();
        let reading = |marks, notation| Reading {
            marks,
            numbers: Numbers::new(notation, false),
            facts: Facts::default(),
            sums: (0.0, 0.0),
        };
        let is_open = |marks: &Marks| format.stated_decimal.as_ref().is_none_or(|it| it == marks.0);
        let readings = match (is_fixed, spelling) {
            (_, Spelling::Json | Spelling::Sheet) => vec![reading(None, Notation::default())],
            (true, _) => vec![reading(None, Notation::of(format))],
            (false, _) => (NOTATIONS.into_iter().filter(is_open))
                .map(|marks| reading(Some(marks), Notation::new(marks.0, marks.1)))
                .collect(),
        };
        let (example, currency, has_plain, has_special) = Default::default();
        let majors = (!is_typed).then(BTreeMap::new);
        Self {
            readings,
            is_fixed,
            example,
            currency,
            has_plain,
            has_special,
            majors,
            is_typed,
            holds,
        }
    }

    /// Drops the readings under which `text` is no number, unless that is all of them.
    pub fn take(&mut self, text: &[u8]) -> bool {
        let Some(Amount { negative, currency, digits }) = Amount::of(text) else { return false };
        if digits.starts_with(char::is_alphabetic) {
            let special = str::from_utf8(text).ok().and_then(|it| it.parse::<f64>().ok());
            let is_held = |it: f64| if it.is_nan() { self.holds.nan } else { self.holds.infinity };
            self.has_special |= special.is_some_and(is_held);
            return special.is_some_and(is_held);
        }
        let is_other_currency = currency.zip(self.currency).is_some_and(|(a, b)| a != b);
        if is_other_currency || text.starts_with(b"+") || self.is_code(digits) {
            return false;
        }
        let is_marked = !digits.bytes().all(|byte| byte.is_ascii_digit());
        let (mut all, mut bare) = ([None; NOTATIONS.len()], None);
        for (reading, read) in self.readings.iter_mut().zip(&mut all) {
            let (decimal, thousands) = reading.marks.unwrap_or((".", None));
            // A mark that the value lacks makes no difference.
            let is_grouped = thousands.is_some_and(|it| digits.contains(it) || !digits.is_ascii());
            *read = match bare {
                Some((mark, read)) if !is_grouped && (mark == decimal || !is_marked) => read,
                _ => (reading.numbers.decimal(text, None).ok())
                    .and_then(|it| facts(it, digits, is_grouped, self.is_typed, self.holds)),
            };
            bare = if is_grouped { bare } else { Some((decimal, *read)) };
        }
        if all.iter().all(Option::is_none) {
            return false;
        }
        let mut all = all.into_iter();
        self.readings
            .retain_mut(|reading| all.next().flatten().map(|it| reading.add(it)).is_some());
        self.currency = self.currency.or(currency);
        self.has_plain |= is_marked || !matches!(text, [b'(', ..] | [.., b'-']);
        if is_marked {
            self.example.get_or_insert_with(|| digits.into());
            self.note_version(digits, negative || currency.is_some());
        }
        true
    }

    /// A leading zero, a bare exponent or four groups suggest a telephone number, a code or an address.
    fn is_code(&self, digits: &str) -> bool {
        matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..] | [.., b'.' | b','])
            || (digits.contains(['e', 'E'])
                && !digits.contains(['.', ',', '+', '-'])
                && !self.is_typed)
            || (digits.len() >= 13
                && digits.split('.').filter(|it| it.parse::<u8>().is_ok()).count() == 4)
    }

    fn note_version(&mut self, digits: &str, is_amount: bool) {
        let Some(majors) = &mut self.majors else { return };
        let is_part = |it: &str| it.len() <= 4 && it.parse::<u16>().is_ok();
        let parts = digits.split_once('.').filter(|(major, minor)| {
            is_part(major) && is_part(minor) && (minor.len() == 1 || !minor.starts_with('0'))
        });
        let Some((major, minor)) = parts.filter(|_| !is_amount && majors.len() <= MOST_MAJORS)
        else {
            return self.majors = None;
        };
        let (shortest, padded) =
            majors.entry(major.into()).or_insert((minor.into(), String::new()));
        if minor.len() < shortest.len() {
            *shortest = minor.into();
        }
        if minor.ends_with('0') && minor.len() > padded.len() {
            *padded = minor.into();
        }
    }

    /// Two values such as 3.9 and 3.10. A program writes all of its zeros or none, so the zero counts.
    pub fn versions(&self) -> Option<[String; 2]> {
        let mut all = self.majors.iter().flatten();
        let (major, (shortest, padded)) = all.find(|(_, it)| it.0.len() < it.1.len())?;
        Some([shortest, padded].map(|minor| format!("{major}.{minor}")))
    }

    pub fn under(&self, marks: Marks) -> Option<&Reading> {
        self.readings.iter().find(|reading| reading.marks.is_none_or(|own| own == marks))
    }

    /// The first reading under a decimal mark.
    pub fn with_decimal(&self, mark: &str) -> Option<(Marks, Facts)> {
        self.readings.iter().find_map(|it| Some((it.marks.filter(|it| it.0 == mark)?, it.facts)))
    }

    /// `None` if no type of number holds them all.
    pub fn kind(&self, marks: Marks) -> Option<Kind> {
        let facts = self.under(marks).filter(|_| self.has_plain)?.facts;
        let is_decimal = !self.has_special && (!facts.is_long || self.holds.long_decimals);
        match () {
            () if !facts.is_no_integer && !self.has_special => {
                Some(Kind::Integer { min: i64::MIN, max: i64::MAX })
            }
            () if (facts.has_exponent || !is_decimal) && !facts.is_no_float => Some(Kind::Float64),
            () => is_decimal.then(|| self.decimal(marks)),
        }
    }

    pub fn decimal(&self, marks: Marks) -> Kind {
        let digits = self.under(marks).map(|reading| reading.facts.digits);
        Kind::Decimal {
            digits: digits.map(|(whole, scale)| ((whole + scale) as u32, scale as i32)),
        }
    }

    /// Whether the last value is the sum of the part's others.
    pub fn ends_in_sum(&self) -> bool {
        let is_sum = |(all, last): (f64, f64)| (all - 2.0 * last).abs() < 1e-9 * last.abs();
        self.readings.iter().any(|reading| is_sum(reading.sums))
    }

    pub fn forget_sums(&mut self) {
        self.readings.iter_mut().for_each(|reading| reading.sums = (0.0, 0.0));
    }
}

impl Reading {
    fn add(&mut self, (new, value): (Facts, f64)) {
        let all = &mut self.facts;
        all.digits = (all.digits.0.max(new.digits.0), all.digits.1.max(new.digits.1));
        all.is_no_integer |= new.is_no_integer;
        all.is_long |= new.is_long;
        all.has_exponent |= new.has_exponent;
        all.is_no_float |= new.is_no_float;
        all.is_no_code |= new.is_no_code;
        all.is_no_pair |= new.is_no_pair;
        self.sums = (self.sums.0 + value, value);
    }
}

/// Also gives about the number's value. `None` if no column of numbers could hold it.
fn facts(
    number: Decimal,
    written: &str,
    is_grouped: bool,
    is_typed: bool,
    holds: Holds,
) -> Option<(Facts, f64)> {
    let Decimal { negative, whole, fraction } = number;
    let has_exponent = written.contains(['e', 'E']);
    let is_long = whole.len() + fraction.len() > DIGITS;
    let is_whole = fraction.is_empty() && !has_exponent;
    let is_integer = is_whole && (!is_long || number.to_string().parse::<i64>().is_ok());
    let is_float = !is_long || is_float(number);
    if is_long && (is_whole && !is_typed || !(is_integer || is_float || holds.long_decimals)) {
        return None;
    }
    let is_no_list = negative || fraction == b"00" || (whole.is_empty() && fraction.len() > 1);
    let facts = Facts {
        digits: (whole.len(), fraction.len()),
        is_no_integer: !is_integer,
        is_long,
        has_exponent,
        is_no_float: !is_float,
        is_no_code: !fraction.is_empty() || (is_grouped && whole.len() % 3 != 0),
        is_no_pair: is_grouped || (!fraction.is_empty() && is_no_list),
    };
    let digits = whole.iter().chain(fraction);
    let size = digits.fold(0.0, |sum, digit| sum * 10.0 + f64::from(digit - b'0'))
        / 10_f64.powi(fraction.len() as i32);
    Some((facts, if negative { -size } else { size }))
}

/// Whether a float gives its digits back.
fn is_float(number: Decimal) -> bool {
    let all = [number.whole, number.fraction].concat();
    let digits = without_leading_zeros(&all);
    let Some(last) = digits.iter().rposition(|digit| *digit != b'0') else { return true };
    let float = number.to_string().parse::<f64>().unwrap_or_default().abs();
    let spelled = format!("{float:.*e}", last.min(40));
    let shortest = format!("{float:e}");
    let is_same = |text: &str| {
        text.bytes()
            .take_while(|b| *b != b'e')
            .filter(u8::is_ascii_digit)
            .eq(digits[..=last].iter().copied())
    };
    float.is_normal() && (is_same(&spelled) || is_same(&shortest))
}

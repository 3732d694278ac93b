//! Integers, exact decimals and floats.

use super::notation::{Notation, readings};
use super::written::{Written, rounded, split_sign, without_leading_zeros, without_trailing_zeros};
use crate::{Decimal, Far, Format, Kind, Problem};
use std::str::FromStr;

/// Keeps a few bytes of input from standing for gigabytes of zeros.
const MAX_EXPONENT: u32 = 1_000;
/// The limits of PostgreSQL's `numeric`, the widest type of any target.
pub const MAX_WHOLE_DIGITS: usize = 131_072;
pub const MAX_FRACTION_DIGITS: usize = 16_383;

#[derive(Default)]
pub struct Numbers {
    notation: Notation,
    /// Digits past a column's scale are rounded away.
    rounds: bool,
    /// The number without its thousands marks, and with a point for its decimal mark.
    plain: Vec<u8>,
    /// The digits of a number whose exponent has been resolved.
    shifted: Vec<u8>,
    rounded: Vec<u8>,
}

impl Numbers {
    pub fn new(notation: Notation, rounds: bool) -> Self {
        Self { notation, rounds, ..Self::default() }
    }

    pub fn of(format: &Format) -> Self {
        Self::new(Notation::of(format), format.round)
    }

    pub fn set_notation(&mut self, notation: Notation) {
        self.notation = notation;
    }

    pub fn decimal_mark(&self) -> &'static str {
        self.notation.decimal_mark()
    }

    /// Whether numbers have a decimal point and no thousands mark.
    #[inline]
    pub fn is_usual(&self) -> bool {
        self.notation.is_usual()
    }

    #[inline]
    pub fn integer(&mut self, text: &[u8], min: i64, max: i64) -> Result<i64, Problem> {
        match short_integer(text) {
            Some(n) if (min..=max).contains(&n) => Ok(n),
            _ => self.any_integer(text, min, max),
        }
    }

    fn any_integer(&mut self, text: &[u8], min: i64, max: i64) -> Result<i64, Problem> {
        let invalid = |complaint: String| Err(Problem::with("invalid_integer", text, complaint));
        let Some(number) = self.notation.plain(text, &mut self.plain).and_then(Written::parse)
        else {
            return Err(self.notation.unreadable("invalid_integer", text));
        };
        let (mut whole, fraction) = match number.exponent {
            None => (number.whole, number.fraction),
            Some(by) if by.unsigned_abs() > MAX_EXPONENT => return Err(exponent_too_large(text)),
            Some(by) if may_have_lost_digits(text, &number, by) => {
                return invalid(
                    "has an exponent, so a spreadsheet may have rounded it; write it in full"
                        .into(),
                );
            }
            Some(by) => number.shift(by, &mut self.shifted),
        };
        let is_whole = without_trailing_zeros(fraction).is_empty();
        // A point before three digits may part thousands.
        let doubt = || {
            let readings = (fraction.len() == 3).then(|| readings(text));
            readings.filter(|it| it.len() > 1).map(|it| it.join(", or "))
        };
        if self.notation.is_unsettled
            && let Some(readings) = doubt()
        {
            return invalid(format!("has two readings; it is {readings}"));
        }
        if !is_whole && !self.rounds {
            return invalid(match doubt() {
                Some(readings) => format!("is not a whole number; it is {readings}"),
                None => "is not a whole number; correct it, use a decimal column, or set \
                         format.round = true"
                    .into(),
            });
        }
        if !is_whole {
            whole = rounded((whole, fraction), 0, &mut self.rounded).0;
        }
        let sign = if number.negative { -1 } else { 1 };
        let push =
            |n: i64, digit: &u8| n.checked_mul(10)?.checked_add(sign * i64::from(digit - b'0'));
        whole.iter().try_fold(0, push).filter(|n| (min..=max).contains(n)).ok_or_else(|| {
            out_of_range(text, &format!("is outside the column's range, {min} to {max}"))
        })
    }

    #[inline]
    pub fn decimal<'a>(
        &'a mut self,
        text: &'a [u8],
        digits: Option<(u32, i32)>,
    ) -> Result<Decimal<'a>, Problem> {
        let Some(number) = self.notation.plain(text, &mut self.plain).and_then(Written::parse)
        else {
            return Err(self.notation.unreadable("invalid_number", text));
        };
        let (whole, fraction) = match number.exponent {
            None => (number.whole, number.fraction),
            Some(by) if by.unsigned_abs() <= MAX_EXPONENT => number.shift(by, &mut self.shifted),
            Some(_) => return Err(exponent_too_large(text)),
        };
        let (whole, fraction) = match digits {
            Some((_, scale)) if self.rounds && fraction.len() as i64 > i64::from(scale) => {
                rounded((whole, fraction), scale, &mut self.rounded)
            }
            _ => (whole, fraction),
        };
        let whole = without_leading_zeros(whole);
        if whole.len() > MAX_WHOLE_DIGITS || fraction.len() > MAX_FRACTION_DIGITS {
            return Err(too_many_digits(text));
        }
        let significant = without_trailing_zeros(fraction);
        if whole.is_empty() && significant.is_empty() {
            return Ok(Decimal { negative: false, whole, fraction });
        }
        if let Some((precision, scale)) = digits {
            // Both counts can be negative, as a scale can: 0.001 has -2 places before the point,
            // and 100 has -2 after it.
            let before = match whole {
                [] => without_leading_zeros(fraction).len() as i64 - fraction.len() as i64,
                _ => whole.len() as i64,
            };
            let after = match significant {
                [] => without_trailing_zeros(whole).len() as i64 - whole.len() as i64,
                _ => significant.len() as i64,
            };
            let too_large = before > i64::from(precision) - i64::from(scale);
            if too_large || after > i64::from(scale) {
                return Err(misfit(text, too_large, precision, scale));
            }
        }
        Ok(Decimal { negative: number.negative, whole, fraction })
    }

    /// An amount that is grouped as the server writes one is left to the server.
    pub fn money(&mut self, text: &[u8]) -> Result<String, Problem> {
        const DIGITS: Option<(u32, i32)> = Some((19, 2));
        let is_usual = self.is_usual();
        match self.decimal(text, DIGITS) {
            Err(problem) if problem.code == "invalid_number" && is_usual => {}
            amount => return amount.map(|amount| amount.to_string()),
        }
        // The server would round `$1,000.005`, and take `1,50` for 150.
        if text.is_ascii() {
            let amount: Vec<_> = text.iter().copied().filter(|b| !b"$()+- ".contains(b)).collect();
            Self::new(Notation::new(".", Some(",")), self.rounds).decimal(&amount, DIGITS)?;
        }
        Ok(String::from_utf8_lossy(text).into_owned())
    }

    pub fn float<T: FromStr + Into<f64> + Copy>(&mut self, text: &[u8]) -> Result<T, Problem> {
        let plain = self.notation.plain(text, &mut self.plain).unwrap_or_default();
        let Some(number) = str::from_utf8(plain).ok().and_then(|s| s.parse::<T>().ok()) else {
            return Err(self.notation.unreadable("invalid_number", text));
        };
        let wide: f64 = number.into();
        // Parsing saturates without a word, so only the digits tell 1e999 from Infinity.
        if (wide == 0.0 || wide.is_infinite())
            && let Some(written) = Written::parse(plain)
            && written.whole.iter().chain(written.fraction).any(|&digit| digit != b'0')
        {
            let how = if wide == 0.0 { "close to zero" } else { "large" };
            let bits = 8 * size_of::<T>();
            return Err(out_of_range(text, &format!("is too {how} for a {bits}-bit float")));
        }
        Ok(number)
    }
}

/// `NaN` and the infinities. `problem` is why `text` is no ordinary decimal.
#[cold]
pub fn far(text: &[u8], digits: Option<(u32, i32)>, problem: Problem) -> Result<Far, Problem> {
    let is_word = split_sign(text).1.iter().all(u8::is_ascii_alphabetic);
    let number =
        str::from_utf8(text).ok().filter(|_| is_word).and_then(|it| it.parse::<f64>().ok());
    match (number, digits) {
        (Some(number), Some((precision, scale))) if number.is_infinite() => {
            Err(misfit(text, true, precision, scale))
        }
        _ => number.map(Far::Number).ok_or(problem),
    }
}

/// The number that a database's float stands for, if arithmetic has left it with more decimals than
/// the column has: 2.97 for the 2.9699999999999998 that `0.99 * 3` gives.
///
/// A module may give its floats as text, so this goes by the text. It must be spelled exactly as a
/// float is, and come to few digits at the 15 to which SQLite and PostgreSQL round one.
#[inline]
pub fn without_float_error(kind: &Kind, text: &[u8]) -> Option<String> {
    const MOST_DIGITS: usize = 13;
    let scale = match *kind {
        _ if text.len() < 17 => return None,
        Kind::Integer { .. } => 0,
        Kind::Decimal { digits: Some((_, scale)) } => scale,
        _ => return None,
    };
    let written = Written::parse(text)?;
    let places = without_trailing_zeros(written.fraction).len() as i64;
    if places - i64::from(written.exponent.unwrap_or(0)) <= i64::from(scale) {
        return None;
    }
    let digits = |text: &[u8]| Written::parse(text).map(|it| it.significant());
    let float: f64 = str::from_utf8(text).ok()?.parse().ok()?;
    let rounded = format!("{float:.14e}");
    let is_float = digits(format!("{float:e}").as_bytes())? == digits(text)?;
    let is_short = digits(rounded.as_bytes())?.len() <= MOST_DIGITS;
    rounded.parse::<f64>().ok().filter(|_| is_float && is_short).map(|meant| meant.to_string())
}

/// Whether the zeros that an exponent stands for may hide digits. R writes a round number as `1e+05`,
/// but a spreadsheet or `%g` writes 123456789012 as `1.23457E+11`.
fn may_have_lost_digits(text: &[u8], number: &Written, exponent: i32) -> bool {
    let is_from_spreadsheet =
        text.windows(2).any(|pair| pair == b"E+") && (!number.fraction.is_empty() || exponent > 10);
    i64::from(exponent) > number.fraction.len() as i64
        && (is_from_spreadsheet || number.significant().len() >= 6)
}

/// A plain integer of at most 18 digits, which cannot overflow.
#[inline(always)]
pub fn short_integer(text: &[u8]) -> Option<i64> {
    let (negative, digits) = split_sign(text);
    if !(1..=18).contains(&digits.len()) {
        return None;
    }
    let push = |n: i64, b: &u8| b.is_ascii_digit().then(|| n * 10 + i64::from(b - b'0'));
    digits.iter().try_fold(0, push).map(|n| if negative { -n } else { n })
}

#[cold]
fn out_of_range(text: &[u8], complaint: &str) -> Problem {
    Problem::with("out_of_range", text, format!("{complaint}; correct it, or widen the column"))
}

#[cold]
fn exponent_too_large(text: &[u8]) -> Problem {
    let complaint = format!("has an exponent beyond ±{MAX_EXPONENT}; write it in full");
    Problem::with("out_of_range", text, complaint)
}

#[cold]
fn too_many_digits(text: &[u8]) -> Problem {
    let complaint = format!(
        "has over {MAX_WHOLE_DIGITS} digits before the point or {MAX_FRACTION_DIGITS} after it; \
         load it as text"
    );
    Problem::with("out_of_range", text, complaint)
}

#[cold]
fn misfit(text: &[u8], too_large: bool, precision: u32, scale: i32) -> Problem {
    let column = format!("decimal({precision},{scale})");
    if too_large {
        return out_of_range(text, &format!("is too large for {column}"));
    }
    let complaint = format!(
        "has more decimal places than {column} keeps; set format.round = true, or raise the \
         column's scale"
    );
    Problem::with("too_many_decimals", text, complaint)
}

//! Integers, exact decimals and floats.

use super::text::{OR_NULL, leading_digits};
use crate::{Decimal, Far, Format, Kind, Problem};
use std::str::FromStr;

/// Keeps a few bytes of input from standing for gigabytes of zeros.
const MAX_EXPONENT: u32 = 1_000;
/// The limits of PostgreSQL's `numeric`, the widest type of any target.
pub const MAX_WHOLE_DIGITS: usize = 131_072;
pub const MAX_FRACTION_DIGITS: usize = 16_383;

pub struct Numbers {
    notation: Notation,
    /// The number without its thousands marks, and with a point for its decimal mark.
    plain: Vec<u8>,
    /// The digits of a number whose exponent has been resolved.
    shifted: Vec<u8>,
}

impl Numbers {
    pub fn new(format: &Format) -> Self {
        let thousands = match format.thousands.as_deref() {
            // Spreadsheets write no-break spaces, which nobody can tell from plain ones.
            Some(" ") => vec![" ".into(), "\u{a0}".into(), "\u{202f}".into()],
            mark => mark.map(String::from).into_iter().collect(),
        };
        let notation = Notation { comma: format.decimal == ",", thousands };
        Self { notation, plain: Vec::new(), shifted: Vec::new() }
    }

    /// Whether numbers have a decimal point and no thousands mark.
    #[inline]
    pub fn is_usual(&self) -> bool {
        !self.notation.comma && self.notation.thousands.is_empty()
    }

    #[inline]
    pub fn integer(&mut self, text: &[u8], min: i64, max: i64) -> Result<i64, Problem> {
        match short_integer(text) {
            Some(n) if (min..=max).contains(&n) => Ok(n),
            _ => self.any_integer(text, min, max),
        }
    }

    fn any_integer(&mut self, text: &[u8], min: i64, max: i64) -> Result<i64, Problem> {
        let invalid = |complaint| Err(Problem::with("invalid_integer", text, complaint));
        let Some(number) = self.notation.plain(text, &mut self.plain).and_then(Written::parse)
        else {
            return Err(self.notation.unreadable("invalid_integer", text));
        };
        if number.exponent.is_some() {
            return invalid(
                "has an exponent, so a spreadsheet may have rounded it; write it in full",
            );
        }
        if !without_trailing_zeros(number.fraction).is_empty() {
            return invalid("is not a whole number; correct it, or use a decimal column");
        }
        let sign = if number.negative { -1 } else { 1 };
        let push =
            |n: i64, digit: &u8| n.checked_mul(10)?.checked_add(sign * i64::from(digit - b'0'));
        number.whole.iter().try_fold(0, push).filter(|n| (min..=max).contains(n)).ok_or_else(|| {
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

    /// An amount with its currency's signs is left to the server, which knows no notation but its own.
    pub fn money(&mut self, text: &[u8]) -> Result<String, Problem> {
        const DIGITS: Option<(u32, i32)> = Some((19, 2));
        let is_usual = self.is_usual();
        match self.decimal(text, DIGITS) {
            Err(problem) if problem.code == "invalid_number" && is_usual => {}
            amount => return amount.map(|amount| amount.to_string()),
        }
        // The server would round `$1.005`, and take `1,50` for 150.
        if text.is_ascii() {
            let amount: Vec<_> = text.iter().copied().filter(|b| !b"$()+- ".contains(b)).collect();
            let grouped = Format { thousands: Some(",".into()), ..Format::default() };
            Self::new(&grouped).decimal(&amount, DIGITS)?;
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
    let digits = |text: &[u8]| {
        let Written { whole, fraction, .. } = Written::parse(text)?;
        Some(without_trailing_zeros(without_leading_zeros(&[whole, fraction].concat())).to_vec())
    };
    let float: f64 = str::from_utf8(text).ok()?.parse().ok()?;
    let rounded = format!("{float:.14e}");
    let is_float = digits(format!("{float:e}").as_bytes())? == digits(text)?;
    let is_short = digits(rounded.as_bytes())?.len() <= MOST_DIGITS;
    rounded.parse::<f64>().ok().filter(|_| is_float && is_short).map(|meant| meant.to_string())
}

/// The job's marks for decimals and thousands.
struct Notation {
    comma: bool,
    thousands: Vec<String>,
}

impl Notation {
    /// The number in the default notation, or `None` if a mark is out of place.
    #[inline]
    fn plain<'a>(&self, text: &'a [u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        if !self.comma && self.thousands.is_empty() {
            Some(text)
        } else {
            self.rewrite(text, buffer)
        }
    }

    fn rewrite<'a>(&self, text: &[u8], plain: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let (negative, unsigned) = split_sign(text);
        let (first, mut rest) = leading_digits(unsigned);
        plain.clear();
        plain.push(if negative { b'-' } else { b'+' });
        plain.extend_from_slice(first);

        // Groups are threes (1,234,567), or twos before a last three as in India (12,34,567).
        let (mut inner, mut last) = (None, None);
        while let Some(after) = self.thousands.iter().find_map(|m| rest.strip_prefix(m.as_bytes()))
        {
            if last.is_some_and(|size| *inner.get_or_insert(size) != size) {
                return None;
            }
            let group;
            (group, rest) = leading_digits(after);
            plain.extend_from_slice(group);
            last = Some(group.len());
        }
        let size = inner.unwrap_or(3);
        let leads = matches!(first, [b'1'..=b'9', ..]) && first.len() <= size;
        if last.is_some_and(|last| last != 3 || !(2..=3).contains(&size) || !leads) {
            return None;
        }
        match rest {
            [b'.', ..] if self.comma => return None,
            [b',', fraction @ ..] if self.comma => {
                plain.push(b'.');
                plain.extend_from_slice(fraction);
            }
            _ => plain.extend_from_slice(rest),
        }
        Some(plain)
    }

    #[cold]
    fn unreadable(&self, code: &'static str, text: &[u8]) -> Problem {
        let written = String::from_utf8_lossy(split_sign(text).1);
        let is_mark = |c: char| ",.' _’\u{a0}\u{202f}".contains(c);
        let marks_to_blame = written.contains(|c: char| c.is_ascii_digit())
            && written.chars().all(|c| c.is_ascii_digit() || is_mark(c));
        if !marks_to_blame {
            return Problem::with(code, text, format!("is not a number; {OR_NULL}"));
        }
        let decimal = if self.comma { "," } else { "." };
        let thousands =
            self.thousands.first().map_or("no".into(), |mark| format!("{mark:?} as the"));
        let complaint = format!(
            "is not a number with {decimal:?} as the decimal mark and {thousands} thousands mark; \
             correct it, or set format.decimal and format.thousands to match the input"
        );
        Problem::with(code, text, complaint)
    }
}

/// The pieces of a number in the default notation.
struct Written<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: Option<i32>,
}

impl<'a> Written<'a> {
    #[inline]
    fn parse(text: &'a [u8]) -> Option<Self> {
        let (negative, unsigned) = split_sign(text);
        let (whole, rest) = leading_digits(unsigned);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), leading_digits);
        let exponent = match rest {
            [] => None,
            [b'e' | b'E', exponent @ ..] => Some(saturating_exponent(exponent)?),
            _ => return None,
        };
        (whole.len() + fraction.len() > 0).then_some(Self { negative, whole, fraction, exponent })
    }

    /// The digits before and after the point, once it has moved `by` places to the right.
    fn shift<'b>(&self, by: i32, digits: &'b mut Vec<u8>) -> (&'b [u8], &'b [u8]) {
        let point = self.whole.len() as isize + by as isize;
        digits.clear();
        digits.resize(point.min(0).unsigned_abs(), b'0');
        digits.extend_from_slice(self.whole);
        digits.extend_from_slice(self.fraction);
        let point = point.max(0).unsigned_abs();
        digits.resize(digits.len().max(point), b'0');
        digits.split_at(point)
    }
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

fn saturating_exponent(text: &[u8]) -> Option<i32> {
    let (negative, unsigned) = split_sign(text);
    let (digits @ [_, ..], []) = leading_digits(unsigned) else { return None };
    let push = |n: i32, digit: &u8| n.saturating_mul(10).saturating_add((digit - b'0').into());
    let size = digits.iter().fold(0, push);
    Some(if negative { -size } else { size })
}

#[inline]
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

#[inline]
fn without_leading_zeros(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().position(|&digit| digit != b'0').unwrap_or(digits.len())..]
}

#[inline]
fn without_trailing_zeros(digits: &[u8]) -> &[u8] {
    &digits[..digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)]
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
        "has more decimal places than {column} keeps; round it, or raise the column's scale"
    );
    Problem::with("too_many_decimals", text, complaint)
}

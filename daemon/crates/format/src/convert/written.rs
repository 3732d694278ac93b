//! The digits of a number in the default notation, and moving or rounding them.

use super::text::leading_digits;

/// The pieces of a number in the default notation.
pub struct Written<'a> {
    pub negative: bool,
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    pub exponent: Option<i32>,
}

impl<'a> Written<'a> {
    #[inline]
    pub fn parse(text: &'a [u8]) -> Option<Self> {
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
    pub fn shift<'b>(&self, by: i32, digits: &'b mut Vec<u8>) -> (&'b [u8], &'b [u8]) {
        let point = self.whole.len() as isize + by as isize;
        digits.clear();
        digits.resize(point.min(0).unsigned_abs(), b'0');
        digits.extend_from_slice(self.whole);
        digits.extend_from_slice(self.fraction);
        let point = point.max(0).unsigned_abs();
        digits.resize(digits.len().max(point), b'0');
        digits.split_at(point)
    }

    /// Its digits from the first that is not zero to the last.
    pub fn significant(&self) -> Vec<u8> {
        without_trailing_zeros(without_leading_zeros(&[self.whole, self.fraction].concat()))
            .to_vec()
    }
}

/// The digits before and after the point, rounded to `scale` places. A half goes away from zero, as
/// it does in SQL.
#[cold]
pub fn rounded<'b>(
    (whole, fraction): (&[u8], &[u8]),
    scale: i32,
    digits: &'b mut Vec<u8>,
) -> (&'b [u8], &'b [u8]) {
    // The zero in front takes a carry.
    *digits = [b"0", whole, fraction].concat();
    let point = 1 + whole.len();
    let kept = point.saturating_add_signed(scale as isize).min(digits.len());
    let goes_up = digits.get(kept).is_some_and(|first_lost| *first_lost >= b'5');
    digits.truncate(kept);
    if goes_up && let Some(last) = digits.iter().rposition(|digit| *digit != b'9') {
        digits[last] += 1;
        digits[last + 1..].fill(b'0');
    }
    digits.resize(kept.max(point), b'0');
    digits.split_at(point)
}

fn saturating_exponent(text: &[u8]) -> Option<i32> {
    let (negative, unsigned) = split_sign(text);
    let (digits @ [_, ..], []) = leading_digits(unsigned) else { return None };
    let push = |n: i32, digit: &u8| n.saturating_mul(10).saturating_add((digit - b'0').into());
    let size = digits.iter().fold(0, push);
    Some(if negative { -size } else { size })
}

#[inline]
pub fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

#[inline]
pub fn without_leading_zeros(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().position(|&digit| digit != b'0').unwrap_or(digits.len())..]
}

#[inline]
pub fn without_trailing_zeros(digits: &[u8]) -> &[u8] {
    &digits[..digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)]
}

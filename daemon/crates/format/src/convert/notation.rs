//! The marks and signs with which people write numbers.

use super::text::{leading_digits, or_null};
use super::written::{Written, split_sign};
use crate::{Format, Problem};

/// A decimal mark, and a thousands mark if there is one.
pub type Marks = (&'static str, Option<&'static str>);

/// The notations that are recognized without being named. Each decimal mark comes first by itself.
pub const NOTATIONS: [Marks; 8] = [
    (".", None),
    (".", Some(",")),
    (".", Some("'")),
    (".", Some("’")),
    (".", Some(" ")),
    (",", None),
    (",", Some(".")),
    (",", Some(" ")),
];

/// Spreadsheets write no-break spaces, which nobody can tell from plain ones.
const SPACES: [char; 3] = [' ', '\u{a0}', '\u{202f}'];
const MINUS: [char; 2] = ['-', '\u{2212}'];

/// The marks for decimals and thousands.
#[derive(Clone, Default)]
pub struct Notation {
    comma: bool,
    thousands: Vec<String>,
    /// Nothing has shown yet whether a point parts decimals or thousands.
    pub is_unsettled: bool,
}

impl Notation {
    pub fn new(decimal: &str, thousands: Option<&str>) -> Self {
        let thousands = match thousands {
            Some(" ") => SPACES.map(String::from).into(),
            mark => mark.map(String::from).into_iter().collect(),
        };
        Self { comma: decimal == ",", thousands, is_unsettled: false }
    }

    pub fn of(format: &Format) -> Self {
        let is_unsettled = format.assumed.is_mark_unsettled && format.stated_decimal.is_none();
        Self { is_unsettled, ..Self::new(&format.decimal, format.thousands.as_deref()) }
    }

    pub fn decimal_mark(&self) -> &'static str {
        if self.comma { "," } else { "." }
    }

    /// Whether numbers have a decimal point and no thousands mark.
    #[inline]
    pub fn is_usual(&self) -> bool {
        !self.comma && self.thousands.is_empty()
    }

    /// The number in the default notation, or `None` if a mark or a sign is out of place.
    #[inline]
    pub fn plain<'a>(&self, text: &'a [u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        match split_sign(text) {
            (_, [b'0'..=b'9', .., b'0'..=b'9'] | [b'0'..=b'9']) if self.is_usual() => Some(text),
            (negative, digits @ ([b'0'..=b'9', .., b'0'..=b'9'] | [b'0'..=b'9'])) => {
                self.rewrite(negative, digits, buffer)
            }
            _ => {
                let Amount { negative, digits, .. } = Amount::of(text)?;
                self.rewrite(negative, digits.as_bytes(), buffer)
            }
        }
    }

    fn rewrite<'a>(
        &self,
        negative: bool,
        unsigned: &[u8],
        plain: &'a mut Vec<u8>,
    ) -> Option<&'a [u8]> {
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
    pub fn unreadable(&self, code: &'static str, text: &[u8]) -> Problem {
        let readings = readings(text);
        if readings.is_empty() {
            return Problem::with(code, text, format!("is not a number; {}", or_null(text)));
        }
        let decimal = self.decimal_mark();
        let thousands =
            self.thousands.first().map_or("no".into(), |mark| format!("{mark:?} as the"));
        let complaint = format!(
            "is not a number with {decimal:?} as the decimal mark and {thousands} thousands mark; \
             it is {}",
            readings.join(", or ")
        );
        Problem::with(code, text, complaint)
    }
}

/// Whether `text` is a number such as `1.250`, whose point could part decimals or thousands.
pub fn has_doubtful_point(text: &[u8]) -> bool {
    let digits = text.contains(&b'.').then(|| Amount::of(text.trim_ascii())).flatten();
    matches!(
        digits.map(|it| it.digits.as_bytes()),
        Some([b'1'..=b'9', whole @ .., b'.', a, b, c])
            if whole.len() <= 2 && whole.iter().chain([a, b, c]).all(u8::is_ascii_digit)
    )
}

/// What `text` is under each decimal mark that can read it, with the keys for that.
#[cold]
pub fn readings(text: &[u8]) -> Vec<String> {
    let read = |&(decimal, thousands): &Marks| {
        let mut buffer = Vec::new();
        let plain = Notation::new(decimal, thousands).plain(text, &mut buffer)?;
        Written::parse(plain).filter(|_| plain.len() <= 60)?;
        let number = String::from_utf8_lossy(plain.strip_prefix(b"+").unwrap_or(plain));
        let thousands = thousands.map(|mark| format!(" and format.thousands = \"{mark}\""));
        Some(format!(
            "{number} with format.decimal = \"{decimal}\"{}",
            thousands.unwrap_or_default()
        ))
    };
    NOTATIONS.chunk_by(|a, b| a.0 == b.0).filter_map(|alike| alike.iter().find_map(read)).collect()
}

/// A number as accounts write it: `(12.50)`, `12.50-`, `-$5`, `3,50 €`.
pub struct Amount<'a> {
    pub negative: bool,
    pub currency: Option<char>,
    /// With their marks.
    pub digits: &'a str,
}

impl<'a> Amount<'a> {
    /// `None` if it has two signs, or two currencies.
    #[inline(never)]
    pub fn of(text: &'a [u8]) -> Option<Self> {
        let mut rest = str::from_utf8(text).ok()?;
        let (mut negative, mut currency) = (None, None);
        loop {
            let (mut inner, first, last) =
                (rest.chars(), rest.chars().next()?, rest.chars().last()?);
            let is_second = if (first, last) == ('(', ')') {
                (_, _) = (inner.next(), inner.next_back());
                negative.replace(true).is_some()
            } else if MINUS.contains(&first) || first == '+' {
                negative.replace(inner.next() != Some('+')).is_some()
            } else if MINUS.contains(&last) {
                inner.next_back();
                negative.replace(true).is_some()
            } else if is_currency(first) {
                currency.replace(inner.next()?).is_some()
            } else if is_currency(last) {
                currency.replace(inner.next_back()?).is_some()
            } else {
                return Some(Self { negative: negative == Some(true), currency, digits: rest });
            };
            if is_second {
                return None;
            }
            rest = if currency.is_some() {
                inner.as_str().trim_matches(SPACES)
            } else {
                inner.as_str()
            };
        }
    }
}

/// The signs of whole units. A cent's would change the amount.
fn is_currency(sign: char) -> bool {
    matches!(sign, '$' | '£' | '¥' | '฿' | '￥' | '\u{20a0}'..='\u{20c0}')
}

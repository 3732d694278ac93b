//! What a column asks of a value beyond its kind.

use crate::{Particulars, Type};
use longshore_format::Problem;
use longshore_model::text::{abridged, some_of};
use std::borrow::Cow;
use std::fmt::Display;

#[derive(Debug, PartialEq)]
pub enum Fit {
    Any,
    Text(Text),
    /// `binary` would pad a shorter value.
    Bytes {
        least: u32,
        most: u32,
    },
    /// `most` is for the part before the point.
    Unsigned {
        most: u128,
    },
    /// `tinyint(1)` holds more than true and false.
    Flag {
        min: i64,
        max: i64,
    },
    /// The server takes 1 to 99 for years of two centuries.
    Year,
    /// This many decimals of a second.
    Seconds {
        digits: u32,
        rounds: bool,
    },
    /// MySQL's own, which keeps numbers as floats or in 64 bits.
    Json,
}

#[derive(Debug, PartialEq)]
pub struct Text {
    pub charset: Charset,
    pub charset_name: String,
    pub collation: String,
    pub most_bytes: Option<u32>,
    /// It is a `char`, which gives no spaces at the end back.
    pub is_padded: bool,
    pub members: Option<Members>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Charset {
    Utf8,
    /// UTF-8 of up to three bytes for a character.
    BasicPlane,
    /// That is Windows-1252.
    Latin1,
    Ascii,
    /// Only the server knows just what it holds.
    Other,
}

/// Of an `enum` or a `set`.
#[derive(Debug, PartialEq)]
pub struct Members {
    pub labels: Vec<String>,
    pub is_set: bool,
}

impl Fit {
    #[inline(always)]
    pub fn of(ty: &Type) -> &Self {
        ty.particulars.get().unwrap_or(&Self::Any)
    }

    pub fn on(self, ty: Type) -> Type {
        Type { particulars: Particulars::new(self), ..ty }
    }
}

impl Charset {
    pub fn named(name: &str) -> Self {
        match name {
            "utf8mb4" => Self::Utf8,
            "utf8" | "utf8mb3" => Self::BasicPlane,
            "latin1" => Self::Latin1,
            "ascii" => Self::Ascii,
            _ => Self::Other,
        }
    }
}

impl Text {
    /// The text as the column will give it back.
    #[inline]
    pub fn fitted<'a>(&self, text: &'a str) -> Result<Cow<'a, str>, Problem> {
        if let Some(members) = &self.members {
            return members.fitted(text);
        }
        let text = if self.is_padded { text.trim_end_matches(' ') } else { text };
        let length = match self.charset {
            Charset::Utf8 | Charset::Other => Some(text.len()),
            _ if text.is_ascii() => Some(text.len()),
            Charset::BasicPlane => text.chars().all(|c| c.len_utf8() < 4).then_some(text.len()),
            Charset::Latin1 => match encoding_rs::WINDOWS_1252.encode(text) {
                (bytes, _, false) => Some(bytes.len()),
                _ => None,
            },
            Charset::Ascii => None,
        };
        match (length, self.most_bytes.filter(|_| self.charset != Charset::Other)) {
            (None, _) => {
                let complaint = format!(
                    "has a character that the column's character set, {}, lacks; remove it, or make \
                     the column utf8mb4",
                    self.charset_name
                );
                Err(refusal("unstorable", text, &complaint))
            }
            (Some(length), Some(most)) if length > most as usize => {
                Err(too_long(text, length, most))
            }
            _ => Ok(text.into()),
        }
    }
}

impl Members {
    /// The server would take a number for a label's place, and any spelling that its collation equates.
    fn fitted<'a>(&self, text: &'a str) -> Result<Cow<'a, str>, Problem> {
        // The catalog shows ? for a character outside the basic plane.
        let shown = |c: char| if c.len_utf8() < 4 { c } else { '?' };
        let place = |label: &str| {
            let exact = self.labels.iter().position(|it| it == label);
            let alike =
                || self.labels.iter().position(|it| it.chars().eq(label.chars().map(shown)));
            exact.or_else(alike).ok_or_else(|| {
                let complaint = format!(
                    "is not among the column's values, {}; correct it, or add it to the column",
                    some_of(&self.labels)
                );
                refusal("invalid_value", label, &complaint)
            })
        };
        if !self.is_set {
            return place(text).map(|_| text.into());
        }
        let given = text.split(',').filter(|_| !text.is_empty());
        let mut given =
            given.map(|it| Ok((place(it)?, it))).collect::<Result<Vec<_>, Problem>>()?;
        given.sort_by_key(|(place, _)| *place);
        given.dedup();
        Ok(Vec::from_iter(given.iter().map(|(_, label)| *label)).join(",").into())
    }
}

/// Refuses a document with a number that [`Fit::Json`] would round.
pub fn check_numbers(json: &str) -> Result<(), Problem> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let mut numbers = json.split(|c: char| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_quoted || !(c.is_ascii_digit() || "+-.eE".contains(c))
    });
    let digits = |number: &str| {
        let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    let is_rounded = |number: &&str| {
        number.len() > 15
            && number.parse::<i64>().is_err()
            && number.parse::<u64>().is_err()
            && number.parse::<f64>().is_ok_and(|it| digits(&format!("{it:e}")) != digits(number))
            && digits(number).len() > 17
    };
    numbers.find(is_rounded).map_or(Ok(()), |number| {
        let complaint =
            "has more digits than MySQL's json keeps; quote it, or make the column text";
        Err(refusal("unstorable", number, complaint))
    })
}

#[cold]
pub fn refusal(code: &'static str, value: impl Display, complaint: &str) -> Problem {
    Problem { code, message: format!("{:?} {complaint}", abridged(&value.to_string(), 60)) }
}

#[cold]
pub fn too_long(value: impl Display, length: usize, most: u32) -> Problem {
    let complaint =
        format!("has {length} bytes and the column takes {most}; shorten it or widen the column");
    refusal("text_too_long", value, &complaint)
}

//! What is said of a date or a timestamp that cannot be read.

use super::moment::Flaw;
use super::text::or_null;
use super::{epoch, pattern};
use crate::Problem;
use crate::looks::{SKIP_TOTAL, is_total};

/// What the value should have been.
pub struct Expected<'a> {
    pub code: &'static str,
    pub example: &'static str,
    /// The key for a pattern of this type.
    pub key: &'static str,
    /// The pattern that the job has given, and under which key.
    pub pattern: Option<(&'static str, &'a str)>,
}

#[cold]
pub fn unreadable(text: &[u8], expected: Expected, flaw: Flaw) -> Problem {
    let Expected { code, example, key, pattern } = expected;
    let or_null = or_null(text);
    let others = pattern::fitting(text).map(|it| format!("{it:?}")).collect::<Vec<_>>();
    let others = others.join(" or ");
    let is_serial = matches!(text, [b'2'..=b'5', _, _, _, _] | [b'2'..=b'5', _, _, _, _, b'.', ..])
        && text[..5].iter().all(u8::is_ascii_digit);
    let complaint = match (flaw, pattern, epoch::likely_unit(text)) {
        _ if is_total(text) => format!("is not {example}; {SKIP_TOTAL}"),
        (.., Some(unit)) => {
            format!("is not {example}; if it counts from 1970, set format.{key} = {unit:?}")
        }
        _ if is_serial => format!(
            "is not {example}; if it is a spreadsheet's number for a day, load the workbook \
             itself, or export it with its cells formatted as dates"
        ),
        (Flaw::NoSuchDay, ..) => format!("is not a day of the calendar; {or_null}"),
        (_, Some((key, pattern)), _) if !others.is_empty() => format!(
            "is not valid under format.{key} {pattern:?}; correct it, or give its field \
             date_format = {others} under format.field"
        ),
        (_, Some((key, pattern)), _) => {
            format!("is not valid under format.{key} {pattern:?}, nor {example}; {or_null}")
        }
        (Flaw::Ambiguous, None, _) => {
            let remedy = match others.as_str() {
                "" => format!("set format.{key} to a pattern that reads it, or correct it"),
                _ => format!("set format.date_format = {others}"),
            };
            let complaint = format!(
                "does not say which of its numbers are the day, the month and the full year; \
                 {remedy}"
            );
            return Problem::with("ambiguous_date", text, complaint);
        }
        (Flaw::BadClock, None, _) => {
            format!("has no valid time or offset after its date; correct it, or set format.{key}")
        }
        (Flaw::Unreadable, None, _) => format!("is not {example}; set format.{key}, {or_null}"),
    };
    Problem::with(code, text, complaint)
}

//! A cell's value, as it is written in a line.

use calamine::{DataRef, ExcelDateTime, ExcelDateTimeType};
use jiff::SignedDuration;
use std::io::Write;

const DAY_MILLIS: f64 = 86_400_000.0;
/// Excel shows no date from the year 10000 on. This is in its 1904 system, which comes to that sooner.
const DAYS_1904: f64 = 2_957_004.0;
const DAYS_1900: f64 = 2_958_466.0;

/// What a cell's number format says about its value. It never rounds one.
#[derive(Default)]
pub enum Look {
    #[default]
    Plain,
    /// At least so many decimals, as in `0.00`.
    Decimals(usize),
    /// A code such as `00000` or `000-00-0000`. Each `None` is a digit.
    Code(Vec<Option<char>>),
    /// A date that is shown with its time.
    Clock,
}

impl Look {
    pub fn of(format: &str) -> Self {
        let (mut marks, mut chars, mut is_quoted) = (Vec::new(), format.chars(), false);
        while let Some(char) = chars.next() {
            match char {
                '"' => is_quoted = !is_quoted,
                _ if is_quoted => marks.push(Some(char)),
                '\\' => marks.push(chars.next()),
                '0' => marks.push(None),
                '-' | ' ' | '(' | ')' | '/' | '+' => marks.push(Some(char)),
                _ => return Self::of_other(format),
            }
        }
        if marks.iter().filter(|mark| mark.is_none()).count() > 1 {
            Self::Code(marks)
        } else {
            Self::Plain
        }
    }

    fn of_other(format: &str) -> Self {
        let decimals = format.strip_prefix("0.").or(format.strip_prefix("#,##0."));
        match decimals.filter(|zeros| zeros.bytes().all(|byte| byte == b'0')) {
            Some(zeros) => Self::Decimals(zeros.len()),
            None if format.to_lowercase().contains("h:mm") => Self::Clock,
            None => Self::Plain,
        }
    }
}

/// Writes nothing for an empty cell.
pub fn write(value: &DataRef, look: &Look, out: &mut Vec<u8>) {
    match value {
        DataRef::Empty => {}
        DataRef::String(text) => quoted(text, out),
        DataRef::SharedString(text) => quoted(text, out),
        DataRef::Int(number) => _ = write!(out, "{number}"),
        DataRef::Float(value) => number(*value, look, out),
        DataRef::Bool(truth) => out.extend(if *truth { &b"TRUE"[..] } else { b"FALSE" }),
        DataRef::DateTime(value) => moment(value, look, out),
        DataRef::DateTimeIso(text) => bare(&text.replace('T', " "), out),
        DataRef::DurationIso(text) => match text.parse::<SignedDuration>() {
            Ok(duration) => clock(duration.as_millis() as i64, out),
            Err(_) => quoted(text, out),
        },
        DataRef::Error(error) => {
            bare(&format!("#{}", error.to_string().trim_start_matches('#')), out)
        }
    }
}

fn quoted(text: &str, out: &mut Vec<u8>) {
    if !text.is_empty() {
        out.push(b'"');
        for piece in text.split_inclusive('"') {
            out.extend_from_slice(piece.as_bytes());
            out.extend(piece.ends_with('"').then_some(b'"'));
        }
        out.push(b'"');
    }
}

fn bare(text: &str, out: &mut Vec<u8>) {
    out.extend(text.trim().replace([',', '"', '\r', '\n'], " ").bytes());
}

fn number(value: f64, look: &Look, out: &mut Vec<u8>) {
    let start = out.len();
    let is_short = value == 0.0 || (1e-9..1e21).contains(&value.abs());
    _ = if is_short { write!(out, "{value}") } else { write!(out, "{value:e}") };
    match look {
        Look::Decimals(least) if is_short => {
            let point = out[start..].iter().position(|byte| *byte == b'.');
            out.extend((point.is_none() && *least > 0).then_some(b'.'));
            let has = point.map_or(0, |point| out.len() - start - point - 1);
            out.extend((has..*least).map(|_| b'0'));
        }
        Look::Code(marks) if out[start..].iter().all(u8::is_ascii_digit) => {
            let digits = out.split_off(start);
            quoted(&code(marks, &digits), out);
        }
        _ => {}
    }
}

/// Digits that the marks have no room for go before the first.
fn code(marks: &[Option<char>], digits: &[u8]) -> String {
    let room = marks.iter().filter(|mark| mark.is_none()).count();
    let zeros = std::iter::repeat_n(b'0', room.saturating_sub(digits.len()));
    let mut digits = zeros.chain(digits.iter().copied()).map(char::from);
    let (mut shown, mut next) = (String::new(), 1 + digits.clone().count() - room);
    for mark in marks {
        match mark {
            Some(char) => shown.push(*char),
            None => shown.extend(digits.by_ref().take(std::mem::replace(&mut next, 1))),
        }
    }
    shown
}

fn moment(value: &ExcelDateTime, look: &Look, out: &mut Vec<u8>) {
    let days = value.as_f64();
    let is_1904 = *value == ExcelDateTime::new(days, ExcelDateTimeType::DateTime, true);
    if value.is_duration() || (0.0..1.0).contains(&days) {
        return clock((days * DAY_MILLIS).round() as i64, out);
    }
    if !(0.0..if is_1904 { DAYS_1904 } else { DAYS_1900 }).contains(&days) {
        // That is what Excel shows, and it is rejected as an error is.
        return out.extend(b"########");
    }
    let (year, month, day, hour, minute, second, milli) = value.to_ymd_hms_milli();
    _ = write!(out, "{year:04}-{month:02}-{day:02}");
    let millis = ((i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second)) * 1000
        + i64::from(milli);
    if millis > 0 || matches!(look, Look::Clock) {
        out.push(b' ');
        clock(millis, out);
    }
}

fn clock(millis: i64, out: &mut Vec<u8>) {
    let (sign, seconds) = (if millis < 0 { "-" } else { "" }, millis.unsigned_abs() / 1000);
    _ = write!(out, "{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if millis % 1000 != 0 {
        _ = write!(out, ".{:03}", millis.unsigned_abs() % 1000);
    }
}

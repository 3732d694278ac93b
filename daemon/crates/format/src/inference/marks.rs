//! Which marks a source has for decimals and thousands.

use super::column::Column;
use crate::convert::notation::{Marks, NOTATIONS};
use crate::problem::{Excerpt, flag};
use crate::{Conventions, Format};
use longshore_model::fault::{Fault, Result};

pub struct Choice {
    pub marks: Marks,
    /// The job, a value or the delimiter has shown the decimal mark.
    pub is_settled: bool,
}

impl Choice {
    /// Refuses a source in which a column would hold other numbers under another decimal mark.
    pub fn of(format: &Format, columns: &[Column], delimiters: &[String]) -> Result<Self> {
        let witnesses =
            || columns.iter().filter(|it| it.is_witness() && it.numerals.example.is_some());
        let has_commas = delimiters == [","];
        let only = |mark, other| {
            let alone = witnesses().filter(move |it| it.numerals.with_decimal(other).is_none());
            alone.filter_map(move |it| Some(it.numerals.with_decimal(mark)?.1))
        };
        let shows_point = only(".", ",").any(|facts| facts.is_no_code);
        // Between commas, `"1,2"` is as likely a list.
        let shows_comma = only(",", ".").any(|it| it.is_no_code && (it.is_no_pair || !has_commas));
        let decimal = match (format.stated_decimal.as_deref(), shows_point, shows_comma) {
            (Some(","), ..) | (None, false, true) => Some(","),
            (Some(_), ..) | (None, true, false) => Some("."),
            _ => None,
        };
        let Some(decimal) = decimal else {
            // Nobody writes decimal commas between commas without it showing.
            let is_usual = has_commas && only(",", ".").next().is_none();
            let mut doubtful = witnesses().filter(|it| it.is_clean() && !is_usual);
            if let Some(fault) = doubtful.find_map(|it| two_readings(it, has_commas)) {
                return Err(fault);
            }
            let decimal = if shows_comma && delimiters == [";"] { "," } else { "." };
            let marks = if shows_comma { with_thousands(decimal, columns) } else { (".", None) };
            return Ok(Self { marks, is_settled: shows_comma });
        };
        Ok(Self { marks: with_thousands(decimal, columns), is_settled: true })
    }

    pub fn conventions(&self, format: &Format, delimiters: &[String]) -> Conventions {
        if format.thousands.is_some() {
            return Conventions::default();
        }
        let (decimal, thousands) = self.marks;
        let is_inferred = thousands.is_some() || decimal != format.decimal;
        let only = delimiters.first().filter(|it| delimiters.len() == 1 && !it.is_empty());
        let has_semicolons = delimiters.iter().any(|it| it == ";");
        // Between semicolons a decimal point is not taken for granted either.
        let is_kept = if decimal == "," { is_inferred } else { self.is_settled && has_semicolons };
        Conventions {
            decimal: is_kept.then(|| decimal.into()),
            thousands: thousands.map(String::from),
            marks_go_with: only.filter(|_| is_inferred).cloned(),
            is_mark_unsettled: !self.is_settled && has_semicolons,
            ..Conventions::default()
        }
    }
}

/// The thousands mark under which the most columns are numbers.
fn with_thousands(decimal: &'static str, columns: &[Column]) -> Marks {
    let score = |marks: &Marks| {
        let fits = |column: &&Column| {
            let is_bare = column.numerals.under((decimal, None)).is_some();
            // Beside decimal commas, `123.456` is no code.
            let is_sure = |facts: super::numerals::Facts| facts.is_no_code || marks.1 == Some(".");
            column.numerals.under(*marks).is_some_and(|it| is_bare || is_sure(it.facts))
        };
        columns.iter().filter(|it| it.is_witness() && it.is_clean()).filter(fits).count()
    };
    let all = NOTATIONS.into_iter().filter(|marks| marks.0 == decimal);
    all.rev().max_by_key(score).unwrap_or((decimal, None))
}

fn two_readings(column: &Column, has_commas: bool) -> Option<Fault> {
    let example = column.numerals.example.as_deref()?;
    let [(point, _), (comma, _)] =
        [column.numerals.with_decimal(".")?, column.numerals.with_decimal(",")?];
    // `1 250` is the same number under both, and between commas `"1,250"` may well be text.
    if !example.contains('.') && (has_commas || !example.contains(',')) {
        return None;
    }
    let why = format!(
        "{} in the field {} has two readings, and no other value settles it",
        Excerpt(example.as_bytes()),
        Excerpt(column.name.trim().as_bytes())
    );
    let [point, comma] =
        [point, comma].map(|it| format!("{} for {}", flags(it), read(example, it)));
    Some(Fault::job(why).advise(format!("Add {point}, or {comma}.")))
}

/// Those that give the marks to the whole source.
pub fn flags((decimal, thousands): Marks) -> String {
    match (decimal, thousands) {
        (".", Some(thousands)) => flag("--thousands", thousands),
        (_, Some(thousands)) => format!("--decimal {decimal} {}", flag("--thousands", thousands)),
        (_, None) => format!("--decimal {decimal}"),
    }
}

/// The number that `digits` are under the marks.
pub fn read(digits: &str, (decimal, _): Marks) -> String {
    let kept = digits.chars().filter(|c| c.is_ascii_digit() || decimal.contains(*c));
    kept.take(40).collect::<String>().replace(',', ".")
}

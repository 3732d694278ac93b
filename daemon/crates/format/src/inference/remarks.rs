//! What the summary says of a column whose type may come as a surprise.

use super::column::{Column, Sort};
use super::dates::Order;
use super::marks::{self, Choice};
use crate::convert::notation::Marks;
use crate::problem::{Excerpt, flag};
use longshore_model::text::abridged;
use serde_json::json;

pub fn of_typed(column: &Column) -> Option<String> {
    Some(format!(
        "{} has amounts in {}, which is not stored",
        name(column),
        column.numerals.currency?
    ))
}

/// `None` unless the column is almost one of numbers or dates.
pub fn of_text(
    column: &Column,
    all: &[Column],
    choice: &Choice,
    order: Option<Order>,
) -> Option<String> {
    let name = name(column);
    if let Some((stray, line)) = column.strays.iter().find(|it| !column.markers.contains(&&*it.0)) {
        let is_rare = column.sort.is_some() && column.fitting > column.strays.len() as u64;
        let stray = Excerpt(stray.as_bytes());
        return is_rare.then(|| format!("{name} is text because of {stray} on line {line}"));
    }
    let (wanted, mut ways) = match column.sort? {
        Sort::Number if column.has_versions() => {
            let [short, padded] = column.numerals.versions()?;
            let way = flag("--set", &format!("format.types.{}=decimal", key(column)));
            let why = format!("{name} is text, since {short} and {padded} look like versions");
            return Some(format!("{why}; for numbers, drop the table and add {way}"));
        }
        Sort::Number => ("numbers", for_numbers(column, all, choice)?),
        Sort::Moment => ("dates", for_dates(column, all, order)),
        Sort::Truth => ("booleans", vec![String::new()]),
        Sort::Json | Sort::Bytes => return None,
    };
    for way in &mut ways {
        *way = format!("{} {way}", for_nulls(column, all)).trim().to_owned();
    }
    let ways = Some(ways.join(", or ")).filter(|it| !it.is_empty())?;
    Some(format!("{name} is text; for {wanted}, drop the table and add {ways}"))
}

fn for_numbers(column: &Column, all: &[Column], choice: &Choice) -> Option<Vec<String>> {
    let numerals = &column.numerals;
    let readings = [".", ","].into_iter().filter_map(|mark| Some(numerals.with_decimal(mark)?.0));
    let mut readings: Vec<_> = readings.collect();
    if choice.is_settled && readings.len() > 1 {
        readings.retain(|marks| marks.0 == choice.marks.0);
    }
    let Some(example) = numerals.example.as_deref().filter(|_| !numerals.is_fixed) else {
        return numerals.kind(choice.marks).map(|_| vec![String::new()]);
    };
    readings.retain(|marks| numerals.kind(*marks).is_some());
    readings.dedup_by_key(|marks| marks::read(example, *marks));
    if readings == [choice.marks] {
        return Some(vec![String::new()]);
    }
    let way = |marks: Marks| {
        let would_change = |other: &Column| {
            let numerals = &other.numerals;
            other.kind(choice.marks, None).is_some()
                && numerals.example.is_some()
                && (marks.0 != choice.marks.0 || numerals.under(marks).is_none())
        };
        let flags = match all.iter().any(would_change) {
            true => {
                let thousands = own(column, "thousands", marks.1.unwrap_or_default());
                format!("{} {thousands}", own(column, "decimal", marks.0))
            }
            false => marks::flags(marks),
        };
        match readings.len() {
            1 => flags,
            _ => format!("{flags} (to read {example} as {})", marks::read(example, marks)),
        }
    };
    (!readings.is_empty()).then(|| readings.iter().copied().map(way).collect())
}

fn for_dates(column: &Column, all: &[Column], order: Option<Order>) -> Vec<String> {
    if column.dates.kind(order).is_some() && column.dates.settled_order().is_some()
        || column.dates.patterns.is_empty()
    {
        return vec![String::new()];
    }
    let way = |pattern: &&str| {
        let needs_another = |other: &Column| {
            let patterns = &other.dates.patterns;
            other.sort == Some(Sort::Moment) && !patterns.is_empty() && !patterns.contains(pattern)
        };
        match all.iter().any(needs_another) {
            true => own(column, "date_format", pattern),
            false => flag("--date-format", pattern),
        }
    };
    column.dates.patterns.iter().map(way).collect()
}

/// `NA` may be Namibia in another column.
fn for_nulls(column: &Column, all: &[Column]) -> String {
    let is_value = |other: &Column| {
        other.sort.is_none() && other.markers.iter().any(|it| column.markers.contains(it))
    };
    if all.iter().any(is_value) {
        return own(column, "null", &json!(column.markers).to_string());
    }
    column.markers.iter().map(|marker| flag("--null", marker)).collect::<Vec<_>>().join(" ")
}

/// The flag that sets a key for this column's field alone.
fn own(column: &Column, setting: &str, value: &str) -> String {
    flag("--set", &format!("format.field.{}.{setting}={value}", key(column)))
}

fn key(column: &Column) -> String {
    let name = column.name.trim();
    let is_bare = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_bare { name.into() } else { json!(name).to_string() }
}

fn name(column: &Column) -> String {
    abridged(column.name.trim(), 100)
}

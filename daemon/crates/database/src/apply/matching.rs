//! When a name in a job or a header means a field or a column.

use crate::Table;
use longshore_format::naming::{loose, renamed};
use longshore_format::{Format, fold};

/// The place of `wanted` in `names`, regardless of letter case and surrounding spaces. An exact
/// match wins; two inexact ones are no match.
pub fn matching<'a>(wanted: &str, names: impl Iterator<Item = &'a str> + Clone) -> Option<usize> {
    let folded = fold(wanted);
    names.clone().position(|name| name == wanted).or_else(|| {
        let mut alike = names.enumerate().filter(|(_, name)| fold(name) == folded);
        alike.next().filter(|_| alike.next().is_none()).map(|(place, _)| place)
    })
}

pub fn column_named(table: &Table, name: &str) -> Option<usize> {
    matching(name, table.columns.iter().map(|column| column.name.as_str()))
}

/// Like [`matching`], but failing that, the one name that differs only in how it parts its words.
pub fn resembling(wanted: &str, names: &[String]) -> Option<usize> {
    matching(wanted, names.iter().map(String::as_str)).or_else(|| {
        let key = loose(wanted);
        let mut alike = (0..names.len()).filter(|place| loose(&names[*place]) == key);
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// The place that one of the `first` part's fields has in a `later` part, which may spell it otherwise.
pub fn later_place(
    format: &Format,
    first: &[String],
    field: usize,
    later: &[String],
) -> Option<usize> {
    matching(&first[field], later.iter().map(String::as_str)).or_else(|| {
        let (first, later) = (renamed(format, first), renamed(format, later));
        let place = resembling(&first[field], &later)?;
        (resembling(&later[place], &first) == Some(field)).then_some(place)
    })
}

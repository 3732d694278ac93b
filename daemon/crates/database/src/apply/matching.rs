//! When a name in a job or a header means a field or a column.

use crate::Table;
use longshore_format::fold;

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

//! Small pieces of SQL that every database spells alike.

use crate::TableName;
use longshore_model::state::RunId;

/// For the few places, all in DDL or procedural code, where a value cannot be bound.
pub(crate) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub(crate) fn joined<T: AsRef<str>>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let items: Vec<T> = items.into_iter().collect();
    items.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(separator)
}

/// What a guard says to another program that writes to the table, as a literal.
pub(crate) fn guard_message(table: &TableName, run: &RunId) -> String {
    literal(&format!("{table} is being loaded by Longshore run {run}"))
}

/// `sku = A1, qty = -3`. A column may have no name.
pub fn shown_row<'a>(cells: impl Iterator<Item = (&'a str, Option<String>)>) -> String {
    let cells = cells.map(|(name, value)| {
        let value = longshore_model::text::abridged(value.as_deref().unwrap_or("NULL"), 100);
        if name.is_empty() { value } else { format!("{name} = {value}") }
    });
    joined(cells, ", ")
}

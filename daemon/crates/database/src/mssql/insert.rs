//! An INSERT that counts its rows, and may give an identity column its values.

use crate::rules::BoundRule;
use crate::{Filled, Table};

/// An INSERT that leaves its row count in `@longshore_rows`. `@@ROWCOUNT` is that of the statement
/// itself, whatever its triggers did, which the counts that the server sends are not.
pub fn counted_insert(insert: &str, table: &Table, rule: &BoundRule) -> String {
    let insert = format!("{insert}; SET @longshore_rows = @@ROWCOUNT;");
    match identity_switch(table, rule) {
        Some(switch) => format!("{switch} ON; {insert} {switch} OFF;"),
        None => insert,
    }
}

/// What must be ON while a rule gives an identity column its value.
pub fn identity_switch(table: &Table, rule: &BoundRule) -> Option<String> {
    let mut filled = rule.values.iter().map(|value| table.columns[value.column].filled);
    let explicit = filled.any(|filled| filled == Filled::Sequence);
    explicit.then(|| format!("SET IDENTITY_INSERT {}", table.name.sql()))
}

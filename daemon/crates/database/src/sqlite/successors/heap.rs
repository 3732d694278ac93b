//! A successor without its INTEGER PRIMARY KEY, for rows that come in no order.
//!
//! With the key, each checkpoint would write most of the table again. Without it, the rows are appended,
//! and are sorted once at the end.

use super::design::{Design, define};
use crate::sqlite::connection::Sqlite;
use crate::{Marks, Presence, Session, TableName, joined};
use longshore_model::fault::Result;
use longshore_model::name::quote;

const KEY: &str = "SELECT name FROM pragma_table_info($1, 'main') WHERE pk > 0";
/// Generated columns are left out.
const COLUMNS: &str = "SELECT name FROM pragma_table_info($1, 'main')";
const SORTED: &str = "temp.longshore_sorted";

/// Takes the place of a successor that is empty.
pub fn make(db: &mut Sqlite, design: &Design, successor: &TableName) -> Result<()> {
    // AUTOINCREMENT needs its key.
    if design.counts { Ok(()) } else { make_anew(db, &design.without_primary_key(), successor) }
}

/// Gives a heap its key. Any other successor is left as it is.
pub fn sort(
    db: &mut Sqlite,
    design: &Design,
    target: &TableName,
    successor: &TableName,
) -> Result<()> {
    let mut names = |sql, table: &TableName| {
        let rows = db.query(sql, &[table.name.as_str().into()]);
        rows.map(|rows| joined(rows.iter().map(|row| quote(&row[0].string())), ", "))
    };
    let key = names(KEY, target)?;
    if key.is_empty() || !names(KEY, successor)?.is_empty() {
        return Ok(());
    }
    // Columns with no type change no value.
    let (columns, table) = (names(COLUMNS, successor)?, successor.sql());
    db.script(&format!(
        "CREATE TABLE {SORTED} ({columns}); INSERT INTO {SORTED} SELECT {columns} FROM {table} ORDER BY {key}"
    ))?;
    make_anew(db, design, successor)?;
    db.script(&format!(
        "INSERT INTO {table} ({columns}) SELECT * FROM {SORTED}; DROP TABLE {SORTED}"
    ))
}

fn make_anew(db: &mut Sqlite, design: &Design, successor: &TableName) -> Result<()> {
    let Presence::Marked(mark) = db.presence(successor)? else { return Ok(()) };
    let statements =
        [format!("DROP TABLE {}", successor.sql()), design.creation(&successor.name, &mark)];
    db.with(|db| define(db, &statements))
}

//! The `load` operator discards a record that repeats an earlier one.

use crate::rules::{ABSENT, Layout, RECORD, Slot};
use crate::{Database, TableName, joined};
use longshore_model::fault::Result;

/// Removes every record that equals an earlier one in all its fields, and says how many.
pub fn discard_copies(db: &mut dyn Database, layout: &Layout, work: &TableName) -> Result<u64> {
    let exactly = |slot: &Slot| layout.dialect.exactly(&slot.column, &slot.ty);
    let absent = layout.sparse.then(|| ABSENT.to_owned());
    let mut fields = Vec::from_iter(layout.slots.iter().map(exactly).chain(absent));
    // Equal records have one place, so each server can compare its own.
    if let Some(placement) = layout.placement(0)
        && db.lies_beside(work, &placement)?
    {
        fields.extend(placement.place.map(|place| place.name));
    }
    let (work, fields) = (work.sql(), joined(fields, ", "));
    let numbered = format!(
        "SELECT {RECORD}, row_number() OVER (PARTITION BY {fields} ORDER BY {RECORD}) AS n FROM {work}"
    );
    let copies = format!("SELECT {RECORD} FROM ({numbered}) AS numbered WHERE n > 1");
    db.execute(&format!("DELETE FROM {work} WHERE {RECORD} IN ({copies})"), &[])
}

//! Rejects, which name a row by its table and its key.

use crate::pairing::Pairing;
use crate::source::Row;
use longshore_database::apply::{Fields, RECORD, Refusal, Selection, Sql};
use longshore_database::{Database, TableName, shown_row};
use longshore_format::Problem;
use longshore_model::fault::Result;
use longshore_model::packed_rows::Cell;
use longshore_model::state::Reject;
use longshore_plugin_api::Field;
use std::collections::HashMap;

/// The most bytes of a value that are looked at, to show it.
const SHOWN: usize = 200;

/// `id = 7`, for a row that has a value for each slot.
pub fn key_of(pairing: &Pairing, row: &Row) -> String {
    let value = |cell: Cell| match cell {
        Cell::NULL => None,
        Cell::Text(text) => Some(String::from_utf8_lossy(&text[..text.len().min(SHOWN)]).into()),
        Cell::Typed(Field::Bytes(bytes)) => {
            Some(Field::Bytes(&bytes[..bytes.len().min(SHOWN)]).to_string())
        }
        Cell::Typed(field) => Some(field.to_string()),
    };
    let slots = pairing.shown_slots().into_iter();
    shown_row(slots.map(|slot| (&*pairing.column(slot).name, value(row[slot]))))
}

pub fn reject(
    pairing: &Pairing,
    record: u64,
    key: String,
    slot: usize,
    problem: Problem,
) -> Reject {
    Reject {
        field: Some(pairing.column(slot).name.clone()),
        code: problem.code.into(),
        message: for_copy(problem.message),
        ..blank(pairing, record, key)
    }
}

/// The converter's advice may name a key of `[format]`, which a copy has none of.
fn for_copy(message: String) -> String {
    match message
        .rsplit_once("; ")
        .filter(|(_, advice)| advice.contains("format.") || advice.contains("[format]"))
    {
        Some((complaint, _)) => {
            format!("{complaint}; correct it in the source, or change the column")
        }
        None => message,
    }
}

fn blank(pairing: &Pairing, record_no: u64, key: String) -> Reject {
    let (table, field, code, message) = Default::default();
    let source = pairing.source.name.to_string();
    Reject { table, source, record_no, line_no: 0, field, code, message, record: key }
}

/// For records that the target has refused, and that are staged in `work`.
pub fn rejects(
    db: &mut dyn Database,
    pairing: &Pairing,
    work: &TableName,
    refusals: &[Refusal],
) -> Result<Vec<Reject>> {
    let (layout, slots, mut rejects) = (&pairing.layout, pairing.shown_slots(), Vec::new());
    let values = slots.iter().map(|slot| &layout.slots[*slot]).map(|slot| {
        let text = layout.dialect.text_of(&slot.column, &slot.ty);
        format!(
            "CASE WHEN {} < {SHOWN} OR {} IS NULL THEN {text} ELSE '...' END",
            layout.dialect.size_of(&text),
            slot.column
        )
    });
    let values = Vec::from_iter(values).join(", ");
    for page in refusals.chunks(1000) {
        let selection = Selection::of(page.iter().map(|it| it.record).collect());
        let from = Sql::new(layout, Fields::Work).from(work, &selection);
        let rows = db.query(&format!("SELECT {RECORD}, {values} {from}"), &[])?;
        let keys: HashMap<_, _> = rows.iter().map(|row| (row[0].number(), &row[1..])).collect();
        rejects.extend(page.iter().map(|Refusal { record, reason, .. }| {
            let cells = slots.iter().zip(keys.get(record).copied().unwrap_or_default());
            let key =
                shown_row(cells.map(|(slot, value)| (&*pairing.column(*slot).name, value.shown())));
            let (field, code, message) =
                (reason.column.clone(), reason.code.clone(), reason.message.clone());
            Reject { field, code, message, ..blank(pairing, *record, key) }
        }));
    }
    Ok(rejects)
}

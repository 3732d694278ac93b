//! The columns of a work table.

use super::{Absence, Layout};
use crate::{OwnTypes, joined};
use longshore_format::Kind;
use longshore_model::text::digest;

/// The columns that follow the fields in a work table.
pub const RECORD: &str = "longshore_record";
pub const SOURCE: &str = "longshore_source";
pub const LINE: &str = "longshore_line";

/// Only in a sparse layout: a digit for each slot, 1 where the record lacks its field. It is NULL if
/// the record lacks nothing that is [noted](Absence::Noted).
pub const ABSENT: &str = "longshore_absent";

impl Layout {
    pub fn work_columns(&self) -> Vec<String> {
        let slots = self.slots.iter().map(|slot| slot.column.as_str());
        let absent = self.sparse.then_some(ABSENT);
        slots.chain([RECORD, SOURCE, LINE]).chain(absent).map(str::to_owned).collect()
    }

    /// The columns of a work table, or of a stream's scratch table, as CREATE TABLE lists them.
    pub fn work_definition(&self) -> String {
        let slots = self.slots.iter().map(|slot| format!("{} {}", slot.column, slot.ty.staged));
        let record = self.dialect.record_type();
        let OwnTypes { path, text, .. } = self.dialect.own_types();
        let absent = if self.sparse { format!(", {ABSENT} {text}") } else { String::new() };
        let slots = joined(slots, ", ");
        format!("{slots}, {RECORD} {record}, {SOURCE} {path}, {LINE} bigint{absent}")
    }

    /// Differs between two layouts that cannot share staged records. Lengths and ranges are left
    /// out, since widening a column is a way to mend a paused run.
    pub fn staged_digest(&self) -> String {
        let slots = self.slots.iter().enumerate().map(|(index, slot)| {
            let family = slot.ty.staged.split([' ', '(']).next().unwrap_or_default();
            let is_noted = self.sparse && self.absence(index) == Absence::Noted;
            let absent = if is_noted { " or absent" } else { "" };
            format!("{} {} {family}{absent}", slot.column, stored_word(&slot.ty.kind))
        });
        digest(&joined(slots, ", "))
    }
}

/// Open runs have stored digests that are made of these words, so none may change.
fn stored_word(kind: &Kind) -> &'static str {
    match kind {
        Kind::Integer { .. } => "Integer",
        Kind::Decimal { .. } => "Decimal",
        Kind::Float32 => "Float32",
        Kind::Float64 => "Float64",
        Kind::Boolean => "Boolean",
        Kind::Text { .. } => "Text",
        Kind::Date => "Date",
        Kind::Time => "Time",
        Kind::Timestamp => "Timestamp",
        Kind::TimestampTz => "TimestampTz",
        Kind::Uuid => "Uuid",
        Kind::Json => "Json",
        Kind::Bytes => "Bytes",
        Kind::Other | Kind::Compound(_) => "Other",
    }
}

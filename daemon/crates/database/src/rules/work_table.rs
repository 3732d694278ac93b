//! The columns of a work table.

use super::{Absence, Layout, Placement};
use crate::{OwnTypes, TableName, joined};
use longshore_format::Kind;
use longshore_model::text::digest;

/// The columns that follow the fields in a work table.
pub const RECORD: &str = "longshore_record";
pub const SOURCE: &str = "longshore_source";
pub const LINE: &str = "longshore_line";

/// Only in a sparse layout: a digit for each slot, 1 where the record lacks its field. It is NULL if
/// the record lacks nothing that is [noted](Absence::Noted).
pub const ABSENT: &str = "longshore_absent";

/// As text, it is the columns of a work table or of a stream's scratch table, as CREATE TABLE lists them.
pub struct WorkDefinition {
    columns: String,
    /// For the targets whose work tables lie beside them.
    placements: Vec<Placement>,
}

impl WorkDefinition {
    pub(crate) fn beside(&self, target: &TableName) -> Option<&Placement> {
        self.placements.iter().find(|placement| placement.target == *target)
    }
}

impl From<&str> for WorkDefinition {
    fn from(columns: &str) -> Self {
        Self { columns: columns.into(), placements: Vec::new() }
    }
}

impl std::ops::Deref for WorkDefinition {
    type Target = str;

    fn deref(&self) -> &str {
        &self.columns
    }
}

impl Layout {
    pub fn work_columns(&self) -> Vec<String> {
        let slots = self.slots.iter().map(|slot| slot.column.as_str());
        let absent = self.sparse.then_some(ABSENT);
        slots.chain([RECORD, SOURCE, LINE]).chain(absent).map(str::to_owned).collect()
    }

    pub fn work_definition(&self) -> WorkDefinition {
        let slots = self.slots.iter().map(|slot| format!("{} {}", slot.column, slot.ty.staged));
        let record = self.dialect.record_type();
        let OwnTypes { path, text, .. } = self.dialect.own_types();
        let absent = if self.sparse { format!(", {ABSENT} {text}") } else { String::new() };
        let slots = joined(slots, ", ");
        let columns = format!("{slots}, {RECORD} {record}, {SOURCE} {path}, {LINE} bigint{absent}");
        let placements = (0..self.targets.len()).filter_map(|target| self.placement(target));
        WorkDefinition { columns, placements: placements.filter(|it| it.is_staged).collect() }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Type;
    use crate::rules::Slot;
    use longshore_format::Compound;

    #[test]
    fn the_digest_of_staged_columns_is_what_open_runs_have_stored() {
        let types = [
            (Kind::Integer { min: 0, max: 9 }, "smallint"),
            (Kind::Decimal { digits: Some((8, 2)) }, "numeric(8,2)"),
            (Kind::Float32, "real"),
            (Kind::Float64, "double precision"),
            (Kind::Boolean, ""),
            (Kind::Text { max_chars: Some(3) }, "character varying"),
            (Kind::Date, "date"),
            (Kind::Time, "time(3) without time zone"),
            (Kind::Timestamp, "datetime2"),
            (Kind::TimestampTz, "timestamptz"),
            (Kind::Uuid, "uuid"),
            (Kind::Json, "text"),
            (Kind::Bytes, "bytea"),
            (Kind::Other, "text"),
            (Kind::Compound(Compound::Money), "text"),
        ];
        let slots = types.into_iter().enumerate().map(|(field, (kind, staged))| Slot {
            field,
            ty: Type::new(kind, staged.into(), String::new()),
            column: format!("c{field}"),
        });
        let (fields, targets, rules, reads_tables, sparse, is_keyed) = Default::default();
        let (dialect, slots) = (crate::postgres::DIALECT, slots.collect());
        let (is_followed, stamp, strays, late) = Default::default();
        let layout = Layout {
            dialect,
            fields,
            slots,
            targets,
            rules,
            reads_tables,
            sparse,
            is_keyed,
            is_followed,
            stamp,
            strays,
            late,
        };

        let spelled = "c0 Integer smallint, c1 Decimal numeric, c2 Float32 real, c3 Float64 double, \
            c4 Boolean , c5 Text character, c6 Date date, c7 Time time, c8 Timestamp datetime2, \
            c9 TimestampTz timestamptz, c10 Uuid uuid, c11 Json text, c12 Bytes bytea, c13 Other text, \
            c14 Other text";
        assert_eq!(layout.staged_digest(), digest(spelled));
    }
}

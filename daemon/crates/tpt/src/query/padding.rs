//! The blanks at the end of a CHAR column.
//!
//! PostgreSQL drops them when the column becomes text, and SQLite never has them. Only the source
//! knows which columns are CHARs, so the SQL asks it. A value is compared without them, and has a
//! second spelling for the places where they show.

use super::Translator;
use super::arithmetic::sqlite_failure;
use super::relation::{Relation, declared_width, folded};
use super::value::{Type, Value};
use longshore_job::Flavor;

const LOST: &str = "the blanks at the end of a CHAR would be lost in a subquery; put the function \
    in the outermost SELECT, or TRIM the column. Its length is";

impl Translator<'_> {
    /// A column. `table` is empty if it is written with none.
    pub(super) fn stored(&mut self, sql: String, table: &str, name: String) -> Value {
        let (table, own, mut widths) = (folded(table), folded(&name), Vec::new());
        let is_meant =
            |it: &&Relation| self.is_sqlite() && (table.is_empty() || it.called == table);
        for relation in self.scope.iter().rev().filter(is_meant) {
            if let Some((_, width)) = relation.columns.iter().find(|it| it.0 == own) {
                widths.extend(width.clone());
                break;
            }
            let column = format!("name = {} COLLATE NOCASE", Flavor::Sqlite.string(&own));
            widths.extend(relation.tables.iter().map(|it| declared_width(it, &column)));
        }
        let width = if widths.len() > 1 {
            Some(format!("coalesce({})", widths.join(", ")))
        } else {
            widths.pop()
        };
        self.widths.extend(width.clone());
        let whole = width.as_ref().map(|width| {
            let blanks = format!("printf('%*s', {width} - length({sql}), '')");
            format!("CASE WHEN length({sql}) < {width} THEN {sql} || {blanks} ELSE {sql} END")
        });
        Value { sql, name: Some(name), whole, width, ..Value::default() }
    }

    /// The width of a subquery's column. One that is computed from a CHAR has none that is fixed, so
    /// asking for it stops the query.
    pub(super) fn width_outside(&self, value: &Value) -> Option<String> {
        let Some(whole) = value.whole.as_ref().filter(|_| value.width.is_none()) else {
            return value.width.clone();
        };
        let inside = self.widths.iter().filter(|it| whole.contains(*it));
        let widths = String::from_iter(inside.map(|it| format!(", coalesce({it}, 0)")));
        let widest = format!("max(0, 0{widths})");
        Some(format!("CASE WHEN {widest} > 0 THEN {} ELSE 0 END", sqlite_failure(LOST, &widest)))
    }

    /// The value with its blanks, as the argument of a function that takes only text.
    pub(super) fn padded_text(&self, value: &Value) -> String {
        match value.padded.as_ref().or(value.whole.as_ref()) {
            Some(padded) => padded.clone(),
            None if self.may_be_char(value) => format!("textin(bpcharout({}))", value.sql),
            None => value.sql.clone(),
        }
    }

    /// The value with its blanks. In PostgreSQL that makes it text, whatever it was.
    pub(super) fn padded_value(&self, value: &Value) -> String {
        let sql = &value.sql;
        match value.padded.as_ref().or(value.whole.as_ref()) {
            Some(padded) => padded.clone(),
            // COALESCE gives a domain's base type.
            None if self.may_be_char(value) => format!(
                "CASE WHEN pg_typeof(coalesce({sql}, NULL)) <> CAST('bpchar' AS regtype) \
                 THEN CAST({sql} AS text) WHEN ({sql}) IS NOT NULL THEN concat({sql}) END"
            ),
            None => sql.clone(),
        }
    }

    /// A result that is one of `values`. `spell` writes it from their SQL.
    pub(super) fn choice(&self, values: &[Value], spell: impl Fn(Vec<String>) -> String) -> Value {
        let sql = spell(values.iter().map(|it| it.sql.clone()).collect());
        let is_text =
            |it: &Value| matches!(it.ty, Type::Text | Type::Unknown) && it.format.is_none();
        let padded = match values.iter().all(is_text) {
            true => spell(values.iter().map(|it| self.padded_value(it)).collect()),
            false => spell(values.iter().map(|it| it.with_padding().to_owned()).collect()),
        };
        Value::new(sql, Type::common(values)).padded_as(padded, values)
    }

    fn may_be_char(&self, value: &Value) -> bool {
        self.tables.flavor == Flavor::Postgres && value.ty == Type::Unknown && value.sql != "NULL"
    }
}

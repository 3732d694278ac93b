//! How a database spells values and conditions.

use super::Types;
use crate::{Column, Table, Type, joined};
use longshore_format::Kind;
use longshore_model::name::quote;

pub trait Expressions: Types {
    /// `sql` as a value of type `ty`. Never cuts text short.
    fn cast(&self, sql: &str, ty: &Type) -> String;

    /// The same for a work table's column, whose value is known to fit.
    fn unstaged(&self, column: &str, ty: &Type) -> String {
        self.cast(column, ty)
    }

    /// True of a value in a work table's column that [`Self::unstaged`] would change, since it was staged
    /// for a wider type. `None` where the column's own type tells.
    fn spoils(&self, _column: &str, _ty: &Type) -> Option<String> {
        None
    }

    /// An integer of any width, as one that a query gives as a [number](crate::Datum::Integer).
    fn as_integer(&self, sql: &str) -> String {
        format!("CAST({sql} AS bigint)")
    }

    /// A text that arithmetic is done with, made to fail unless it spells a number.
    fn operand(&self, sql: String) -> String {
        sql
    }

    /// A work table's column as text that converts back to the same value.
    fn text_of(&self, column: &str, _ty: &Type) -> String {
        self.cast(column, &self.type_of(Kind::Text { max_chars: None }))
    }

    /// A list of expressions that are all equal only for the very same value of a work table's column.
    fn exactly(&self, column: &str, _ty: &Type) -> String {
        column.to_owned()
    }

    /// True if a target's column holds exactly `value`, whatever its collation, or if both are NULL.
    fn identical(&self, column: &str, value: &str, ty: &Type) -> String;

    /// True if `condition` is, of a row that stands in for one of `table`. `row` has the name and value
    /// of each column that it needs, and `from` is what those values come from, if anything.
    fn is_true_of(
        &self,
        row: &[(String, String)],
        from: &str,
        table: &str,
        condition: &str,
    ) -> String {
        let row =
            joined(row.iter().map(|(name, value)| format!("{value} AS {}", quote(name))), ", ");
        self.exists(&format!("FROM (SELECT {row} {from}) AS {} WHERE {condition}", quote(table)))
    }

    /// Whether it takes a `UNION ALL` with the table itself to give such a row its collations.
    fn unites_collations(&self) -> bool {
        true
    }

    /// `sql`, made to compare with a literal as a target's column of this type would.
    fn as_column(&self, sql: String, _ty: &Type) -> String {
        sql
    }

    /// True of a row of `table` that none of `records` `matches`. `records` is a work table and its
    /// WHERE, and `key` lists the columns that are matched.
    fn unmatched(&self, _table: &str, _key: &str, records: &str, matches: &str) -> String {
        format!("NOT EXISTS (SELECT 1 FROM {records} AND {matches})")
    }

    /// The bytes in a text or binary column.
    fn size_of(&self, column: &str) -> String {
        format!("octet_length({column})")
    }

    /// A binary column as hexadecimal digits, with or without `\x`.
    fn hex_of(&self, column: &str) -> String;

    /// `sql`, made to fail if it is a NULL that the database would let into a primary key.
    fn keyed(&self, sql: String, _table: &Table, _column: &Column) -> String {
        sql
    }

    /// Like EXISTS, which a planner may answer by reading the whole table, once for every range.
    fn exists(&self, from_where: &str) -> String {
        format!("((SELECT 1 {from_where} LIMIT 1) IS NOT NULL)")
    }

    /// An equality that is answered by looking `value` up in the index on `column`.
    fn looked_up(&self, column: &str, value: &str, _ty: &Type) -> String {
        format!("{column} = {value}")
    }

    /// True if `column` is one of `numbers`, a list with commas.
    fn among(&self, column: &str, numbers: &str) -> String {
        format!("{column} IN ({numbers})")
    }
}

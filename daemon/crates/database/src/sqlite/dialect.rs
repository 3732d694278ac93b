//! SQLite's spelling.

use super::fit::{NUMBER, fitted};
use crate::{Capabilities, Column, Dialect, Encoding, OwnTypes, Table, TableName, Type, literal};
use longshore_format::Kind;
use longshore_model::name::Identifier;

/// A function of Longshore's connection that fails with its argument as the message.
pub const REFUSE: &str = "longshore_refuse";

pub struct SqliteDialect;

impl Dialect for SqliteDialect {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            concurrent_writers: false,
            identifier_limit: usize::MAX,
            updates_sequences: true,
            plus_joins_text: false,
            nulls_collide: false,
            copies_into_targets: true,
            prefers_sets: false,
        }
    }

    fn encoding(&self) -> Encoding {
        Encoding::Sqlite
    }

    fn stored_name(&self, identifier: &Identifier) -> String {
        identifier.text.clone()
    }

    fn same_name(&self, a: &str, b: &str) -> bool {
        a.eq_ignore_ascii_case(b)
    }

    /// Work tables declare no types, so that they hold each value exactly as it was converted.
    fn type_of(&self, kind: Kind) -> Type {
        Type::new(kind, String::new(), String::new())
    }

    fn own_types(&self) -> OwnTypes {
        OwnTypes::USUAL
    }

    /// Not `integer`, which as a primary key would make up a number for a NULL.
    fn declared(&self, kind: &Kind, _is_key: bool) -> String {
        let name = match kind {
            Kind::Integer { .. } => "bigint",
            Kind::Decimal { .. } => "numeric",
            Kind::Float32 | Kind::Float64 => "real",
            Kind::Boolean => "boolean",
            Kind::Date => "date",
            Kind::Time => "time",
            Kind::Timestamp => "timestamp",
            Kind::TimestampTz => "timestamptz",
            Kind::Json => "json",
            Kind::Bytes => "blob",
            Kind::Text { .. } | Kind::Uuid | Kind::Other | Kind::Compound(_) => "text",
        };
        name.into()
    }

    fn keeps_long_decimals(&self) -> bool {
        false
    }

    fn hex_of(&self, column: &str) -> String {
        format!("hex({column})")
    }

    fn record_type(&self) -> &'static str {
        "INTEGER PRIMARY KEY"
    }

    fn indexed(&self, table: &TableName) -> String {
        longshore_model::name::quote(&table.name)
    }

    fn scratch_table(&self) -> TableName {
        TableName { schema: "temp".into(), name: "longshore_pack".into() }
    }

    fn empty_scratch(&self, columns: &str) -> String {
        let table = self.scratch_table().sql();
        format!("CREATE TABLE IF NOT EXISTS {table} ({columns}); DELETE FROM {table}")
    }

    /// SQLite does decimal arithmetic in floating point, where 0.1 + 0.2 is not 0.3. Its own CAST
    /// is no help: to a date, it gives a number.
    fn cast(&self, sql: &str, ty: &Type) -> String {
        match ty.kind {
            Kind::Text { max_chars: None } | Kind::Bytes => sql.to_owned(),
            Kind::Decimal { digits: Some((_, scale)) } if scale > 0 => {
                fitted(&format!("round({}, {scale})", fitted(sql, &NUMBER)), &ty.kind)
            }
            _ => fitted(sql, &ty.kind),
        }
    }

    fn unstaged(&self, column: &str, _ty: &Type) -> String {
        column.to_owned()
    }

    /// SQLite would take `abc` for 0, and `1,234` for 1.
    fn operand(&self, sql: String) -> String {
        fitted(&sql, &NUMBER)
    }

    /// Given a NULL for a primary key, SQLite stores it, or makes up a number.
    fn keyed(&self, sql: String, table: &Table, column: &Column) -> String {
        if !table.primary_key.iter().any(|key| table.columns[*key].name == column.name) {
            return sql;
        }
        let message = format!("NOT NULL constraint failed: {}.{}", table.name.name, column.name);
        format!("coalesce({sql}, {REFUSE}({}))", literal(&message))
    }

    /// OR ABORT would also override the conflict clauses inside triggers, so it is used only for a
    /// table that has none.
    fn verb(&self, verb: &str, table: &Table) -> String {
        if table.resolves_conflicts { format!("{verb} OR ABORT") } else { verb.to_owned() }
    }
}

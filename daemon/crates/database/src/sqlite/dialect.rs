//! SQLite's spelling.

use super::encode;
use super::fit::{NUMBER, fitted};
use super::types::untyped;
use crate::{
    Capabilities, Column, Dialect, Encoding, Expressions, Names, OwnDefinitions, OwnTypes,
    Statements, Table, TableName, Type, Types, literal,
};
use longshore_format::Kind;
use longshore_model::name::Identifier;

/// A function of Longshore's connection that fails with its argument as the message.
pub const REFUSE: &str = "longshore_refuse";

pub const DIALECT: &dyn Dialect = &SqliteDialect;

pub struct SqliteDialect;

impl Dialect for SqliteDialect {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            concurrent_writers: false,
            sees_waiters: false,
            one_writer: true,
            transactional_ddl: true,
            lock_outlives_client: false,
            identifier_limit: usize::MAX,
            keeps_long_decimals: false,
            updates_sequences: true,
            assigns_in_turn: false,
            plus_joins_text: false,
            nulls_collide: false,
            copies_into_targets: true,
            prefers_sets: false,
            first_ledger_was_indexed: false,
        }
    }

    fn encoding(&self) -> Encoding {
        encode::ENCODING
    }
}

impl Names for SqliteDialect {
    fn stored_name(&self, identifier: &Identifier) -> String {
        identifier.text.clone()
    }

    fn same_name(&self, a: &str, b: &str) -> bool {
        a.eq_ignore_ascii_case(b)
    }
}

impl Types for SqliteDialect {
    fn type_of(&self, kind: Kind) -> Type {
        untyped(kind)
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
}

impl Expressions for SqliteDialect {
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

    fn identical(&self, column: &str, value: &str, _ty: &Type) -> String {
        format!("{column} COLLATE BINARY IS {value}")
    }

    /// Only a column or a CAST has an affinity, by which `7` equals `'7'`.
    fn as_column(&self, sql: String, ty: &Type) -> String {
        match ty.kind {
            Kind::Integer { .. } | Kind::Boolean | Kind::Decimal { .. } => {
                format!("CAST({sql} AS NUMERIC)")
            }
            Kind::Float32 | Kind::Float64 => format!("CAST({sql} AS REAL)"),
            Kind::Text { .. } => format!("CAST({sql} AS TEXT)"),
            _ => sql,
        }
    }

    /// A work table has no index on the key, so each row would scan it. This goes by the target's.
    fn unmatched(&self, table: &str, key: &str, records: &str, matches: &str) -> String {
        let found = format!("SELECT {key} FROM {table}, {records} AND {matches}");
        format!("CASE WHEN ({key}) IN ({found}) THEN 1 ELSE 0 END = 0")
    }

    fn hex_of(&self, column: &str) -> String {
        format!("hex({column})")
    }

    /// Given a NULL for a primary key, SQLite stores it, or makes up a number. A view's trigger decides for itself.
    fn keyed(&self, sql: String, table: &Table, column: &Column) -> String {
        let is_key = table.primary_key.iter().any(|key| table.columns[*key].name == column.name);
        if !is_key || table.view.is_some() {
            return sql;
        }
        let message = format!("NOT NULL constraint failed: {}.{}", table.name.name, column.name);
        format!("coalesce({sql}, {REFUSE}({}))", literal(&message))
    }
}

impl Statements for SqliteDialect {
    /// OR ABORT would also override the conflict clauses inside triggers, so it is used only for a
    /// table that has none.
    fn verb(&self, verb: &str, table: &Table) -> String {
        if table.resolves_conflicts { format!("{verb} OR ABORT") } else { verb.to_owned() }
    }
}

impl OwnDefinitions for SqliteDialect {
    fn own_types(&self) -> OwnTypes {
        OwnTypes::USUAL
    }

    fn record_type(&self) -> &'static str {
        "INTEGER PRIMARY KEY"
    }

    fn scratch_table(&self) -> TableName {
        TableName { schema: "temp".into(), name: "longshore_pack".into() }
    }

    fn empty_scratch(&self, columns: &str) -> String {
        let table = self.scratch_table().sql();
        format!("CREATE TABLE IF NOT EXISTS {table} ({columns}); DELETE FROM {table}")
    }

    fn indexed(&self, table: &TableName) -> String {
        longshore_model::name::quote(&table.name)
    }
}

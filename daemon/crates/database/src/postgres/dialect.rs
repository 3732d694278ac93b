//! PostgreSQL's spelling.

use super::encode::{self, integer_width};
use crate::rules::{RECORD, WORK};
use crate::{
    Capabilities, Dialect, Encoding, Expressions, Names, OwnDefinitions, OwnTypes, Rows,
    Statements, TableName, Type, Types, joined,
};
use longshore_format::Kind;
use longshore_model::name::Identifier;

pub const DIALECT: &dyn Dialect = &PostgresDialect;

pub struct PostgresDialect;

impl Dialect for PostgresDialect {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            concurrent_writers: true,
            sees_waiters: true,
            one_writer: false,
            transactional_ddl: true,
            lock_outlives_client: true,
            identifier_limit: 63,
            keeps_long_decimals: true,
            updates_sequences: true,
            assigns_in_turn: false,
            plus_joins_text: false,
            nulls_collide: false,
            copies_into_targets: true,
            prefers_sets: true,
            first_ledger_was_indexed: false,
        }
    }

    fn encoding(&self) -> Encoding {
        encode::ENCODING
    }
}

impl Names for PostgresDialect {
    fn stored_name(&self, Identifier { text, quoted }: &Identifier) -> String {
        if *quoted { text.clone() } else { text.to_ascii_lowercase() }
    }

    fn same_name(&self, a: &str, b: &str) -> bool {
        a == b
    }

    fn is_system_column(&self, name: &str) -> bool {
        let all = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];
        all.iter().any(|it| it.eq_ignore_ascii_case(name))
    }
}

impl Types for PostgresDialect {
    fn type_of(&self, kind: Kind) -> Type {
        let cast = match kind {
            Kind::Integer { max, .. } => ["smallint", "integer", "bigint"][integer_width(max) / 4],
            Kind::Decimal { .. } => "numeric",
            Kind::Float32 => "real",
            Kind::Float64 => "double precision",
            Kind::Boolean => "boolean",
            Kind::Text { .. } | Kind::Other | Kind::Compound(_) => "text",
            Kind::Date => "date",
            Kind::Time => "time",
            Kind::Timestamp => "timestamp",
            Kind::TimestampTz => "timestamptz",
            Kind::Uuid => "uuid",
            Kind::Json => "jsonb",
            Kind::Bytes => "bytea",
        };
        native(kind, cast)
    }

    fn takes_in_bulk(&self, ty: &Type) -> bool {
        ty.staged == ty.cast || ty.kind == Kind::Json
    }

    fn recast(&self, rows: &Rows, types: &[Type]) -> Option<Rows> {
        let is_jsonb: Vec<_> = types.iter().map(|ty| ty.cast == "jsonb").collect();
        is_jsonb.contains(&true).then(|| encode::with_jsonb(rows, &is_jsonb))
    }

    /// `jsonb` would reorder keys and respell numbers.
    fn declared(&self, kind: &Kind, _is_key: bool) -> String {
        if *kind == Kind::Json { "json".into() } else { self.type_of(kind.clone()).cast }
    }
}

impl Expressions for PostgresDialect {
    /// Nothing but a failed cast can raise an error inside an expression.
    fn cast(&self, sql: &str, ty: &Type) -> String {
        let cast = self.unstaged(sql, ty);
        let Some(whole) = uncut(ty) else { return cast };
        let fits = format!("CAST({cast} AS {whole}) = CAST({sql} AS {whole}) OR {sql} IS NULL");
        let zero = format!("CASE WHEN {fits} THEN '0' ELSE 'too long for {}' END", ty.cast);
        format!("CASE WHEN CAST({zero} AS integer) = 0 THEN {cast} END")
    }

    /// `money` reads text by the server's locale, in which a point may part thousands.
    fn unstaged(&self, column: &str, ty: &Type) -> String {
        let cast = format!("CAST({column} AS {})", ty.cast);
        if ty.cast != "money" {
            return cast;
        }
        let text = format!("CAST({column} AS text)");
        format!(
            "CASE WHEN {text} ~ '^-?[0-9]+[.][0-9]+$' THEN CAST(CAST({text} AS numeric) AS money) ELSE {cast} END"
        )
    }

    /// Some types have no equality, and others one that overlooks letter case or spelling.
    fn identical(&self, column: &str, value: &str, ty: &Type) -> String {
        match ty.kind {
            Kind::Text { .. } | Kind::Json | Kind::Other | Kind::Compound(_) => format!(
                "CAST({column} AS text) COLLATE \"C\" IS NOT DISTINCT FROM CAST({value} AS text) COLLATE \"C\""
            ),
            _ => format!("{column} IS NOT DISTINCT FROM {value}"),
        }
    }

    fn hex_of(&self, column: &str) -> String {
        format!("encode({column}, 'hex')")
    }

    /// With a plain equality the planner may read the whole target for every range, and does when
    /// an ANALYZE has seen it empty. It cannot hash or merge on `= ANY`.
    fn looked_up(&self, column: &str, value: &str, ty: &Type) -> String {
        if ty.cast.ends_with("[]") {
            format!("{column} = {value}")
        } else {
            format!("{column} = ANY (ARRAY[{value}])")
        }
    }

    /// IS TRUE keeps the list a hashed filter, where the planner might make a join of it.
    fn among(&self, column: &str, numbers: &str) -> String {
        format!("(({column} IN (SELECT unnest('{{{numbers}}}'::bigint[]))) IS TRUE)")
    }
}

impl Statements for PostgresDialect {
    fn insert_option(&self) -> &'static str {
        " OVERRIDING SYSTEM VALUE"
    }

    fn retyped(&self, ty: &str) -> String {
        format!("TYPE {ty}")
    }

    /// An updated row carries the lock that was taken on it, and so has an `xmax`.
    fn merge(&self, insert: &str, key: &[String], set: &[String]) -> Option<String> {
        let set = joined(set.iter().map(|name| format!("{name} = excluded.{name}")), ", ");
        Some(format!(
            "WITH longshore_done AS ({insert} ON CONFLICT ({}) DO UPDATE SET {set} RETURNING xmax = 0 AS new) \
             SELECT count(*) FILTER (WHERE new), count(*) FILTER (WHERE NOT new) FROM longshore_done",
            key.join(", "),
        ))
    }

    /// Of two records with one key, at most one updates the row, so the other's insert fails. The
    /// planner takes an array to be short, and so always hashes it.
    fn update_or_insert(&self, update: &str, insert: &dyn Fn(&str) -> String) -> Option<String> {
        let found = format!("SELECT unnest(ARRAY(SELECT {RECORD} FROM longshore_old))");
        let insert = insert(&format!("{WORK}.{RECORD} NOT IN ({found})"));
        Some(format!(
            "WITH longshore_old AS ({update} RETURNING {WORK}.{RECORD}), longshore_new AS ({insert} RETURNING 1) \
             SELECT (SELECT count(*) FROM longshore_new), (SELECT count(*) FROM longshore_old)"
        ))
    }
}

impl OwnDefinitions for PostgresDialect {
    fn own_types(&self) -> OwnTypes {
        OwnTypes { bytes: "bytea", ..OwnTypes::USUAL }
    }

    /// Its index is made apart from it.
    fn record_type(&self) -> &'static str {
        "bigint"
    }

    fn scratch_table(&self) -> TableName {
        TableName { schema: "pg_temp".into(), name: "longshore_pack".into() }
    }

    /// The index costs nothing to fill, and spares the planner a scan that it is told to avoid.
    fn empty_scratch(&self, columns: &str) -> String {
        let table = self.scratch_table().sql();
        format!(
            "CREATE TABLE IF NOT EXISTS {table} ({columns}); TRUNCATE {table}; \
             CREATE INDEX IF NOT EXISTS longshore_pack_record ON {table} USING brin ({RECORD})"
        )
    }
}

/// For a type that cuts a long text short with no error, the type that holds it whole.
pub fn uncut(ty: &Type) -> Option<&'static str> {
    match ty.cast.as_str() {
        "name" | "\"char\"" => Some("text"),
        "name[]" | "\"char\"[]" => Some("text[]"),
        _ => None,
    }
}

/// A type that the client converts to. JSON is staged as text, which can be compared and sorted.
pub fn native(kind: Kind, cast: &str) -> Type {
    let staged = if kind == Kind::Json { "text" } else { cast };
    Type::new(kind, staged.into(), cast.into())
}

//! SQL Server's spelling.

use super::encode;
use super::types::{self, BINARY, Described, Fit, MOST_DIGITS};
use crate::{
    Capabilities, Dialect, Encoding, Expressions, Names, OwnDefinitions, OwnTypes, Savepoint,
    Statements, TableName, Type, Types, literal,
};
use longshore_format::{Converter, Kind};
use longshore_model::name::Identifier;
use longshore_model::text::words;

/// The decimals that a field of type `numeric`, with no precision given, may have.
const USUAL_SCALE: i32 = 10;

const LEDGER_INDEX: &str = "longshore_runs";

pub const DIALECT: &dyn Dialect = &MssqlDialect;

pub struct MssqlDialect;

/// A literal that holds any character.
pub fn string(text: impl AsRef<str>) -> String {
    format!("N{}", literal(text.as_ref()))
}

/// An expression that has a COLLATE may not get another, but a column that holds its result may.
pub fn collatable(sql: &str) -> String {
    match words(sql).any(|word| word == "collate") {
        true => format!("(SELECT longshore_v FROM (SELECT {sql} AS longshore_v) AS longshore_e)"),
        false => sql.to_owned(),
    }
}

impl Dialect for MssqlDialect {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            concurrent_writers: false,
            sees_waiters: false,
            one_writer: false,
            transactional_ddl: true,
            lock_outlives_client: true,
            identifier_limit: 128,
            keeps_long_decimals: true,
            updates_sequences: false,
            assigns_in_turn: false,
            plus_joins_text: true,
            nulls_collide: true,
            copies_into_targets: false,
            prefers_sets: true,
            first_ledger_was_indexed: true,
        }
    }

    fn encoding(&self) -> Encoding {
        encode::ENCODING
    }
}

impl Names for MssqlDialect {
    fn stored_name(&self, Identifier { text, quoted }: &Identifier) -> String {
        let inner = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        inner.filter(|_| !quoted).map_or_else(|| text.clone(), |inner| inner.replace("]]", "]"))
    }

    /// Under a case-sensitive collation this takes two names for one, and only refuses more.
    fn same_name(&self, a: &str, b: &str) -> bool {
        a.to_lowercase() == b.to_lowercase()
    }

    fn width(&self, c: char) -> usize {
        c.len_utf16()
    }
}

impl Types for MssqlDialect {
    fn type_of(&self, kind: Kind) -> Type {
        let (name, precision, scale) = match kind {
            Kind::Integer { .. } => return types::native(kind, "bigint", "bigint"),
            Kind::Bytes => return types::bytes(None),
            // The limit is in characters, which may take two units each.
            Kind::Text { .. } | Kind::Json | Kind::Other | Kind::Compound(_) => {
                return Type { kind, ..types::text(None, None, "DATABASE_DEFAULT") };
            }
            Kind::Decimal { digits } => {
                let (precision, scale) = digits.unwrap_or((MOST_DIGITS, USUAL_SCALE));
                let precision = precision.clamp(1, MOST_DIGITS);
                ("decimal", precision, scale.clamp(0, precision as i32) as u8)
            }
            Kind::Float32 => ("real", 0, 0),
            Kind::Float64 => ("float", 0, 0),
            Kind::Boolean => ("bit", 0, 0),
            Kind::Date => ("date", 0, 0),
            Kind::Time => ("time", 0, 7),
            Kind::Timestamp => ("datetime2", 0, 7),
            Kind::TimestampTz => ("datetimeoffset", 0, 7),
            Kind::Uuid => ("uniqueidentifier", 0, 0),
        };
        Described { name: name.into(), precision, scale, ..Described::default() }.client_type()
    }

    fn declared(&self, kind: &Kind, is_key: bool) -> String {
        match *kind {
            Kind::Decimal { digits: Some((precision, scale)) } if precision <= MOST_DIGITS => {
                format!("decimal({MOST_DIGITS},{scale})")
            }
            Kind::Decimal { .. } | Kind::Text { .. } | Kind::Json | Kind::Other => {
                if is_key { "nvarchar(450)" } else { "nvarchar(max)" }.into()
            }
            Kind::Bytes if is_key => "varbinary(900)".into(),
            _ => self.type_of(kind.clone()).cast,
        }
    }

    fn adapt(&self, converter: &mut Converter) {
        converter.keep_times_whole();
        converter.read_0x_as_hexadecimal();
    }
}

impl Expressions for MssqlDialect {
    /// A cast to a length would cut the value, and one to a code page would put `?` for what that
    /// lacks. Nothing but a division can be made to fail inside an expression.
    fn cast(&self, sql: &str, ty: &Type) -> String {
        match (&ty.kind, Fit::of(ty)) {
            (Kind::Other, _) if ty.cast != ty.staged => format!("CAST({sql} AS {})", ty.cast),
            // It stands for a field, in an expression that gets a COLLATE as a whole.
            (_, Fit::Text { .. }) if sql == "NULL" => "CAST(NULL AS nvarchar(max))".into(),
            (_, Fit::Text { collation, .. }) if Fit::of(ty).narrow_collation().is_some() => {
                let sql = &collatable(sql);
                let (changed, text) =
                    (types::is_changed(sql, collation), types::narrowed(sql, collation));
                format!("CASE WHEN 1 / CASE WHEN {changed} THEN 0 ELSE 1 END = 1 THEN {text} END")
            }
            (_, Fit::Text { collation, .. }) => {
                format!("(CAST({} AS nvarchar(max)) COLLATE {collation})", collatable(sql))
            }
            (Kind::Bytes, _) => format!("CAST({sql} AS varbinary(max))"),
            _ => format!("CAST({sql} AS {})", ty.cast),
        }
    }

    fn unstaged(&self, column: &str, ty: &Type) -> String {
        // A CAST takes no collation, and keeps that of its text.
        let cast = if ty.cast.contains(" COLLATE ") { "nvarchar(max)" } else { &ty.cast };
        format!("CAST({column} AS {cast})")
    }

    fn spoils(&self, column: &str, ty: &Type) -> Option<String> {
        match (&ty.kind, Fit::of(ty)) {
            // It is staged as text, with no zeros at its end.
            (Kind::Decimal { digits: Some((_, scale)) }, _) => {
                Some(format!("LEN({column}) - NULLIF(CHARINDEX('.', {column}), 0) > {scale}"))
            }
            (_, Fit::Scale(..7)) => Some(format!("CAST({column} AS {}) <> {column}", ty.cast)),
            (_, fit) => Some(types::is_changed(column, fit.narrow_collation()?)),
        }
    }

    /// The server's text for a float has six digits.
    fn text_of(&self, column: &str, ty: &Type) -> String {
        match ty.kind {
            Kind::Float32 | Kind::Float64 | Kind::Bytes => column.to_owned(),
            _ => format!("CAST({column} AS nvarchar(max))"),
        }
    }

    /// Equality goes by the collation, pads the shorter value, and knows only a time's instant.
    /// Two collations conflict there.
    fn unites_collations(&self) -> bool {
        false
    }

    fn exactly(&self, column: &str, ty: &Type) -> String {
        match ty.kind {
            Kind::Text { .. } | Kind::Json | Kind::Other => {
                format!("{column} COLLATE {BINARY}, DATALENGTH({column})")
            }
            Kind::Bytes => format!("{column}, DATALENGTH({column})"),
            Kind::TimestampTz => self.text_of(column, ty),
            _ => column.to_owned(),
        }
    }

    /// The dot keeps spaces at the end from being overlooked.
    fn identical(&self, column: &str, value: &str, ty: &Type) -> String {
        let [old, new] = [column, value].map(|sql| match ty.kind {
            Kind::Text { .. } | Kind::Json | Kind::Other | Kind::TimestampTz => {
                format!("(CAST({} AS nvarchar(max)) + N'.') COLLATE {BINARY}", collatable(sql))
            }
            Kind::Bytes => format!("(CAST({sql} AS varbinary(max)) + 0x01)"),
            _ => sql.to_owned(),
        });
        format!("({old} = {new} OR ({column} IS NULL AND {value} IS NULL))")
    }

    fn size_of(&self, column: &str) -> String {
        format!("DATALENGTH({column})")
    }

    fn hex_of(&self, column: &str) -> String {
        column.to_owned()
    }

    fn exists(&self, from_where: &str) -> String {
        format!("EXISTS (SELECT 1 {from_where})")
    }

    /// A list of thousands of literals exhausts the optimizer.
    fn among(&self, column: &str, numbers: &str) -> String {
        format!("({column} IN (SELECT CAST(value AS bigint) FROM STRING_SPLIT('{numbers}', ',')))")
    }
}

impl Statements for MssqlDialect {
    fn savepoint(&self) -> Savepoint {
        Savepoint {
            set: "SAVE TRANSACTION longshore_try",
            keep: None,
            undo: "ROLLBACK TRANSACTION longshore_try",
        }
    }

    fn limited(&self, query: &str, most: u64) -> String {
        query.replacen("SELECT ", &format!("SELECT TOP {most} "), 1)
    }

    fn change_from(&self, change: &str, records: &str, equal: &str) -> String {
        format!("{change} FROM {records} AND {equal}")
    }

    fn create_if_absent(&self, table: &str) -> String {
        format!("IF OBJECT_ID({}) IS NULL CREATE TABLE {table}", string(table))
    }
}

impl OwnDefinitions for MssqlDialect {
    fn own_types(&self) -> OwnTypes {
        OwnTypes {
            word: "nvarchar(400) COLLATE Latin1_General_BIN2",
            path: "nvarchar(2000) COLLATE Latin1_General_BIN2",
            text: "nvarchar(max)",
            bytes: "varbinary(max)",
            // Its entries may have 1,700 bytes, and a clustered one's only 900.
            primary_key: "PRIMARY KEY NONCLUSTERED",
        }
    }

    fn record_type(&self) -> &'static str {
        "bigint NOT NULL PRIMARY KEY"
    }

    fn scratch_table(&self) -> TableName {
        TableName { schema: String::new(), name: "#longshore_pack".into() }
    }

    fn empty_scratch(&self, columns: &str) -> String {
        let table = self.scratch_table().name;
        format!(
            "IF OBJECT_ID('tempdb..{table}') IS NULL CREATE TABLE {table} ({columns}) \
             ELSE TRUNCATE TABLE {table}"
        )
    }

    /// A running load keeps its row locked, and a reader of the table would wait for its commit.
    /// This index has every column but the time, which is all that the fence writes.
    fn ledger_indexes(&self, ledger: &TableName, _is_open: &str) -> Vec<String> {
        vec![format!(
            "CREATE INDEX {LEDGER_INDEX} ON {} (job) \
             INCLUDE (run_id, run_no, state, attempt, holder, applied, version, detail, files)",
            ledger.sql()
        )]
    }

    fn ledger_source(&self, ledger: &TableName) -> String {
        format!("{} WITH (INDEX({LEDGER_INDEX}))", ledger.sql())
    }
}

//! MySQL's spelling, in a session where double quotes make a name.

use super::encode;
use super::fit::Fit;
use super::types::{Described, EXACT, INSTANTS};
use crate::rules::WORK;
use crate::{
    Capabilities, Dialect, Encoding, Names, OwnDefinitions, OwnTypes, Savepoint, Statements,
    TableName, Type, Types,
};
use longshore_format::{Converter, Kind};
use longshore_job::Flavor;
use longshore_model::name::Identifier;

const MOST_DIGITS: u32 = 65;
const MOST_DECIMALS: i32 = 30;

pub const DIALECT: &dyn Dialect = &MysqlDialect;

pub struct MysqlDialect;

pub fn string(text: &str) -> String {
    Flavor::Mysql.string(text)
}

impl Dialect for MysqlDialect {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            concurrent_writers: true,
            sees_waiters: false,
            one_writer: false,
            transactional_ddl: false,
            lock_outlives_client: true,
            identifier_limit: 64,
            keeps_long_decimals: true,
            updates_sequences: true,
            assigns_in_turn: true,
            plus_joins_text: false,
            nulls_collide: false,
            copies_into_targets: true,
            prefers_sets: true,
            first_ledger_was_indexed: true,
        }
    }

    fn encoding(&self) -> Encoding {
        encode::ENCODING
    }
}

impl Names for MysqlDialect {
    fn stored_name(&self, Identifier { text, quoted }: &Identifier) -> String {
        let inner = text.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        inner.filter(|_| !quoted).map_or_else(|| text.clone(), |inner| inner.replace("``", "`"))
    }

    /// Where the server tells tables apart by their case this takes two for one, and only refuses more.
    fn same_name(&self, a: &str, b: &str) -> bool {
        a.to_lowercase() == b.to_lowercase()
    }

    /// A table's name is also its file's, in which a character may take five of 255 bytes.
    fn width(&self, c: char) -> usize {
        if c.len_utf8() > 2 { 2 } else { 1 }
    }
}

impl Types for MysqlDialect {
    fn type_of(&self, kind: Kind) -> Type {
        let declared = match kind {
            Kind::Decimal { digits: None } => format!("decimal({MOST_DIGITS},{MOST_DECIMALS})"),
            Kind::Decimal { digits: Some((precision, scale)) } => {
                let scale = scale.clamp(0, MOST_DECIMALS);
                format!("decimal({},{scale})", precision.clamp(scale.max(1) as u32, MOST_DIGITS))
            }
            Kind::Json => "longtext".into(),
            _ => self.declared(&kind, false),
        };
        let comment = if kind == Kind::TimestampTz { INSTANTS } else { "" };
        let described = Described {
            declared: &declared,
            collation: "utf8mb4_bin",
            comment,
            ..Described::default()
        };
        match kind {
            Kind::Decimal { .. } => described.client_type(),
            _ => Type { kind, ..described.client_type() },
        }
    }

    /// A key is compared exactly, since the usual collation would make one row of `a` and `A`.
    fn declared(&self, kind: &Kind, is_key: bool) -> String {
        match *kind {
            Kind::Integer { .. } => "bigint",
            Kind::Decimal {
                digits: Some((precision @ ..=MOST_DIGITS, scale @ 0..=MOST_DECIMALS)),
            } => {
                return format!(
                    "decimal({},{scale})",
                    if precision <= 38 { 38 } else { MOST_DIGITS }
                );
            }
            Kind::Float32 => "float",
            Kind::Float64 => "double",
            Kind::Boolean => "tinyint(1)",
            Kind::Date => "date",
            Kind::Time => "time(6)",
            Kind::Timestamp => "datetime(6)",
            Kind::TimestampTz => return format!("datetime(6) COMMENT '{INSTANTS}'"),
            Kind::Uuid => "char(36)",
            Kind::Json if !is_key => "json",
            Kind::Bytes if is_key => "varbinary(255)",
            Kind::Bytes => "longblob",
            _ if is_key => return format!("varchar(255) CHARACTER SET utf8mb4 COLLATE {EXACT}"),
            _ => "longtext CHARACTER SET utf8mb4",
        }
        .into()
    }

    fn takes_in_bulk(&self, _ty: &Type) -> bool {
        true
    }

    fn outgrows(&self, new: &Type, old: &Type) -> bool {
        let room =
            |ty: &Type| ty.staged.strip_prefix("varchar(")?.split_once(')')?.0.parse::<u32>().ok();
        room(new).zip(room(old)).is_some_and(|(new, old)| new > old)
    }

    fn rounding(&self, ty: &Type) -> Option<Type> {
        let &Fit::Seconds { digits, .. } = Fit::of(ty) else { return None };
        Some(Fit::Seconds { digits, rounds: true }.on(ty.clone()))
    }

    fn adapt(&self, converter: &mut Converter) {
        converter.read_0x_as_hexadecimal();
        converter.pass_on_long_times_and_numbered_flags();
    }
}

impl Statements for MysqlDialect {
    fn savepoint(&self) -> Savepoint {
        Savepoint {
            set: "SAVEPOINT longshore_try",
            keep: Some("RELEASE SAVEPOINT longshore_try"),
            undo: "ROLLBACK TO longshore_try; RELEASE SAVEPOINT longshore_try",
        }
    }

    /// The records are read first, and each looks its row up.
    fn change_from(&self, change: &str, records: &str, equal: &str) -> String {
        let alias = format!(" AS {WORK} WHERE ");
        let (work, picked) = records.split_once(&alias).expect("a work table and its WHERE");
        let tables = format!("{work} AS {WORK} STRAIGHT_JOIN");
        match change.strip_prefix("DELETE FROM ") {
            Some(table) => {
                format!("DELETE {table} FROM {tables} {table} WHERE {picked} AND {equal}")
            }
            None => {
                let rest = change.trim_start_matches("UPDATE ");
                format!("UPDATE {tables} {rest} WHERE {picked} AND {equal}")
            }
        }
    }

    fn alter_column(&self) -> &'static str {
        "MODIFY"
    }
}

impl OwnDefinitions for MysqlDialect {
    fn own_types(&self) -> OwnTypes {
        OwnTypes {
            word: "varchar(255) COLLATE utf8mb4_0900_bin",
            path: "text COLLATE utf8mb4_bin",
            text: "longtext COLLATE utf8mb4_bin",
            bytes: "longblob",
            primary_key: "PRIMARY KEY",
        }
    }

    /// An index holds 3,072 bytes at most. Only the run's own attempt writes to the table.
    fn log_key(&self) -> String {
        "INDEX (kind(16), name(750))".into()
    }

    fn record_type(&self) -> &'static str {
        "bigint NOT NULL PRIMARY KEY"
    }

    fn scratch_table(&self) -> TableName {
        TableName { schema: String::new(), name: "longshore_pack".into() }
    }

    fn empty_scratch(&self, columns: &str) -> String {
        let table = self.scratch_table();
        format!("{}; CREATE TEMPORARY TABLE {} ({columns})", self.drop_scratch(&table), table.sql())
    }

    /// Without TEMPORARY it would commit.
    fn drop_scratch(&self, table: &TableName) -> String {
        format!("DROP TEMPORARY TABLE IF EXISTS {}", table.sql())
    }
}

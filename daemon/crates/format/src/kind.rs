//! The types that a field can be converted to.

use serde::{Deserialize, Serialize};

/// What a column can hold, whichever database it is in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
// It is matched for every field, and a tag of its own is the quickest to read.
#[repr(u8)]
pub enum Kind {
    Integer {
        min: i64,
        max: i64,
    },
    Decimal {
        /// Precision and scale.
        digits: Option<(u32, i32)>,
    },
    Float32,
    Float64,
    Boolean,
    Text {
        max_chars: Option<u32>,
    },
    Date,
    Time,
    Timestamp,
    TimestampTz,
    Uuid,
    Json,
    Bytes,
    /// Not text, but only the server can convert it, so it travels as text.
    Other,
    /// The same, but it has parts that the job's settings apply to.
    Compound(Compound),
}

/// A PostgreSQL type whose text needs more care than [`Kind::Other`]. An element that
/// [is left to the server](Kind::is_left_to_server) stays as written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Compound {
    /// Of any number of dimensions.
    Array(Box<Kind>),
    Range(Box<Kind>),
    /// The kind is that of its ranges' bounds.
    Multirange(Box<Kind>),
    Row(Vec<Kind>),
    /// A time of day and its offset.
    TimeTz,
    /// An amount, with or without the signs of its currency.
    Money,
    /// One in which white space counts and an empty text is a value, as in `xml` and `tsvector`.
    Verbatim,
}

impl Kind {
    /// Whether none of a job's settings applies to it, as a part of a compound or as the whole.
    pub fn is_left_to_server(&self) -> bool {
        match self {
            Self::Other | Self::Json | Self::Compound(Compound::Verbatim) => true,
            Self::Compound(Compound::Array(of)) => of.is_left_to_server(),
            _ => false,
        }
    }

    /// The kind of a type as SQLite DDL or `format.types` writes it, if the type is known.
    pub fn declared(sql_type: &str) -> Option<Kind> {
        let lower = sql_type.to_ascii_lowercase();
        let (before, arguments, after) = match lower.split_once('(') {
            Some((before, rest)) => {
                let (arguments, after) = rest.split_once(')')?;
                (before, Some(arguments.trim()), after)
            }
            None => (lower.as_str(), None, ""),
        };
        let mut words: Vec<_> = before.split_whitespace().chain(after.split_whitespace()).collect();
        let unsigned = words.contains(&"unsigned");
        words.retain(|word| !matches!(*word, "signed" | "unsigned"));

        let integer = |min, max| Kind::Integer { min: if unsigned { 0 } else { min }, max };
        Some(match words.join(" ").as_str() {
            // Signed in MySQL and unsigned in SQL Server, and a schema may come from either.
            "tinyint" => integer(-128, 255),
            "smallint" | "int2" => integer(-32_768, if unsigned { 65_535 } else { 32_767 }),
            "int" | "integer" | "bigint" | "big int" | "mediumint" | "int4" | "int8" | "int64"
            | "serial" | "bigserial" => integer(i64::MIN, i64::MAX),
            "decimal" | "dec" | "numeric" | "number" | "money" | "smallmoney" => match arguments {
                Some(arguments) => Kind::Decimal { digits: Some(precision_and_scale(arguments)?) },
                None => Kind::Decimal { digits: None },
            },
            "real" | "float" | "float4" | "float8" | "double" | "double precision" => Kind::Float64,
            "bool" | "boolean" => Kind::Boolean,
            "char" | "character" | "nchar" | "varchar" | "varchar2" | "nvarchar" | "nvarchar2"
            | "character varying" | "char varying" | "varying character" | "native character" => {
                match arguments {
                    None | Some("max") => Kind::Text { max_chars: None },
                    Some(length) => Kind::Text { max_chars: Some(positive(length)?) },
                }
            }
            "text" | "ntext" | "tinytext" | "mediumtext" | "longtext" | "clob" => {
                Kind::Text { max_chars: None }
            }
            "date" => Kind::Date,
            "time" | "time without time zone" => Kind::Time,
            "datetime" | "datetime2" | "smalldatetime" => Kind::Timestamp,
            "timestamp" | "timestamp without time zone" => Kind::Timestamp,
            "timestamptz" | "timestamp with time zone" | "datetimeoffset" => Kind::TimestampTz,
            "uuid" | "uniqueidentifier" => Kind::Uuid,
            "json" | "jsonb" => Kind::Json,
            "blob" | "bytea" | "binary" | "varbinary" => Kind::Bytes,
            _ => return None,
        })
    }
}

fn precision_and_scale(arguments: &str) -> Option<(u32, i32)> {
    let (precision, scale) = arguments.split_once(',').unwrap_or((arguments, "0"));
    Some((positive(precision)?, scale.trim().parse().ok()?))
}

fn positive(number: &str) -> Option<u32> {
    number.trim().parse().ok().filter(|&n| n > 0)
}

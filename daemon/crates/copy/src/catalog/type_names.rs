//! The names of types that mean the same wherever they are known.

use crate::schema::Ty;

/// A type as a catalog spells it.
pub struct TypeName {
    /// In lower case, without its numbers and its sign.
    pub words: String,
    pub numbers: Vec<i64>,
    pub is_unsigned: bool,
}

impl TypeName {
    pub fn of(declared: &str) -> Self {
        let lower = declared.to_ascii_lowercase();
        let (before, rest) = lower.split_once('(').unwrap_or((&lower, ""));
        let (numbers, after) = rest.rsplit_once(')').unwrap_or_default();
        let mut words: Vec<_> = before.split_whitespace().chain(after.split_whitespace()).collect();
        let is_unsigned = words.contains(&"unsigned");
        words.retain(|word| !["signed", "unsigned", "zerofill"].contains(word));
        let numbers = numbers.split(',').map_while(|it| it.trim().parse().ok()).collect();
        Self { words: words.join(" "), numbers, is_unsigned }
    }

    pub fn length(&self) -> Option<u32> {
        self.numbers.first().and_then(|it| u32::try_from(*it).ok()).filter(|it| *it > 0)
    }

    /// The decimals of a time.
    pub fn decimals(&self, usual: u8) -> u8 {
        self.numbers.first().map_or(usual, |it| (*it).clamp(0, 9) as u8)
    }

    /// `decimals` is what a time has when it does not say.
    pub fn common(&self, decimals: u8) -> Option<Ty> {
        let (decimals, wider) = (self.decimals(decimals), if self.is_unsigned { 2 } else { 1 });
        Some(match &*self.words {
            "bool" | "boolean" => Ty::Boolean,
            "tinyint" => Ty::Integer(wider),
            "smallint" | "int2" => Ty::Integer(2 * wider),
            "mediumint" => Ty::Integer(4),
            "int" | "integer" | "int4" => Ty::Integer(4 * wider),
            "bigint" | "int8" if self.is_unsigned => Ty::Unsigned,
            "bigint" | "int8" => Ty::Integer(8),
            "decimal" | "dec" | "numeric" | "number" => {
                let scale = self.numbers.get(1).map_or(Some(0), |it| i32::try_from(*it).ok());
                let digits = self.length().zip(scale);
                Ty::Decimal(digits.filter(|(all, scale)| (0..=all.cast_signed()).contains(scale)))
            }
            "real" | "float4" => Ty::Float32,
            "float" | "float8" | "double" | "double precision" => Ty::Float64,
            "char" | "character" | "nchar" | "varchar" | "nvarchar" | "varchar2"
            | "character varying" => Ty::Text(self.length()),
            "text" | "ntext" | "tinytext" | "mediumtext" | "longtext" | "clob" => Ty::Text(None),
            "binary" | "varbinary" => Ty::Bytes(self.length()),
            "bytea" | "blob" | "tinyblob" | "mediumblob" | "longblob" | "image" => Ty::Bytes(None),
            "date" => Ty::Date,
            "time" | "time without time zone" => Ty::Time(decimals),
            "datetime" | "datetime2" | "timestamp" | "timestamp without time zone" => {
                Ty::Timestamp(decimals)
            }
            "timestamptz" | "timestamp with time zone" | "datetimeoffset" => Ty::Instant(decimals),
            "uuid" | "uniqueidentifier" => Ty::Uuid,
            "json" | "jsonb" | "json text" => Ty::Json,
            _ => return None,
        })
    }
}

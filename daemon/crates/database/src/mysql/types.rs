//! How a field reaches each of MySQL's types.
//!
//! The client makes sure that a value fits its column, so that the server has nothing to change.

use super::fit::{Charset, Fit, Members, Text};
use crate::Type;
use longshore_format::Kind;
use longshore_job::{Flavor, tokens};

/// MySQL's name for the collation that compares text exactly.
pub const EXACT: &str = "utf8mb4_0900_bin";

/// As its comment, this says that a `datetime` holds instants. `timestamp` ends in 2038.
pub const INSTANTS: &str = "UTC";

/// Longer text is staged as `longtext`, which takes no room from the limit on a row's size.
const LONGEST_VARCHAR: u32 = 768;

/// A column, as SHOW FULL COLUMNS has it.
#[derive(Default)]
pub struct Described<'a> {
    pub declared: &'a str,
    pub collation: &'a str,
    pub comment: &'a str,
    /// MariaDB's `json` is text with a check.
    pub holds_json: bool,
    pub is_numbered: bool,
}

impl Described<'_> {
    pub fn client_type(&self) -> Type {
        let name = self.declared.split(['(', ' ']).next().unwrap_or_default();
        let inside = self.declared.split(['(', ')']).nth(1).unwrap_or_default();
        let sizes: Vec<u32> = inside.split(',').filter_map(|it| it.parse().ok()).collect();
        let (size, scale) = (sizes.first().copied().unwrap_or(0), sizes.get(1).copied());
        let is_unsigned = self.declared.contains(" unsigned");
        let sign = if is_unsigned { Fit::Unsigned { most: u128::MAX } } else { Fit::Any };
        let seconds = |kind, name: &str| {
            typed(kind, &format!("{name}({size})"), Fit::Seconds { digits: size, rounds: false })
        };
        let bytes = |least, most| typed(Kind::Bytes, "longblob", Fit::Bytes { least, most });
        match name {
            "tinyint" if size == 1 && !self.is_numbered => flag(range(8, is_unsigned)),
            "bit" if size == 1 => flag((0, 1)),
            "bit" => integer(size, true),
            "tinyint" => integer(8, is_unsigned),
            "smallint" => integer(16, is_unsigned),
            "mediumint" => integer(24, is_unsigned),
            "int" => integer(32, is_unsigned),
            "bigint" => integer(64, is_unsigned),
            "year" => typed(Kind::Integer { min: 0, max: 2155 }, "bigint", Fit::Year),
            "decimal" => decimal(size, scale.unwrap_or(0), sign),
            // The server rounds these to their decimals.
            "float" | "double" if scale.is_some() => {
                let scale = scale.unwrap_or(0);
                let staged = format!("{name}({size},{scale})");
                typed(Kind::Decimal { digits: Some((size, scale as i32)) }, &staged, sign)
            }
            "float" => typed(Kind::Float32, "float", Fit::Any),
            "double" => typed(Kind::Float64, "double", Fit::Any),
            "date" => typed(Kind::Date, "date", Fit::Any),
            "time" => seconds(Kind::Time, "time"),
            "datetime" if self.comment != INSTANTS => seconds(Kind::Timestamp, "datetime"),
            "datetime" | "timestamp" => seconds(Kind::TimestampTz, "datetime"),
            "json" => Type { cast: "json".into(), ..typed(Kind::Json, "longtext", Fit::Json) },
            "longtext" if self.holds_json => Type { kind: Kind::Json, ..self.text(None, None) },
            "uuid" => typed(Kind::Uuid, "uuid", Fit::Any),
            "char" | "varchar" => self.text(Some(size), None),
            "tinytext" => self.text(None, Some(0xff)),
            "text" => self.text(None, Some(0xffff)),
            "mediumtext" => self.text(None, Some(0xff_ffff)),
            "longtext" | "enum" | "set" => self.text(None, None),
            "binary" => bytes(size, size),
            "varbinary" => bytes(0, size),
            "tinyblob" => bytes(0, 0xff),
            "blob" => bytes(0, 0xffff),
            "mediumblob" => bytes(0, 0xff_ffff),
            "longblob" | "vector" => bytes(0, u32::MAX),
            _ if ["geom", "point", "linestring", "polygon"].iter().any(|it| name.contains(it)) => {
                bytes(0, u32::MAX)
            }
            _ => checked(typed(Kind::Other, self.declared, Fit::Any), self.declared.into()),
        }
    }

    /// It is staged under its column's collation, so that keys compare there as they do in the target.
    fn text(&self, max_chars: Option<u32>, most_bytes: Option<u32>) -> Type {
        let charset = self.collation.split('_').next().unwrap_or_default();
        let members = self.members();
        let room = match &members {
            Some(it) => {
                Some(it.labels.iter().map(|label| label.chars().count() as u32 + 1).sum::<u32>())
            }
            None => max_chars,
        };
        let name = match room {
            Some(room @ 1..=LONGEST_VARCHAR) => format!("varchar({room})"),
            _ => "longtext".into(),
        };
        let collated = format!("CHARACTER SET {charset} COLLATE {}", self.collation);
        let text = Text {
            charset: Charset::named(charset),
            charset_name: charset.into(),
            collation: self.collation.into(),
            most_bytes,
            is_padded: self.declared.starts_with("char"),
            members,
        };
        let is_checked = text.charset == Charset::Other && text.members.is_none();
        let ty = typed(Kind::Text { max_chars }, &format!("{name} {collated}"), Fit::Text(text));
        match name.as_str() {
            _ if is_checked => checked(ty, format!("{} {collated}", self.declared)),
            "longtext" => Type { cast: "char".into(), ..ty },
            _ => ty,
        }
    }

    fn members(&self) -> Option<Members> {
        let is_set = self.declared.starts_with("set(");
        if !is_set && !self.declared.starts_with("enum(") {
            return None;
        }
        let all = tokens(self.declared, Flavor::Mysql).into_iter();
        let literals = all.filter_map(|(_, it)| it.strip_prefix('\'')?.strip_suffix('\''));
        Some(Members { labels: literals.map(unescaped).collect(), is_set })
    }
}

fn unescaped(literal: &str) -> String {
    let mut chars = literal.chars();
    let next = || match chars.next()? {
        '\'' => chars.next(),
        '\\' => chars.next().map(|c| match c {
            '0' => '\0',
            'n' => '\n',
            'r' => '\r',
            c => c,
        }),
        c => Some(c),
    };
    std::iter::from_fn(next).collect()
}

fn typed(kind: Kind, staged: &str, fit: Fit) -> Type {
    fit.on(Type::new(kind, staged.into(), staged.into()))
}

/// For a type whose values the server judges. One that it refuses may still be staged, beside its key.
fn checked(ty: Type, declared: String) -> Type {
    let staged = "longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_bin".into();
    Type { staged, checked_as: Some(declared), ..ty }
}

fn range(bits: u32, is_unsigned: bool) -> (i64, i64) {
    let max = i64::MAX >> (64 - bits - u32::from(is_unsigned));
    (if is_unsigned { 0 } else { !max }, max)
}

fn integer(bits: u32, is_unsigned: bool) -> Type {
    if is_unsigned && bits == 64 {
        return decimal(20, 0, Fit::Unsigned { most: u64::MAX.into() });
    }
    let (min, max) = range(bits, is_unsigned);
    typed(Kind::Integer { min, max }, "bigint", Fit::Any)
}

fn flag((min, max): (i64, i64)) -> Type {
    typed(Kind::Boolean, "bigint", Fit::Flag { min, max })
}

fn decimal(precision: u32, scale: u32, fit: Fit) -> Type {
    let kind = Kind::Decimal { digits: Some((precision, scale as i32)) };
    typed(kind, &format!("decimal({precision},{scale})"), fit)
}

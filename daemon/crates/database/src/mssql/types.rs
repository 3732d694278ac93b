//! How a field reaches each of SQL Server's types.
//!
//! Work tables hold the widest type of each family, which the driver's bulk insert declares
//! correctly. The client makes a value fit its column first, so that the cast to it changes nothing.

use crate::{Particulars, Type};
use encoding_rs::Encoding;
use longshore_format::Kind;

/// Compares text by its characters, but for trailing spaces.
pub const BINARY: &str = "Latin1_General_BIN2";
/// The longest `nvarchar` that the driver declares rightly to a bulk insert, short of `(max)`.
const SHORT_TEXT: u32 = 2000;
pub const MOST_DIGITS: u32 = 38;

/// What a column asks of a value beyond its [`Kind`].
#[derive(Debug, PartialEq)]
pub enum Fit {
    Any,
    /// `most` counts UTF-16 units, or bytes in the code page if there is one.
    Text {
        most: Option<u32>,
        code_page: Option<CodePage>,
        collation: String,
    },
    Bytes {
        most: u32,
    },
    /// Ten-thousandths, in an integer of this many bits.
    Money {
        bits: u32,
    },
    /// This many decimals of a second.
    Scale(u8),
    Datetime,
    Smalldatetime,
    Xml,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CodePage {
    Utf8,
    /// One byte for each character.
    Windows(&'static Encoding),
    /// Only the server knows just what it holds.
    Other,
}

/// A column's type, as `sys.columns` has it.
#[derive(Default)]
pub struct Described {
    /// Of the system type, for an alias.
    pub name: String,
    /// In bytes; `None` for `(max)`.
    pub length: Option<u32>,
    pub precision: u32,
    pub scale: u8,
    pub collation: String,
    pub code_page: u32,
}

impl CodePage {
    fn numbered(number: u32) -> Self {
        let windows = Encoding::for_label(format!("windows-{number}").as_bytes());
        if number == 65001 { Self::Utf8 } else { windows.map_or(Self::Other, Self::Windows) }
    }
}

impl Described {
    pub fn declared(&self) -> String {
        let length =
            |unit: u32| self.length.map_or("max".into(), |bytes| (bytes / unit).to_string());
        let Self { name, precision, scale, .. } = self;
        match name.as_str() {
            "char" | "varchar" | "binary" | "varbinary" => format!("{name}({})", length(1)),
            "nchar" | "nvarchar" => format!("{name}({})", length(2)),
            "decimal" | "numeric" => format!("{name}({precision},{scale})"),
            "time" | "datetime2" | "datetimeoffset" => format!("{name}({scale})"),
            _ => name.clone(),
        }
    }

    pub fn client_type(&self) -> Type {
        let declared = self.declared();
        let ty = |kind, staged: &str, fit: Fit| fit.on(native(kind, staged, &declared));
        let plain = |kind| native(kind, &declared, &declared);
        let integer = |min: i64| plain(Kind::Integer { min, max: !min });
        let decimal = |precision, scale: u8, fit| {
            let kind = Kind::Decimal { digits: Some((precision, scale.into())) };
            // The driver sends a small number in fewer bytes, which Babelfish reads as another.
            ty(kind, "nvarchar(41)", fit)
        };
        let code_page = Some(CodePage::numbered(self.code_page));
        let scale = Fit::Scale(self.scale);
        match self.name.as_str() {
            "tinyint" => plain(Kind::Integer { min: 0, max: 255 }),
            "smallint" => integer(i16::MIN.into()),
            "int" => integer(i32::MIN.into()),
            "bigint" => integer(i64::MIN),
            "bit" => plain(Kind::Boolean),
            "real" => plain(Kind::Float32),
            "float" => plain(Kind::Float64),
            "date" => plain(Kind::Date),
            "uniqueidentifier" => plain(Kind::Uuid),
            "decimal" | "numeric" => decimal(self.precision, self.scale, Fit::Any),
            "money" => decimal(19, 4, Fit::Money { bits: 64 }),
            "smallmoney" => decimal(10, 4, Fit::Money { bits: 32 }),
            "time" => ty(Kind::Time, "time", scale),
            "datetime2" => ty(Kind::Timestamp, "datetime2", scale),
            "datetime" => ty(Kind::Timestamp, "datetime2", Fit::Datetime),
            "smalldatetime" => ty(Kind::Timestamp, "datetime2", Fit::Smalldatetime),
            "datetimeoffset" => ty(Kind::TimestampTz, "datetimeoffset", scale),
            "char" | "varchar" => self.text(self.length, code_page),
            "text" => self.text(None, code_page),
            "nchar" | "nvarchar" => self.text(self.length.map(|bytes| bytes / 2), None),
            "ntext" => self.text(None, None),
            "binary" | "varbinary" => bytes(self.length),
            "image" | "timestamp" | "rowversion" => bytes(None),
            "xml" => Type {
                checked_as: Some(declared.clone()),
                ..ty(Kind::Other, "nvarchar(max)", Fit::Xml)
            },
            "json" => ty(Kind::Json, "nvarchar(max)", Fit::Any),
            "sql_variant" => {
                let fit =
                    Fit::Text { most: Some(SHORT_TEXT), code_page: None, collation: String::new() };
                ty(Kind::Other, &format!("nvarchar({SHORT_TEXT})"), fit)
            }
            _ => ty(Kind::Other, "nvarchar(max)", Fit::Any),
        }
    }

    fn text(&self, most: Option<u32>, code_page: Option<CodePage>) -> Type {
        let mut ty = text(most, code_page, &self.collation);
        if code_page == Some(CodePage::Other) {
            ty.checked_as = Some(format!("{} in code page {}", self.declared(), self.code_page));
        }
        ty
    }
}

pub fn native(kind: Kind, staged: &str, cast: &str) -> Type {
    Type::new(kind, staged.into(), cast.into())
}

/// It is staged under its column's collation, so that keys compare there as they do in the target,
/// and with room to spare, since widening a column is a way to mend a paused run.
pub fn text(most: Option<u32>, code_page: Option<CodePage>, collation: &str) -> Type {
    let size = |limit: u32| match most {
        Some(most) if most <= limit => limit.to_string(),
        _ => "max".into(),
    };
    let staged = format!("nvarchar({}) COLLATE {collation}", size(SHORT_TEXT));
    let cast = code_page.map_or(staged.clone(), |_| format!("varchar({})", size(8000)));
    let fit = Fit::Text { most, code_page, collation: collation.into() };
    fit.on(Type::new(Kind::Text { max_chars: most }, staged, cast))
}

pub fn bytes(most: Option<u32>) -> Type {
    let (name, fit) =
        most.map_or(("varbinary(max)", Fit::Any), |most| ("varbinary(8000)", Fit::Bytes { most }));
    fit.on(native(Kind::Bytes, name, name))
}

/// `sql` in the code page of a collation, where a character that it lacks becomes another.
pub fn narrowed(sql: &str, collation: &str) -> String {
    format!("CAST(CAST({sql} AS nvarchar(max)) COLLATE {collation} AS varchar(max))")
}

/// True if [`narrowed`] changes the text. Bytes are compared, since an expression takes only one COLLATE.
pub fn is_changed(sql: &str, collation: &str) -> String {
    let exact = |sql: &str| format!("CAST(CAST({sql} AS nvarchar(max)) AS varbinary(max))");
    format!("{} <> {}", exact(&narrowed(sql, collation)), exact(sql))
}

/// A document without a declaration that names its encoding. The text is decoded by now, and the
/// server refuses `nvarchar` that claims to be UTF-8. It would not store the declaration anyway.
pub fn undeclared(xml: &str) -> &str {
    let rest = xml.trim_start_matches('\u{feff}').strip_prefix("<?xml");
    match rest
        .filter(|rest| rest.starts_with(char::is_whitespace))
        .and_then(|it| it.split_once("?>"))
    {
        Some((declaration, rest))
            if declaration.contains("encoding") && !declaration.contains('<') =>
        {
            rest
        }
        _ => xml,
    }
}

impl Fit {
    pub fn of(ty: &Type) -> &Self {
        ty.particulars.get().unwrap_or(&Self::Any)
    }

    fn on(self, ty: Type) -> Type {
        if self == Self::Any { ty } else { Type { particulars: Particulars::new(self), ..ty } }
    }

    /// True of a `value` that does not fit, for the types that the server has to judge.
    pub fn misfit(&self, value: &str) -> String {
        let Self::Text { most, collation, .. } = self else {
            return format!("TRY_CAST({value} AS xml) IS NULL");
        };
        let too_long =
            most.map(|most| format!(" OR DATALENGTH({}) > {most}", narrowed(value, collation)));
        is_changed(value, collation) + &too_long.unwrap_or_default()
    }

    /// The collation of a column that cannot hold every character.
    pub fn narrow_collation(&self) -> Option<&str> {
        match self {
            Self::Text { code_page: Some(page), collation, .. } if *page != CodePage::Utf8 => {
                Some(collation)
            }
            _ => None,
        }
    }
}

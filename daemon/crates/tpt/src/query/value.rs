//! An expression of a query, and what is known of its type.

use crate::lexer::Text;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Type {
    /// As for any column.
    #[default]
    Unknown,
    Text,
    Integer,
    Decimal,
    Float,
    Date,
    Time,
    Timestamp,
    Condition,
}

#[derive(Clone, Default)]
pub struct Value {
    pub sql: String,
    pub ty: Type,
    /// The most characters of a text.
    pub length: Option<usize>,
    /// The decimals that a cast has given a number.
    pub scale: Option<usize>,
    /// For a CHAR, the SQL with its padding, which shows in a file, beside `||` and in a length.
    pub padded: Option<String>,
    /// The SQL with the padding of any CHAR columns that it is made from, if `sql` may lack that.
    pub whole: Option<String>,
    /// For a column in SQLite, the SQL that gives its length if it is a CHAR.
    pub width: Option<String>,
    /// The FORMAT by which it becomes text.
    pub format: Option<Text>,
    /// The name of the column that it is, or the one that NAMED gives it.
    pub name: Option<String>,
}

impl Type {
    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Decimal | Self::Float)
    }

    pub fn is_moment(self) -> bool {
        matches!(self, Self::Date | Self::Time | Self::Timestamp)
    }

    /// The type of a result that may be any of `values`.
    pub fn common<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut types = values.into_iter().filter(|it| it.sql != "NULL").map(|it| it.ty);
        let first = types.next().unwrap_or_default();
        if types.all(|it| it == first) { first } else { Self::Unknown }
    }
}

impl Value {
    pub fn new(sql: impl Into<String>, ty: Type) -> Self {
        Self { sql: sql.into(), ty, ..Self::default() }
    }

    pub fn with_padding(&self) -> &str {
        self.padded.as_ref().unwrap_or(&self.sql)
    }

    /// Adds the spelling that has the padding of `sources`.
    pub fn padded_as(self, padded: String, sources: &[Self]) -> Self {
        let padded = Some(padded).filter(|it| *it != self.sql);
        match sources.iter().any(|it| it.padded.is_some()) {
            true => Self { padded, ..self },
            false => Self { whole: padded, ..self },
        }
    }

    /// The content of a string literal that has no quote in it.
    pub fn literal(&self) -> Option<&str> {
        self.sql.strip_prefix('\'')?.strip_suffix('\'').filter(|it| !it.contains('\''))
    }
}

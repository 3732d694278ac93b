//! Rows in a database's own bulk format, so that they are encoded once, off the writing thread.

use super::{Type, mssql, postgres, sqlite};
use longshore_format::{Problem, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Sqlite,
    Postgres,
    Mssql,
}

/// Each row is its fields, then its place in the source.
#[derive(Clone)]
pub struct Rows {
    encoding: Encoding,
    bytes: Vec<u8>,
    spans: Vec<Span>,
    /// Where the row being written starts, and where its fields end.
    open: Span,
}

#[derive(Clone, Copy, Default)]
struct Span {
    start: usize,
    fields_end: usize,
    end: usize,
}

/// How much of each row is wanted.
#[derive(Clone, Copy)]
pub enum Extent {
    Fields,
    Whole,
}

impl Rows {
    pub fn new(encoding: Encoding, capacity: usize) -> Self {
        Self {
            encoding,
            bytes: Vec::with_capacity(capacity),
            spans: Vec::new(),
            open: Span::default(),
        }
    }

    /// Adds a converted field to the open row, unless the database would change its value.
    #[inline(always)]
    pub fn field(&mut self, value: Value, ty: &Type) -> Result<(), Problem> {
        match self.encoding {
            Encoding::Sqlite => sqlite::encode::field(value, ty, &mut self.bytes),
            Encoding::Postgres => postgres::encode::field(value, ty, &mut self.bytes),
            Encoding::Mssql => mssql::encode::field(value, ty, &mut self.bytes),
        }
    }

    /// Adds a value for a column of Longshore's own, whose integers are 64 bits wide.
    #[inline(always)]
    pub fn plain(&mut self, value: Value) {
        match self.encoding {
            Encoding::Sqlite => sqlite::encode::plain(value, &mut self.bytes),
            Encoding::Postgres => postgres::encode::plain(value, &mut self.bytes),
            Encoding::Mssql => mssql::encode::plain(value, &mut self.bytes),
        }
    }

    /// Ends the open row's fields, and adds the record's place.
    #[inline]
    pub fn place(&mut self, record: u64, source: &str, line: u64) {
        self.open.fields_end = self.bytes.len();
        self.plain(Value::Integer(record.cast_signed()));
        self.plain(Value::Text(source));
        self.plain(Value::Integer(line.cast_signed()));
    }

    #[inline]
    pub fn end_row(&mut self) {
        let end = self.bytes.len();
        self.spans.push(Span { end, ..self.open });
        self.open = Span { start: end, fields_end: end, end };
    }

    pub fn abandon_row(&mut self) {
        self.bytes.truncate(self.open.start);
    }

    /// Keeps the rows for whose index `keep` holds.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        let mut index = 0..;
        self.spans.retain(|_| index.next().is_some_and(&keep));
    }

    /// Each row's value of an integer field; `None` for NULL, or if the encoding cannot tell.
    pub fn integers(&self, field: usize) -> impl Iterator<Item = Option<i64>> {
        self.iter(Extent::Fields).map(move |row| match self.encoding {
            Encoding::Sqlite => sqlite::encode::values(row).nth(field)?.as_i64().ok(),
            Encoding::Postgres => postgres::encode::integer(row, field),
            Encoding::Mssql => None,
        })
    }

    /// Whether the bulk path would let a NULL in one of these fields into a primary key.
    pub fn slips_null_into(&self, key: &[usize]) -> bool {
        let is_null = |row, field: &usize| {
            sqlite::encode::values(row).nth(*field) == Some(rusqlite::types::ValueRef::Null)
        };
        self.encoding == Encoding::Sqlite
            && self.iter(Extent::Fields).any(|row| key.iter().any(|field| is_null(row, field)))
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn iter(&self, extent: Extent) -> impl ExactSizeIterator<Item = &[u8]> {
        self.spans.iter().map(move |span| match extent {
            Extent::Fields => &self.bytes[span.start..span.fields_end],
            Extent::Whole => &self.bytes[span.start..span.end],
        })
    }
}

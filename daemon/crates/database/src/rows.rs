//! Rows in a database's own bulk format, so that they are encoded once, off the writing thread.

use crate::buffer::{Buffer, Spares};
use longshore_format::Value;
use longshore_job::Flavor;

/// A database's bulk format. Its `encode::field` is not listed here, since a call through a pointer
/// for each value would slow a load down. [`Rows::field`] finds it by the flavor.
#[derive(Clone, Copy)]
pub struct Encoding {
    pub(crate) flavor: Flavor,
    /// Appends NULL, text, bytes or an integer of 64 bits.
    pub(crate) plain: fn(Value, &mut Buffer),
    /// The bytes of a field of a row. `None` for NULL, or if the format cannot tell.
    pub(crate) bytes: fn(&[u8], usize) -> Option<&[u8]>,
    /// Reads an integer field of a row back. `None` for NULL, or if the format cannot tell.
    pub(crate) integer: fn(&[u8], usize) -> Option<i64>,
    /// Set if the bulk path lets NULL into a primary key. It says whether a field of a row is NULL.
    pub(crate) is_null_key: Option<fn(&[u8], usize) -> bool>,
}

/// Each row is its fields, then its place in the source.
#[derive(Clone)]
pub struct Rows {
    encoding: Encoding,
    bytes: Buffer,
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
            bytes: Buffer::with_capacity(capacity),
            spans: Vec::new(),
            open: Span::default(),
        }
    }

    /// The format, and where the open row's next value goes.
    #[inline(always)]
    pub(crate) fn output(&mut self) -> (Flavor, &mut Buffer) {
        (self.encoding.flavor, &mut self.bytes)
    }

    /// Adds a value for a column of Longshore's own, whose integers are 64 bits wide.
    #[inline]
    pub fn plain(&mut self, value: Value) {
        (self.encoding.plain)(value, &mut self.bytes);
    }

    #[inline(always)]
    pub(crate) fn end_fields(&mut self) {
        self.open.fields_end = self.bytes.len();
    }

    #[inline]
    pub fn end_row(&mut self) {
        let end = self.bytes.len();
        self.spans.push(Span { end, ..self.open });
        self.open = Span { start: end, fields_end: end, end };
    }

    /// Takes all the rows, and leaves room for as many. Their memory joins `spares` once they are dropped.
    pub fn hand_over(&mut self, spares: &Spares) -> Self {
        let room = Vec::with_capacity(self.spans.len() * 9 / 8);
        Self {
            encoding: self.encoding,
            bytes: self.bytes.hand_over(spares),
            spans: std::mem::replace(&mut self.spans, room),
            open: std::mem::take(&mut self.open),
        }
    }

    pub fn abandon_row(&mut self) {
        self.bytes.truncate(self.open.start);
    }

    /// Keeps the rows for whose index `keep` holds.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        let mut index = 0..;
        self.spans.retain(|_| index.next().is_some_and(&keep));
    }

    /// Moves out the rows for whose index `goes` holds. Only those are copied.
    pub fn split_off(&mut self, goes: impl Fn(usize) -> bool) -> Self {
        let mut gone = Self::new(self.encoding, 0);
        let spans = self.spans.iter().enumerate().filter(|(index, _)| goes(*index));
        spans.for_each(|(_, span)| gone.push(&self.bytes, span));
        if !gone.is_empty() {
            self.retain(|index| !goes(index));
        }
        gone
    }

    /// Takes all the rows, and leaves none.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.encoding, 0))
    }

    pub fn extend(&mut self, others: &Self) {
        others.spans.iter().for_each(|span| self.push(&others.bytes, span));
    }

    /// Adds a copy of one of `others`.
    pub(crate) fn push_row(&mut self, others: &Self, index: usize) {
        self.push(&others.bytes, &others.spans[index]);
    }

    fn push(&mut self, bytes: &[u8], span: &Span) {
        self.open.fields_end = self.open.start + (span.fields_end - span.start);
        self.bytes.append([&bytes[span.start..span.end]]);
        self.end_row();
    }

    /// Each row's value of an integer field; `None` for NULL, or if the encoding cannot tell.
    pub(crate) fn integers(&self, field: usize) -> impl Iterator<Item = Option<i64>> {
        self.iter(Extent::Fields).map(move |row| (self.encoding.integer)(row, field))
    }

    /// Whether the bulk path would let a NULL in one of these fields into a primary key.
    pub(crate) fn slips_null_into(&self, key: &[usize]) -> bool {
        self.encoding.is_null_key.is_some_and(|is_null| {
            self.iter(Extent::Fields).any(|row| key.iter().any(|field| is_null(row, *field)))
        })
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn iter(&self, extent: Extent) -> impl ExactSizeIterator<Item = &[u8]> {
        self.spans.iter().map(move |span| match extent {
            Extent::Fields => &self.bytes[span.start..span.fields_end],
            Extent::Whole => &self.bytes[span.start..span.end],
        })
    }
}

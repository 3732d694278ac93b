//! Rows in a database's own bulk format, so that they are encoded once, off the writing thread.

use crate::Buffer;
use longshore_format::Value;
use longshore_job::Flavor;
use std::sync::{Arc, Mutex, Weak};

/// The most spares that wait to be filled again.
const MOST_SPARES: usize = 8;
/// More memory than this is freed, so that one huge record's is given back.
const LARGEST_SPARE: usize = 8 << 20;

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
    /// Where its memory goes when it is dropped.
    home: Weak<Mutex<Vec<Rows>>>,
}

/// The memory of dropped rows of one encoding, to be filled again: fresh memory costs a page fault
/// every 4 KB. Its clones share it.
#[derive(Clone, Default)]
pub struct Spares(Arc<Mutex<Vec<Rows>>>);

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
            home: Weak::new(),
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

    /// Adds a row of fields that are in this encoding already. It has no place.
    #[inline]
    pub fn add_encoded(&mut self, fields: &[u8]) {
        self.bytes.append([fields]);
        self.end_fields();
        self.end_row();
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
        // Whoever holds batches counts their sizes, so a few rows must not hold much memory.
        if self.size() < self.bytes.room() / 4 * 3 {
            let copy = self.clone();
            self.clear();
            return copy;
        }
        let spare = spares.0.lock().ok().and_then(|mut spares| spares.pop());
        let next = spare.unwrap_or_else(|| {
            let mut fresh = Self::new(self.encoding, self.size().min(LARGEST_SPARE) * 9 / 8);
            fresh.spans.reserve(self.len() * 9 / 8);
            fresh
        });
        self.home = Arc::downgrade(&spares.0);
        std::mem::replace(self, next)
    }

    fn clear(&mut self) {
        self.bytes.truncate(0);
        self.spans.clear();
        (self.open, self.home) = Default::default();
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

    /// Opens a row with the fields of one of `others`.
    pub fn repeat_fields(&mut self, others: &Self, row: usize) {
        let Span { start, fields_end, .. } = others.spans[row];
        self.bytes.append([&others.bytes[start..fields_end]]);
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

impl Drop for Rows {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade().filter(|_| self.bytes.room() <= LARGEST_SPARE)
            && let Ok(mut spares) = home.lock()
            && spares.len() < MOST_SPARES
        {
            self.clear();
            spares.push(self.take());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RAW: Encoding = Encoding {
        flavor: Flavor::Sqlite,
        plain: |_, _| {},
        bytes: |_, _| None,
        integer: |_, _| None,
        is_null_key: None,
    };

    fn one_row(open: &mut Rows, length: usize, spares: &Spares) -> Rows {
        open.bytes.append([&vec![7; length]]);
        open.end_row();
        let taken = open.hand_over(spares);
        assert!(taken.iter(Extent::Whole).eq([vec![7; length]]));
        taken
    }

    #[test]
    fn the_memory_of_dropped_rows_is_filled_again_but_never_leaves_with_only_a_few_bytes() {
        let (mut open, spares) = (Rows::new(RAW, 0), Spares::default());
        let address = one_row(&mut open, 1000, &spares).bytes.as_ptr();
        let _second = one_row(&mut open, 1000, &spares);

        let small = one_row(&mut open, 10, &spares);
        let large = one_row(&mut open, 900, &spares);

        assert_eq!((small.bytes.room(), large.bytes.as_ptr()), (10, address));
    }

    #[test]
    fn only_a_few_spares_are_kept_and_no_huge_one() {
        let (mut open, spares) = (Rows::new(RAW, 0), Spares::default());
        let lengths = [LARGEST_SPARE + 1].into_iter().chain([100; 2 * MOST_SPARES]);

        drop(lengths.map(|length| one_row(&mut open, length, &spares)).collect::<Vec<_>>());

        let kept: Vec<_> = spares.0.lock().unwrap().iter().map(|it| it.bytes.room()).collect();
        assert!(kept.len() == MOST_SPARES && kept.iter().all(|room| *room < 200), "{kept:?}");
    }
}

//! Successive records of one part, converted for the database.

use longshore_database::apply::Layout;
use longshore_database::ledger::checkpoints::Underway;
use longshore_database::ledger::delivery::Delivery;
use longshore_database::{Database, Rows};
use longshore_format::{Cursor, Heading, Problem, Row, Spelling};
use longshore_model::fault::Result;
use longshore_model::state::Reject;
use longshore_model::text::abridged;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::time::Instant;

/// If this many records fail before one converts, it is the format that is wrong.
pub const HOPELESS: u64 = 1000;

/// Roughly what a reject or an unchecked value takes beside its text.
pub(super) const OVERHEAD: usize = 200;
/// The most of a record that is shown as text. The `raw` column has all of it.
const READABLE: usize = 64 << 10;

pub struct Batch {
    pub rows: Rows,
    /// How many rows have been taken out of `rows`, and written ahead of the others.
    pub placed: u64,
    /// The records that did not convert, each with its exact bytes.
    pub rejects: Vec<(Reject, Vec<u8>)>,
    /// For `sync`, a row for each of those whose key did convert, with its record's number negated.
    pub rejected_keys: Rows,
    pub read: u64,
    pub ignored: u64,
    /// The number of the first record that converted.
    pub first_row: Option<u64>,
    /// The parts that ended.
    pub parts: Vec<Delivery>,
    /// The part that goes on after the batch.
    pub underway: Option<Underway>,
    pub notes: Vec<String>,
    /// The first rows as text, a value for each slot.
    pub sample: Vec<Vec<Option<String>>>,
    /// The point just after the batch.
    pub cursor: Cursor,
    /// How much of the source is read, and of how much.
    pub progress: (u64, u64),
    pub last: bool,
    /// In the last batch of a source that keeps state, what it leaves for the next run.
    pub state: Option<Vec<u8>>,
    /// Some row lacks a field for which NULL will not do.
    pub lacks_fields: bool,
    /// When its first record was read.
    pub born: Instant,
    /// How its part is laid out.
    pub heading: Option<Heading>,
    /// Its part's fields, if another part may have fewer or more.
    pub fields: Option<Vec<String>>,
    pub(super) source: String,
    /// That of its part.
    pub(super) spelling: Spelling,
    pub(super) unchecked: Unchecked,
    pub(super) extra_size: usize,
}

/// What it takes to reject rows later, for values that only the server can judge.
#[derive(Default)]
pub(super) struct Unchecked {
    /// By slot: the rows that hold each distinct value.
    pub(super) values: BTreeMap<usize, HashMap<String, Vec<usize>>>,
    /// For each row: its record number, its line, and where its bytes lie in `raw`.
    pub(super) places: Vec<(u64, u64, Range<usize>)>,
    pub(super) raw: Vec<u8>,
}

impl Batch {
    pub(super) fn new(layout: &Layout, source: String) -> Self {
        Self {
            rows: Rows::new(layout.dialect.encoding(), 0),
            placed: 0,
            rejects: Vec::new(),
            rejected_keys: Rows::new(layout.dialect.encoding(), 0),
            read: 0,
            ignored: 0,
            first_row: None,
            parts: Vec::new(),
            underway: None,
            notes: Vec::new(),
            sample: Vec::new(),
            cursor: Cursor::default(),
            progress: (0, 0),
            last: false,
            state: None,
            lacks_fields: false,
            born: Instant::now(),
            heading: None,
            fields: None,
            source,
            spelling: Spelling::default(),
            unchecked: Unchecked::default(),
            extra_size: 0,
        }
    }

    /// How many of its records have converted.
    pub fn accepted(&self) -> u64 {
        self.rows.len() as u64 + self.placed
    }

    /// How many of its rejects come before its first row.
    pub fn leading_rejects(&self) -> u64 {
        let first_row = self.first_row.unwrap_or(u64::MAX);
        self.rejects.iter().filter(|(reject, _)| reject.record_no < first_row).count() as u64
    }

    /// About how much memory it takes.
    #[inline]
    pub fn size(&self) -> usize {
        self.rows.size() + self.extra_size
    }

    /// `bytes` is what [`Fields::bytes`](longshore_format::Fields::bytes) gave.
    pub(super) fn reject(
        &mut self,
        layout: &Layout,
        (record_no, line_no): (u64, u64),
        slot: Option<usize>,
        Problem { code, message }: Problem,
        bytes: &[u8],
    ) {
        let raw = match self.spelling {
            Spelling::Rows | Spelling::Parquet => Cow::Owned(Row::text_of(bytes)),
            // A document's record is exported as a line of JSON Lines.
            Spelling::Json if bytes.contains(&b'\n') => Cow::Owned(
                bytes.iter().map(|&it| if b"\r\n".contains(&it) { b' ' } else { it }).collect(),
            ),
            Spelling::Text | Spelling::Json | Spelling::Sheet => Cow::Borrowed(bytes),
        };
        let readable = String::from_utf8_lossy(&raw[..raw.len().min(READABLE + 4)]);
        let reject = Reject {
            table: String::new(),
            source: self.source.clone(),
            record_no,
            line_no,
            field: slot.map(|slot| layout.fields[layout.slots[slot].field].trim().to_owned()),
            code: code.to_owned(),
            message,
            record: abridged(&readable, READABLE),
        };
        self.extra_size += raw.len() + reject.record.len() + reject.message.len() + OVERHEAD;
        self.rejects.push((reject, raw.into_owned()));
    }

    /// Ends the row of `rejected_keys` whose fields have been added.
    pub(super) fn end_rejected_key(&mut self, layout: &Layout, record: u64, line: u64) {
        self.rejected_keys.place(record.wrapping_neg(), &self.source, line);
        if layout.sparse {
            self.rejected_keys.plain(longshore_format::Value::Null);
        }
        self.rejected_keys.end_row();
    }

    /// Has the server try the values that only it can convert, and rejects the rows that fail.
    pub fn check_with(&mut self, db: &mut dyn Database, layout: &Layout) -> Result<()> {
        let Unchecked { values, places, raw } = std::mem::take(&mut self.unchecked);
        let mut failed = BTreeMap::new();
        for (slot, values) in &values {
            let texts: Vec<_> = values.keys().map(String::as_str).collect();
            for (index, message) in db.check_values(&layout.slots[*slot].ty, &texts)? {
                for row in &values[texts[index]] {
                    failed.entry(*row).or_insert_with(|| (*slot, message.clone()));
                }
            }
        }
        if failed.is_empty() {
            return Ok(());
        }
        let good = |row: usize| !failed.contains_key(&row);
        let keys = layout.synced_keys();
        for (row, _) in
            failed.iter().filter(|(_, (slot, _))| !keys.is_empty() && !keys.contains(slot))
        {
            self.rejected_keys.repeat_fields(&self.rows, *row);
            self.end_rejected_key(layout, places[*row].0, places[*row].1);
        }
        self.rows.retain(good);
        let mut sampled = 0..;
        self.sample.retain(|_| sampled.next().is_some_and(good));
        self.first_row = (0..places.len()).find(|row| good(*row)).map(|row| places[row].0);
        for (row, (slot, message)) in failed {
            let (record, line, bytes) = places[row].clone();
            let problem = Problem { code: "invalid_value", message };
            self.reject(layout, (record, line), Some(slot), problem, &raw[bytes]);
        }
        self.rejects.sort_by_key(|(reject, _)| reject.record_no);
        Ok(())
    }
}

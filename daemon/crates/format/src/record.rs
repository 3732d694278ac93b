//! Parts, and the records that are cut from their bytes.

use super::{Kind, Problem};
use serde::{Deserialize, Serialize};

/// Stands in a sheet's text for a formula that has no stored value.
pub(crate) const UNVALUED: &[u8] = b"#NOT_CALCULATED";

/// What the job expects of a part's fields.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// Every name that a header may hold.
    pub known: Vec<String>,
    /// The fields' names when there is neither a header nor `format.fields`.
    pub positional: Vec<String>,
    /// Names that are fields of JSON records even if the first records lack them.
    pub optional: Vec<String>,
    /// Records are wanted as they come, so a sample of them ends when the source is idle.
    pub hurried: bool,
    /// The target is yet to be made from the source, so there are no names to go by.
    pub creating: bool,
    /// Every field is wanted, so those that a header repeats or leaves out get names too.
    pub takes_all: bool,
    /// A JSON key that is neither a field nor known is passed over.
    pub drops_others: bool,
    /// The source's path or glob, whose folders may be fields.
    pub location: String,
}

/// One named stretch of input, such as a file of a glob.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub name: String,
    /// Spelled as in the header, surrounding spaces included. Unnamed columns are left out.
    pub fields: Vec<String>,
    pub delimiter: String,
    /// What was inferred about the part, for the user to see.
    pub notes: Vec<String>,
    #[serde(default)]
    pub spelling: Spelling,
    /// The type of each field that has one in the file itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<Option<Kind>>,
}

/// How a part's fields are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spelling {
    #[default]
    Text,
    /// A module's rows. In their text, an unquoted field is NULL or binary.
    Rows,
    /// Each field is a JSON value, or empty if the record lacks it.
    Json,
    /// As [`Self::Rows`], but no digit of a time is rounded away unasked, and nested values are JSON.
    Parquet,
    /// A quoted field is a cell of text. Any other is a number, a date, a truth value or an error.
    Sheet,
}

impl Spelling {
    /// Whether its parts start with a line of names, unless the job says otherwise.
    pub fn has_header(self) -> bool {
        matches!(self, Self::Text | Self::Sheet)
    }

    pub fn is_of_rows(self) -> bool {
        matches!(self, Self::Rows | Self::Parquet)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// It has exactly the part's fields.
    Whole,
    /// A blank line, or bare separators.
    Empty,
    Broken(Problem),
}

#[derive(Debug)]
pub struct Record<'a> {
    /// The physical line on which it starts, from 1.
    pub line: u64,
    /// Its exact bytes, without the terminator.
    pub raw: &'a [u8],
    pub shape: Shape,
    /// The bytes from its start on that are known to be UTF-8 without a NUL. They may be fewer than its
    /// own, or more.
    pub(super) text: &'a str,
    pub(super) spans: &'a [Span],
    pub(super) rewritten: &'a [u8],
    /// It is of a format whose records may lack fields, which then have an empty span.
    pub(super) is_sparse: bool,
    /// In its part, a point before three digits may part thousands.
    pub(super) doubts_points: bool,
}

/// A record whose fields have not been looked for.
#[derive(Clone, Copy, Debug)]
pub struct Skimmed<'a> {
    /// Its exact bytes, without the terminator.
    pub raw: &'a [u8],
    /// Its shape is [`Shape::Empty`].
    pub is_empty: bool,
}

/// A field's content, without its quotes and escapes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Field<'a> {
    pub bytes: &'a [u8],
    /// It was in quotes or held an escape, so it is not a spelling of NULL.
    pub quoted: bool,
}

/// Where a field's content lies.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub start: usize,
    pub end: usize,
    pub quoted: bool,
    /// The content differs from the record's bytes, and lies in a buffer beside them.
    pub rewritten: bool,
}

impl<'a> Record<'a> {
    /// A field that the record lacks is empty.
    #[inline]
    pub fn field(&self, i: usize) -> Field<'a> {
        self.spans.get(i).map(|span| span.field(self.raw, self.rewritten)).unwrap_or_default()
    }

    /// Whether it is a JSON object without that key. One whose value is `null` has the key.
    #[inline]
    pub fn is_absent(&self, place: usize) -> bool {
        self.is_sparse && self.spans.get(place).is_none_or(|span| span.end == 0)
    }
}

impl Span {
    #[inline]
    pub fn field<'a>(&self, raw: &'a [u8], rewritten: &'a [u8]) -> Field<'a> {
        let home = if self.rewritten { rewritten } else { raw };
        Field { bytes: &home[self.start..self.end], quoted: self.quoted }
    }
}

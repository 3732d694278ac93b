//! A module's row, whose fields have types and need no cutting.

use super::record::{Record, Shape, Span};
use super::{Format, Names};
use longshore_model::fault::{Fault, Result};
use longshore_model::packed_rows::{Cell, write_text};
use longshore_model::source::Form;

#[derive(Debug)]
pub struct Row<'a> {
    /// Its number in its part, from 1.
    pub line: u64,
    /// The row as [`packed_rows`](longshore_model::packed_rows) lays it out.
    pub packed: &'a [u8],
    /// Where each cell starts in it.
    pub(super) starts: &'a [usize],
    /// Tallies go by its packed bytes, and not by its text as they do for a module's rows.
    pub is_tallied_packed: bool,
}

/// Room for a row that is written as a record.
#[derive(Default)]
pub struct RowText {
    raw: Vec<u8>,
    fields: Vec<u8>,
    spans: Vec<Span>,
}

impl<'a> Row<'a> {
    /// A field that the row lacks is NULL.
    #[inline(always)]
    pub fn cell(&self, place: usize) -> Cell<'a> {
        let cell = self.starts.get(place).and_then(|&start| Cell::take(&mut &self.packed[start..]));
        cell.unwrap_or(Cell::NULL)
    }

    /// The row with its values as text, for what judges records by that: tallies and inference.
    pub fn as_record<'t>(&self, text: &'t mut RowText) -> Record<'t> {
        let RowText { raw, fields, spans } = text;
        *raw =
            if self.is_tallied_packed { self.packed.to_vec() } else { Self::text_of(self.packed) };
        fields.clear();
        spans.clear();
        for place in 0..self.starts.len() {
            let start = fields.len();
            let quoted = self.cell(place).spell(fields);
            spans.push(Span { start, end: fields.len(), quoted, rewritten: true });
        }
        Record {
            line: self.line,
            raw,
            shape: Shape::Whole,
            text: "",
            spans,
            rewritten: fields,
            is_sparse: false,
            doubts_points: false,
        }
    }

    /// A packed row as a reject shows it: a line of CSV, without its end.
    pub fn text_of(packed: &[u8]) -> Vec<u8> {
        let mut text = Vec::new();
        write_text(packed, u64::MAX, &mut text);
        text.pop();
        text
    }
}

/// The fields of a part of rows: its own columns, unless the job names them by place. `None` for bytes.
pub(super) fn column_names<'a>(
    form: &'a Form,
    format: &'a Format,
    names: &'a Names,
) -> Result<Option<&'a [String]>> {
    let Form::Rows(columns) = form else { return Ok(None) };
    let by_place = format.fields.as_ref().or((!format.header).then_some(&names.positional));
    let named = by_place.unwrap_or(columns);
    if named.len() != columns.len() {
        let (found, expected) = (columns.len(), named.len());
        let message = format!("the source has {found} columns, and the job expects {expected}");
        return Err(
            Fault::job(message).advise("Correct format.fields, or what the source selects.")
        );
    }
    Ok(Some(named))
}

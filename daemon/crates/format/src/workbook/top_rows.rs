//! The first rows of a sheet, in which a header of merged cells over several rows becomes one row.

use super::book::{Book, Place};
use crate::Format;
use calamine::Dimensions;
use longshore_model::fault::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::{Break, Continue};

/// So many rows with data are looked at, or about so many bytes.
const ROWS: usize = 20;
const BYTES: usize = 1 << 20;

pub struct TopRows {
    pub cells: BTreeMap<Place, Vec<u8>>,
    pub width: u32,
    /// The first row after them, unless they are all that the sheet has.
    pub next_row: Option<u32>,
}

impl TopRows {
    pub fn read(book: &mut Book, sheet: &str, format: &Format) -> Result<Self> {
        let mut top = Self { cells: BTreeMap::new(), width: 0, next_row: None };
        let (mut rows, mut bytes) = (BTreeSet::new(), 0);
        book.each_cell(sheet, &mut |place, text| {
            if rows.last() < Some(&place.0) && (rows.len() >= ROWS || bytes > BYTES) {
                top.next_row = Some(place.0);
                return Ok(Break(()));
            }
            rows.insert(place.0);
            (bytes, top.width) = (bytes + text.len(), top.width.max(place.1.saturating_add(1)));
            top.cells.insert(place, text.to_vec());
            Ok(Continue(()))
        })?;
        let is_wide = |row: &u32| u64::from(*row) >= format.skip_rows && top.row(*row).count() > 1;
        if let Some(first) = rows.into_iter().find(is_wide).filter(|_| format.header)
            && top.may_head_another(first)
            && let Some(merged) = book.merged_cells(sheet)?
        {
            top.join_header(first, &merged);
        }
        Ok(top)
    }

    fn row(&self, row: u32) -> impl Iterator<Item = (u32, &[u8])> {
        self.cells.range((row, 0)..=(row, u32::MAX)).map(|(place, text)| (place.1, &text[..]))
    }

    /// Whether the next row is all text, and has some where this one has none. Only then is it worth
    /// asking for the merged cells, which stand at the very end of the sheet.
    fn may_head_another(&self, row: u32) -> bool {
        let below = || self.row(row.saturating_add(1));
        below().all(|(_, text)| text.starts_with(b"\""))
            && below().any(|(column, _)| !self.cells.contains_key(&(row, column)))
    }

    /// While a row has a cell that is merged over several of the next row's, that one is the header. A
    /// column for which it has no name keeps the one above.
    fn join_header(&mut self, mut row: u32, merged: &[Dimensions]) {
        let is_group = |top: &Self, row: u32, it: &Dimensions| {
            let under =
                top.row(row + 1).filter(|(column, _)| (it.start.1..=it.end.1).contains(column));
            it.end.0 == row && under.count() > 1
        };
        while self.may_head_another(row) && merged.iter().any(|it| is_group(self, row, it)) {
            for column in Vec::from_iter(self.row(row).map(|(column, _)| column)) {
                let name = self.cells.remove(&(row, column)).unwrap_or_default();
                self.cells.entry((row + 1, column)).or_insert(name);
            }
            row += 1;
        }
    }
}

//! A sheet's cells, laid out in lines.

use super::book::Place;
use crate::packed::{Outlet, damaged};
use longshore_model::fault::Result;

/// A line break in a cell is a line feed, so only the ends of rows are counted as lines.
pub const LINE_END: &str = "\r";
/// A sheet's size in every spreadsheet.
const MOST: Place = (1 << 24, 1 << 14);

pub struct Lines<'a> {
    outlet: &'a mut Outlet,
    /// Shorter rows are filled up to so many fields, as a spreadsheet does when it saves CSV.
    width: u32,
    /// That of the last cell.
    last: Option<Place>,
}

impl<'a> Lines<'a> {
    pub fn new(outlet: &'a mut Outlet, width: u32) -> Self {
        Self { outlet, width, last: None }
    }

    pub fn has_reached(&self, row: u32) -> bool {
        self.last.is_some_and(|last| last.0 >= row)
    }

    pub fn add(&mut self, place: Place, text: &[u8]) -> Result<()> {
        if self.last >= Some(place) || place.0 >= MOST.0 || place.1 >= MOST.1 {
            return Err(damaged("workbook", "its cells are out of order"));
        }
        let (row, mut column) = self.last.unwrap_or_default();
        if place.0 > row {
            self.pad();
            column = 0;
            for _ in row..place.0 {
                self.outlet.bytes.extend(LINE_END.bytes());
                self.outlet.pass_on()?;
            }
        }
        self.outlet.bytes.extend((column..place.1).map(|_| b','));
        self.outlet.bytes.extend_from_slice(text);
        self.last = Some(place);
        self.outlet.pass_on()
    }

    pub fn finish(mut self) {
        self.pad();
        self.outlet.bytes.extend(self.last.iter().flat_map(|_| LINE_END.bytes()));
    }

    fn pad(&mut self) {
        if let Some((_, column)) = self.last {
            self.outlet.bytes.extend((column + 1..self.width).map(|_| b','));
        }
    }
}

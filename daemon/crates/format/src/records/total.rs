//! Holding back a line that may be the part's total, until it is known whether it is the last.

use super::Records;
use crate::delimited::Line;
use crate::{Shape, closing_total};
use longshore_model::fault::Result;
use longshore_model::source::Input;

impl<I: Input> Records<I> {
    /// To be called when more is pending, or the records begin.
    pub(super) fn look_for_total(&mut self) -> Result<()> {
        self.total = None;
        if self.totals.is_some() {
            let (end, pending) = (self.above_last_rows()?.0, self.feed.pending());
            let distance = self.totals.as_ref().and_then(|it| it.distance(&pending[..end]));
            self.total = distance.map(|distance| distance + pending.len() - end);
        }
        Ok(())
    }

    /// Cuts the next record, which reaches into the line that is held back or `is_that_line`. `None` if
    /// that depends on what is still to come.
    #[cold]
    pub(super) fn cut_total(&mut self, is_that_line: bool) -> Result<Option<(Line, Shape)>> {
        let (end, last) = self.above_last_rows()?;
        let pending = &self.feed.pending()[..end];
        let cut = self.cutter.cut(pending, last).map_err(|fault| self.locate(fault))?;
        let Some((line, shape)) = cut else {
            // A line within a quoted field is no total.
            self.total.take_if(|_| !is_that_line);
            return Ok(None);
        };
        let record = self.cutter.lend(pending, line, shape.clone());
        if !is_that_line || !self.totals.as_ref().is_some_and(|it| it.is_total(&record)) {
            return Ok(Some((line, shape)));
        }
        Ok(self.ending.as_ref().map(|_| (line, Shape::Broken(closing_total::problem(record.raw)))))
    }
}

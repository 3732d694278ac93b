//! Keeping the last rows of a part from being read, for `skip_last_rows`.

use super::Shape;
use super::cutter::Cutter;
use longshore_model::fault::Result;
use std::collections::VecDeque;

/// Cuts ahead of the reader, which may go up to the first of the latest records. Blank lines do not count.
pub struct LastRows {
    cutter: Cutter,
    /// Offsets from where it began: those of the latest records, of its own end, and of the reader.
    starts: VecDeque<u64>,
    scanned: u64,
    consumed: u64,
}

impl LastRows {
    /// `None` unless the job asks for it. `cutter` is at the start of what is pending.
    pub fn ahead_of(cutter: &Cutter) -> Option<Self> {
        let is_wanted = cutter.format.skip_last_rows > 0 && cutter.stage.part().is_some();
        is_wanted.then(|| Self {
            cutter: cutter.twin(),
            starts: VecDeque::new(),
            scanned: 0,
            consumed: 0,
        })
    }

    /// How many of the pending bytes are sure to lie before the last rows.
    pub fn clear(&mut self, pending: &[u8], last: bool) -> Result<usize> {
        let count = self.cutter.format.skip_last_rows as usize;
        while let Some((line, shape)) =
            self.cutter.cut(&pending[(self.scanned - self.consumed) as usize..], last)?
        {
            if shape != Shape::Empty {
                self.starts.push_back(self.scanned);
                self.starts.drain(..self.starts.len().saturating_sub(count));
            }
            self.scanned += line.extent as u64;
            self.cutter.lines += line.breaks;
        }
        Ok((self.starts.front().unwrap_or(&self.scanned) - self.consumed) as usize)
    }

    pub fn consume(&mut self, n: usize) {
        self.consumed += n as u64;
    }

    /// How many lines lie before the point that it has come to.
    pub fn lines(&self) -> u64 {
        self.cutter.lines
    }
}

//! Keeping the last rows of a part from being read, for `skip_last_rows` and `trailer`.

mod count;
mod sighting;
mod watch;

pub use self::watch::missing_trailer;

use self::watch::Watch;
use super::cutter::Cutter;
use super::trailer::Counted;
use super::{Names, Shape};
use longshore_model::fault::{Fault, Result};
use std::collections::VecDeque;

/// Cuts ahead of the reader, which may go up to the first of the latest records. Blank lines do not count.
pub struct LastRows {
    cutter: Cutter,
    /// How many rows it holds back.
    count: usize,
    /// Offsets from where it began: those of the latest records, each with the rows above it, of its own
    /// end, and of the reader.
    starts: VecDeque<(u64, Counted)>,
    scanned: u64,
    consumed: u64,
    watch: Option<Watch>,
    /// It has come to a row after the trailer, and goes no further.
    is_stopped: bool,
}

impl LastRows {
    /// `None` unless the job asks for it. `cutter` is at the start of what is pending.
    pub fn ahead_of(cutter: &Cutter) -> Option<Self> {
        let watch = Watch::new(&cutter.format);
        let count = cutter.format.skip_last_rows as usize + usize::from(watch.is_some());
        (count > 0 && cutter.stage.part().is_some()).then(|| Self {
            cutter: cutter.twin(),
            count,
            starts: VecDeque::new(),
            scanned: 0,
            consumed: 0,
            watch,
            is_stopped: false,
        })
    }

    /// How many of the pending bytes are sure to lie before the last rows.
    pub fn clear(&mut self, pending: &[u8], last: bool) -> Result<usize> {
        while !self.is_stopped
            && let rest = &pending[(self.scanned - self.consumed) as usize..]
            && let Some((line, shape)) = self.cutter.cut(rest, last)?
        {
            let raw = &rest[..line.length];
            if shape != Shape::Empty
                && !(self.watch.is_some() && Watch::passes_over(&self.cutter, raw))
            {
                self.is_stopped = self.watch.as_ref().is_some_and(Watch::is_closed);
                if self.is_stopped {
                    break;
                }
                if self.starts.len() == self.count {
                    self.starts.pop_front();
                }
                self.starts.push_back((self.scanned, self.cutter.counted));
                if let Some(watch) = &mut self.watch {
                    watch.see(&self.cutter, raw, &shape, self.starts[0].1);
                }
            }
            self.scanned += line.extent as u64;
            self.cutter.lines += line.breaks;
            self.cutter.counted.add(shape == Shape::Empty);
        }
        Ok((self.starts.front().map_or(self.scanned, |first| first.0) - self.consumed) as usize)
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// What is wrong with the part's trailer, once that is known. [`Self::clear`] has seen all that is pending.
    pub fn trailer_fault(&self, has_ended: bool, names: &Names) -> Option<Fault> {
        let (watch, name, lines) = (self.watch.as_ref()?, self.cutter.stage.name(), self.lines());
        if self.is_stopped {
            return Some(watch.followed(name, lines + 1, names));
        }
        has_ended.then(|| watch.at_end(name, lines, names)).flatten()
    }

    pub fn consume(&mut self, n: usize) {
        self.consumed += n as u64;
    }

    /// How many lines lie before the point that it has come to.
    pub fn lines(&self) -> u64 {
        self.cutter.lines
    }
}

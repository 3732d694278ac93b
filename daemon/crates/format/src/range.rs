//! Records that are set aside, so that another thread can find their fields.

use super::Record;
use super::cutter::Cutter;
use longshore_model::fault::Result;

/// Successive whole records of one part. [`Records::skim_pending`](super::Records::skim_pending) has
/// found their ends in order from the part's start, so a range is never cut inside a quoted field.
pub struct Range {
    pub(super) cutter: Cutter,
    /// With their terminators.
    pub(super) bytes: Vec<u8>,
    /// How many of the bytes have been read.
    pub(super) at: usize,
}

impl Range {
    /// Gives `take` the records, as the source would have, until it returns true or none is left.
    #[inline(always)]
    pub fn read(&mut self, take: impl FnMut(&Record) -> bool) -> Result<()> {
        let mut rest = &self.bytes[self.at..];
        self.cutter.each(&mut rest, true, take)?;
        self.at = self.bytes.len() - rest.len();
        Ok(())
    }

    /// Its memory, for another range.
    pub fn into_room(self) -> Vec<u8> {
        self.bytes
    }
}

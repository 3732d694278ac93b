//! What one part is unpacked to, and the mark that follows the parser through it.

use super::supply::{Supplied, Supply};
use crate::packed::{Member, Piece};
use longshore_model::fault::Result;
use longshore_model::source::{Fill, Input, Inside, Mark, extend_checksum};
use std::time::Duration;

pub struct Members {
    supply: Supply,
    /// Where unpacking can start afresh, and what lies between there and `summed`.
    start: Mark,
    passed: Inside,
    bytes: Vec<u8>,
    summed: usize,
    consumed: usize,
    /// The end of what the parser has been told about.
    shown: usize,
    current: Option<Member>,
    /// The member has ended, and the mark passes its end once nothing is pending.
    is_ending: bool,
}

impl Members {
    pub fn new(start: Mark, supply: Supply) -> Self {
        let (passed, current) = (supply.origin(), supply.member_under_way());
        let bytes = Vec::new();
        Self {
            supply,
            start,
            passed,
            bytes,
            summed: 0,
            consumed: 0,
            shown: 0,
            current,
            is_ending: false,
        }
    }

    pub fn current(&self) -> Option<&Member> {
        self.current.as_ref()
    }

    #[inline]
    pub fn pending(&self) -> &[u8] {
        &self.bytes[self.consumed..self.shown]
    }

    #[inline]
    pub fn consume(&mut self, n: usize) {
        self.consumed += n;
    }

    /// Leaves nothing pending until the next `fill`.
    pub fn hide(&mut self) {
        self.shown = self.consumed;
    }

    pub fn mark(&mut self) -> Mark {
        self.catch_up();
        Mark { inside: Some(self.passed), ..self.start.clone() }
    }

    pub fn fill(&mut self, feed: &mut impl Input, wait: Duration) -> Result<Fill> {
        self.catch_up();
        while self.shown == self.bytes.len() {
            match self.supply.next(feed, wait)? {
                Supplied::Piece(Piece::Bytes(bytes)) => self.append(bytes),
                Supplied::Piece(Piece::Begins(member)) => {
                    self.passed.checksum =
                        extend_checksum(self.passed.checksum, member.name.as_bytes());
                    self.passed.edges += 1;
                    return Ok(Fill::MemberBegins(self.current.insert(member).name.clone()));
                }
                Supplied::Piece(Piece::Ends) => {
                    self.is_ending = true;
                    return Ok(Fill::MemberEnds);
                }
                // Rows are whole, so none was left pending when more was asked for.
                Supplied::FreshStart => {
                    (self.start, self.passed) = (feed.mark(), self.supply.origin())
                }
                Supplied::Idle => return Ok(Fill::Idle),
                Supplied::End(fingerprint) => return Ok(Fill::PartEnds { fingerprint }),
            }
        }
        self.shown = self.bytes.len();
        Ok(Fill::Data)
    }

    fn append(&mut self, bytes: Vec<u8>) {
        // Moving no more than is dropped keeps the copying linear, however long a record is.
        let kept = self.pending().len();
        if kept > self.consumed {
            return self.bytes.extend(bytes);
        }
        self.bytes = if kept == 0 { bytes } else { [self.pending(), &bytes].concat() };
        (self.summed, self.consumed, self.shown) = (0, 0, kept);
    }

    fn catch_up(&mut self) {
        let passed = &self.bytes[self.summed..self.consumed];
        self.passed.checksum = extend_checksum(self.passed.checksum, passed);
        self.passed.offset += passed.len() as u64;
        self.summed = self.consumed;
        if self.is_ending && self.consumed == self.bytes.len() {
            (self.passed.edges, self.is_ending) = (self.passed.edges + 1, false);
        }
    }
}

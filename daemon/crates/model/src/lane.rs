//! A run reads on one or more *lanes*. Each has parts of the source to itself, a connection, and a
//! checkpoint. One lane is the usual case.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Range;

/// How many record numbers each lane has to itself.
const SPAN: u64 = 1_000_000_000_000;

/// From 1. A lane's parts come before those of the next lane in the source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LaneId(u16);

impl LaneId {
    pub const FIRST: Self = Self(1);

    /// The lanes of a run that has `count` of them.
    pub fn all(count: usize) -> impl Iterator<Item = Self> {
        (1..=u16::MAX).map(Self).take(count)
    }

    /// The lane at this [place](Self::index).
    pub fn at(index: usize) -> Self {
        Self(u16::try_from(index + 1).expect("a run has fewer lanes"))
    }

    /// Its place among a run's lanes, from 0.
    pub fn index(self) -> usize {
        usize::from(self.0.saturating_sub(1))
    }

    /// The numbers that its records have while the run's lanes are apart. How many records the lanes
    /// before it will read is not known by then, and these still sort in the source's order. The first
    /// number stands for the lane's start, and is no record's.
    pub fn records(self) -> Range<u64> {
        let start = self.index() as u64 * SPAN;
        start..start + SPAN
    }
}

impl Default for LaneId {
    fn default() -> Self {
        Self::FIRST
    }
}

impl fmt::Display for LaneId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How the records of lanes that were apart are numbered in their run's tables. A record's *place* counts
/// from 1 with no gaps, and its *number* is in its lane's range. By default the two are the same.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Numbering {
    /// For each lane, how many records it and those before it have.
    ends: Vec<u64>,
}

impl Numbering {
    /// Adds the next lane.
    pub fn push(&mut self, records: u64) {
        self.ends.push(self.records() + records);
    }

    pub fn is_plain(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn lanes(&self) -> usize {
        self.ends.len()
    }

    pub fn records(&self) -> u64 {
        self.before(self.ends.len())
    }

    pub fn number(&self, place: u64) -> u64 {
        let last = self.ends.len().saturating_sub(1);
        place + self.gap(self.ends.partition_point(|end| *end < place).min(last))
    }

    pub fn place(&self, number: u64) -> u64 {
        number - self.gap(((number / SPAN) as usize).min(self.ends.len().saturating_sub(1)))
    }

    /// By how much the numbers of the lane at this index exceed their places.
    pub fn gap(&self, index: usize) -> u64 {
        index as u64 * SPAN - self.before(index)
    }

    fn before(&self, index: usize) -> u64 {
        index.checked_sub(1).map_or(0, |last| self.ends[last])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_skip_the_gaps_and_the_lanes_that_have_no_records() {
        let mut numbering = Numbering::default();
        assert_eq!((numbering.number(7), numbering.place(7)), (7, 7));
        [2, 0, 3, 0].into_iter().for_each(|records| numbering.push(records));

        let numbers = (1..=5).map(|place| numbering.number(place));

        assert!(numbers.clone().eq([1, 2, 2 * SPAN + 1, 2 * SPAN + 2, 2 * SPAN + 3]));
        assert!(numbers.map(|number| numbering.place(number)).eq(1..=5));
    }
}

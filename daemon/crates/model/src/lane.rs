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

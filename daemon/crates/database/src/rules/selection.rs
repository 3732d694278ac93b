//! Which of a work table's records a statement is about.

use std::ops::RangeInclusive;

/// Some of the records in a work table.
#[derive(Clone)]
pub struct Selection {
    /// The range, both ends included.
    pub first: u64,
    pub last: u64,
    /// If set, only these, in ascending order.
    pub only: Option<Vec<u64>>,
    pub except: Vec<u64>,
}

impl Selection {
    pub fn range(first: u64, last: u64) -> Self {
        Self { first, last, only: None, except: Vec::new() }
    }

    /// `records` are in ascending order, and there is at least one.
    pub fn of(records: Vec<u64>) -> Self {
        let range = Self::range(records[0], records[records.len() - 1]);
        Self { only: Some(records), ..range }
    }

    pub(crate) fn without(&self, records: &[u64]) -> Self {
        Self { except: [&self.except, records].concat(), ..self.clone() }
    }

    pub(crate) fn overlaps(&self, ranges: &[(u64, u64)]) -> bool {
        ranges.iter().any(|(first, last)| *first <= self.last && self.first <= *last)
    }

    /// Every pair of a record in its range and a rule.
    pub(crate) fn pairs(&self) -> RangeInclusive<(u64, usize)> {
        (self.first, 0)..=(self.last, usize::MAX)
    }

    /// How many records it has at most.
    pub(crate) fn most(&self) -> usize {
        self.only.as_ref().map_or((self.last - self.first + 1) as usize, Vec::len)
    }
}

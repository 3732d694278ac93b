//! The sums of a part's columns, by which a total with no label is known.
//!
//! Only the first records are added up, since parsing every field twice would slow each load. A
//! longer part's total is known by its size, and by lacking a label that all of those have.

use crate::convert::notation::Notation;
use serde::{Deserialize, Serialize};

/// How many records are added up.
const SUMMED: u32 = 1000;
/// Sums are whole numbers of such parts of one, so that a cursor stores them exactly.
const PARTS: f64 = 1e4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sums {
    /// It stops at one more than are added up.
    records: u32,
    /// For each column its sum, and how many of its cells are neither empty nor zero.
    columns: Vec<(i64, u32)>,
}

impl Sums {
    /// Whether the part has more records than it has added up.
    #[inline]
    pub fn is_partial(&self) -> bool {
        self.records > SUMMED
    }

    pub fn add(&mut self, cells: &[&[u8]], notation: &Notation) {
        self.records += 1;
        if self.is_partial() {
            return;
        }
        self.columns.resize(cells.len(), (0, 0));
        let mut buffer = Vec::new();
        for ((sum, filled), cell) in self.columns.iter_mut().zip(cells) {
            let amount = amount(cell, notation, &mut buffer);
            *sum = sum.saturating_add(amount.unwrap_or(0));
            *filled += u32::from(!cell.is_empty() && amount != Some(0));
        }
    }

    /// Whether a row of amounts leaves out a label that the records have, and gives their sum.
    pub fn are_given_by(&self, cells: &[&[u8]], notation: &Notation) -> bool {
        let columns = || cells.iter().zip(self.columns.iter().copied());
        let mut amounts = columns().filter_map(|(cell, (sum, filled))| {
            Some((amount(cell, notation, &mut Vec::new()).filter(|it| *it != 0)?, sum, filled))
        });
        let needed = if self.is_partial() { SUMMED - 1 } else { self.records.div_ceil(2) };
        let label = columns().position(|(cell, (_, filled))| cell.is_empty() && filled >= needed);
        // Each amount may have been rounded to its parts, or to a float's digits.
        let is_sum = |amount: i64, sum: i64, filled: u32| {
            amount.abs_diff(sum) <= u64::from(filled / 2) + (sum.unsigned_abs() >> 40)
        };
        match (label, cells.first().is_some_and(|first| first.is_empty()), self.is_partial()) {
            (None, ..) | (_, false, true) => false,
            (_, true, true) => amounts.any(|(amount, sum, filled)| {
                filled >= SUMMED / 10 && amount.unsigned_abs() >= sum.unsigned_abs()
            }),
            (_, true, false) => {
                amounts.any(|(amount, sum, filled)| filled >= 2 && is_sum(amount, sum, filled))
            }
            // The first column is often an id, and 3 follows 1 and 2 without being their total.
            (_, false, false) => {
                let mut sums =
                    amounts.map(|(amount, sum, filled)| filled >= 3 && is_sum(amount, sum, filled));
                sums.next() == Some(true) && sums.all(|is_sum| is_sum)
            }
        }
    }
}

fn amount(cell: &[u8], notation: &Notation, buffer: &mut Vec<u8>) -> Option<i64> {
    if cell.len() > 32 || cell.first()?.is_ascii_alphabetic() {
        return None;
    }
    let number: f64 = str::from_utf8(notation.plain(cell, buffer)?).ok()?.parse().ok()?;
    Some((number * PARTS).round() as i64)
}

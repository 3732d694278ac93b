//! Inserting many rows in the order of their key, into a table that is stored in that order. Each of its
//! pages is then read and written once, and not once for each row.
//!
//! The key is the table's only unique one, so a record bears only on later records with the same key.
//! The first record with each key can therefore go in at any time before those.

use super::bulk_columns::BulkColumns;
use super::sets::try_set;
use super::strategy::Strategy;
use crate::rules::{Layout, assigned};
use crate::{Database, Rows};
use longshore_model::fault::Result;

/// How many rows go under one savepoint, and about how many bytes at most.
const PIECE: (usize, usize) = (4096, 1 << 20);

pub struct KeyOrder<'a> {
    layout: &'a Layout,
    columns: BulkColumns,
    /// The slot of the key.
    slot: usize,
}

impl<'a> KeyOrder<'a> {
    /// `None` if the order would gain nothing, or could change the result.
    pub fn of(layout: &'a Layout) -> Option<Self> {
        let (table, rule) = (&layout.targets[0], &layout.rules[0]);
        let slot = assigned(&rule.values, table.row_id?)?.value.bare()?;
        let is_plain = table.uniques.len() == 1 && !table.opaque && !layout.defers();
        let direct = Strategy::choose(layout).direct.filter(|_| is_plain)?;
        Some(Self { layout, columns: direct.columns, slot })
    }

    /// Whether the keys jump up and down. Those that mostly rise, or mostly fall, are best left so.
    pub fn is_scattered(&self, rows: &Rows) -> bool {
        let steps = rows.integers(self.slot).zip(rows.integers(self.slot).skip(1)).take(1000);
        let (all, falls) =
            steps.fold((0, 0), |(all, falls), (a, b)| (all + 1, falls + u32::from(b < a)));
        falls.min(all - falls) > all / 4
    }

    /// A row with no key might be given the next number, which depends on the rows before it.
    pub fn has_all_keys(&self, rows: &Rows) -> bool {
        rows.integers(self.slot).all(|key| key.is_some())
    }

    /// Inserts what it can of successive batches' rows, and takes those out. The others have to be
    /// applied next, in source order.
    pub fn insert(&self, db: &mut dyn Database, batches: &mut [&mut Rows]) -> Result<()> {
        let mut order = Vec::with_capacity(batches.iter().map(|rows| rows.len()).sum());
        for (batch, rows) in (0_u32..).zip(&*batches) {
            let keys = (0_u32..).zip(rows.integers(self.slot));
            order.extend(keys.filter_map(|(row, key)| Some((key?, batch, row))));
        }
        order.sort_unstable();
        order.dedup_by_key(|(key, ..)| *key);
        let (table, encoding) = (&self.layout.targets[0].name, self.layout.dialect.encoding());
        let mut is_in: Vec<_> = batches.iter().map(|rows| vec![false; rows.len()]).collect();
        let mut rest = &order[..];
        while !rest.is_empty() {
            let mut piece = Rows::new(encoding, PIECE.1);
            for &(_, batch, row) in rest.iter().take(PIECE.0) {
                piece.push_row(batches[batch as usize], row as usize);
                if piece.size() >= PIECE.1 {
                    break;
                }
            }
            let sent;
            (sent, rest) = rest.split_at(piece.len());
            let copied = try_set(db, |db| self.columns.copy(db, table, &piece));
            if copied.map_err(|fault| fault.within(table))?.is_some() {
                sent.iter().for_each(|&(_, batch, row)| is_in[batch as usize][row as usize] = true);
            }
        }
        batches.iter_mut().zip(is_in).for_each(|(rows, is_in)| rows.retain(|row| !is_in[row]));
        Ok(())
    }
}

//! A share of a table's rows: a range of its key, or all of them.
//!
//! A piece is read in whatever order the source likes. What has been copied of it is known by a count
//! and a checksum. If the first so many rows do not give that checksum again, the piece starts over.

use crate::pairing::Pairing;
use crate::passage::Passage;
use crate::schema::Ty;
use crate::source::{Reader, Row, Sink};
use longshore_database::apply::RECORD;
use longshore_format::Kind;
use longshore_model::fault::Result;
use longshore_model::name::quote;
use longshore_model::packed_rows::Cell;
use longshore_plugin_api::Field;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The most pieces of one table, and of one whose rows are scattered.
const MOST_PIECES: (u64, u64) = (256, 8);
/// The records of the piece `n` are numbered from `n` shifted by this.
const RECORD_BITS: u32 = 36;

/// Open runs have stored these as JSON.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Piece {
    /// Among all of the run's.
    pub number: u64,
    /// The place of its table among the run's.
    pub table: usize,
    /// The first column of the key is at least `from`, and less than `until`.
    pub from: Option<i64>,
    pub until: Option<i64>,
    /// The [target's columns](Pairing::basis) that its rows were converted for.
    pub basis: String,
    pub copied: Sum,
    pub rejected: u64,
    pub is_done: bool,
}

/// Some rows, whatever their order.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Sum {
    pub rows: u64,
    pub checksum: u64,
}

impl Sum {
    /// `room` is memory to work in.
    #[inline]
    pub fn add(&mut self, row: &Row, room: &mut Vec<u8>) {
        if let [Cell::Typed(Field::Bytes(only))] = row {
            return self.count(xxh3_64(only));
        }
        room.clear();
        for cell in row {
            match *cell {
                Cell::Text(long) | Cell::Typed(Field::Bytes(long)) if long.len() > 1024 => {
                    room.extend(xxh3_64(long).to_le_bytes());
                }
                cell => cell.pack(room),
            }
        }
        self.count(xxh3_64(room));
    }

    #[inline]
    fn count(&mut self, hash: u64) {
        *self = Self { rows: self.rows + 1, checksum: self.checksum.wrapping_add(hash) };
    }
}

impl Piece {
    /// Cuts a table into pieces of about `size` rows, which are yet to be numbered. Only integers are
    /// in the same order in every database, so any other table is one piece.
    pub fn cut(
        reader: &mut dyn Reader,
        pairing: &Pairing,
        table: usize,
        size: u64,
    ) -> Result<Vec<Self>> {
        let most = if pairing.source.is_scattered { MOST_PIECES.1 } else { MOST_PIECES.0 };
        let count = (pairing.source.rows / size).min(most);
        let mut bounds = Vec::new();
        if let Some(slot) = ranged(pairing).filter(|_| count > 1) {
            let key = reader.quote(&pairing.source.columns[pairing.places[slot].0].name);
            let from = reader.relation(&pairing.source);
            let ends = reader.first(&format!(
                "SELECT (SELECT min({key}) FROM {from}), (SELECT max({key}) FROM {from})"
            ))?;
            if let Some((low, high)) = ends.number::<i64>(0).zip(ends.number::<i64>(1)) {
                let (low, width) = (i128::from(low), i128::from(high) - i128::from(low) + 1);
                bounds = (1..count)
                    .map(|n| (low + width * i128::from(n) / i128::from(count)) as i64)
                    .collect();
                bounds.dedup();
            }
        }
        let starts = [None].into_iter().chain(bounds.iter().copied().map(Some));
        let ends = bounds.iter().copied().map(Some).chain([None]);
        Ok(starts
            .zip(ends)
            .map(|(from, until)| Self {
                table,
                from,
                until,
                basis: pairing.basis(),
                ..Self::default()
            })
            .collect())
    }

    /// Gives `sink` each of its rows, with a value for each slot unless they are encoded.
    pub fn read(&self, reader: &mut dyn Reader, pairing: &Pairing, sink: &mut Sink) -> Result<()> {
        let (table, places) = (&pairing.source, pairing.source_places());
        let column = ranged(pairing).map(|slot| &table.columns[places[slot]]);
        let range =
            column.and_then(|column| self.range(&reader.quote(&column.name), !column.not_null));
        let range = range.map(|range| format!(" WHERE {range}")).unwrap_or_default();
        if pairing.passage != Passage::Encoded {
            let select = reader.select(table, &places)?;
            return reader.stream(&(select + &range), sink);
        }
        let names =
            Vec::from_iter(places.iter().map(|at| quote(&table.columns[*at].name))).join(", ");
        reader
            .stream_encoded(&format!("SELECT {names} FROM {}{range}", reader.relation(table)), sink)
    }

    /// True of its rows in the table that they have been written to.
    pub fn written(&self, pairing: &Pairing) -> String {
        let range =
            |slot| self.range(&quote(&pairing.column(slot).name), !pairing.column(slot).not_null);
        match pairing.is_new() {
            true => ranged(pairing).and_then(range).unwrap_or("1 = 1".into()),
            false => self.numbered(RECORD),
        }
    }

    /// True if `column` has the number of one of its records.
    pub fn numbered(&self, column: &str) -> String {
        format!("{column} BETWEEN {} AND {}", self.record(1), self.record((1 << RECORD_BITS) - 1))
    }

    /// The number of its `n`th row among all of the run's records.
    pub fn record(&self, n: u64) -> u64 {
        (self.number << RECORD_BITS) + n
    }

    #[must_use]
    pub fn afresh(&self, pairing: &Pairing) -> Self {
        Self {
            basis: pairing.basis(),
            copied: Sum::default(),
            rejected: 0,
            is_done: false,
            ..self.clone()
        }
    }

    fn range(&self, key: &str, may_be_null: bool) -> Option<String> {
        Some(match (self.from, self.until) {
            (None, None) => return None,
            (None, Some(until)) if may_be_null => format!("({key} < {until} OR {key} IS NULL)"),
            (None, Some(until)) => format!("{key} < {until}"),
            (Some(from), None) => format!("{key} >= {from}"),
            (Some(from), Some(until)) => format!("{key} >= {from} AND {key} < {until}"),
        })
    }
}

/// The slot that the ranges are of.
fn ranged(pairing: &Pairing) -> Option<usize> {
    let first = *pairing.source.key().first()?;
    let slot = pairing.places.iter().position(|pair| pair.0 == first)?;
    let is_whole = matches!(pairing.source.columns[first].ty, Ty::Integer(_) | Ty::Unsigned);
    let is_number =
        matches!(pairing.column(slot).ty.kind, Kind::Integer { .. } | Kind::Decimal { .. });
    (is_whole && (is_number || !pairing.is_new())).then_some(slot)
}

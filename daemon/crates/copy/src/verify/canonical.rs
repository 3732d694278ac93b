//! The bytes that stand for a value on either side: those of what it is in the target's column.

use super::json;
use crate::pairing::Pairing;
use crate::passage::Passage;
use crate::source::Row;
use crate::values::Values;
use longshore_format::{Kind, Value};
use longshore_model::fault::Result;
use longshore_model::packed_rows::Cell;
use longshore_plugin_api::Field;
use std::io::Write;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub struct Hasher<'a> {
    pairing: &'a Pairing,
    values: Values,
    /// For each slot, whether its column adds or drops spaces at the end.
    is_padded: Vec<bool>,
    /// It reads the target, where no text stands for bytes, nor bytes for text.
    is_of_copy: bool,
    room: Vec<u8>,
    /// The hash of each value of the latest row.
    pub cells: Vec<u64>,
}

impl<'a> Hasher<'a> {
    pub fn new(pairing: &'a Pairing, is_of_copy: bool) -> Result<Self> {
        let pads = |slot| {
            let declared = pairing.column(slot).declared.to_ascii_lowercase();
            ["char(", "character(", "nchar("].iter().any(|it| declared.starts_with(it))
        };
        Ok(Self {
            pairing,
            values: Values::new(pairing.layout.dialect, pairing.zero_dates)?,
            is_padded: (0..pairing.places.len()).map(pads).collect(),
            is_of_copy,
            room: Vec::new(),
            cells: Vec::new(),
        })
    }

    /// The hash of the row's key, and that of the whole row. With no key they are one.
    pub fn hash(&mut self, row: &Row) -> (u64, u64) {
        self.cells.clear();
        for (slot, cell) in row.iter().enumerate() {
            let hash = self.value(slot, *cell);
            self.cells.push(hash);
        }
        let join = |sum: u64, cell: u64| xxh3_64_with_seed(&cell.to_le_bytes(), sum);
        let whole = self.cells.iter().copied().fold(0, join);
        let key = self.pairing.key.iter().map(|slot| self.cells[*slot]).fold(1, join);
        (if self.pairing.key.is_empty() { whole } else { key }, whole)
    }

    fn value(&mut self, slot: usize, cell: Cell) -> u64 {
        let (kind, room) = (&self.pairing.layout.slots[slot].ty.kind, &mut self.room);
        let is_misplaced = match cell {
            Cell::Text(_) => *kind == Kind::Bytes,
            Cell::Typed(Field::Bytes(_)) => *kind != Kind::Bytes,
            Cell::Typed(_) => false,
        };
        let converts =
            self.pairing.passage != Passage::Verbatim && !(self.is_of_copy && is_misplaced);
        let converted = converts.then(|| self.values.convert(cell, kind).ok());
        room.clear();
        let bytes = match converted.flatten() {
            // What does not convert can only equal itself.
            None => {
                cell.pack(room);
                return xxh3_64_with_seed(room, 1);
            }
            Some(Value::Null) => return 0,
            Some(Value::Integer(number)) => return xxh3_64(&number.to_le_bytes()),
            Some(Value::Bytes(bytes)) => bytes,
            Some(Value::Text(text)) => match kind {
                Kind::Json => {
                    json::respell(text, 0, room);
                    room
                }
                // Each server has its own number of decimals for a length of time.
                Kind::Other
                    if text.contains(':')
                        && text.contains('.')
                        && !text.contains(char::is_alphabetic)
                        && text.matches('.').count() == 1 =>
                {
                    text.trim_end_matches('0').trim_end_matches('.').as_bytes()
                }
                _ if self.is_padded[slot] => text.trim_end_matches(' ').as_bytes(),
                _ => text.as_bytes(),
            },
            Some(Value::Decimal(number)) => {
                let digits =
                    number.fraction.iter().rposition(|digit| *digit != b'0').map_or(0, |at| at + 1);
                let sign = [u8::from(number.negative)];
                [&sign, number.whole, b".", &number.fraction[..digits]]
                    .iter()
                    .for_each(|part| room.extend(*part));
                room
            }
            Some(Value::Float64(0.0) | Value::Float32(0.0)) => b"0",
            Some(other) => {
                write!(room, "{other}").expect("writing to memory cannot fail");
                room
            }
        };
        xxh3_64(bytes)
    }
}

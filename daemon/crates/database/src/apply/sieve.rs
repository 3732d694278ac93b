//! Telling the rows of a plain insert that no earlier record can bear on.
//!
//! If none of a record's unique keys has come before, it meets the same fate whenever it is inserted,
//! as long as that is before any later record with one of its keys. So such *clear* rows can go by the
//! bulk path on any connection, or into a table that has no indexes yet. The others go afterwards, in
//! source order.
//!
//! Keys are remembered in a Bloom filter. It may take a new key for an old one, which only costs time.

use super::bulk_columns::{BulkColumns, NOT_PLAIN};
use super::strategy::{Strategy, draws_numbers};
use crate::rules::{Layout, assigned};
use crate::{Column, Database, Datum, Extent, Filled, Rows, TableName};
use longshore_format::Kind;
use longshore_model::fault::Result;
use longshore_model::name::quote;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How many words of a filter lie in one line of the cache.
const LINE: usize = 8;

/// A job whose rows bear on each other only through unique keys that the client can compare.
pub struct Unordered {
    pub columns: BulkColumns,
    /// For each unique index, its slots.
    keys: Vec<Vec<KeyPart>>,
}

#[derive(Clone, Copy)]
struct KeyPart {
    slot: usize,
    is_integer: bool,
}

pub struct Sieve {
    keys: Vec<Key>,
    /// A key sets four bits of one word. The second filter is the one before [`Self::turn`].
    filters: [Vec<u64>; 2],
    /// Some earlier records are in no filter.
    has_gaps: bool,
}

struct Key {
    parts: Vec<KeyPart>,
    /// Its first integer slot, and the highest value there so far. A higher one is surely new.
    counter: Option<(usize, Option<i64>)>,
}

impl Unordered {
    /// `Err` says why its rows cannot be sent ahead.
    pub fn of(layout: &Layout) -> Result<Self, String> {
        let (table, rule) = (&layout.targets[0], &layout.rules[0]);
        let has = |what: &str| format!("{} has {what}", table.name);
        if table.view.is_some() {
            return Err(format!("{} is a view", table.name));
        }
        if table.reactive {
            return Err(has("a trigger or a function that runs on each row"));
        }
        if layout.rules.iter().any(|rule| !rule.mode.only_inserts()) {
            return Err("a rule looks rows up by a key".into());
        }
        if layout.reads_tables {
            return Err("an expression may read a table".into());
        }
        // The collations that `uniques` can have overlook only the case of ASCII letters, and last spaces.
        let is_plain = !table.opaque
            && table.null_equal.is_empty()
            && table.collations.iter().all(|index| table.is_unique(&index.columns))
            && table.deferred.uniques.is_empty();
        if !is_plain {
            return Err(has("a unique key or a constraint that only the database can judge"));
        }
        let columns = BulkColumns::of(layout)?;
        if Strategy::choose(layout).direct.is_none() || layout.defers() {
            return Err(NOT_PLAIN.into());
        }
        if draws_numbers(table, rule) {
            return Err(has("a sequence, for a column that the source leaves out"));
        }
        let part = |place: &usize| {
            let column = &table.columns[*place];
            let may_default = layout.sparse && column.filled != Filled::Null;
            let is_integer = matches!(column.ty.kind, Kind::Integer { .. });
            let slot = assigned(&rule.values, *place).and_then(|it| it.value.bare());
            let slot = slot.filter(|_| compares_as_written(column) && !may_default);
            let (name, declared) = (&column.name, &column.declared);
            let why = || {
                has(&format!(
                    "a unique key on {name} {declared}, which only the database can judge"
                ))
            };
            slot.map(|slot| KeyPart { slot, is_integer }).ok_or_else(why)
        };
        let keys = table.uniques.iter().map(|unique| unique.iter().map(part).collect());
        Ok(Self { columns, keys: keys.collect::<Result<_, String>>()? })
    }

    /// A sieve whose filter takes about this many bytes. Two for each key keep its mistakes under 1%.
    pub fn sieve(&self, bytes: usize) -> Sieve {
        let key = |parts: &Vec<KeyPart>| Key {
            counter: parts.iter().find(|part| part.is_integer).map(|part| (part.slot, None)),
            parts: parts.clone(),
        };
        let filters = [vec![0; (bytes / 8 + 1).next_multiple_of(LINE)], Vec::new()];
        Sieve { keys: self.keys.iter().map(key).collect(), filters, has_gaps: false }
    }
}

/// Whether two values that the column takes for equal are encoded alike, but for the case of ASCII
/// letters and for spaces at the end. A time with a precision of its own is rounded by the database.
fn compares_as_written(column: &Column) -> bool {
    match column.ty.kind {
        Kind::Integer { .. } | Kind::Text { .. } | Kind::Date | Kind::Uuid | Kind::Bytes => true,
        Kind::Time | Kind::Timestamp | Kind::TimestampTz => !column.ty.cast.contains('('),
        _ => false,
    }
}

impl Sieve {
    /// Takes the rows out whose keys may have come before, or have a NULL in them.
    pub fn sift(&mut self, layout: &Layout, rows: &mut Rows) -> Rows {
        let (encoding, mut is_doubtful) = (layout.dialect.encoding(), vec![false; rows.len()]);
        let (mut folded, mut hashes) = (Vec::new(), Vec::with_capacity(rows.len()));
        for (index, key) in self.keys.iter_mut().enumerate() {
            let mut hash = |row: &[u8]| {
                key.parts.iter().try_fold(index as u64, |hash, part| {
                    if part.is_integer {
                        let number = (encoding.integer)(row, part.slot)?;
                        return Some(hash_number(number, hash));
                    }
                    folded.clear();
                    folded.extend_from_slice((encoding.bytes)(row, part.slot)?.trim_ascii_end());
                    folded.make_ascii_lowercase();
                    Some(xxh3_64_with_seed(&folded, hash))
                })
            };
            let mut rises = |row: &[u8]| {
                key.counter.as_mut().is_some_and(|(slot, highest)| {
                    let number = (encoding.integer)(row, *slot);
                    number > std::mem::replace(highest, number.max(*highest))
                })
            };
            hashes.clear();
            hashes.extend(rows.iter(Extent::Fields).map(|row| (hash(row), rises(row))));
            // In a loop of its own, the filter's misses of the cache overlap.
            for ((hash, rises), is_doubtful) in hashes.iter().zip(&mut is_doubtful) {
                let is_known = hash.map(|hash| note(&mut self.filters, hash) || self.has_gaps);
                *is_doubtful |= is_known.is_none_or(|is_known| is_known && !rises);
            }
        }
        rows.split_off(|row| is_doubtful[row])
    }

    /// Forgets the keys that came before the last turn.
    pub fn turn(&mut self) {
        let fresh = vec![0; self.filters[0].len()];
        self.filters[1] = std::mem::replace(&mut self.filters[0], fresh);
    }

    /// Takes account of the rows that an earlier attempt has put into a `successor` and a `work` table.
    /// Only their highest keys are read, so from here on only rising keys are clear.
    pub fn follow(
        &mut self,
        db: &mut dyn Database,
        layout: &Layout,
        (successor, work): (&TableName, &TableName),
    ) -> Result<()> {
        self.has_gaps = true;
        for (slot, highest) in self.keys.iter_mut().filter_map(|key| key.counter.as_mut()) {
            let values = layout.rules[0].values.iter();
            let own = values.filter(|it| it.value.bare() == Some(*slot));
            let own = own.map(|it| (quote(&layout.targets[0].columns[it.column].name), successor));
            for (column, table) in own.chain([(layout.slots[*slot].column.clone(), work)]) {
                let most = db.dialect().as_integer(&format!("max({column})"));
                let sql = format!("SELECT {most} FROM {}", table.sql());
                if let Datum::Integer(number) = db.value(&sql, &[])? {
                    *highest = Some(number).max(*highest);
                }
            }
        }
        Ok(())
    }
}

/// Neighbouring numbers share the upper half, and so a line of the filter. Sorted keys then seldom miss
/// the cache.
#[inline]
fn hash_number(number: i64, seed: u64) -> u64 {
    let [near, own] = [number >> 4, number].map(|it| xxh3_64_with_seed(&it.to_le_bytes(), seed));
    near << 32 | own >> 32
}

/// Adds a hash to the first filter, and says whether either may have had it.
#[inline]
fn note([current, earlier]: &mut [Vec<u64>; 2], hash: u64) -> bool {
    let line = (((hash >> 32) * (current.len() / LINE) as u64) >> 32) as usize;
    let place = line * LINE + (hash >> 24) as usize % LINE;
    let bits = (0..4).fold(0, |bits, i| bits | 1 << (hash >> (6 * i) & 63));
    let word = current[place];
    current[place] = word | bits;
    word & bits == bits || earlier.get(place).is_some_and(|word| word & bits == bits)
}

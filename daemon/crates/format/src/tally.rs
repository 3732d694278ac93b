//! What is remembered of a part's records, to know them again in another file.
//!
//! It goes by records and not by bytes, so it holds for a copy with other line ends, another
//! encoding or compression. Databases keep it, so the hashing never changes.

use super::{Format, Part, Record, Shape, fold};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

/// How many records a sketch stands on. A share near one half is then right to about 0.05.
const SKETCH_SIZE: usize = 100;
const HEAD_SIZE: usize = 50;
/// Odd, so that multiplying by it loses nothing.
const MIXER: u128 = 0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645;

/// Some first records of a part, in order. Blank lines do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub records: u64,
    /// A hash of the header's names, which say what the records mean.
    header: u64,
    /// The records' XXH3-128 hashes, chained.
    #[serde(with = "hex")]
    chain: [u8; 16],
}

/// The records of a part so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub extent: Extent,
    /// Stands for the first [`Self::START`] records, or all of them if there are fewer.
    pub start: u64,
    #[serde(default, skip_serializing_if = "Sketch::is_empty")]
    pub sketch: Sketch,
}

/// Enough of a part's records to tell how many of them another part has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sketch {
    /// The smallest of their hashes, in order: a fair sample of them.
    sample: Vec<u64>,
    /// Hashes of the first records' fields, which other quotes or another delimiter do not change.
    head: Vec<u64>,
}

impl Extent {
    /// Equal for equal extents.
    pub fn key(&self) -> String {
        format!("{:x} {}", self.header, hex::encode(self.chain))
    }
}

impl Tally {
    pub const START: u64 = 8;

    pub fn of(part: &Part, format: &Format) -> Self {
        let is_named = format.header && format.fields.is_none() && part.spelling.has_header();
        let names = part.fields.iter().filter(|_| is_named).map(|name| fold(name) + "\0");
        let header = xxh3_64(names.collect::<String>().as_bytes());
        Self { extent: Extent { header, ..Extent::default() }, ..Self::default() }
    }

    #[must_use]
    pub fn without_sketch(self) -> Self {
        Self { sketch: Sketch::default(), ..self }
    }

    /// Returns the hash that a sketch has for the record.
    #[inline]
    pub fn add(&mut self, record: &Record) -> u64 {
        if self.needs_fields() && record.shape == Shape::Whole {
            let fields =
                (0..record.spans.len()).map(|place| record.field(place).bytes.trim_ascii());
            let hash = fields.fold(0, |hash, field| xxh3_64_with_seed(field, hash));
            self.sketch.head.push(hash >> 16);
        }
        self.add_bytes(record.raw)
    }

    /// Whether it is still noting the fields of the first records.
    #[inline]
    pub fn needs_fields(&self) -> bool {
        self.sketch.head.len() < HEAD_SIZE
    }

    /// [`Self::add`], once it needs no fields.
    #[inline]
    pub fn add_bytes(&mut self, record: &[u8]) -> u64 {
        let hash = xxh3_128(record);
        let chain = u128::from_le_bytes(self.extent.chain).rotate_left(64) ^ hash;
        let chain = chain.wrapping_mul(MIXER);
        self.extent.chain = chain.to_le_bytes();
        self.extent.records += 1;
        if self.extent.records <= Self::START {
            self.start = (chain >> 64) as u64;
        }
        let short = hash as u64 >> 16;
        self.sketch.add(short);
        short
    }
}

impl Sketch {
    #[inline]
    fn add(&mut self, hash: u64) {
        if self.sample.get(SKETCH_SIZE - 1).is_none_or(|largest| hash < *largest)
            && let Err(place) = self.sample.binary_search(&hash)
        {
            self.sample.insert(place, hash);
            self.sample.truncate(SKETCH_SIZE);
        }
    }

    /// Where a hash stands among the sketch's.
    #[inline]
    pub fn place_of(&self, hash: u64) -> Option<usize> {
        self.sample.last().filter(|largest| hash <= **largest)?;
        self.sample.binary_search(&hash).ok()
    }

    /// Whether most of the first records have the same fields in both.
    pub fn starts_like(&self, other: &Self) -> bool {
        let shared = self.head.iter().filter(|hash| other.head.contains(hash)).count();
        2 * shared > self.head.len().min(other.head.len())
    }

    pub fn len(&self) -> usize {
        self.sample.len()
    }

    pub fn is_empty(&self) -> bool {
        self.sample.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(records: impl IntoIterator<Item = impl ToString>) -> Tally {
        let mut tally = Tally::default();
        records.into_iter().for_each(|record| _ = tally.add_bytes(record.to_string().as_bytes()));
        tally
    }

    #[test]
    fn the_stored_spelling_is_pinned() {
        assert_eq!(
            serde_json::to_string(&tally(["1,a", "2,b"])).unwrap(),
            r#"{"extent":{"records":2,"header":0,"chain":"5b1a8c9af5aa6ac647f9a0bbf88f2960"},"start":6929227800148769095,"sketch":{"sample":[195193480707178,269936393169866],"head":[]}}"#
        );
    }

    #[test]
    fn order_and_the_cuts_between_records_count() {
        let extents = [["a", "bc"], ["bc", "a"], ["ab", "c"]].map(|records| tally(records).extent);
        assert!(extents[0] != extents[1] && extents[0] != extents[2]);
    }

    #[test]
    fn a_sketch_tells_the_share_of_its_records_that_come_again() {
        let sketch = tally(0..20_000).sketch;
        for (kept, expected) in [(0, 0..1), (6_000, 18..43), (14_000, 58..83), (20_000, 100..101)] {
            let mut again = Tally::default();
            let hashes =
                (0..kept).chain(50_000..60_000).map(|n| again.add_bytes(n.to_string().as_bytes()));
            let found = hashes.filter_map(|hash| sketch.place_of(hash)).count();
            assert!(expected.contains(&found), "{found} of {} for {kept}", sketch.len());
        }
    }
}

//! What passes from a source to the code that reads it: parts of bytes or of rows, and marks in them.

use crate::fault::Result;
use longshore_plugin_api::Settled;
pub use longshore_plugin_api::extend_checksum;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// The most fields that a record may have.
pub const MAX_FIELDS: usize = 10_000;

/// A point in a source: one of the module's positions, and what lies between it and the point.
/// The default is the very start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// Empty for the start, which is the only position of a source that cannot seek.
    #[serde(with = "hex")]
    pub position: Vec<u8>,
    /// How many bytes past the position the point lies.
    pub offset: u64,
    /// The CRC-64/NVME of exactly those bytes.
    pub checksum: u64,
    /// The part that the position lies in.
    #[serde(default)]
    pub part: Option<String>,
    /// How many beginnings and ends of parts lie past the position. The offset alone cannot tell
    /// the end of one part from the start of the next.
    #[serde(default)]
    pub edges: u64,
    /// A checksum of those edges' offsets and names.
    #[serde(default)]
    pub outline: u64,
    /// The [version](crate::packed_rows::VERSION) of the packed rows that the offset and the checksum
    /// cover. With 0 they cover bytes, or rows as [text](crate::packed_rows::write_text).
    #[serde(default, skip_serializing_if = "is_zero")]
    pub packing: u8,
    /// Set if the point lies further on, in what is unpacked from here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inside: Option<Inside>,
}

/// A point in what an archive, a workbook or a Parquet file is unpacked to. The default is the start of
/// a part, which may yet turn out to be any of these or none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inside {
    /// The version of what the offset and the checksum cover.
    pub version: u8,
    /// The row group at which unpacking starts, and past the first a checksum of the file's footer.
    pub group: usize,
    pub footer: u64,
    /// How many beginnings and ends of members lie before the point.
    pub edges: u64,
    pub offset: u64,
    pub checksum: u64,
}

fn is_zero(number: &u8) -> bool {
    *number == 0
}

impl Mark {
    /// Moves the point past these bytes.
    pub fn pass(&mut self, bytes: &[u8]) {
        self.checksum = extend_checksum(self.checksum, bytes);
        self.offset += bytes.len() as u64;
    }

    /// Moves the point past the beginning of the named part, or past the end of a part.
    pub fn pass_edge(&mut self, begins: Option<&str>) {
        let outline = extend_checksum(self.outline, &self.offset.to_le_bytes());
        self.outline = extend_checksum(outline, begins.unwrap_or_default().as_bytes());
        self.edges += 1;
    }
}

/// What a part is made of. Its reader chooses by this how to get records out of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Form {
    /// Bytes in order, which the job's format cuts into records.
    Bytes,
    /// Whole [packed rows](crate::packed_rows) under these columns.
    Rows(Vec<String>),
}

/// What [`Input::fill`] found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fill {
    PartBegins(String),
    /// More bytes are pending.
    Data,
    /// What is still pending is the last of the part, and must be consumed before the next `fill`.
    PartEnds {
        fingerprint: Option<String>,
    },
    /// A part that is unpacked has no data of its own, but members that begin and end as parts do.
    MemberBegins(String),
    MemberEnds,
    Idle,
    End,
}

/// The reading side of an open source. The host implements it, and so do tests that choose where
/// every block ends.
pub trait Input {
    fn settle(&mut self, name: &str, fingerprint: &str) -> Result<Settled>;
    fn resume(&mut self, mark: &Mark) -> Result<()>;
    fn fill(&mut self, wait: Duration) -> Result<Fill>;
    fn pending(&self) -> &[u8];
    fn consume(&mut self, n: usize);
    fn mark(&mut self) -> Mark;

    /// What the pending bytes are. It is known once a part's first block has come.
    fn form(&self) -> &Form {
        &Form::Bytes
    }

    fn proceed(&self) -> Result<()> {
        Ok(())
    }

    /// Fills `buffer` from `offset` of the current part, and gives that part's length. `None` if it can
    /// only be read in order.
    fn read_at(&mut self, _offset: u64, _buffer: &mut [u8]) -> Result<Option<u64>> {
        Ok(None)
    }
}

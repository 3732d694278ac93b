//! What passes from a source to the code that reads it: bytes in parts, and marks between them.

use crate::fault::Result;
use crc_fast::{CrcAlgorithm, Digest};
use longshore_plugin_api::Settled;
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

    fn columns(&self) -> Option<&[String]> {
        None
    }

    fn proceed(&self) -> Result<()> {
        Ok(())
    }
}

/// Continues a checksum; that of no bytes is 0. The digest's state is the checksum inverted.
pub fn extend_checksum(checksum: u64, bytes: &[u8]) -> u64 {
    let mut digest = Digest::new_with_init_state(CrcAlgorithm::Crc64Nvme, !checksum);
    digest.update(bytes);
    digest.finalize()
}

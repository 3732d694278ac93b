//! A checksum that a position can carry and a later read can continue.

use crc_fast::{CrcAlgorithm, Digest};

/// Continues a CRC-64/NVME over more bytes. The checksum of no bytes is 0.
#[must_use]
pub fn extend_checksum(checksum: u64, bytes: &[u8]) -> u64 {
    // The digest's state is the checksum inverted.
    let mut digest = Digest::new_with_init_state(CrcAlgorithm::Crc64Nvme, !checksum);
    digest.update(bytes);
    digest.finalize()
}

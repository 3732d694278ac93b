//! A frame holds one value. Integers are little-endian and checksums are CRC-32C.
//!
//! ```text
//! length u32 | sequence u64 | payload checksum u32 | header checksum u32 | payload
//! ```
//!
//! The header has a checksum of its own so that a length is trusted before it is used, and so that
//! testing an offset for a frame takes constant time. That checksum also covers the frame's offset
//! in its file, so a copy of a frame inside a payload does not pass for one.

use serde::de::DeserializeOwned;

/// The most bytes that one event or snapshot may encode to.
pub const MAX_PAYLOAD: usize = 64 << 20;

const HEADER_LEN: usize = 20;

pub(crate) struct Frame<'a> {
    pub offset: usize,
    pub sequence: u64,
    pub payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// The frame at `offset`, if it is whole and both checksums hold.
    pub fn read(file: &'a [u8], offset: usize) -> Option<Self> {
        let header = Header::read(file, offset)?;
        let payload = file.get(offset + HEADER_LEN..)?.get(..header.length as usize)?;
        (checksum(payload) == header.payload_checksum).then_some(Self {
            offset,
            sequence: header.sequence,
            payload,
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        assert!(self.payload.len() <= MAX_PAYLOAD, "the caller checks a payload's size");
        let header = Header {
            length: self.payload.len() as u32,
            sequence: self.sequence,
            payload_checksum: checksum(self.payload),
        };
        [&header.to_bytes(self.offset), self.payload].concat()
    }

    pub fn end(&self) -> usize {
        self.offset + HEADER_LEN + self.payload.len()
    }
}

/// The offset of a frame that was begun after the bad one at `offset`.
///
/// A good header is proof enough: it was written only once everything before it had been synced.
pub(crate) fn successor(file: &[u8], offset: usize) -> Option<usize> {
    let known_payload = Header::read(file, offset).map_or(0, |header| header.length as usize);
    (offset + HEADER_LEN + known_payload..file.len()).find(|&at| Header::read(file, at).is_some())
}

/// Decodes a whole payload: bytes left over mean that the writer's type had more to it.
pub(crate) fn decode<T: DeserializeOwned>(payload: &[u8]) -> Result<T, String> {
    match postcard::take_from_bytes(payload) {
        Ok((value, [])) => Ok(value),
        Ok((_, rest)) => Err(format!("a value has {} trailing bytes", rest.len())),
        Err(error) => Err(format!("a value does not decode ({error})")),
    }
}

pub(crate) fn checksum(bytes: &[u8]) -> u32 {
    crc_fast::crc32_iscsi(bytes)
}

struct Header {
    length: u32,
    sequence: u64,
    payload_checksum: u32,
}

impl Header {
    fn read(file: &[u8], offset: usize) -> Option<Self> {
        let bytes: &[u8; HEADER_LEN] = file.get(offset..)?.first_chunk()?;
        // Zeros are what a power cut most often leaves, so they are not left to the checksum.
        if *bytes == [0; HEADER_LEN] {
            return None;
        }
        let header = Self {
            length: u32::from_le_bytes(*bytes.first_chunk()?),
            sequence: u64::from_le_bytes(*bytes[4..].first_chunk()?),
            payload_checksum: u32::from_le_bytes(*bytes[12..].first_chunk()?),
        };
        (header.length as usize <= MAX_PAYLOAD && header.to_bytes(offset) == *bytes)
            .then_some(header)
    }

    fn to_bytes(&self, offset: usize) -> [u8; HEADER_LEN] {
        let mut covered = [0; 24];
        covered[..4].copy_from_slice(&self.length.to_le_bytes());
        covered[4..12].copy_from_slice(&self.sequence.to_le_bytes());
        covered[12..16].copy_from_slice(&self.payload_checksum.to_le_bytes());
        covered[16..].copy_from_slice(&(offset as u64).to_le_bytes());

        let mut bytes = [0; HEADER_LEN];
        bytes[..16].copy_from_slice(&covered[..16]);
        bytes[16..].copy_from_slice(&checksum(&covered).to_le_bytes());
        bytes
    }
}

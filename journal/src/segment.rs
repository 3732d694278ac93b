//! The bytes of one segment, and the rules that tell a torn write from corruption. No I/O.
//!
//! ```text
//! magic [u8; 8] | version u32 | checksum u32 | snapshot frame | event frame ...
//! ```
//!
//! A segment's *base* is the number of events before it. It is the snapshot's sequence number, and
//! the events count on from there.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::frame::{self, Frame};
use crate::{Error, Fold};

const MAGIC: &[u8; 8] = b"LSJOURNL";
const VERSION: u32 = 1;
const HEADER_LEN: usize = 16;

/// The bytes of a segment that has no events yet.
pub(crate) fn begin(base: u64, snapshot: &[u8]) -> Vec<u8> {
    let mut bytes = [MAGIC.as_slice(), &VERSION.to_le_bytes()].concat();
    bytes.extend(frame::checksum(&bytes).to_le_bytes());
    bytes.extend(Frame { offset: HEADER_LEN, sequence: base, payload: snapshot }.to_bytes());
    bytes
}

pub(crate) struct Segment<'a> {
    path: &'a Path,
    pub snapshot: Frame<'a>,
    pub events: Vec<Frame<'a>>,
    /// Whatever follows the last good frame.
    pub torn: &'a [u8],
}

impl<'a> Segment<'a> {
    pub fn parse(path: &'a Path, base: u64, bytes: &'a [u8]) -> Result<Self, Error> {
        check_header(path, bytes)?;
        let snapshot = Frame::read(bytes, HEADER_LEN)
            .ok_or_else(|| corrupt(path, HEADER_LEN, "the snapshot is damaged"))?;
        check_sequence(path, &snapshot, base)?;

        let mut segment = Self { path, snapshot, events: Vec::new(), torn: &[] };
        while let Some(event) = Frame::read(bytes, segment.last().end()) {
            check_sequence(path, &event, segment.last().sequence + 1)?;
            segment.events.push(event);
        }

        let end = segment.last().end();
        if let Some(next) = frame::successor(bytes, end) {
            let reason = format!("a damaged frame comes before the one at byte {next}");
            return Err(corrupt(path, end, reason));
        }
        segment.torn = &bytes[end..];
        Ok(segment)
    }

    /// The last good frame.
    pub fn last(&self) -> &Frame<'a> {
        self.events.last().unwrap_or(&self.snapshot)
    }

    pub fn replay<S: Fold>(&self) -> Result<S, Error> {
        let mut state: S = self.decode(&self.snapshot)?;
        for event in &self.events {
            state.fold(&self.decode(event)?);
        }
        Ok(state)
    }

    pub fn decode<T: DeserializeOwned>(&self, frame: &Frame) -> Result<T, Error> {
        frame::decode(frame.payload).map_err(|reason| version(self.path, frame.offset, reason))
    }

    pub fn corrupt(&self, offset: usize, reason: impl Into<String>) -> Error {
        corrupt(self.path, offset, reason)
    }
}

/// The checksum comes before the version, so that a flipped bit is not taken for a new format.
fn check_header(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let Some(header) = bytes.first_chunk::<HEADER_LEN>().filter(|h| h.starts_with(MAGIC)) else {
        return Err(corrupt(path, 0, "it does not start with a segment header"));
    };
    if header[12..] != frame::checksum(&header[..12]).to_le_bytes() {
        return Err(corrupt(path, 0, "the segment header is damaged"));
    }
    let found = u32::from_le_bytes([header[8], header[9], header[10], header[11]]);
    if found != VERSION {
        return Err(version(path, MAGIC.len(), format!("the format is {found}, not {VERSION}")));
    }
    Ok(())
}

fn check_sequence(path: &Path, frame: &Frame, expected: u64) -> Result<(), Error> {
    if frame.sequence == expected {
        return Ok(());
    }
    let reason = format!("the sequence number is {}, not {expected}", frame.sequence);
    Err(corrupt(path, frame.offset, reason))
}

fn corrupt(path: &Path, offset: usize, reason: impl Into<String>) -> Error {
    Error::Corrupt { path: path.to_owned(), offset: offset as u64, reason: reason.into() }
}

fn version(path: &Path, offset: usize, reason: String) -> Error {
    Error::Version { path: path.to_owned(), offset: offset as u64, reason }
}

//! Bytes that came in order, kept so that they can be read in any order.

use bytes::Bytes;
use longshore_model::fault::{Cause, Fault, Result};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// More than this goes to a file, which has no name and so cannot outlast the process.
const IN_MEMORY: usize = 24 << 20;
/// An allocator maps so large a block by itself. It then takes only the pages that are written, and gives
/// them back at once, where a growing one would leave holes in the heap for each row group.
const ROOM: usize = 33 << 20;

pub struct Gathered {
    bytes: Vec<u8>,
    /// Has all the bytes, once they are too many.
    file: Option<File>,
    /// Offsets in the part.
    start: u64,
    end: u64,
}

/// A stretch of a part, which is read by the offsets that it has there.
#[derive(Clone)]
pub struct Spool {
    store: Store,
    start: u64,
    pub end: u64,
    at: u64,
}

#[derive(Clone)]
enum Store {
    Memory(Bytes),
    File(Arc<File>),
}

impl Gathered {
    pub fn at(start: u64) -> Self {
        Self { bytes: Vec::new(), file: None, start, end: start }
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.end += bytes.len() as u64;
        self.keep(bytes).map_err(|error| {
            let folder = std::env::temp_dir();
            let why =
                format!("a temporary copy cannot be written in {}: {error}", folder.display());
            Fault::new(Cause::Source, why).advise(
                "Make room there, or name another folder in TMPDIR. Then run the job again.",
            )
        })
    }

    fn keep(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.file {
            Some(file) => return file.write_all(bytes),
            None if self.bytes.len() + bytes.len() <= IN_MEMORY => {
                self.bytes.reserve_exact(ROOM - self.bytes.len());
                self.bytes.extend_from_slice(bytes);
            }
            None => {
                let file = self.file.insert(tempfile::tempfile()?);
                file.write_all(&std::mem::take(&mut self.bytes))?;
                file.write_all(bytes)?;
            }
        }
        Ok(())
    }

    /// Hands over what it has, and goes on from there.
    pub fn take(&mut self) -> Spool {
        let Self { bytes, file, start, end } = std::mem::replace(self, Self::at(self.end));
        let store =
            file.map_or_else(|| Store::Memory(bytes.into()), |file| Store::File(file.into()));
        Spool { store, start, end, at: start }
    }
}

impl Spool {
    pub fn bytes(&self, offset: u64, length: usize) -> io::Result<Bytes> {
        if offset < self.start || offset.saturating_add(length as u64) > self.end {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let from = offset - self.start;
        match &self.store {
            Store::Memory(bytes) => Ok(bytes.slice(from as usize..from as usize + length)),
            Store::File(file) => {
                let mut bytes = vec![0; length];
                file.read_exact_at(&mut bytes, from).map(|()| bytes.into())
            }
        }
    }

    /// A reader of its own, from `offset` on.
    pub fn from(&self, offset: u64) -> Self {
        Self { at: offset, ..self.clone() }
    }
}

impl Read for Spool {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.end.saturating_sub(self.at).min(into.len() as u64) as usize;
        if length > 0 {
            into[..length].copy_from_slice(&Self::bytes(self, self.at, length)?);
        }
        self.at += length as u64;
        Ok(length)
    }
}

impl Seek for Spool {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(by) => self.end.checked_add_signed(by),
            SeekFrom::Current(by) => self.at.checked_add_signed(by),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}

//! Opening a zip, and reading its entries.

use super::expansion::check_expansion;
use super::spool::Spool;
use super::worker::damaged;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::text::grouped;
use std::io::{BufReader, Read};
use zip::ZipArchive;
use zip::result::ZipError;

const MOST_ENTRIES: usize = 100_000;
const BLOCK: u64 = 64 << 10;

pub type Archive = ZipArchive<BufReader<Spool>>;

/// Refuses an archive that is past a limit, by what its directory says. [`Entry`] holds it to that.
pub fn open(spool: Spool) -> Result<Archive> {
    let compressed = spool.end;
    let archive = ZipArchive::new(BufReader::new(spool)).map_err(fault)?;
    if archive.len() > MOST_ENTRIES {
        let why = format!(
            "the zip has over {} entries, which is the limit",
            grouped(MOST_ENTRIES as u64)
        );
        return Err(
            Fault::new(Cause::Format, why).advise("Unpack it, and load its files with a glob.")
        );
    }
    let sizes =
        (0..archive.len()).filter_map(|index| Some(archive.by_index_data(index).ok()?.size()));
    check_expansion(compressed, sizes.fold(0, u64::saturating_add)).map(|()| archive)
}

/// One file, whose length and checksum are checked as it is read.
pub struct Entry<'a> {
    file: zip::read::ZipFile<'a, BufReader<Spool>>,
    left: u64,
}

impl<'a> Entry<'a> {
    pub fn open(archive: &'a mut Archive, index: usize) -> Result<Self> {
        let file = archive.by_index(index).map_err(fault)?;
        Ok(Self { left: file.size(), file })
    }

    /// Appends its next block, and says whether it had one.
    pub fn read(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        let read = self.file.by_ref().take(BLOCK).read_to_end(into);
        let read = read.map_err(|why| damaged("zip", why))? as u64;
        let left = self.left.checked_sub(read).filter(|left| read > 0 || *left == 0);
        self.left =
            left.ok_or_else(|| damaged("zip", "a file is not as long as its entry says"))?;
        Ok(read > 0)
    }
}

pub fn fault(error: ZipError) -> Fault {
    match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => {
            Fault::job("it is protected by a password").advise("Unpack it with its password first.")
        }
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
            Fault::job(format!("the zip cannot be read: {error}")).advise("Unpack it first.")
        }
        error => damaged("zip", error),
    }
}

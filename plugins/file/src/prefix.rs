//! What is remembered about the bytes already read, and how it is stored.
//!
//! ```text
//! fingerprint   v1 LENGTH CHECKSUM STAMP
//! position      v1 FINISHED FINGERPRINT NAME      inside a file
//!               v1 FINISHED                       between files
//! ```
//!
//! `FINISHED` is how many files the run has read to their end.
//! The checksum is CRC-64/NVME in hex. The stamp is `SIZE,INODE,MTIME,CTIME` with the times in
//! nanoseconds, or `-`. Databases keep these, so a change of layout needs a new version.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

use longshore_plugin_api::{Error, Result, extend_checksum};

use crate::stamp::Stamp;

const VERSION: &str = "v1";
/// How much of a file is read at a time.
pub const BLOCK_SIZE: usize = 256 << 10;

/// The first `len` bytes of a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Prefix {
    pub len: u64,
    checksum: u64,
    /// A file that has this stamp starts with those bytes.
    pub stamp: Option<Stamp>,
}

impl Prefix {
    pub fn extend(&mut self, bytes: &[u8]) {
        self.checksum = extend_checksum(self.checksum, bytes);
        self.len += bytes.len() as u64;
    }

    /// Whether `file`, whose stamp was just taken, starts with these bytes. Reads them again
    /// unless the stamp vouches for them.
    pub fn starts(&self, file: &File, stamp: Option<Stamp>) -> io::Result<bool> {
        if stamp.is_some() && stamp == self.stamp {
            return Ok(true);
        }
        let mut block = vec![0; self.len.min(BLOCK_SIZE as u64) as usize];
        let mut found = Self::default();
        while found.len < self.len {
            block.truncate((self.len - found.len).min(BLOCK_SIZE as u64) as usize);
            match file.read_exact_at(&mut block, found.len) {
                Ok(()) => found.extend(&block),
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(false),
                Err(error) => return Err(error),
            }
        }
        Ok(found.checksum == self.checksum)
    }

    pub fn fingerprint(&self) -> String {
        let stamp = self.stamp.map_or_else(|| "-".to_owned(), |stamp| stamp.to_string());
        format!("{VERSION} {} {:016x} {stamp}", self.len, self.checksum)
    }

    pub fn from_fingerprint(text: &str) -> Result<Self> {
        match Self::parse(text) {
            Some((prefix, None)) => Ok(prefix),
            _ => Err(foreign("fingerprint", text.as_bytes())),
        }
    }

    /// The fingerprint that `text` starts with, and whatever follows it.
    fn parse(text: &str) -> Option<(Self, Option<&str>)> {
        let mut fields = text.splitn(5, ' ');
        fields.next().filter(|&version| version == VERSION)?;
        let prefix = Self {
            len: fields.next()?.parse().ok()?,
            checksum: u64::from_str_radix(fields.next()?, 16).ok()?,
            stamp: match fields.next()? {
                "-" => None,
                stamp => Some(Stamp::parse(stamp)?),
            },
        };
        Some((prefix, fields.next()))
    }
}

/// What a fingerprint says of its file.
#[derive(Debug, Clone, Copy)]
pub struct Fingerprint {
    pub length: u64,
    pub checksum: u64,
    /// In nanoseconds since 1970.
    pub modified: Option<i64>,
}

impl Fingerprint {
    /// `None` for another module's.
    pub fn parse(text: &str) -> Option<Self> {
        let Prefix { len, checksum, stamp } = Prefix::from_fingerprint(text).ok()?;
        Some(Self { length: len, checksum, modified: stamp.map(|stamp| stamp.modified()) })
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Position<'a> {
    pub finished: u64,
    /// The part that is being read, and how much of it has been.
    pub inside: Option<(&'a str, Prefix)>,
}

impl<'a> Position<'a> {
    pub fn encode(&self) -> Vec<u8> {
        let inside = self.inside.map(|(name, prefix)| format!(" {} {name}", prefix.fingerprint()));
        format!("{VERSION} {}{}", self.finished, inside.unwrap_or_default()).into()
    }

    pub fn decode(bytes: &'a [u8]) -> Result<Self> {
        let parse = || {
            let mut fields = str::from_utf8(bytes).ok()?.splitn(3, ' ');
            fields.next().filter(|&version| version == VERSION)?;
            let finished = fields.next()?.parse().ok()?;
            let Some(rest) = fields.next() else { return Some(Self { finished, inside: None }) };
            let (prefix, name) = Prefix::parse(rest)?;
            Some(Self { finished, inside: Some((name?, prefix)) })
        };
        match bytes {
            [] => Ok(Self { finished: 0, inside: None }),
            _ => parse().ok_or_else(|| foreign("position", bytes)),
        }
    }
}

fn foreign(what: &str, stored: &[u8]) -> Error {
    let stored = stored.escape_ascii();
    Error::fatal(format!("the {what} \"{stored}\" is not from this version of the file module"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_layout_is_pinned_and_the_checksum_continues() {
        let mut prefix = Prefix { stamp: Stamp::parse("9,12,-3,4"), ..Prefix::default() };
        prefix.extend(b"1234");
        let mut prefix = Prefix::from_fingerprint(&prefix.fingerprint()).unwrap();
        prefix.extend(b"56789");

        // The checksum is CRC-64/NVME's published check value.
        let stored = b"v1 2 v1 9 ae8b14860a799888 9,12,-3,4 two words.csv";
        let inside = Position { finished: 2, inside: Some(("two words.csv", prefix)) };
        assert_eq!(inside.encode(), stored);
        assert_eq!(Position::decode(stored), Ok(inside));
        assert_eq!(Position::decode(b"v1 3"), Ok(Position { finished: 3, inside: None }));
    }

    #[test]
    fn another_version_is_refused_instead_of_guessed_at() {
        assert!(Position::decode(b"v2 9 ae8b14860a799888 - a.csv").is_err());
        assert!(Prefix::from_fingerprint("v2 9 ae8b14860a799888 -").is_err());
    }
}

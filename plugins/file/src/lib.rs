//! Longshore's access module for files: one file, or the files of a glob in name order.
//!
//! Each file is a part. The host settles the ones that are finished, so a position describes only
//! the current file, however many there are.

#![forbid(unsafe_code)]

mod listing;
mod part;
mod prefix;
mod stamp;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use longshore_plugin_api::{
    Block, Error, Progress, Restart, Result, Settled, Source, export_module,
};
use serde::Deserialize;

use listing::Listing;
use part::Part;
use prefix::{Position, Prefix};

const BLOCK_SIZE: usize = 256 << 10;

export_module!(longshore_module_file, Files);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// A file, or a glob.
    pub path: PathBuf,
}

/// The files that `path` matched when the source was opened.
#[derive(Debug)]
pub struct Files {
    /// The directory that the parts' names start at.
    root: PathBuf,
    sizes: BTreeMap<String, u64>,
    /// The parts that are neither settled nor begun.
    waiting: BTreeSet<String>,
    current: Option<Part>,
    /// The bytes in the parts that are settled or finished.
    behind: u64,
    total: u64,
    block: Vec<u8>,
}

impl Source for Files {
    const NAME: &str = "file";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "a file, or the files of a glob in name order";
    const RESTART: Restart = Restart::Seek;
    type Options = Options;

    fn open(options: Options, base: &Path) -> Result<Self> {
        let Listing { root, sizes } = Listing::of(&options.path, base)?;
        Ok(Self {
            root,
            waiting: sizes.keys().cloned().collect(),
            current: None,
            behind: 0,
            total: sizes.values().sum(),
            sizes,
            block: vec![0; BLOCK_SIZE],
        })
    }

    fn read(&mut self, _deadline: Instant, progress: &mut Progress) -> Result<Block<'_>> {
        let mut report = |done: u64| *progress = Progress { done, total: self.total.max(done) };
        let Some(part) = &mut self.current else {
            report(self.behind);
            let Some(name) = self.waiting.pop_first() else { return Ok(Block::End) };
            let part = Part::begin(&self.root, name)?;
            return Ok(Block::PartBegins(&self.current.insert(part).name));
        };
        let len = part.read(&mut self.block)?;
        report(self.behind + part.prefix.len);
        if len > 0 {
            return Ok(Block::Bytes(&self.block[..len]));
        }
        let whole = part.finish()?;
        self.behind += whole.len;
        self.current = None;
        Ok(Block::PartEnds { fingerprint: Some(whole.fingerprint()) })
    }

    fn position(&self) -> Result<Vec<u8>> {
        let position = match &self.current {
            Some(part) => Position::Inside(&part.name, part.prefix),
            None => Position::Between,
        };
        Ok(position.encode())
    }

    fn seek(&mut self, position: &[u8]) -> Result<()> {
        let Position::Inside(name, prefix) = Position::decode(position)? else { return Ok(()) };
        let Some(size) = self.sizes.get(name) else {
            return Err(part::missing(&self.root.join(name)));
        };
        self.current = Some(Part::resume(&self.root, name.to_owned(), prefix)?);
        if !self.waiting.remove(name) {
            // Settled as an earlier run's, but this run is part-way through it and must finish.
            self.behind -= size;
        }
        Ok(())
    }

    fn settle(&mut self, name: &str, fingerprint: &str) -> Result<Settled> {
        let Some(size) = self.sizes.get(name) else { return Ok(Settled::Absent) };
        let settled = part::compare(&self.root.join(name), Prefix::from_fingerprint(fingerprint)?)?;
        if settled == Settled::Same && self.waiting.remove(name) {
            self.behind += size;
        }
        Ok(settled)
    }
}

/// The errors of a network file system pass; the others need somebody's attention.
fn unreadable(path: &Path, error: &io::Error) -> Error {
    let message = format!("cannot read {}: {error}", path.display());
    match error.kind() {
        ErrorKind::StaleNetworkFileHandle
        | ErrorKind::TimedOut
        | ErrorKind::NotConnected
        | ErrorKind::HostUnreachable
        | ErrorKind::NetworkUnreachable
        | ErrorKind::NetworkDown => Error::transient(message),
        _ => Error::fatal(message),
    }
}

//! Longshore's access module for files: one file, or the files of a glob in name order.
//!
//! Each file is a part. The host settles the ones that are finished, so a position describes only
//! the current file, however many there are.

#![deny(unsafe_code)]

mod archive;
pub mod arrival;
pub mod folder;
mod follow;
mod listing;
mod part;
mod prefix;
mod stamp;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use longshore_plugin_api::{
    Block, Context, Error, Progress, Restart, Result, Settled, Source, export_module,
};
use serde::Deserialize;

use archive::Archive;
use follow::Follower;
use listing::Listing;
use part::{Likeness, Part, Shelf};
use prefix::{Position, Prefix};

const BLOCK_SIZE: usize = 256 << 10;

export_module!(longshore_module_file, Files);

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// A file, or a glob.
    pub path: PathBuf,
    /// Never end, and read further files as they arrive.
    #[serde(default)]
    pub follow: bool,
    /// With `follow`, how long a file must be unchanged before it is read.
    pub settle_seconds: Option<f64>,
    /// Where files go once they are applied.
    pub archive_dir: Option<PathBuf>,
}

/// The files that `path` matched when the source was opened, or when it last looked for more.
#[derive(Debug)]
pub struct Files {
    path: PathBuf,
    context: Context,
    shelf: Shelf,
    sizes: BTreeMap<String, u64>,
    /// The parts that are neither settled nor begun.
    waiting: BTreeSet<String>,
    current: Option<Part>,
    finished: u64,
    /// The bytes in the parts that are settled or finished.
    behind: u64,
    total: u64,
    block: Vec<u8>,
    follower: Option<Follower>,
    archive: Option<Archive>,
}

impl Source for Files {
    const NAME: &str = "file";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "a file, or the files of a glob in name order";
    const RESTART: Restart = Restart::Seek;
    type Options = Options;

    fn open(options: Options, context: &Context) -> Result<Self> {
        let quiet = Duration::try_from_secs_f64(options.settle_seconds.unwrap_or(1.0))
            .map_err(|_| Error::invalid_options("`settle_seconds` is a number, 0 or more"))?;
        let archive = options.archive_dir.map(|dir| context.base.join(dir));
        let mut files = Self {
            path: options.path,
            context: context.clone(),
            shelf: Shelf { root: PathBuf::new(), roots: context.roots.clone() },
            sizes: BTreeMap::new(),
            waiting: BTreeSet::new(),
            current: None,
            finished: 0,
            behind: 0,
            total: 0,
            block: vec![0; BLOCK_SIZE],
            follower: options.follow.then(|| Follower::new(quiet)),
            archive: archive.map(|dir| Archive::at(&dir, &context.roots)).transpose()?,
        };
        files.list()?;
        if !options.follow {
            (files.waiting, files.total) =
                (files.sizes.keys().cloned().collect(), files.sizes.values().sum());
        }
        Ok(files)
    }

    fn read(&mut self, deadline: Instant, progress: &mut Progress) -> Result<Block<'_>> {
        let total = if self.follower.is_some() { None } else { Some(self.total) };
        let mut report =
            |done: u64| *progress = Progress { done, total: total.map_or(0, |t| t.max(done)) };
        if self.current.is_none() {
            report(self.behind);
            return self.next_part(deadline);
        }
        let part = self.current.as_mut().expect("seen above");
        let len = part.read(&mut self.block)?;
        report(self.behind + part.prefix.len);
        if len > 0 {
            return Ok(Block::Bytes(&self.block[..len]));
        }
        let (whole, name) = (part.finish()?, std::mem::take(&mut part.name));
        (self.behind, self.finished, self.current) =
            (self.behind + whole.len, self.finished + 1, None);
        self.follower
            .iter_mut()
            .for_each(|follower| _ = follower.loaded.insert(name.clone(), whole));
        self.archive.iter_mut().for_each(|archive| archive.expect(self.finished, &name, whole));
        Ok(Block::PartEnds { fingerprint: Some(whole.fingerprint()) })
    }

    fn position(&self) -> Result<Vec<u8>> {
        let inside = self.current.as_ref().map(|part| (part.name.as_str(), part.prefix));
        Ok(Position { finished: self.finished, inside }.encode())
    }

    fn seek(&mut self, position: &[u8]) -> Result<()> {
        let Position { finished, inside } = Position::decode(position)?;
        self.finished = finished;
        let Some((name, prefix)) = inside else { return Ok(()) };
        let missing = || part::missing(&self.shelf.root.join(name));
        let size = self.sizes.get(name).ok_or_else(missing)?;
        self.current = Some(Part::open(&self.shelf, name, prefix)?.ok_or_else(missing)?);
        if !self.waiting.remove(name) {
            // Settled as an earlier run's, but this run is part-way through it and must finish.
            self.behind = self.behind.saturating_sub(*size);
            self.archive.iter_mut().for_each(|archive| archive.keep(name));
        }
        Ok(())
    }

    fn commit(&mut self, position: &[u8], applied: bool) -> Result<()> {
        let Some(archive) = self.archive.as_mut().filter(|_| applied) else { return Ok(()) };
        archive.move_up_to(Position::decode(position)?.finished, &self.shelf)
    }

    fn settle(&mut self, name: &str, fingerprint: &str) -> Result<Settled> {
        let mut whole = Prefix::from_fingerprint(fingerprint)?;
        self.follower
            .iter_mut()
            .for_each(|follower| _ = follower.loaded.insert(name.into(), whole));
        let Some(size) = self.sizes.get(name) else { return Ok(Settled::Absent) };
        let Some(file) = self.shelf.open(name)? else { return Ok(Settled::Absent) };
        let likeness = part::compare(&file, &mut whole)
            .map_err(|error| unreadable(&self.shelf.root.join(name), &error))?;
        if likeness == Likeness::Same {
            self.behind += if self.waiting.remove(name) { *size } else { 0 };
            self.archive.iter_mut().for_each(|archive| archive.expect(0, name, whole));
            return Ok(Settled::Same);
        }
        // The file that was loaded has gone its way, and this is the next of that name.
        let succeeded = (self.follower.is_some() && likeness == Likeness::Other)
            || self.archive.as_ref().is_some_and(|archive| archive.holds(name, whole));
        if succeeded {
            self.follower.iter_mut().for_each(|follower| _ = follower.loaded.remove(name));
        }
        Ok(if succeeded { Settled::Absent } else { Settled::Different })
    }
}

impl Files {
    fn list(&mut self) -> Result<()> {
        let listing = Listing::of(&self.path, &self.context, self.follower.is_some())?;
        (self.shelf.root, self.sizes) = (listing.root, listing.sizes);
        let (Some(archive), Ok(root)) = (&self.archive, self.shelf.root.canonicalize()) else {
            return Ok(());
        };
        let archive = archive.path.canonicalize().unwrap_or_else(|_| archive.path.clone());
        if archive == root {
            return Err(Error::invalid_options(
                "`archive_dir` is the folder that the files are in",
            ));
        }
        if let Ok(inner) = archive.strip_prefix(root) {
            self.sizes.retain(|name, _| !Path::new(name).starts_with(inner));
        }
        Ok(())
    }

    fn next_part(&mut self, deadline: Instant) -> Result<Block<'_>> {
        let Some(name) = self.waiting.pop_first() else {
            return if self.follower.is_some() { self.look(deadline) } else { Ok(Block::End) };
        };
        let path = self.shelf.root.join(&name);
        let shown = path.display();
        match Part::open(&self.shelf, &name, Prefix::default())? {
            None if self.follower.is_some() => Ok(Block::Idle),
            None => Err(Error::fatal(format!("{shown} was taken away before it was read"))),
            // Moving it would take the rest of its records along.
            Some(part)
                if self.archive.is_some() && arrival::has_writer(&part.file) == Some(true) =>
            {
                Err(Error::transient(format!("{shown} is still open for writing")))
            }
            Some(part) => Ok(Block::PartBegins(&self.current.insert(part).name)),
        }
    }

    fn look(&mut self, deadline: Instant) -> Result<Block<'_>> {
        let next_look = self.follower.as_ref().map_or(deadline, |follower| follower.next_look);
        std::thread::sleep(next_look.min(deadline).saturating_duration_since(Instant::now()));
        let start = Instant::now();
        if start >= next_look {
            self.list()?;
            let follower = self.follower.as_mut().expect("only a follower looks");
            let arrivals =
                follower.look(&self.shelf, self.sizes.keys(), self.archive.as_ref(), start)?;
            self.waiting = arrivals.new;
            if let Some(archive) = &mut self.archive {
                archive.catch_up(self.finished, &arrivals.repeated, &self.shelf)?;
            }
        }
        Ok(Block::Idle)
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

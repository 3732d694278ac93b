//! Taking job files from the drop directories. File system events say at once that a file is
//! complete, and a regular scan finds whatever they miss.

use super::admission::Arrival;
use super::config::Config;
use super::lock::locked;
use super::log::{Level, log};
use super::origin::Origin;
use super::shared::Service;
use super::spool::{self, CLAIMED, Claimed};
use super::wake::{Hint, Wake};
use longshore_engine::crash;
use longshore_file::arrival::{has_settled, has_writer};
use longshore_file::folder::Folder;
use notify::event::{AccessKind, AccessMode, EventKind, ModifyKind, RenameMode};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

/// How long to wait before a second look at a closed file. The kernel reports a close just before
/// it stops counting the writer.
const CLOSING: Duration = Duration::from_millis(10);
/// How long a write with no close after it keeps a file from being taken.
const LONGEST_WRITE: Duration = Duration::from_secs(3600);

pub struct DropDirectories {
    watcher: Option<RecommendedWatcher>,
    watched: HashMap<PathBuf, Watched>,
    /// Files that were written to and not closed yet.
    writing: HashMap<PathBuf, Instant>,
    /// Files that were reported complete, in that order. The flag is set once a file has been
    /// looked at and still had a writer.
    complete: Vec<(PathBuf, bool)>,
    next_scan: Instant,
}

struct Watched {
    /// `claimed/`, locked against a second service.
    claimed: Folder,
    identity: (u64, u64),
}

impl DropDirectories {
    pub fn new(wake: Sender<Wake>) -> Self {
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            event.ok().and_then(hint).into_iter().for_each(|hint| _ = wake.send(Wake::Hint(hint)));
        });
        let watcher = watcher.inspect_err(|error| {
            log(Level::Warning, format!("job files are found by scanning alone: {error}"))
        });
        let (watched, writing) = Default::default();
        Self {
            watcher: watcher.ok(),
            watched,
            writing,
            complete: Vec::new(),
            next_scan: Instant::now(),
        }
    }

    pub fn hear(&mut self, hint: Hint) {
        match hint {
            Hint::Written(path) => _ = self.writing.insert(path, Instant::now()),
            Hint::Complete(path) => {
                self.writing.remove(&path);
                self.complete.push((path, false));
            }
            Hint::Overflow => {
                log(Level::Warning, "the watch queue overflowed; scanning instead");
                self.writing.clear();
                self.scan_soon();
            }
        }
    }

    pub fn scan_soon(&mut self) {
        self.next_scan = Instant::now();
    }

    pub fn next_due(&self) -> Instant {
        if self.complete.is_empty() { self.next_scan } else { Instant::now() + CLOSING }
    }

    /// Brings the watches into line with the configuration, and with folders that come and go.
    pub fn watch(&mut self, service: &Service, config: &Config) {
        self.watched.retain(|folder, watched| {
            let same = fs::symlink_metadata(folder.join(CLAIMED))
                .is_ok_and(|it| (it.dev(), it.ino()) == watched.identity);
            let kept = same && config.watch.contains(folder);
            self.watcher
                .iter_mut()
                .filter(|_| !kept)
                .for_each(|watcher| _ = watcher.unwatch(folder));
            kept
        });
        for folder in config
            .watch
            .iter()
            .filter(|folder| !self.watched.contains_key(*folder))
            .collect::<Vec<_>>()
        {
            match self.begin(folder, config) {
                Ok(watched) => _ = self.watched.insert(folder.clone(), watched),
                Err(error) => {
                    service.complaints.make(format!("cannot watch {}: {error}", folder.display()))
                }
            }
        }
    }

    fn begin(&mut self, folder: &Path, config: &Config) -> io::Result<Watched> {
        let claimed = spool::subfolder(folder, CLAIMED)?;
        claimed
            .as_file()
            .try_lock()
            .map_err(|_| io::Error::other("it is being watched already"))?;
        let (metadata, shown) = (claimed.as_file().metadata()?, folder.display());
        if let Some(Err(error)) =
            self.watcher.as_mut().map(|it| it.watch(folder, RecursiveMode::NonRecursive))
        {
            log(Level::Warning, format!("{shown} is only scanned: {error}"));
        }
        log(Level::Info, format!("watching {shown}"));
        if config.file.is_none() && config.confining(Some(folder)).permit.is_some() {
            let why = "so its jobs may use only the files in it; `chmod go-w` it, or give --config";
            log(Level::Warning, format!("others can write to {shown}, {why}"));
        }
        Ok(Watched { claimed, identity: (metadata.dev(), metadata.ino()) })
    }

    pub fn spools(&self) -> impl Iterator<Item = &Path> {
        self.watched.keys().map(PathBuf::as_path)
    }

    /// Claims what has arrived, and scans if that is due.
    pub fn collect(&mut self, service: &Service) {
        let config = service.config();
        let scanning = Instant::now() >= self.next_scan;
        let mut arrived = Vec::new();
        for (path, looked) in std::mem::take(&mut self.complete) {
            match open(&path) {
                // An empty file is one that its writer has only just created.
                Ok(file) if file.metadata().is_ok_and(|it| it.len() == 0) => {}
                Ok(file) if self.is_being_written(&path, &file) => {
                    self.complete.extend((!looked).then_some((path, true)))
                }
                _ => arrived.push(path),
            }
        }
        if scanning {
            self.next_scan = Instant::now() + config.scan;
            self.writing.retain(|_, since| since.elapsed() < LONGEST_WRITE);
            self.watch(service, &config);
            service.adopt(self.spools());
            let hinted: HashSet<_> = arrived.iter().cloned().collect();
            let settled =
                self.scan(service, config.settle).into_iter().filter(|path| !hinted.contains(path));
            arrived = settled.chain(arrived).collect();
        }
        for files in arrived.chunk_by(|a, b| a.parent() == b.parent()) {
            let folder = files[0].parent().unwrap_or(&files[0]);
            let Some(watched) = self.watched.get(folder) else { continue };
            if let Err(error) = claim(
                service,
                folder,
                &watched.claimed,
                files.iter().flat_map(|file| file.file_name()),
            ) {
                service
                    .complaints
                    .make(format!("cannot take job files from {}: {error}", folder.display()));
            }
        }
    }

    fn is_being_written(&self, path: &Path, file: &fs::File) -> bool {
        has_writer(file).unwrap_or_else(|| self.writing.contains_key(path))
    }

    /// The job files that have settled, oldest first.
    fn scan(&mut self, service: &Service, settle: Duration) -> Vec<PathBuf> {
        let mut settled = Vec::new();
        for folder in self.watched.keys() {
            let entries = fs::read_dir(folder).inspect_err(|error| {
                service.complaints.make(format!("cannot read {}: {error}", folder.display()));
            });
            for entry in entries.into_iter().flatten().flatten().filter(|entry| {
                spool::is_job_file(&entry.file_name()) || spool::is_script(&entry.path())
            }) {
                let (path, Ok(metadata)) = (entry.path(), entry.metadata()) else { continue };
                let ready = match open(&path) {
                    Ok(file) => has_settled(&file, settle) && !self.is_being_written(&path, &file),
                    Err(_) => !metadata.is_dir(),
                };
                if ready {
                    settled.push(((metadata.ctime(), metadata.ctime_nsec()), path));
                } else if metadata.is_file() {
                    self.next_scan = self.next_scan.min(Instant::now() + settle.max(CLOSING * 10));
                }
            }
        }
        settled.sort();
        settled.into_iter().map(|(_, path)| path).collect()
    }
}

fn hint(event: notify::Event) -> Option<Hint> {
    if event.need_rescan() {
        return Some(Hint::Overflow);
    }
    let path = event.paths.into_iter().next()?;
    let is_job = || path.file_name().is_some_and(spool::is_job_file);
    match event.kind {
        EventKind::Modify(ModifyKind::Data(_)) if is_job() => Some(Hint::Written(path)),
        EventKind::Modify(ModifyKind::Name(RenameMode::To))
        | EventKind::Access(AccessKind::Close(AccessMode::Write))
            if is_job() || spool::is_script(&path) =>
        {
            Some(Hint::Complete(path))
        }
        _ => None,
    }
}

fn open(path: &Path) -> io::Result<fs::File> {
    Folder::open(path.parent().unwrap_or(path))?.read(path.file_name().unwrap_or_default())
}

/// Renames files into `claimed`, syncs once for them all, and queues them.
fn claim<'n>(
    service: &Service,
    spool: &Path,
    claimed: &Folder,
    names: impl Iterator<Item = &'n OsStr>,
) -> io::Result<()> {
    let (_claiming, folder, mut claims) =
        (locked(&service.claiming), Folder::open(spool)?, Vec::new());
    let names: Vec<OsString> =
        names.filter(|name| !folder.entry(name).is_dir()).map(OsStr::to_owned).collect();
    for name in names {
        let claim = Claimed::dropped(spool, &name);
        let rename = || fs::rename(folder.entry(&name), claimed.entry(claim.name()));
        match crash::around(format_args!("service:claim"), rename) {
            Ok(()) => claims.push(claim),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => service
                .complaints
                .make(format!("cannot take {}: {error}", spool.join(name).display())),
        }
    }
    if !claims.is_empty() {
        crash::around(format_args!("service:sync"), || {
            claimed.sync().and_then(|()| folder.sync())
        })?;
    }
    claims.into_iter().for_each(|claim| _ = service.admit(Origin::Claim(claim), Arrival::Claimed));
    Ok(())
}

//! Looking at a file: its stamp, and how long this process has seen it unchanged.
//!
//! A file's times are by its server's clock, which may be hours from this host's. They are only ever
//! compared with each other, and the time between two looks is by the monotonic clock.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use crate::file_system;
use crate::stamp::Stamp;

/// A file that nobody has looked at for this long is forgotten, and would have to settle anew.
const MEMORY: Duration = Duration::from_secs(3600);

struct Sighting {
    stamp: Stamp,
    since: Instant,
    latest: Instant,
}

/// They outlast a source, since the host opens a new one for each look at a folder.
struct Sightings {
    /// By device and inode.
    files: BTreeMap<(u64, u64), Sighting>,
    /// How many were left when the old ones were last dropped.
    kept: usize,
}

/// Zero at the first look, and after any change. `before` is a time before `metadata` was read.
pub fn unchanged_for(metadata: &Metadata, before: Instant) -> Duration {
    static SEEN: Mutex<Sightings> = Mutex::new(Sightings { files: BTreeMap::new(), kept: 0 });
    let mut seen = SEEN.lock().unwrap_or_else(PoisonError::into_inner);
    if seen.files.len() > 2 * seen.kept {
        seen.files.retain(|_, sighting| sighting.latest.elapsed() < MEMORY);
        seen.kept = seen.files.len();
    }
    let (stamp, now) = (Stamp::of(metadata), Instant::now());
    let first = Sighting { stamp, since: now, latest: now };
    let sighting = seen.files.entry((metadata.dev(), metadata.ino())).or_insert(first);
    if sighting.stamp != stamp {
        (sighting.stamp, sighting.since) = (stamp, now);
    }
    sighting.latest = now;
    before.saturating_duration_since(sighting.since)
}

/// A file's size, and its stamp if that can be trusted to move with the next change.
pub fn look(file: &File) -> io::Result<(u64, Option<Stamp>)> {
    stamp(file).map(|(stamp, is_trusted)| (stamp.size, is_trusted.then_some(stamp)))
}

/// A file's stamp, and whether it can be trusted to move with the next change.
pub fn stamp(file: &File) -> io::Result<(Stamp, bool)> {
    // The clocks come first, so that a delay between the calls errs towards distrust.
    let now_ns = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |t| t.as_nanos() as i128);
    let (before, is_remote) = (Instant::now(), file_system::is_remote(file));
    let metadata = file_system::metadata(file, is_remote)?;
    let stamp = Stamp::of(&metadata);
    let age_ns = match is_remote {
        true => unchanged_for(&metadata, before).as_nanos() as i128,
        // This kernel stamped it, by this clock.
        false => now_ns - stamp.ctime_ns,
    };
    Ok((stamp, !stamp.is_racy(age_ns)))
}

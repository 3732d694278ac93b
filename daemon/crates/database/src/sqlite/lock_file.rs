//! Telling a live holder of a job from a dead one, whatever state directory each of them uses.
//!
//! SQLite has no sessions to ask, so the holder locks a file beside the database. The database
//! file itself will not do: closing a second descriptor of it would drop SQLite's own locks.

use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::JobName;
use longshore_model::text::digest;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub struct Held {
    path: PathBuf,
    _lock: File,
}

impl Held {
    pub fn take(database: &Path, job: &JobName) -> Result<Option<Self>> {
        let mut path = database.as_os_str().to_owned();
        path.push(format!("-longshore-{}", digest(job.as_str())));
        let path = PathBuf::from(path);
        Self::lock(&path).map_err(|error| {
            let full = error.kind() == io::ErrorKind::StorageFull;
            let cause = if full { Cause::DiskFull } else { Cause::Permission };
            Fault::new(cause, format!("cannot lock {}: {error}", path.display()))
        })
    }

    fn lock(path: &Path) -> io::Result<Option<Self>> {
        loop {
            // Another user's leftover file can be locked as long as it can be read.
            let mut options = File::options();
            options.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
            let file =
                options.open(path).or_else(|_| options.append(true).create(true).open(path))?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
            // The last holder may have removed the file between the open and the lock.
            let locked = file.metadata()?.ino();
            if path.metadata().is_ok_and(|named| named.ino() == locked) {
                return Ok(Some(Self { path: path.to_owned(), _lock: file }));
            }
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // A file left behind is harmless: the next holder uses it.
        _ = std::fs::remove_file(&self.path);
    }
}

//! Telling a file that has arrived from one that is still being written.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use crate::file_system::{self, LEASELESS, SHARED, is_remote};
use crate::sighting;

/// Not in the `libc` crate.
const F_SETSIG: libc::c_int = 10;

/// Whether any process has the file open for writing. `file` is open for reading.
///
/// The kernel tells by refusing a lease. It gives one only to the file's owner or to a process with
/// `CAP_LEASE`, so the answer may be unknown.
#[allow(unsafe_code, reason = "no safe crate offers leases")]
pub fn has_writer(file: &File) -> Option<bool> {
    let (fd, kind) = (file.as_raw_fd(), file_system::kind(file)?);
    // SAFETY: the descriptor is open, and none of the calls touches memory.
    unsafe {
        // A writer that comes while the lease is held causes a signal. This one is harmless.
        if LEASELESS.contains(&kind) || libc::fcntl(fd, F_SETSIG, libc::SIGURG) != 0 {
            return None;
        }
        if libc::fcntl(fd, libc::F_SETLEASE, libc::F_RDLCK) == 0 {
            libc::fcntl(fd, libc::F_SETLEASE, libc::F_UNLCK);
            return (!SHARED.contains(&kind)).then_some(false);
        }
    }
    (std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock).then_some(true)
}

/// Whether the file has no known writer, and this process has seen it unchanged for `quiet`.
pub fn has_settled(file: &File, quiet: Duration) -> bool {
    is_unchanged(file, quiet) && has_writer(file) != Some(true)
}

fn is_unchanged(file: &File, quiet: Duration) -> bool {
    let before = Instant::now();
    let metadata = file_system::metadata(file, is_remote(file));
    metadata.is_ok_and(|metadata| sighting::unchanged_for(&metadata, before) >= quiet)
}

/// When a data file may be read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wholeness {
    /// Once it has no writer or, where the system cannot tell, has been unchanged for this long.
    Closed(Duration),
    /// Once it has no known writer and has also been unchanged for this long.
    Settled(Duration),
    /// At once, up to its last line feed. See [`Self::for_file`] for what the time is for.
    Lines(Duration),
}

impl Wholeness {
    pub fn holds_for(self, file: &File) -> bool {
        match self {
            Self::Closed(quiet) => {
                has_writer(file).map_or_else(|| is_unchanged(file, quiet), |it| !it)
            }
            Self::Settled(quiet) => has_settled(file, quiet),
            Self::Lines(_) => true,
        }
    }

    /// How long a file has to be watched, where that is needed.
    pub fn quiet(self) -> Duration {
        let (Self::Closed(quiet) | Self::Settled(quiet) | Self::Lines(quiet)) = self;
        quiet
    }

    /// A line feed's byte ends no line in a file that is compressed or UTF-16, so that must be whole.
    pub fn for_file(self, file: &File) -> Self {
        const SIGNATURES: [&[u8]; 4] = [b"\x1F\x8B", b"\x28\xB5\x2F\xFD", b"\xFF\xFE", b"\xFE\xFF"];
        let Self::Lines(quiet) = self else { return self };
        let mut start = [0; 4];
        let start = file.read_at(&mut start, 0).map_or(&[][..], |length| &start[..length]);
        if SIGNATURES.iter().any(|it| start.starts_with(it)) { Self::Closed(quiet) } else { self }
    }
}

/// Whether editors or transfer tools use such a name for a file that is not ready.
pub fn is_temporary(name: &str) -> bool {
    const MARKS: [&str; 8] =
        ["tmp", "temp", "part", "partial", "filepart", "crdownload", "swp", "bak"];
    let mut extensions = name.split('.').skip(1);
    name.starts_with(['.', '~', '#'])
        || name.ends_with('~')
        || extensions.any(|word| MARKS.iter().any(|mark| word.eq_ignore_ascii_case(mark)))
}

//! Telling, without reading it, that a file has not been touched.

use std::fmt;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

const SECOND: i128 = 1_000_000_000;
/// Longer than a tick of the coarse clock that the kernel stamps files with.
const FINE_TICK: i128 = SECOND / 20;
/// For file systems that keep whole seconds, or only even ones.
const COARSE_TICK: i128 = 2 * SECOND;

/// The metadata that any change to a file moves. A program can put back the size and the mtime, but
/// not the ctime. The device is left out because its number may not survive a reboot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    inode: u64,
    mtime_ns: i128,
    pub ctime_ns: i128,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let ns = |seconds, nanos| i128::from(seconds) * SECOND + i128::from(nanos);
        Self {
            size: metadata.size(),
            inode: metadata.ino(),
            mtime_ns: ns(metadata.mtime(), metadata.mtime_nsec()),
            ctime_ns: ns(metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub fn modified(&self) -> i64 {
        self.mtime_ns.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// A second write within one tick of the file system's clock leaves the timestamps as they were.
    pub fn is_racy(&self, age_ns: i128) -> bool {
        let tick = if self.ctime_ns % SECOND == 0 { COARSE_TICK } else { FINE_TICK };
        age_ns <= tick
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut fields = text.splitn(4, ',');
        Some(Self {
            size: fields.next()?.parse().ok()?,
            inode: fields.next()?.parse().ok()?,
            mtime_ns: fields.next()?.parse().ok()?,
            ctime_ns: fields.next()?.parse().ok()?,
        })
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{},{}", self.size, self.inode, self.mtime_ns, self.ctime_ns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_distrusted_until_its_clock_has_surely_ticked() {
        let racy = |ctime_ns, age_ms: i128| {
            let stamp = Stamp { size: 1, inode: 1, mtime_ns: 0, ctime_ns };
            stamp.is_racy(age_ms * 1_000_000)
        };
        let (fine, whole) = (100 * SECOND + 7, 100 * SECOND);
        assert!(racy(fine, -5000) && racy(fine, 0) && racy(fine, 50) && !racy(fine, 51));
        assert!(racy(whole, 51) && racy(whole, 2000) && !racy(whole, 2001));
    }
}

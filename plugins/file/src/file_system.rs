//! What kind of file system a file is on, and how far this host's view of it can be trusted.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsRawFd;

use rustix::fs::{AtFlags, StatxFlags};

/// NFS, CIFS and SMB2, which refuse a lease for reasons of their own.
pub const LEASELESS: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];
/// Others that another host may write to: FUSE, 9P, Ceph, AFS twice, Lustre, GFS2, OCFS2, GPFS and
/// VirtualBox's. A lease there knows only this host's writers.
pub const SHARED: [u32; 10] = [
    0x6573_5546,
    0x0102_1997,
    0x00c3_6400,
    0x5346_414f,
    0x6b41_4653,
    0x0bd0_0bd0,
    0x0116_1970,
    0x7461_636f,
    0x4750_4653,
    0x786f_4256,
];

/// The magic number that `statfs` gives.
#[allow(unsafe_code, reason = "it is one system call")]
pub fn kind(file: &File) -> Option<u32> {
    // SAFETY: the descriptor is open, and zeros are valid for the struct.
    unsafe {
        let mut system: libc::statfs = std::mem::zeroed();
        (libc::fstatfs(file.as_raw_fd(), &mut system) == 0).then_some(system.f_type as u32)
    }
}

/// Whether the file's writers, and the clock that stamps it, may be another host's.
pub fn is_remote(file: &File) -> bool {
    kind(file).is_none_or(|kind| LEASELESS.contains(&kind) || SHARED.contains(&kind))
}

/// As the file's server has it now. A client keeps attributes for seconds unless it is told not to.
pub fn metadata(file: &File, is_remote: bool) -> io::Result<Metadata> {
    if is_remote {
        let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_FORCE_SYNC;
        // Where the call is missing or fails, the one below says what there is to say.
        _ = rustix::fs::statx(file, c"", flags, StatxFlags::BASIC_STATS);
    }
    file.metadata()
}

//! A file system of a test's own, small enough to fill.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A tmpfs that only the calling thread, and the processes it starts from now on, can see.
pub struct SmallDisk(PathBuf);

impl SmallDisk {
    pub fn at(folder: &Path) -> Self {
        // SAFETY: the call touches no memory.
        let unshared = unsafe { libc::unshare(libc::CLONE_NEWNS) };
        assert_eq!(unshared, 0, "no mount namespace: {}", io::Error::last_os_error());
        fs::create_dir_all(folder).unwrap();
        must(Command::new("mount").args(["--make-rprivate", "/"]));
        must(Command::new("mount").args(["-t", "tmpfs", "-o", "size=48m", "small"]).arg(folder));
        Self(folder.to_owned())
    }

    pub fn fill(&self) {
        let mut ballast = File::create(self.0.join("ballast")).unwrap();
        let error = io::copy(&mut io::repeat(1), &mut ballast).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
    }

    pub fn free(&self) {
        fs::remove_file(self.0.join("ballast")).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

fn must(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?} failed");
}

//! File systems of a test's own: one to fill, and one whose power can be cut.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A tmpfs that only the calling thread, and the processes it starts from now on, can see.
pub struct SmallDisk(PathBuf);

impl SmallDisk {
    pub fn at(folder: &Path) -> Self {
        hide_mounts();
        fs::create_dir_all(folder).unwrap();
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

/// An ext4 image on a loop device, as private as a [`SmallDisk`].
pub struct LoopDisk {
    image: PathBuf,
    folder: PathBuf,
    _home: tempfile::TempDir,
}

impl LoopDisk {
    #[expect(clippy::new_without_default, reason = "it mounts a file system")]
    pub fn new() -> Self {
        hide_mounts();
        let home = tempfile::tempdir().unwrap();
        let [image, folder] =
            ["image", "mounted"].map(|name| home.path().canonicalize().unwrap().join(name));
        File::create(&image).unwrap().set_len(256 << 20).unwrap();
        must(Command::new("mkfs.ext4").arg("-q").arg(&image));
        fs::create_dir(&folder).unwrap();
        let disk = Self { image, folder, _home: home };
        disk.mount();
        disk
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn sync(&self) {
        rustix::fs::syncfs(File::open(&self.folder).unwrap()).unwrap();
    }

    /// Drops all that is not synced. `kill` has to end the processes that use the disk.
    pub fn cut_power(&self, kill: impl FnOnce()) {
        /// EXT4_IOC_SHUTDOWN, and its flag for flushing neither data nor the log.
        const SHUTDOWN: (libc::Ioctl, u32) = (0x8004_587d, 2);
        let folder = File::open(&self.folder).unwrap();
        // On any other folder, this would shut down one of the machine's own file systems.
        assert!(Self::is_backed_by(&folder, &self.image), "{:?} is not the image", self.folder);
        // SAFETY: the descriptor is open, and the call reads the one number.
        let done = unsafe { libc::ioctl(folder.as_raw_fd(), SHUTDOWN.0, &SHUTDOWN.1) };
        assert_eq!(done, 0, "{}", io::Error::last_os_error());
        drop(folder);
        kill();
        let unmounted =
            || Command::new("umount").arg(&self.folder).output().unwrap().status.success();
        crate::wait_until("nothing uses the disk", unmounted);
        self.mount();
    }

    /// Whether an open file lies on a loop device over `image`.
    pub fn is_backed_by(file: &File, image: &Path) -> bool {
        let device = file.metadata().unwrap().dev();
        let (major, minor) = (libc::major(device), libc::minor(device));
        let backing =
            fs::read_to_string(format!("/sys/dev/block/{major}:{minor}/loop/backing_file"));
        backing.is_ok_and(|backing| Path::new(backing.trim_end()) == image)
    }

    fn mount(&self) {
        must(Command::new("mount").args(["-o", "loop"]).args([&self.image, &self.folder]));
    }
}

impl Drop for LoopDisk {
    fn drop(&mut self) {
        _ = Command::new("umount").arg("--lazy").arg(&self.folder).status();
    }
}

fn hide_mounts() {
    // SAFETY: the call touches no memory.
    let unshared = unsafe { libc::unshare(libc::CLONE_NEWNS) };
    assert_eq!(unshared, 0, "no mount namespace: {}", io::Error::last_os_error());
    must(Command::new("mount").args(["--make-rprivate", "/"]));
}

fn must(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?} failed");
}

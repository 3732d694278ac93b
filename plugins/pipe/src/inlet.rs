//! The reading end of a pipe, and moving its bytes into a file.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::Path;
use std::time::Duration;

use longshore_plugin_api::{Context, Error, Result};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::pipe::{self, SpliceFlags};

/// The size given to a pipe's buffer. It is not the default, and it lasts exactly as long as the
/// buffer's contents do: until the last process closes the pipe.
const BUFFER: usize = 512 << 10;

pub struct Inlet {
    file: File,
    pub is_pipe: bool,
    /// The pipe has been open in some process ever since an earlier inlet read it.
    pub survived: bool,
    has_flowed: bool,
}

pub enum Flow {
    Bytes(u64),
    Quiet,
    /// The writer has closed its end.
    Closed,
}

impl Inlet {
    /// Looks at a FIFO without opening it, which would set its writer going.
    pub fn check_fifo(path: &Path) -> Result<()> {
        let why = match path.metadata() {
            Ok(it) if it.file_type().is_fifo() => return Ok(()),
            Ok(_) => "it is not one; read a file with module = \"file\"".to_owned(),
            Err(error) => format!("{error}; make it with mkfifo"),
        };
        Err(Error::invalid_options(format!("cannot read the FIFO {}: {why}", path.display())))
    }

    pub fn fifo(path: &Path, context: &Context) -> Result<Self> {
        Self::check_fifo(path)?;
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
        let fd = rustix::fs::open(path, flags, Mode::empty()).map_err(|error| {
            Error::invalid_options(format!("cannot read the FIFO {}: {error}", path.display()))
        })?;
        let file = File::from(fd);
        context.roots.admit_open(&file, path)?;
        Ok(Self::on(file.into()))
    }

    pub fn standard_input() -> Result<Self> {
        let file = io::stdin().as_fd().try_clone_to_owned().map(File::from).ok();
        // /dev/null would pass for a writer that had nothing to send.
        match file.filter(|it| it.metadata().is_ok_and(|it| !it.file_type().is_char_device())) {
            Some(file) => Ok(Self::on(file.into())),
            None => Err(Error::invalid_options(
                "nothing is piped into standard input; pipe the data in, or give `path` or `command`",
            )),
        }
    }

    pub fn on(fd: OwnedFd) -> Self {
        let size = pipe::fcntl_getpipe_size(&fd).ok();
        // Where this fails, the pipe is slower and never counts as having survived.
        _ = pipe::fcntl_setpipe_size(&fd, BUFFER);
        Self {
            file: fd.into(),
            is_pipe: size.is_some(),
            survived: size == Some(BUFFER),
            has_flowed: false,
        }
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }

    /// Moves up to `most` bytes to the offset `at` of `to`, waiting up to `wait` for the first.
    pub fn pour(&mut self, to: &File, mut at: u64, most: u64, wait: Duration) -> io::Result<Flow> {
        let timeout = Timespec::try_from(wait).map_err(io::Error::other)?;
        let ready =
            rustix::event::poll(&mut [PollFd::new(&self.file, PollFlags::IN)], Some(&timeout));
        // A FIFO that has had no writer yet is not ready, though a read would find its end. Nor is
        // one whose writer left before it was opened, and only the bytes that it left tell.
        if !(matches!(ready, Ok(1..)) || (self.is_pipe && self.has_flowed)) {
            return Ok(Flow::Quiet);
        }
        let most = most.min(BUFFER as u64) as usize;
        let moved = if self.is_pipe {
            // One call takes the bytes from the pipe and puts them in the file, so a kill loses none.
            match pipe::splice(&self.file, None, to, Some(&mut at), most, SpliceFlags::NONBLOCK) {
                Err(Errno::AGAIN | Errno::INTR) => return Ok(Flow::Quiet),
                moved => moved?,
            }
        } else {
            let mut bytes = vec![0; most];
            let len = self.file.read(&mut bytes)?;
            to.write_all_at(&bytes[..len], at)?;
            len
        };
        self.has_flowed = true;
        Ok(if moved == 0 { Flow::Closed } else { Flow::Bytes(moved as u64) })
    }
}

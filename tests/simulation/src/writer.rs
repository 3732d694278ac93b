//! The program that fills a job's FIFO. It sends a few more bytes whenever the reader runs dry.

use fastrand::Rng;
use rustix::fs::{CWD, Mode, mkfifoat};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

/// A reader that asks this often after the last byte would wait for ever.
const MOST_IDLE_CALLS: usize = 1000;

pub struct Writer {
    path: PathBuf,
    /// Open for reading too, so that the FIFO keeps its bytes between two readers.
    fifo: File,
    bytes: Vec<u8>,
    sent: usize,
    idle_calls: usize,
    random: Rng,
}

impl Writer {
    /// Puts a new FIFO at `path`.
    pub fn new(path: &Path, text: &str, random: Rng) -> Self {
        let (path, bytes) = (path.to_owned(), text.into());
        Self { fifo: new_fifo(&path), path, bytes, sent: 0, idle_calls: 0, random }
    }

    pub fn sent(&self) -> usize {
        self.sent
    }

    /// It stops anywhere, in the middle of a line too.
    pub fn send_more(&mut self) {
        self.idle_calls += usize::from(self.sent == self.bytes.len());
        assert!(self.idle_calls < MOST_IDLE_CALLS, "the reader waits for bytes that it was sent");
        let end = self.sent + self.random.usize(1..60);
        self.send_up_to(end);
    }

    pub fn send_up_to(&mut self, end: usize) {
        let end = end.clamp(self.sent, self.bytes.len());
        self.fifo.write_all(&self.bytes[self.sent..end]).unwrap();
        self.sent = end;
    }

    /// Loses what the FIFO holds, as a reboot does. The writer then goes on after `kept` bytes.
    pub fn restart_after(&mut self, kept: usize) {
        (self.fifo, self.sent) = (new_fifo(&self.path), kept);
    }
}

fn new_fifo(path: &Path) -> File {
    _ = fs::remove_file(path);
    mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR).unwrap();
    File::options().read(true).write(true).open(path).unwrap()
}

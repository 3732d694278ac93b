//! Yielding the fallback file's bytes, from a checkpoint to the end of the data.

use std::time::{Duration, Instant};

use longshore_plugin_api::{Block, Error, Result};

use crate::fallback::Writer;
use crate::marker::{self, Ahead};
use crate::point::Point;
use crate::supply::Supply;

const BLOCK: u64 = 256 << 10;
/// Ctrl-C ends the writer too, which looks like the end of the data. Answering idle for this long
/// first lets the host hear the signal.
const SECOND_THOUGHTS: Duration = Duration::from_millis(100);

pub struct Reading {
    pub supply: Supply,
    marker: Option<String>,
    /// The point after the last block.
    pub at: Point,
    /// The checkpoint, until reading has come back to it.
    sought: Option<Point>,
    /// The offset after the marker's line, once that is found.
    after_marker: Option<u64>,
    bytes: Vec<u8>,
    accepted: bool,
    /// The offset after the last line feed that was read.
    line_start: u64,
    closed_at: Option<Instant>,
}

enum Step {
    /// The first so many of `bytes` are data.
    Yield(usize),
    Again,
    NeedsMore,
    End,
}

impl Reading {
    pub fn new(supply: Supply, marker: Option<String>) -> Self {
        let at = Point::default();
        Self {
            supply,
            marker,
            at,
            sought: None,
            after_marker: None,
            bytes: Vec::new(),
            accepted: false,
            line_start: 0,
            closed_at: None,
        }
    }

    pub fn position(&self) -> Point {
        self.sought.unwrap_or(self.at)
    }

    pub fn seek(&mut self, to: Point) -> Result<()> {
        let fallback = &self.supply.fallback;
        if self.supply.continues && to.offset > fallback.end {
            return Err(Error::fatal(format!(
                "the checkpoint is at byte {} of the pipe, and its fallback file in {} ends at byte \
                 {}; put the file back, or release the run",
                to.offset,
                fallback.folder.display(),
                fallback.end
            )));
        }
        self.at = fallback.point_before(to.offset).ok_or_else(|| self.trimmed())?;
        (self.sought, self.line_start) = (Some(to), to.offset);
        Ok(())
    }

    pub fn read(&mut self, deadline: Instant) -> Result<Block<'_>> {
        if self.at.offset < self.supply.fallback.base() {
            return Err(self.trimmed());
        }
        let asked = Instant::now();
        loop {
            let step = match (self.sought, self.after_marker) {
                (Some(sought), _) => self.catch_up(sought)?,
                (None, Some(offset)) => self.pass_rest(offset)?,
                (None, None) => self.next_data()?,
            };
            match step {
                Step::Yield(len) => {
                    if let Some(feed) = memchr::memrchr(b'\n', &self.bytes[..len]) {
                        self.line_start = self.at.offset + feed as u64 + 1;
                    }
                    self.at.pass(&self.bytes[..len]);
                    return Ok(Block::Bytes(&self.bytes[..len]));
                }
                Step::End if self.end_is_in_doubt(asked) => {
                    std::thread::sleep(Duration::from_millis(1))
                }
                Step::End => return self.supply.record(Writer::Done).map(|()| Block::End),
                // Only the command's exit is still to come.
                Step::NeedsMore if self.supply.closed => {
                    std::thread::sleep(Duration::from_millis(1))
                }
                Step::NeedsMore => {
                    let before = self.supply.fallback.end;
                    self.supply.replenish(self.at, self.line_start, deadline)?;
                    if self.supply.fallback.end > before {
                        continue;
                    }
                }
                Step::Again => {}
            }
            // At the cap, only the host's next commit can help.
            if Instant::now() >= deadline || self.supply.is_full() {
                return Ok(Block::Idle);
            }
        }
    }

    pub fn commit(&mut self, safe: Point, applied: bool) -> Result<()> {
        let fallback = &mut self.supply.fallback;
        // The host commits only once it has found these bytes to be the run's.
        let first = !std::mem::replace(&mut self.accepted, true);
        let done = if first { fallback.forget_previous() } else { Ok(()) };
        let trimmed = if applied { safe.offset.min(self.at.offset) } else { 0 };
        done.and_then(|()| fallback.trim(trimmed)).map_err(|error| self.supply.disk(error))
    }

    fn catch_up(&mut self, sought: Point) -> Result<Step> {
        let left = sought.offset - self.at.offset;
        if left == 0 && self.at.checksum == sought.checksum {
            (self.at, self.sought) = (sought, None);
            return Ok(Step::Again);
        }
        if left == 0 {
            return Err(changed(sought, "differ from those that were read before the checkpoint"));
        }
        if self.load(self.at.offset, left)? == 0 {
            return match self.writer_has_ended()? {
                true => Err(changed(sought, "were read before the checkpoint, and it sent fewer")),
                false => Ok(Step::NeedsMore),
            };
        }
        self.at.pass(&self.bytes);
        if self.supply.streams {
            self.supply.fallback.trim(self.at.offset).map_err(|error| self.supply.disk(error))?;
        }
        Ok(Step::Again)
    }

    fn next_data(&mut self) -> Result<Step> {
        let len = self.load(self.at.offset, BLOCK)?;
        let Some(marker) = self.marker.clone() else {
            return Ok(match len {
                0 if self.writer_has_ended()? => Step::End,
                0 => Step::NeedsMore,
                _ => Step::Yield(len),
            });
        };
        let last = self.supply.closed && self.at.offset + len as u64 == self.supply.fallback.end;
        Ok(match marker::look(marker.as_bytes(), &self.bytes, !self.at.inside_line, last) {
            Ahead::Data(len) => Step::Yield(len),
            Ahead::Marker(len) => {
                self.after_marker = Some(self.at.offset + len as u64);
                Step::Again
            }
            Ahead::Undecided if self.writer_has_ended()? => {
                let why =
                    format!("the writer closed the pipe without sending the end_marker {marker:?}");
                return Err(self.supply.give_up(&why));
            }
            Ahead::Undecided => Step::NeedsMore,
        })
    }

    /// A FIFO that something holds open has no end of file, so only a command is waited for.
    fn pass_rest(&mut self, offset: u64) -> Result<Step> {
        let len = self.load(offset, BLOCK)?;
        if !self.bytes.trim_ascii().is_empty() {
            return Err(Error::fatal(format!(
                "the pipe goes on after the end_marker at byte {}; release the run, and use a \
                 marker that the data never holds as a line",
                self.at.offset
            )));
        }
        self.after_marker = Some(offset + len as u64);
        Ok(match len {
            0 if self.supply.command.is_none() || self.writer_has_ended()? => Step::End,
            0 => Step::NeedsMore,
            _ => Step::Again,
        })
    }

    fn end_is_in_doubt(&mut self, asked: Instant) -> bool {
        let proven = self.marker.is_some() || self.supply.command.is_some();
        !proven && asked < *self.closed_at.get_or_insert_with(Instant::now) + SECOND_THOUGHTS
    }

    fn writer_has_ended(&mut self) -> Result<bool> {
        match &mut self.supply.command {
            Some(command) if self.supply.closed => command.has_succeeded(),
            _ => Ok(self.supply.closed),
        }
    }

    fn load(&mut self, offset: u64, most: u64) -> Result<usize> {
        let read = self.supply.fallback.read(offset, most.min(BLOCK), &mut self.bytes);
        read.map(|()| self.bytes.len()).map_err(|error| self.supply.disk(error))
    }

    fn trimmed(&self) -> Error {
        Error::fatal(format!(
            "the run needs bytes from before byte {} of the pipe, which were let go once they were \
             applied; release the job",
            self.supply.fallback.base()
        ))
    }
}

fn changed(checkpoint: Point, how: &str) -> Error {
    Error::source_changed(format!(
        "the pipe has changed: its first {} bytes {how}",
        checkpoint.offset
    ))
}

//! Filling the fallback file from the writer, and knowing whether that writer is the same as before.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use longshore_plugin_api::{Context, Error, Keep, Purpose, Result};

use crate::command::Running;
use crate::fallback::{Fallback, Writer};
use crate::inlet::{Flow, Inlet};
use crate::options::{OnRestart, Options, Origin};
use crate::point::Point;

/// A stream's fallback is cut into files of about this size.
const PIECE: u64 = 16 << 20;
/// Bytes that follow each other this closely share a sync, for at most this long.
const GATHERING: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(20));
/// How long a stream waits at the cap for its records to be applied.
const STALL: Duration = Duration::from_secs(60);

pub struct Supply {
    pub fallback: Fallback,
    pub writer: Writer,
    /// The writer has closed its end.
    pub closed: bool,
    pub command: Option<Running>,
    pub continues: bool,
    pub streams: bool,
    inlet: Option<Inlet>,
    /// Held on to when no inlet is needed, as the proof that the fallback is this writer's.
    kept: Option<Arc<OwnedFd>>,
    cap: u64,
    full_since: Option<Instant>,
}

impl Supply {
    pub fn open(
        origin: &Origin,
        options: &Options,
        context: &Context,
        folder: &Path,
    ) -> Result<Self> {
        let disk = |error| on_disk(folder, error);
        let continues = options.on_restart == OnRestart::Continue;
        let mut fallback = Fallback::open(folder, continues).map_err(disk)?;
        // A writer that starts over is the same one only while its pipe has been held for it.
        let known = if continues || context.kept.is_some() { fallback.writer() } else { Ok(None) };
        let known = known.map_err(disk)?.filter(|writer| continues || *writer != Writer::Awaited);
        let kept = context.kept.clone().filter(|_| known.is_some_and(|it| it != Writer::Awaited));
        if known.is_none() && !continues {
            fallback.start_over().map_err(disk)?;
        }
        let mut supply = Self {
            fallback,
            writer: known.unwrap_or(Writer::Awaited),
            closed: known == Some(Writer::Done),
            command: None,
            continues,
            streams: context.purpose == Purpose::Stream,
            inlet: None,
            kept,
            cap: options.max_fallback_size.unwrap_or(u64::MAX),
            full_since: None,
        };
        if matches!(supply.writer, Writer::Attached | Writer::Awaited) {
            supply.attach(origin, context)?;
        }
        Ok(supply)
    }

    fn attach(&mut self, origin: &Origin, context: &Context) -> Result<()> {
        let was_attached = self.writer == Writer::Attached;
        // Opening a FIFO sets its writer going, so this has to be on disk first.
        self.record(Writer::Attached)?;
        let inlet = self.inlet(origin, context).or_else(|error| match was_attached {
            true => Err(error),
            false => self.record(Writer::Awaited).and(Err(error)),
        })?;
        if was_attached && self.kept.is_none() && !inlet.survived {
            self.fallback.drop_unwritten().map_err(|error| self.disk(error))?;
            return self.record(Writer::Cut);
        }
        self.inlet = Some(inlet);
        Ok(())
    }

    fn inlet(&mut self, origin: &Origin, context: &Context) -> Result<Inlet> {
        let inlet = match (origin, &self.kept) {
            (Origin::Command(line), _) => {
                let (running, output) = Running::start(line, &context.base)?;
                self.command = Some(running);
                Inlet::on(output)
            }
            (_, Some(kept)) => {
                Inlet::on(kept.try_clone().map_err(|it| Error::transient(it.to_string()))?)
            }
            (Origin::Fifo(path), None) => Inlet::fifo(path, context)?,
            (Origin::StandardInput, None) => Inlet::standard_input()?,
        };
        if self.continues && !inlet.is_pipe {
            let why =
                "`on_restart` can be \"continue\" only for a pipe, and standard input is not one";
            return Err(Error::invalid_options(why));
        }
        Ok(inlet)
    }

    pub fn keep(&self) -> Option<(BorrowedFd<'_>, Keep)> {
        let fd = self.inlet.as_ref().map(Inlet::fd).or(self.kept.as_ref().map(|fd| fd.as_fd()));
        let span = if self.continues { Keep::UntilEnd } else { Keep::UntilPause };
        let wanted =
            self.command.is_none() && matches!(self.writer, Writer::Attached | Writer::Done);
        Some((fd.filter(|_| wanted)?, span))
    }

    pub fn record(&mut self, writer: Writer) -> Result<()> {
        if std::mem::replace(&mut self.writer, writer) != writer {
            self.fallback.record(writer).map_err(|error| self.disk(error))?;
        }
        Ok(())
    }

    /// Pauses the run over a writer that has not sent everything.
    pub fn give_up(&mut self, why: &str) -> Error {
        let next = match self.continues {
            true => format!(
                "; the next attempt needs a writer that goes on after byte {}, if only to close the pipe",
                self.fallback.end
            ),
            false => String::new(),
        };
        self.record(Writer::Awaited).err().unwrap_or_else(|| Error::fatal(format!("{why}{next}")))
    }

    /// Adds to the fallback what comes by `deadline`, or finds that the writer has closed. `read` is
    /// how far the fallback has been read, and `line_start` where its last line starts.
    pub fn replenish(&mut self, read: Point, line_start: u64, deadline: Instant) -> Result<()> {
        if self.writer == Writer::Cut {
            return Err(self.give_up(
                "no process held the pipe open since the last attempt, so any bytes that were in \
                 it are lost",
            ));
        }
        let piece = if self.streams { PIECE.min(self.cap / 4) } else { PIECE };
        if self.streams && self.fallback.last().1 >= piece && read.offset == self.fallback.end {
            self.fallback.cut_at(read).map_err(|error| self.disk(error))?;
        }
        let mut wait = deadline.saturating_duration_since(Instant::now());
        // A staged load may fill the cap exactly, and only one byte more shows that it needs more.
        let room = self.cap.saturating_add((!self.streams).into());
        let room = room.saturating_sub(self.fallback.end - self.fallback.base());
        if room == 0 {
            return self.wait_for_room(read.offset.saturating_sub(line_start), wait);
        }
        self.full_since = None;
        let most = room.min(if self.continues { piece } else { piece.min(1 << 20) });
        let (goal, mut first) = (self.fallback.end + most, None::<Instant>);
        while self.fallback.end < goal && first.is_none_or(|first| first.elapsed() < GATHERING.1) {
            let Some(inlet) = &mut self.inlet else { break };
            let (file, at) = self.fallback.last();
            match inlet.pour(file, at, goal - self.fallback.end, wait) {
                Ok(Flow::Bytes(len)) => self.fallback.end += len,
                Ok(flow) => {
                    self.closed = matches!(flow, Flow::Closed);
                    break;
                }
                Err(error) => return Err(self.disk(error)),
            }
            first.get_or_insert_with(Instant::now);
            wait = if self.continues { GATHERING.0 } else { Duration::ZERO };
        }
        Ok(())
    }

    fn wait_for_room(&mut self, open_line: u64, wait: Duration) -> Result<()> {
        let full = format!("the fallback file has reached max_fallback_size, {} bytes", self.cap);
        // Nothing that a stream applies could make room for the rest of so long a line.
        if !self.streams || open_line > self.cap / 2 {
            return Err(Error::fatal(format!("{full}; raise it")));
        }
        if self.full_since.get_or_insert_with(Instant::now).elapsed() > STALL {
            return Err(Error::transient(format!(
                "{full}, and none of it has been applied for a minute; raise it"
            )));
        }
        std::thread::sleep(wait.min(Duration::from_millis(10)));
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.full_since.is_some()
    }

    pub fn disk(&self, error: io::Error) -> Error {
        on_disk(&self.fallback.folder, error)
    }
}

fn on_disk(folder: &Path, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::WouldBlock => Error::transient("the last attempt still has the pipe open"),
        _ => Error::fatal(format!("cannot keep the pipe's bytes in {}: {error}", folder.display())),
    }
}

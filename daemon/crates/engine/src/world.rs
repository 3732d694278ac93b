//! The engine's ways to the disk, the database and the clock, which a simulation can step into.

use longshore_database::Database;
use longshore_journal::{Error, Journal, Stream};
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{Entry, JobState};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// How many segments a journal keeps. Only the newest decides anything; the others are for `log`.
const KEPT_SEGMENTS: usize = 8;

/// The defaults are the real thing.
pub trait World: Sync {
    fn journal(&self, folder: &Path) -> Result<Box<dyn Log>, Error> {
        Ok(Box::new(Stream::at(folder).keeping(KEPT_SEGMENTS).open::<JobState>()?))
    }

    fn connection(&self, db: Box<dyn Database>) -> Box<dyn Database> {
        db
    }

    /// Which of the `waiting` lanes has the next turn, where lanes take turns at a database. They are
    /// counted from the one that has waited longest.
    fn next_turn(&self, _waiting: usize) -> usize {
        0
    }

    /// Waits between two attempts, or for other loaders.
    fn sleep(&self, control: &Control, time: Duration) -> Result<()> {
        control.sleep(time)
    }

    /// Calls `beat` after each `period`, whatever else the process is waiting for, until the answer is dropped.
    fn repeat(&self, period: Duration, mut beat: Beat) -> Result<Box<dyn Send>> {
        let (stop, stopped) = mpsc::channel::<()>();
        let thread = std::thread::Builder::new().name("pulse".into()).spawn(move || {
            while stopped.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                beat(&Real);
            }
        });
        thread.map_err(|error| Fault::new(Cause::Busy, format!("no thread: {error}")))?;
        Ok(Box::new(stop))
    }
}

pub type Beat = Box<dyn FnMut(&dyn World) + Send>;

pub struct Real;

impl World for Real {}

/// Takes the clock out of reading, so that a simulation can be replayed. A reader's thread then works
/// only while the engine waits for its answer, and neither gives up a wait or ends a batch because time
/// has passed.
#[derive(Clone)]
pub struct Lockstep {
    /// Called in place of waiting for a source that has nothing to give.
    pub when_idle: Arc<dyn Fn() + Send + Sync>,
}

/// A job's journal, open for appending.
pub trait Log: Send {
    fn state(&self) -> &JobState;
    fn append(&mut self, entry: &Entry) -> Result<(), Error>;
}

impl Log for Journal<JobState> {
    fn state(&self) -> &JobState {
        self.state()
    }

    fn append(&mut self, entry: &Entry) -> Result<(), Error> {
        self.append(entry)
    }
}

/// A journal that nothing is written to.
impl Log for JobState {
    fn state(&self) -> &JobState {
        self
    }

    fn append(&mut self, entry: &Entry) -> Result<(), Error> {
        longshore_journal::Fold::fold(self, entry);
        Ok(())
    }
}

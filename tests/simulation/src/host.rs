//! One simulated process: the disk under its journal, its connections, and what befalls it.

use crate::connection::Connection;
use crate::disk::{Fault as DiskFault, Model};
use longshore_database::Database;
use longshore_engine::{Log, World};
use longshore_journal::{Error, Journal, Stream};
use longshore_model::control::{Control, Halt};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{Entry, JobState};
use std::cell::{Cell, RefCell};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

/// What can happen at a call to the database, with whether the call has had its effect.
pub enum Mishap {
    Crash {
        done: bool,
    },
    ConnectionLost {
        done: bool,
    },
    /// SIGTERM.
    Stop,
}

type Meanwhile = Box<dyn FnOnce()>;

pub struct Process {
    pub disk: Model,
    pub control: Control,
    /// Counted over all of its connections.
    pub calls: Cell<usize>,
    /// Each with the number of its call.
    pub mishaps: RefCell<Vec<(usize, Mishap)>>,
    /// It is frozen before this transaction, and taken for dead, while the action runs.
    pub freeze: RefCell<Option<(usize, Meanwhile)>>,
    pub transactions: Cell<usize>,
    /// The disk's call at which it dies.
    pub dies_at: Option<usize>,
    pub crashed: Cell<bool>,
    /// The journal's state as of the last append that returned, which no power cut may take back.
    pub acknowledged: RefCell<Option<JobState>>,
    pub seen: Rc<RefCell<Vec<&'static str>>>,
}

impl Process {
    pub fn is_dead(&self) -> bool {
        self.crashed.get() || self.dies_at.is_some_and(|call| self.disk.calls().len() > call)
    }

    /// From here on nothing that it does reaches the disk or the database.
    pub fn crash(&self) {
        self.crashed.set(true);
        self.disk.arm(Some(DiskFault::Kill(0)));
    }

    pub fn note(&self, what: &'static str) {
        self.seen.borrow_mut().push(what);
    }

    /// What happens at the next call to the database.
    pub fn next_mishap(&self) -> Option<Mishap> {
        let call = self.calls.replace(self.calls.get() + 1);
        let mut mishaps = self.mishaps.borrow_mut();
        let place = mishaps.iter().position(|(at, _)| *at == call)?;
        let mishap = mishaps.swap_remove(place).1;
        if let Mishap::Stop = mishap {
            self.note("SIGTERM");
            self.control.halt(Halt::Stop);
        }
        Some(mishap)
    }
}

pub fn stream(disk: &Model) -> Stream<Model> {
    // Small segments, so that they rotate.
    Stream::on(disk.clone(), "/state/jobs/job").with_segment_size(400)
}

pub struct Host(pub Rc<Process>);

impl World for Host {
    fn journal(&self, _folder: &Path) -> Result<Box<dyn Log>, Error> {
        Ok(Box::new(Watched(stream(&self.0.disk).open()?, self.0.clone())))
    }

    fn connection(&self, mut db: Box<dyn Database>) -> Box<dyn Database> {
        db.script("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY").unwrap();
        Box::new(Connection::new(db, self.0.clone()))
    }

    fn sleep(&self, control: &Control, _time: Duration) -> Result<()> {
        if self.0.is_dead() { Err(Fault::new(Cause::Stopped, "dead")) } else { control.proceed() }
    }
}

struct Watched(Journal<JobState, Model>, Rc<Process>);

impl Log for Watched {
    fn state(&self) -> &JobState {
        self.0.state()
    }

    fn append(&mut self, entry: &Entry) -> Result<(), Error> {
        self.0.append(entry)?;
        self.1.acknowledged.replace(Some(self.0.state().clone()));
        Ok(())
    }
}

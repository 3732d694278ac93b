//! One simulated process: the disk under its journal, its connections, and what befalls it.

use crate::connection::Connection;
use crate::disk::{Fault as DiskFault, Model};
use longshore_database::Database;
use longshore_engine::{Log, World};
use longshore_journal::{Error, Journal, Stream};
use longshore_model::control::{Control, Halt};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{Entry, JobState};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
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

type Meanwhile = Box<dyn FnOnce() + Send>;

/// What happened in a schedule, over all of its processes.
#[derive(Clone, Default)]
pub struct Seen(Arc<Mutex<Vec<&'static str>>>);

impl Seen {
    pub fn note(&self, what: &'static str) {
        self.0.lock().unwrap().push(what);
    }

    pub fn all(&self) -> Vec<&'static str> {
        self.0.lock().unwrap().clone()
    }
}

pub struct Process {
    pub disk: Model,
    pub control: Control,
    seen: Seen,
    life: Mutex<Life>,
}

/// What lies ahead of a process, and how far it has come.
#[derive(Default)]
pub struct Life {
    /// Counted over all of its connections.
    calls: usize,
    transactions: usize,
    /// Each with the number of its call.
    pub mishaps: Vec<(usize, Mishap)>,
    /// It is frozen before this transaction, and taken for dead, while the action runs.
    pub freeze: Option<(usize, Meanwhile)>,
    /// The disk's call at which it dies.
    pub dies_at: Option<usize>,
    pub crashed: bool,
    /// The journal's state as of the last append that returned, which no power cut may take back.
    pub acknowledged: Option<JobState>,
}

impl Process {
    pub fn new(disk: Model, seen: Seen) -> Arc<Self> {
        Arc::new(Self { disk, control: Control::default(), seen, life: Mutex::default() })
    }

    pub fn life(&self) -> MutexGuard<'_, Life> {
        self.life.lock().unwrap()
    }

    pub fn is_dead(&self) -> bool {
        let life = self.life();
        life.crashed || life.dies_at.is_some_and(|call| self.disk.calls().len() > call)
    }

    /// From here on nothing that it does reaches the disk or the database.
    pub fn crash(&self) {
        self.life().crashed = true;
        self.disk.arm(Some(DiskFault::Kill(0)));
    }

    pub fn note(&self, what: &'static str) {
        self.seen.note(what);
    }

    /// What happens at the next call to the database.
    pub fn next_mishap(&self) -> Option<Mishap> {
        let mut life = self.life();
        let call = life.calls;
        life.calls += 1;
        let place = life.mishaps.iter().position(|(at, _)| *at == call)?;
        let mishap = life.mishaps.swap_remove(place).1;
        if let Mishap::Stop = mishap {
            self.note("SIGTERM");
            self.control.halt(Halt::Stop);
        }
        Some(mishap)
    }

    /// Lets another process run, if this is where the schedule freezes this one.
    pub fn before_a_transaction(&self) {
        let freeze = {
            let mut life = self.life();
            let number = life.transactions;
            life.transactions += 1;
            life.freeze.take_if(|(at, _)| *at == number)
        };
        if let Some((_, meanwhile)) = freeze.filter(|_| !self.is_dead()) {
            self.note("takeover by another host");
            meanwhile();
        }
    }
}

pub fn stream(disk: &Model) -> Stream<Model> {
    // Small segments, so that they rotate.
    Stream::on(disk.clone(), "/state/jobs/job").with_segment_size(400)
}

pub struct Host(pub Arc<Process>);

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

struct Watched(Journal<JobState, Model>, Arc<Process>);

impl Log for Watched {
    fn state(&self) -> &JobState {
        self.0.state()
    }

    fn append(&mut self, entry: &Entry) -> Result<(), Error> {
        self.0.append(entry)?;
        self.1.life().acknowledged = Some(self.0.state().clone());
        Ok(())
    }
}

//! One simulated process: the disk under its journal, its connections, and what befalls it.

use crate::clock::Clock;
use crate::connection::Connection;
use crate::disk::{Fault as DiskFault, Model};
use crate::trace::Trace;
use fastrand::Rng;
use longshore_database::Database;
use longshore_engine::{Beat, Log, World};
use longshore_journal::{Error, Journal, Stream};
use longshore_model::control::{Control, Halt};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::lane::LaneId;
use longshore_model::state::{Entry, Event, JobState};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

/// What can happen at a call to the database. `done` says whether the call has had its effect.
pub enum Mishap {
    Crash {
        done: bool,
    },
    ConnectionLost {
        done: bool,
    },
    Sigterm,
    CheckpointRequest,
    /// The whole process stands still for so long.
    Pause(Duration),
    /// The server forgets the connection's names, as after a failover behind a proxy, so only the fences are
    /// left. The process then takes so long over its call.
    NamesLost(Duration),
}

/// A process's place in a schedule of several hosts.
pub struct Aboard {
    pub clock: Arc<Clock>,
    pub thread: usize,
    /// It has the flag `--join`.
    pub joins: bool,
}

/// A call to the database. Calls and commits are counted from 0, over all of a process's connections.
#[derive(PartialEq)]
pub enum Moment {
    Call(usize),
    /// The call that begins the transaction with this number.
    Begin(usize),
    /// That commit itself, or so many calls after it.
    Commit {
        number: usize,
        later: usize,
    },
}

type Meanwhile = Box<dyn FnOnce(&Process) + Send>;

pub struct Process {
    /// Its host's state directory, which is on the real disk and has only a pipe's fallback file.
    pub state: PathBuf,
    /// What its job file says.
    pub connections: usize,
    pub disk: Model,
    pub control: Control,
    pub trace: Arc<Trace>,
    pub aboard: Option<Aboard>,
    life: Mutex<Life>,
}

/// What lies ahead of a process, and how far it has come.
#[derive(Default)]
pub struct Life {
    pub mishaps: Vec<(Moment, Mishap)>,
    /// It is frozen before this transaction, and taken for dead, while the action runs.
    pub freeze: Option<(usize, Meanwhile)>,
    /// The disk's call at which it dies.
    pub dies_at: Option<usize>,
    pub is_dead: bool,
    /// The journal's state as of the last append that returned, which no power cut may take back.
    pub acknowledged: Option<JobState>,
    /// Chooses the next lane to have a turn.
    turns: Rng,
    /// The lanes that have taken checkpoints in this attempt, once for each stretch of them.
    lanes: Vec<LaneId>,
    connections: usize,
    calls: usize,
    transactions: usize,
    commits: usize,
}

impl Process {
    pub fn new(
        state: PathBuf,
        connections: usize,
        disk: Model,
        trace: Arc<Trace>,
        turns: Rng,
        aboard: Option<Aboard>,
    ) -> Arc<Self> {
        let (control, life) = (Control::default(), Life { turns, ..Life::default() }.into());
        Arc::new(Self { state, connections, disk, control, trace, aboard, life })
    }

    pub fn life(&self) -> MutexGuard<'_, Life> {
        self.life.lock().unwrap()
    }

    pub fn is_dead(&self) -> bool {
        self.life().is_dead
    }

    /// From here on nothing that it does reaches the disk or the database.
    pub fn crash(&self) {
        self.life().is_dead = true;
        self.disk.arm(Some(DiskFault::Kill(0)));
    }

    /// What happens at the next call to the database. A request to the job is made here.
    pub fn next_mishap(&self, is_commit: bool) -> Option<Mishap> {
        let Life { mishaps, calls, commits, .. } = &mut *self.life();
        let (call, commit) = (next(calls), is_commit.then(|| next(commits)));
        for (at, _) in mishaps.iter_mut() {
            if let Moment::Commit { number, later } = *at
                && Some(number) == commit
            {
                *at = Moment::Call(call + later);
            }
        }
        let place = mishaps.iter().position(|(at, _)| *at == Moment::Call(call))?;
        let mishap = mishaps.swap_remove(place).1;
        match mishap {
            Mishap::Sigterm => {
                self.trace.event("SIGTERM");
                self.control.halt(Halt::Stop);
            }
            Mishap::CheckpointRequest => {
                self.trace.event("request for a checkpoint");
                _ = self.control.request_checkpoint();
            }
            _ => {}
        }
        Some(mishap)
    }

    /// Lets another process run, if this is where the schedule freezes this one.
    pub fn before_a_transaction(&self) {
        let freeze = {
            let mut life = self.life();
            let (number, call) = (next(&mut life.transactions), life.calls);
            let due = life.mishaps.iter_mut().filter(|(at, _)| *at == Moment::Begin(number));
            due.for_each(|(at, _)| *at = Moment::Call(call));
            life.freeze.take_if(|(at, _)| *at == number)
        };
        if let Some((_, meanwhile)) = freeze.filter(|_| !self.is_dead()) {
            meanwhile(self);
        }
    }

    /// Traces the disk's calls that `action` makes, and notices if the process dies at one.
    fn on_disk<T>(&self, what: &str, action: impl FnOnce() -> T) -> T {
        let before = self.disk.calls().len();
        let (answer, calls) = (action(), self.disk.calls());
        let size: usize = self.disk.files().values().map(Vec::len).sum();
        self.trace.masked_line(&format!("journal: {what}"));
        self.trace.line(&format!("disk: {:?}, then {size} bytes", &calls[before..]));
        let mut life = self.life();
        if !life.is_dead && life.dies_at.is_some_and(|call| calls.len() > call) {
            life.is_dead = true;
            self.trace.event("crash at a disk call");
        }
        answer
    }

    fn watch_lanes(&self, event: &Event) {
        let lanes = &mut self.life().lanes;
        match event {
            Event::Attempt { .. } => lanes.clear(),
            Event::Retrying { error } if error.contains("no longer this loader's") => {
                self.trace.event("loaders: commit refused for a lost lease");
            }
            Event::LaneCheckpoint { lane, .. } if lanes.last() != Some(lane) => {
                if lanes.contains(lane) {
                    self.trace.event("lane's checkpoint between two of another's");
                }
                lanes.push(*lane);
            }
            _ => {}
        }
    }
}

/// The counter's value before it goes up.
fn next(counter: &mut usize) -> usize {
    std::mem::replace(counter, *counter + 1)
}

pub fn stream(disk: &Model) -> Stream<Model> {
    // Small segments, so that they rotate.
    Stream::on(disk.clone(), "/state/jobs/job").with_segment_size(400)
}

/// The world as a process sees it.
pub struct Host(pub Arc<Process>);

impl World for Host {
    fn journal(&self, _folder: &Path) -> Result<Box<dyn Log>, Error> {
        let journal = self.0.on_disk("open", || stream(&self.0.disk).open())?;
        Ok(Box::new(Watched { journal, process: self.0.clone() }))
    }

    fn connection(&self, mut db: Box<dyn Database>) -> Box<dyn Database> {
        db.script("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY").unwrap();
        let number = next(&mut self.0.life().connections) + 1;
        Box::new(Connection::new(db, number, self.0.clone()))
    }

    fn next_turn(&self, waiting: usize) -> usize {
        self.0.life().turns.usize(..waiting)
    }

    fn repeat(&self, period: Duration, beat: Beat) -> Result<Box<dyn Send>> {
        let Aboard { clock, thread, .. } =
            self.0.aboard.as_ref().expect("only a loader has a pulse");
        Ok(clock.repeat(*thread, self.0.clone(), period, beat))
    }

    fn sleep(&self, control: &Control, time: Duration) -> Result<()> {
        self.0
            .aboard
            .iter()
            .filter(|_| !self.0.is_dead())
            .for_each(|it| it.clock.sleep(it.thread, time));
        if self.0.is_dead() { Err(Fault::new(Cause::Stopped, "dead")) } else { control.proceed() }
    }
}

struct Watched {
    journal: Journal<JobState, Model>,
    process: Arc<Process>,
}

impl Log for Watched {
    fn state(&self) -> &JobState {
        self.journal.state()
    }

    fn append(&mut self, Entry { event, .. }: &Entry) -> Result<(), Error> {
        let Self { journal, process } = self;
        let entry = Entry { at: process.trace.now(), event: event.clone() };
        process.on_disk(&format!("{event:?}"), || journal.append(&entry))?;
        process.life().acknowledged = Some(journal.state().clone());
        process.watch_lanes(event);
        Ok(())
    }
}

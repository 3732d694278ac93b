//! A loader's place among those that work on one job, and how a frozen one loses it.
//!
//! A *berth* is a few [names](longshore_database::Leases) on the server. Its loader's working connections
//! hold some. A further connection, the *pulse*, holds the last, and the server ends that one when it has
//! been silent for the time of a lease. Whoever finds a working connection without its pulse has the server
//! end it too. That takes back its transaction, and frees its locks, its lane and the lead.
//!
//! To end a berth's connections a loader must hold that berth's pulse, so it cannot hit a live newcomer.

use crate::world::World;
use longshore_database::ledger::Loader;
use longshore_database::ledger::leases::MOST_LOADERS;
use longshore_database::{Connector, Database, IfMissing};
use longshore_job::Job;
use longshore_model::control::{Control, Halt};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::JobName;
use std::time::Duration;

const USUAL_LEASE: u16 = 6;
/// How often the pulse is heard within one lease.
const BEATS: u32 = 6;
/// The pulse, and then the working connections.
const NAMES: usize = 3;

pub struct Berth {
    job: JobName,
    /// Its token is that of its first connection.
    pub loader: Loader,
    closing: Control,
    _pulse: Box<dyn Send>,
}

struct Pulse {
    job: JobName,
    connector: Connector,
    lease: Duration,
    /// `None` while it is lost.
    db: Option<Box<dyn Database>>,
    has_berth: bool,
}

impl Berth {
    /// Takes the first that is free, for the process that works on `db` as `holder`.
    pub fn take(world: &dyn World, job: &Job, holder: &str, db: &mut dyn Database) -> Result<Self> {
        let seconds = job.flags.lease_seconds.map_or(USUAL_LEASE, Into::into);
        let (closing, lease) = (Control::default(), Duration::from_secs(seconds.into()));
        let connector = Connector::new(job.database.clone(), closing.clone());
        let name = job.name.clone();
        let mut pulse = Pulse { job: name.clone(), connector, lease, db: None, has_berth: true };
        let own = pulse.connection(world)?;
        let mut berth = None;
        for number in (0..).zip(sweep(own, &name, None)?).filter_map(|(n, it)| it.then_some(n)) {
            let [of_pulse, first, _] = names(&name, number);
            if own.take_name(&of_pulse)? {
                if db.take_name(&first)? {
                    berth = Some(number);
                    break;
                }
                own.give_up_name(&of_pulse)?;
            }
        }
        let berth = berth.ok_or_else(|| {
            Fault::new(Cause::Locked, format!("job {name} has {MOST_LOADERS} loaders already"))
                .advise("That is the most for one job. The run goes on without this one.")
        })?;
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let (pid, holder, token) = (std::process::id(), holder.to_owned(), sign(db)?);
        let loader = Loader { host, berth, pid, holder, token, read: 0, lanes: 0 };
        let beat = Box::new(move |world: &dyn World| pulse.beat(world, berth));
        Ok(Self { job: name, loader, closing, _pulse: world.repeat(lease / BEATS, beat)? })
    }

    /// Gives the berth a second working connection, and returns its token. `None` if it still has one.
    pub fn enlist(&self, db: &mut dyn Database) -> Result<Option<String>> {
        let [_, _, second] = names(&self.job, self.loader.berth);
        db.take_name(&second)?.then(|| sign(db)).transpose()
    }
}

impl Drop for Berth {
    fn drop(&mut self) {
        self.closing.halt(Halt::Stop);
    }
}

impl Pulse {
    fn connection(&mut self, world: &dyn World) -> Result<&mut dyn Database> {
        let db = match self.db.take() {
            Some(db) => db,
            None => {
                let mut db = world.connection(self.connector.connect(IfMissing::Fail)?);
                db.end_when_silent(self.lease).map(|()| db)?
            }
        };
        Ok(&mut **self.db.insert(db))
    }

    /// A loader that wakes up before anybody has missed it takes its pulse again, and has lost nothing.
    fn beat(&mut self, world: &dyn World, berth: usize) {
        for _ in 0..2 {
            match self.try_beat(world, berth) {
                Err(fault) if fault.cause == Cause::Connection => {
                    (self.db, self.has_berth) = (None, false)
                }
                _ => return,
            }
        }
    }

    fn try_beat(&mut self, world: &dyn World, berth: usize) -> Result<()> {
        let (job, has_berth) = (self.job.clone(), self.has_berth);
        self.has_berth = has_berth || self.connection(world)?.take_name(&names(&job, berth)[0])?;
        sweep(self.connection(world)?, &job, Some(berth)).map(drop)
    }
}

/// Ends the working connections that have no pulse. Returns for each berth whether it was free.
fn sweep(db: &mut dyn Database, job: &JobName, own: Option<usize>) -> Result<Vec<bool>> {
    let all: Vec<_> = (0..MOST_LOADERS).flat_map(|berth| names(job, berth)).collect();
    let taken = db.names_taken(&all)?;
    for (berth, (names, taken)) in all.chunks(NAMES).zip(taken.chunks(NAMES)).enumerate() {
        let has_lapsed = !taken[0] && taken.contains(&true) && Some(berth) != own;
        if has_lapsed && db.take_name(&names[0])? {
            let ended = names[1..].iter().try_for_each(|name| db.end_session_with(name));
            db.give_up_name(&names[0])?;
            ended.map_err(|fault| {
                fault.within("ending the session of a loader that has stopped").advise(
                    "Have all the loaders of a job log on as the same user, or end that process.",
                )
            })?;
        }
    }
    Ok(taken.chunks(NAMES).map(|taken| !taken.contains(&true)).collect())
}

/// Whether any loader of the job is alive.
pub fn has_loaders(db: &mut dyn Database, job: &JobName) -> Result<bool> {
    let pulses: Vec<_> = (0..MOST_LOADERS).map(|berth| names(job, berth)[0].clone()).collect();
    Ok(db.names_taken(&pulses)?.contains(&true))
}

fn names(job: &JobName, berth: usize) -> [String; NAMES] {
    std::array::from_fn(|name| format!("berth:{berth}:{name}:{job}"))
}

/// Gives the connection a name that no other has had.
fn sign(db: &mut dyn Database) -> Result<String> {
    loop {
        let token = format!("loader:{:016x}", fastrand::u64(..));
        if db.take_name(&token)? {
            return Ok(token);
        }
    }
}

/// The name that [`hold`](longshore_database::Locks::hold) takes.
pub fn lead(job: &JobName) -> String {
    format!("job:{job}")
}

/// The name by which a loader asks to be let into a run that one process has to itself.
pub fn knock(job: &JobName) -> String {
    format!("knock:{job}")
}

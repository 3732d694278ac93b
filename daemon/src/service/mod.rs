//! The service: it takes job files from drop directories and its control socket, and runs them.
//!
//! A job file is *claimed* by a rename that gives it an id, and stays claimed until it has an
//! outcome. The claims, their sidecars and the journals are all that lasts: the queue is rebuilt
//! from them.

mod admission;
mod audience;
mod board;
mod calls;
mod config;
mod daemon;
mod drops;
mod http;
mod jobs;
mod log;
mod overrides;
mod protocol;
mod queue;
mod retention;
mod sidecar;
mod socket;
mod spool;
mod startup;
mod worker;

pub use config::Config;
pub use daemon::{Options, serve};
pub use jobs::{database_of, is_claimed};
pub use overrides::{DatabaseUrl, Overrides, VariableFile};
pub use protocol::{Call, Client};

use longshore_engine::{Site, StateDir};
use longshore_host::Modules;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// What the service's threads share.
struct Service {
    state: StateDir,
    config: Mutex<Arc<Config>>,
    queue: Mutex<queue::Queue>,
    /// Held from the making of a claim until it is queued, so that no scan takes it for an orphan.
    desk: Mutex<()>,
    wake: Sender<daemon::Wake>,
    /// When the main loop last went round.
    beat: Mutex<Instant>,
    complaints: log::Complaints,
}

impl Service {
    fn config(&self) -> Arc<Config> {
        locked(&self.config).clone()
    }

    fn site(&self, config: &Config) -> Site {
        Site::new(self.state.clone(), Modules::new(config.plugin_dirs.clone()))
    }

    /// Whether the log may have errors and notes, which may quote records.
    fn logs_errors(&self) -> bool {
        self.config().show_errors || audience::log_is_private()
    }

    /// The reason that `job` waits or stops, as far as the log may have it.
    fn loggable(&self, job: &str, reason: &str) -> String {
        if self.logs_errors() { reason.to_owned() } else { audience::referral(job) }
    }

    fn queue(&self) -> MutexGuard<'_, queue::Queue> {
        locked(&self.queue)
    }

    /// Has the main loop look at the queue.
    fn poke(&self) {
        _ = self.wake.send(daemon::Wake::Queue);
    }
}

/// One thread's panic does not end the others.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! What the service's threads share. The other files of this folder add its methods.

use super::config::Config;
use super::lock::locked;
use super::log::Complaints;
use super::privacy;
use super::queue::Queue;
use super::wake::Wake;
use longshore_engine::{Site, StateDir};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// The main loop goes round at least this often.
pub const BEAT: Duration = Duration::from_secs(5);

pub struct Service {
    pub state: StateDir,
    pub config: Mutex<Arc<Config>>,
    pub queue: Mutex<Queue>,
    /// Held from the making of a claim until it is queued. A scan queues every claim that is not in
    /// the queue, and would otherwise queue this one twice.
    pub claiming: Mutex<()>,
    pub wake: Sender<Wake>,
    /// When the main loop last went round.
    pub beat: Mutex<Instant>,
    pub complaints: Complaints,
}

impl Service {
    pub fn config(&self) -> Arc<Config> {
        locked(&self.config).clone()
    }

    pub fn site(&self, config: &Config) -> Site {
        Site::new(self.state.clone(), config.modules())
    }

    /// Whether the log may have errors and notes, which may quote records.
    pub fn logs_errors(&self) -> bool {
        self.config().show_errors || privacy::log_is_private()
    }

    /// The reason that `job` waits or stops, as far as the log may have it.
    pub fn loggable(&self, job: &str, reason: &str) -> String {
        if self.logs_errors() { reason.to_owned() } else { privacy::referral(job) }
    }

    pub fn queue(&self) -> MutexGuard<'_, Queue> {
        locked(&self.queue)
    }

    /// Has the main loop look at the queue.
    pub fn poke(&self) {
        _ = self.wake.send(Wake::Queue);
    }
}

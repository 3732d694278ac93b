//! What passes between a running job and whoever started it: requests in, progress out.

use crate::fault::{Cause, Fault, Result};
use crate::state::{Counts, Phase, Stop};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// How long a job that was told to stop may take over its checkpoint before the statement it is
/// waiting on is abandoned.
const GRACE: Duration = Duration::from_secs(3);

/// How often a waiting job looks for requests.
pub const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Default)]
pub struct Control(Arc<Shared>);

impl std::fmt::Debug for Control {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Control").field("halted", &self.proceed().is_err()).finish()
    }
}

#[derive(Default)]
struct Shared {
    halt: OnceLock<(Halt, Instant)>,
    checkpoint: AtomicBool,
    /// How often the job has looked for a request to checkpoint.
    looks: AtomicU64,
    live: Mutex<Live>,
    is_held_up: AtomicBool,
    listener: Mutex<Option<Listener>>,
}

type Listener = Box<dyn Fn(Option<&str>) + Send>;

#[derive(Clone, Copy)]
pub enum Halt {
    /// Leaves the run `interrupted`.
    Stop,
    /// Leaves the run `paused`.
    Pause,
}

/// How far a job has come, including work that no checkpoint covers yet.
#[derive(Clone, Default)]
pub struct Live {
    pub phase: Phase,
    pub counts: Counts,
    /// Progress through the phase: bytes in acquisition, records in application.
    pub done: u64,
    /// Zero when unknown.
    pub total: u64,
    /// Whether this phase answers a request to checkpoint.
    pub takes_checkpoints: bool,
    /// What the job is waiting for, if anything.
    pub waiting: Option<String>,
    /// The wait is for something outside the job, such as another program's lock, and may never end.
    pub is_held_up: bool,
}

impl Live {
    /// Says that the job waits with nothing to checkpoint.
    pub fn idle(&mut self, why: &str) {
        (self.waiting, self.takes_checkpoints) = (Some(why.into()), false);
    }
}

impl Control {
    /// Asks the job to checkpoint and end. The first request decides how.
    pub fn halt(&self, how: Halt) {
        self.0.halt.get_or_init(|| (how, Instant::now()));
    }

    /// Fails once the job has been asked to end.
    pub fn proceed(&self) -> Result<()> {
        match self.0.halt.get() {
            None => Ok(()),
            Some((Halt::Stop, _)) => Err(Fault::new(Cause::Stopped, "told to stop")),
            Some((Halt::Pause, _)) => Err(Fault::new(Cause::PauseRequested, Stop::REQUESTED)),
        }
    }

    /// Fails once the job has been asked to end and has had its time to checkpoint.
    pub fn keep_waiting(&self) -> Result<()> {
        match self.0.halt.get() {
            Some((_, since)) if since.elapsed() > GRACE => self.proceed(),
            _ => Ok(()),
        }
    }

    pub fn sleep(&self, time: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = time.checked_sub(start.elapsed()) {
            self.proceed()?;
            std::thread::sleep(left.min(POLL));
        }
        self.proceed()
    }

    /// Asks for a checkpoint. The function that is returned says whether it has been taken: the job
    /// sees the request at its next look, and has finished the checkpoint by the look after that.
    pub fn request_checkpoint(&self) -> impl Fn() -> bool + use<> {
        self.0.checkpoint.store(true, Ordering::SeqCst);
        let (shared, looks) = (self.0.clone(), self.0.looks.load(Ordering::SeqCst));
        move || shared.looks.load(Ordering::SeqCst) >= looks + 2
    }

    pub fn take_checkpoint_request(&self) -> bool {
        self.0.looks.fetch_add(1, Ordering::SeqCst);
        self.0.checkpoint.swap(false, Ordering::SeqCst)
    }

    /// Has `listener` called with the reason whenever the job is held up, and with `None` when it
    /// goes on.
    pub fn on_hold_up(&self, listener: impl Fn(Option<&str>) + Send + 'static) {
        *self.listener() = Some(Box::new(listener));
    }

    /// Says what the job has to wait for, until [`Self::go_on`].
    pub fn hold_up(&self, why: String) {
        self.listener().iter().for_each(|listener| listener(Some(&why)));
        let mut live = self.live();
        (live.waiting, live.is_held_up) = (Some(why), true);
        self.0.is_held_up.store(true, Ordering::SeqCst);
    }

    pub fn go_on(&self) {
        if self.0.is_held_up.swap(false, Ordering::SeqCst) {
            self.listener().iter().for_each(|listener| listener(None));
            let mut live = self.live();
            (live.waiting, live.is_held_up) = (None, false);
        }
    }

    fn listener(&self) -> MutexGuard<'_, Option<Listener>> {
        self.0.listener.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn live(&self) -> MutexGuard<'_, Live> {
        self.0.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

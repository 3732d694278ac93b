//! What passes between a running job and whoever started it: requests in, progress out.

use crate::fault::{Cause, Fault, Result};
use crate::state::{Counts, Phase, Stop};
use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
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
    notice: Mutex<Option<PathBuf>>,
}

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
    /// The phase looks for requests to checkpoint.
    pub takes_checkpoints: bool,
    /// What the job is waiting for, if anything.
    pub waiting: Option<String>,
    /// Nobody has asked for that wait, and it may never end.
    pub is_held_up: bool,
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

    /// Asks for a checkpoint. The answer tells whether the job has since been through one.
    pub fn request_checkpoint(&self) -> impl Fn() -> bool + use<> {
        self.0.checkpoint.store(true, Ordering::SeqCst);
        let (shared, looks) = (self.0.clone(), self.0.looks.load(Ordering::SeqCst));
        move || shared.looks.load(Ordering::SeqCst) >= looks + 2
    }

    pub fn take_checkpoint_request(&self) -> bool {
        self.0.looks.fetch_add(1, Ordering::SeqCst);
        self.0.checkpoint.swap(false, Ordering::SeqCst)
    }

    /// Has the reason for each hold-up kept in `file` while it lasts, for `status` in another process.
    pub fn post_to(&self, file: PathBuf) {
        _ = fs::remove_file(&file);
        *self.notice() = Some(file);
    }

    /// Says what the job has to wait for, until [`Self::go_on`].
    pub fn hold_up(&self, why: String) {
        let mut options = fs::File::options();
        options.write(true).create(true).truncate(true).mode(0o600);
        // The job waits just the same if nobody can be told.
        if let Some(Ok(mut file)) = self.notice().as_ref().map(|file| options.open(file)) {
            _ = file.write_all(why.as_bytes());
        }
        let mut live = self.live();
        (live.waiting, live.is_held_up) = (Some(why), true);
        self.0.is_held_up.store(true, Ordering::SeqCst);
    }

    pub fn go_on(&self) {
        if self.0.is_held_up.swap(false, Ordering::SeqCst) {
            _ = self.notice().as_ref().map(fs::remove_file);
            let mut live = self.live();
            (live.waiting, live.is_held_up) = (None, false);
        }
    }

    fn notice(&self) -> MutexGuard<'_, Option<PathBuf>> {
        self.0.notice.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn live(&self) -> MutexGuard<'_, Live> {
        self.0.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

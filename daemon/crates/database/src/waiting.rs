//! Waiting for a server's answer from ordinary blocking code.

use longshore_model::control::{Control, POLL};
use longshore_model::fault::{Cause, Fault, Result};
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;

/// A statement that takes longer is shown as a wait.
const SLOW: Duration = Duration::from_secs(5);

pub struct Waiter {
    pub runtime: Runtime,
    pub control: Control,
}

impl Waiter {
    pub fn new(control: Control) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Fault::new(Cause::Connection, error.to_string()))?;
        Ok(Self { runtime, control })
    }

    /// Gives up on `future` if the job was told to stop and has run out of time.
    pub fn wait<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        let mut future = std::pin::pin!(future);
        let (start, mut before) = (Instant::now(), None);
        let output = self.runtime.block_on(async {
            loop {
                match tokio::time::timeout(POLL, &mut future).await {
                    Ok(output) => return Ok(output),
                    Err(_) => self.control.keep_waiting()?,
                }
                if before.is_none() && start.elapsed() > SLOW && !self.control.live().is_held_up {
                    let why = "the database is slow to answer; another program may hold a lock";
                    before = Some(self.control.live().waiting.replace(why.into()));
                }
            }
        });
        if let Some(before) = before {
            self.control.live().waiting = before;
        }
        self.control.go_on();
        output
    }
}

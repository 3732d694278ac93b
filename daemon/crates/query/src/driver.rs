//! What the drivers of the servers share: waiting for their futures, and sorting their errors.

use std::pin::pin;
use std::time::Duration;

use longshore_plugin_api::{Error, Result};
use tokio::runtime::{Builder, Runtime};

use crate::stop::Stop;

/// What the servers show for the module's sessions.
pub const APPLICATION: &str = "longshore sql source";

/// How often a wait looks whether the source was closed.
pub const POLL: Duration = Duration::from_millis(20);

/// Runs a driver's futures from blocking code.
pub struct Waiter {
    pub runtime: Runtime,
    pub stop: Stop,
}

impl Waiter {
    pub fn new(stop: Stop) -> Result<Self> {
        match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => Ok(Self { runtime, stop }),
            Err(error) => Err(Error::transient(format!("cannot set up a connection: {error}"))),
        }
    }

    /// Gives up on `future` once the source is closed.
    pub fn wait<T>(&self, future: impl Future<Output = Result<T>>) -> Result<T> {
        let mut future = pin!(future);
        self.runtime.block_on(async {
            loop {
                match tokio::time::timeout(POLL, &mut future).await {
                    Ok(output) => return output,
                    Err(_) => self.stop.check()?,
                }
            }
        })
    }
}

/// A statement failed.
pub fn failed(error: impl Into<longshore_connect::Error>) -> Error {
    sorted(error.into(), Error::fatal)
}

/// Logging on failed.
pub fn refused(error: longshore_connect::Error) -> Error {
    sorted(error, Error::invalid_options)
}

fn sorted(error: longshore_connect::Error, lasting: fn(String) -> Error) -> Error {
    let message = match error.advice {
        Some(advice) => format!("{}. {}", error.message, advice.trim_end_matches('.')),
        None => error.message,
    };
    if error.transient { Error::transient(message) } else { lasting(message) }
}

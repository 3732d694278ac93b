//! A connection that is waited on from ordinary blocking code.

use super::{Params, error};
use crate::control::{Control, POLL};
use crate::fault::{Cause, Fault, Result};
use longshore_connect::postgres::{Tls, connect};
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio_postgres::{Client, Error};

/// A statement that takes longer is shown as a wait.
const SLOW: Duration = Duration::from_secs(5);

pub struct Wire {
    runtime: Runtime,
    /// Taken only to close it.
    client: Option<Client>,
    task: JoinHandle<Result<(), Error>>,
    tls: Tls,
    control: Control,
}

impl Wire {
    pub fn connect(params: &Params, application: &str, control: Control) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Fault::new(Cause::Connection, error.to_string()))?;
        let (client, connection, tls) = wait(&runtime, &control, connect(params, application))??;
        let task = runtime.spawn(connection);
        Ok(Self { runtime, client: Some(client), task, tls, control })
    }

    pub fn call<T>(&self, action: impl AsyncFnOnce(&Client) -> Result<T, Error>) -> Result<T> {
        let client = self.client.as_ref().expect("open until dropped");
        wait(&self.runtime, &self.control, action(client))?.map_err(|error| error::fault(&error))
    }
}

/// Gives up on `future` if the job was told to stop and has run out of time.
fn wait<T>(runtime: &Runtime, control: &Control, future: impl Future<Output = T>) -> Result<T> {
    let mut future = std::pin::pin!(future);
    let (start, mut before) = (Instant::now(), None);
    let output = runtime.block_on(async {
        loop {
            match tokio::time::timeout(POLL, &mut future).await {
                Ok(output) => return Ok(output),
                Err(_) => control.keep_waiting()?,
            }
            if before.is_none() && start.elapsed() > SLOW {
                let why = "the database is slow to answer; another program may hold a lock";
                before = Some(control.live().waiting.replace(why.into()));
            }
        }
    });
    if let Some(before) = before {
        control.live().waiting = before;
    }
    output
}

impl Drop for Wire {
    /// Logs off, so that the job's lock is free by the time this process has gone. Failures are of
    /// no interest: closing the socket ends the session too.
    fn drop(&mut self) {
        let abandoned = self.control.keep_waiting().is_err();
        let cancel = self.client.take().map(|client| client.cancel_token()).filter(|_| abandoned);
        let (task, tls) = (&mut self.task, self.tls.clone());
        let closing = async {
            if let Some(cancel) = cancel {
                _ = cancel.cancel_query(tls).await;
            }
            task.await
        };
        _ = self
            .runtime
            .block_on(async { tokio::time::timeout(Duration::from_millis(500), closing).await });
    }
}

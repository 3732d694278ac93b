//! A connection that is waited on from ordinary blocking code.

use super::error;
use super::lock_watch::LockWatch;
use crate::Datum;
use crate::waiting::Waiter;
use longshore_connect::postgres::{Access, Canceller, Params, connect};
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Fault, Result};
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use tokio::task::JoinHandle;
use tokio_postgres::types::Type as Pg;
use tokio_postgres::{AsyncMessage, Client, Error, Row};

pub struct Wire {
    waiter: Waiter,
    pub locks: Option<LockWatch>,
    /// Statements that go out ahead of the next call, and so cost no round trip of their own.
    pub waiting: Vec<String>,
    /// Taken only to close it.
    client: Option<Client>,
    task: JoinHandle<Result<(), Error>>,
    canceller: Canceller,
    warned: Arc<AtomicBool>,
}

impl Wire {
    pub fn connect(params: &Params, application: &str, control: Control) -> Result<Self> {
        let waiter = Waiter::new(control)?;
        let (client, mut connection, canceller) =
            waiter.wait(connect(params, application, Access::Write))??;
        let warned = Arc::new(AtomicBool::new(false));
        let noted = warned.clone();
        let task = waiter.runtime.spawn(async move {
            while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
                if matches!(message?, AsyncMessage::Notice(_)) {
                    noted.store(true, SeqCst);
                }
            }
            Ok(())
        });
        let client = Some(client);
        Ok(Self { waiter, locks: None, waiting: Vec::new(), client, task, canceller, warned })
    }

    /// Whether the server has sent a warning since this was last asked.
    pub fn was_warned(&self) -> bool {
        self.warned.swap(false, SeqCst)
    }

    pub fn control(&self) -> &Control {
        &self.waiter.control
    }

    pub fn call<T>(&mut self, action: impl AsyncFnOnce(&Client) -> Result<T, Error>) -> Result<T> {
        let client = self.client.as_ref().expect("open until dropped");
        let waiting = std::mem::take(&mut self.waiting).join("; ");
        let ahead = async {
            if waiting.is_empty() { Ok(()) } else { client.batch_execute(&waiting).await }
        };
        // The client sends each request when it is first polled.
        let both = futures_util::future::join(ahead, action(client));
        let watched = async {
            let Some(locks) = &self.locks else { return both.await };
            tokio::select! {
                biased;
                answers = both => answers,
                never = locks.run(&self.waiter.control) => match never {},
            }
        };
        let (ahead, answer) = self.waiter.wait(watched)?;
        ahead.map_err(|error| lost(error::fault(&error)))?;
        answer.map_err(|error| error::fault(&error))
    }
}

/// The fault of a statement that was sent ahead. Nobody may go back to a savepoint after it, since
/// the latest may never have been set.
fn lost(fault: Fault) -> Fault {
    match fault.cause {
        Cause::Connection => fault,
        _ => Fault::new(Cause::RolledBack, fault.message),
    }
}

impl Drop for Wire {
    /// Logs off, so that the job's lock is free by the time this process has gone. Failures are of
    /// no interest: closing the socket ends the session too.
    fn drop(&mut self) {
        let Waiter { runtime, control } = &self.waiter;
        let abandoned = control.keep_waiting().is_err();
        self.client = None;
        let (task, canceller) = (&mut self.task, &self.canceller);
        let closing = async {
            if abandoned {
                canceller.cancel().await;
            }
            task.await
        };
        _ = runtime
            .block_on(async { tokio::time::timeout(Duration::from_millis(500), closing).await });
    }
}

pub fn data(rows: &[Row]) -> Result<Vec<Vec<Datum>>, Error> {
    let datum = |row: &Row, i: usize| {
        let datum = match *row.columns()[i].type_() {
            Pg::INT8 => row.try_get::<_, Option<_>>(i)?.map(Datum::Integer),
            Pg::INT4 => row.try_get::<_, Option<i32>>(i)?.map(|n| Datum::Integer(n.into())),
            _ => row.try_get::<_, Option<_>>(i)?.map(Datum::Text),
        };
        Ok(datum.unwrap_or(Datum::Null))
    };
    rows.iter().map(|row| (0..row.len()).map(|i| datum(row, i)).collect()).collect()
}

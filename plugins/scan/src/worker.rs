//! The thread that talks to the database.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use longshore_plugin_api::{Error, ErrorKind, Result};
use longshore_query::Stop;

use crate::options::Request;
use crate::outbox::{News, Outbox};
use crate::{increment, scan};

/// How far the thread may run ahead of `read`.
const BLOCKS_AHEAD: usize = 4;

/// How long closing waits for the thread to cancel its statement and log off.
const GRACE: Duration = Duration::from_secs(1);

pub struct Worker {
    news: Receiver<Result<News>>,
    stop: Stop,
}

impl Worker {
    pub fn start(request: Request, from: Vec<u8>) -> Result<Self> {
        let (sender, news) = mpsc::sync_channel(BLOCKS_AHEAD);
        let stop = Stop::default();
        let outbox = Outbox { news: sender, stop: stop.clone() };
        let work = move || {
            let outcome = run(&request, &from, &outbox);
            _ = outbox.news.send(outcome.map(|()| News::End));
        };
        match thread::Builder::new().name("sql source".into()).spawn(work) {
            Ok(_) => Ok(Self { news, stop }),
            Err(error) => Err(Error::transient(format!("cannot start a thread: {error}"))),
        }
    }

    /// `None` if there is no news by `deadline`.
    pub fn next(&self, deadline: Instant) -> Result<Option<News>> {
        match self.news.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(news) => news.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                Err(Error::fatal("the source's thread ended before the last row"))
            }
        }
    }
}

fn run(request: &Request, from: &[u8], outbox: &Outbox) -> Result<()> {
    let database = &mut *(request.origin.open)(outbox.stop.clone())?;
    let outcome = match &request.increment {
        Some(settings) => increment::run(database, request, settings, from, outbox),
        None => scan::run(database, request, from, outbox),
    };
    outcome.map_err(|Error { kind, message }| {
        let subject = request.describe();
        let message = match kind {
            ErrorKind::SourceChanged => format!("{subject} has changed: {message}"),
            _ => format!("cannot read {subject}: {message}"),
        };
        Error { kind, message }
    })
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop.set();
        // Taking its blocks wakes a thread that waits for room. The channel closes as it ends.
        let limit = Instant::now() + GRACE;
        while self.news.recv_timeout(limit.saturating_duration_since(Instant::now())).is_ok() {}
    }
}

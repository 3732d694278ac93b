//! The thread that talks to the database.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use longshore_plugin_api::{Error, Result};
use longshore_query::Stop;

use crate::options::Request;
use crate::outbox::{News, Outbox};
use crate::position::Position;
use crate::scan;

/// How far the thread may run ahead of `read`.
const BLOCKS_AHEAD: usize = 4;

/// How long closing waits for the thread to cancel its statement and log off.
const GRACE: Duration = Duration::from_secs(1);

pub struct Worker {
    news: Receiver<Result<News>>,
    stop: Stop,
}

impl Worker {
    pub fn start(request: Request, from: Position) -> Result<Self> {
        let (sender, news) = mpsc::sync_channel(BLOCKS_AHEAD);
        let stop = Stop::default();
        let outbox = Outbox { news: sender, stop: stop.clone() };
        let work = move || {
            let outcome = scan::run(&request, from, &outbox);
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
                Err(Error::fatal("the sql module's thread ended before the last row"))
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop.set();
        // Taking its blocks wakes a thread that waits for room. The channel closes as it ends.
        let limit = Instant::now() + GRACE;
        while self.news.recv_timeout(limit.saturating_duration_since(Instant::now())).is_ok() {}
    }
}

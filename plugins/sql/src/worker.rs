//! The thread that talks to the database.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use longshore_plugin_api::{Error, Result, Rows};

use crate::options::Request;
use crate::position::Position;
use crate::scan;

/// How far the thread may run ahead of `read`.
const BLOCKS_AHEAD: usize = 4;

/// How long closing waits for the thread to cancel its statement and log off.
const GRACE: Duration = Duration::from_secs(1);

pub enum News {
    /// Rows, and the point after them.
    Block(Rows, Position),
    End,
}

pub struct Worker {
    news: Receiver<Result<News>>,
    stop: Stop,
}

/// Set once nobody wants the rows.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

pub struct Outbox {
    news: SyncSender<Result<News>>,
    pub stop: Stop,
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
        self.stop.0.store(true, Relaxed);
        // Taking its blocks wakes a thread that waits for room. The channel closes as it ends.
        let limit = Instant::now() + GRACE;
        while self.news.recv_timeout(limit.saturating_duration_since(Instant::now())).is_ok() {}
    }
}

impl Stop {
    pub fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_set() { Err(closed()) } else { Ok(()) }
    }
}

impl Outbox {
    /// Waits for room.
    pub fn send(&self, rows: Rows, after: Position) -> Result<()> {
        self.stop.check()?;
        self.news.send(Ok(News::Block(rows, after))).map_err(|_| closed())
    }
}

fn closed() -> Error {
    Error::fatal("the source was closed")
}

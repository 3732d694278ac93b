//! How the thread that talks to the database hands over its rows, and hears that they are not wanted.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::SyncSender;

use longshore_plugin_api::{Error, Result, Rows};

use crate::position::Position;

pub enum News {
    /// Rows, and the point after them.
    Block(Rows, Position),
    End,
}

/// Set once nobody wants the rows.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

pub struct Outbox {
    pub news: SyncSender<Result<News>>,
    pub stop: Stop,
}

impl Stop {
    pub fn set(&self) {
        self.0.store(true, Relaxed);
    }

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

//! How the thread that talks to the database hands over its rows, and hears that they are not wanted.

use std::sync::mpsc::SyncSender;

use longshore_plugin_api::{Error, Result, Rows};
use longshore_query::Stop;

use crate::position::Position;

pub enum News {
    /// Rows, and the point after them.
    Block(Rows, Position),
    End,
}

pub struct Outbox {
    pub news: SyncSender<Result<News>>,
    pub stop: Stop,
}

impl Outbox {
    /// Waits for room.
    pub fn send(&self, rows: Rows, after: Position) -> Result<()> {
        self.stop.check()?;
        self.news
            .send(Ok(News::Block(rows, after)))
            .map_err(|_| Error::fatal("the source was closed"))
    }
}

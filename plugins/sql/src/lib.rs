//! Longshore's access module for SQL Server, PostgreSQL and SQLite, after Teradata's for OLE DB.
//!
//! One statement streams the rows, in the order of the key if there is one. It runs on a thread of
//! its own, a few blocks ahead, so that `read` keeps its deadline however slow the database is.

#![forbid(unsafe_code)]

mod blocks;
mod checksum;
mod options;
mod outbox;
mod position;
mod scan;
mod select;
mod worker;

use std::time::Instant;

use longshore_plugin_api::{
    Block, Content, Context, Declaration, Progress, RawOptions, Restart, Result, Role, Rows,
    Source, Traits, export_module,
};

pub use options::{Key, Options, Verify};

use options::Request;
use outbox::News;
use position::Position;
use worker::Worker;

export_module!(longshore_module_sql, Sql);

/// A table or a query. Nothing is connected to before the first `read`.
pub struct Sql {
    request: Request,
    position: Position,
    worker: Option<Worker>,
    block: Option<Rows>,
    ended: bool,
}

impl Source for Sql {
    const NAME: &str = "sql";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "a table or a query in SQL Server, PostgreSQL or SQLite";
    const RESTART: Restart = Restart::Seek;
    const OPTIONS: &[Declaration] = &[
        Declaration::new("url", Content::Url).role(Role::Database),
        Declaration::new("connection", Content::Plain),
        Declaration::new("table", Content::Plain).role(Role::Table),
        Declaration::new("query", Content::Code).role(Role::Query),
        Declaration::new("key", Content::Plain),
        Declaration::new("scroll_backwards", Content::Plain),
        Declaration::new("verify", Content::Plain).may_change(),
    ];
    type Options = Options;

    fn traits(_: &RawOptions) -> Traits {
        Traits::COMMIT_OPTIONAL
    }

    fn open(options: Options, context: &Context) -> Result<Self> {
        let request = Request::new(options, context)?;
        Ok(Self { request, position: Position::default(), worker: None, block: None, ended: false })
    }

    fn read(&mut self, deadline: Instant, progress: &mut Progress) -> Result<Block<'_>> {
        if self.ended {
            return Ok(Block::End);
        }
        let worker = match &mut self.worker {
            Some(worker) => worker,
            idle => idle.insert(Worker::start(self.request.clone(), self.position.clone())?),
        };
        Ok(match worker.next(deadline)? {
            None => Block::Idle,
            Some(News::Block(rows, position)) => {
                progress.done = position.rows;
                self.position = position;
                Block::Rows(self.block.insert(rows))
            }
            Some(News::End) => {
                self.ended = true;
                Block::End
            }
        })
    }

    fn restart(&self) -> Restart {
        if self.request.scroll_backwards { Restart::Seek } else { Restart::Replay }
    }

    fn position(&self) -> Result<Vec<u8>> {
        self.position.encode()
    }

    fn seek(&mut self, position: &[u8]) -> Result<()> {
        self.position = Position::decode(position)?;
        (self.worker, self.ended) = (None, false);
        Ok(())
    }
}

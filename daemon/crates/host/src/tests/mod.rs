//! A scripted module, and a reader that notes a mark at every point of a feed.

mod breaches;
mod files;
mod loading;
mod resuming;

use super::*;
use crate::handle::Handle;
use crate::library::{Module, Origin};
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Result};
use longshore_model::source::{Fill, Mark};
use longshore_plugin_api::abi::Table;
use longshore_plugin_api::{self as api, Block, Progress, Restart, Settled, Source};
use serde::Deserialize;
use serde_json::json;
use std::cell::RefCell;
use std::fmt::Debug;
use std::path::Path;
use std::time::{Duration, Instant};

thread_local! {
    /// The commits and closes that this thread's scripts have seen.
    static HEARD: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Plays a text in which `[` begins a part, `]` ends one, `~` is idle, `!` panics, `?` is a
/// transient error, `#` is a block of rows, and anything else is data.
struct Script {
    options: Options,
    at: usize,
    rows: api::Rows,
}

#[derive(Deserialize)]
struct Options {
    text: String,
    block: usize,
    restart: String,
}

impl Source for Script {
    const NAME: &str = "script";
    const VERSION: &str = "1.2.3";
    const SUMMARY: &str = "plays a script";
    const RESTART: Restart = Restart::Seek;
    type Options = Options;

    fn open(options: Options, _: &api::Context) -> api::Result<Self> {
        Ok(Self { options, at: 0, rows: api::Rows::new(["id"])? })
    }

    fn read(&mut self, _: Instant, progress: &mut Progress) -> api::Result<Block<'_>> {
        let text = self.options.text.as_bytes();
        let rest = &text[self.at..];
        let data = rest.iter().take(self.options.block).take_while(|b| !b"[]~!?#".contains(b));
        let (block, len) = match (rest.first(), data.count()) {
            (None, _) => (Block::End, 0),
            (Some(b'['), _) => (Block::PartBegins("part"), 1),
            (Some(b']'), _) => (Block::PartEnds { fingerprint: Some("print".into()) }, 1),
            (Some(b'~'), _) => (Block::Idle, 1),
            (Some(b'#'), _) => (Block::Rows(&self.rows), 1),
            (Some(b'!'), _) => panic!("out of cheese"),
            (Some(b'?'), _) => return Err(api::Error::transient("back soon")),
            (_, len) => (Block::Bytes(&rest[..len]), len),
        };
        self.at += len;
        *progress = Progress { done: self.at as u64, total: text.len() as u64 };
        Ok(block)
    }

    fn restart(&self) -> Restart {
        let all = [Restart::Seek, Restart::Replay, Restart::Never];
        all.into_iter().find(|restart| restart.to_string() == self.options.restart).unwrap()
    }

    fn position(&self) -> api::Result<Vec<u8>> {
        Ok(vec![self.at as u8])
    }

    fn seek(&mut self, position: &[u8]) -> api::Result<()> {
        self.at = position[0].into();
        Ok(())
    }

    fn commit(&mut self, position: &[u8], applied: bool) -> api::Result<()> {
        HEARD.with_borrow_mut(|heard| heard.push(format!("commit {position:?} {applied}")));
        Ok(())
    }

    fn settle(&mut self, _: &str, _: &str) -> api::Result<Settled> {
        Ok(Settled::Same)
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        HEARD.with_borrow_mut(|heard| heard.push("close".into()));
    }
}

const SCRIPT: Table = Table::of::<Script>();

/// Loads a module called `script` whose entry function returns `table`.
fn load(table: Table) -> Result<Module> {
    thread_local!(static TABLE: RefCell<Table> = RefCell::default());
    extern "C" fn entry(_: u32) -> *const Table {
        TABLE.with(RefCell::as_ptr)
    }
    TABLE.set(table);
    // SAFETY: the tests' tables hand over only null or valid pointers.
    unsafe { Module::enter("script", entry, Origin::LinkedIn) }
}

fn open(table: Table, restart: Restart, text: &str, block: usize) -> Feed {
    let options = json!({ "text": text, "block": block, "restart": restart.to_string() });
    let handle = Handle::open(&load(table).unwrap(), &options, &api::Context::at("/")).unwrap();
    Feed::of(Box::new(handle), Control::default())
}

fn play(restart: Restart, text: &str, block: usize) -> Feed {
    open(SCRIPT, restart, text, block)
}

/// Reads to the end, and returns what came, in a script's notation, with the mark for the point
/// before each of its characters and for the end. Like a parser inside a record, it leaves `lag`
/// bytes pending until their part ends.
fn read_all(feed: &mut Feed, lag: usize) -> (String, Vec<Mark>) {
    let (mut text, mut marks) = (String::new(), vec![feed.mark()]);
    loop {
        let fill = feed.fill(Duration::ZERO).unwrap();
        let (keep, edge) = match fill {
            Fill::PartBegins(_) => (0, Some('[')),
            Fill::PartEnds { .. } => (0, Some(']')),
            Fill::Data | Fill::Idle => (lag, None),
            Fill::End => return (text, marks),
            Fill::MemberBegins(_) | Fill::MemberEnds => panic!("a feed has no members"),
        };
        let took = feed.pending().len() > keep;
        while feed.pending().len() > keep {
            text.push(feed.pending()[0].into());
            feed.consume(1);
            marks.push(feed.mark());
        }
        if let Some(edge) = edge {
            // Taking a part's last byte after its end passes the end too: no mark lies between.
            if took {
                *marks.last_mut().unwrap() = NO_MARK;
            }
            text.push(edge);
            marks.push(feed.mark());
        }
    }
}

const NO_MARK: Mark = Mark {
    inside: None,
    position: Vec::new(),
    offset: u64::MAX,
    checksum: 0,
    part: None,
    edges: 0,
    outline: 0,
    packing: 0,
};

#[track_caller]
fn assert_fault<T: Debug>(result: Result<T>, cause: Cause, words: &str) {
    let fault = result.unwrap_err();
    assert_eq!(fault.cause, cause, "{fault}");
    assert!(fault.message.contains(words), "{fault}");
}

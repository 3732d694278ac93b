//! An object's bytes in order, fetched ahead by several ranged requests at once.
//!
//! The lead grows with what has been read, since the host often wants only the first records. No
//! connection waits for the host, so a slow database cannot make a server hang up.

use crate::failure::Outcome;
use crate::object::Object;
use crate::position::Prefix;
use crate::runtime::Task;
use crate::store::Store;
use bytes::Bytes;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

const FIRST_PIECE: u64 = 128 << 10;
const MOST_AHEAD: u64 = 16 << 20;
const AT_ONCE: u64 = 4;
const BLOCK_SIZE: usize = 256 << 10;

pub struct Download {
    store: Store,
    object: Arc<Object>,
    range: Range<u64>,
    /// The offsets after the pieces that have been taken, and after those that are asked for.
    taken: u64,
    asked: u64,
    pieces: VecDeque<Task<Bytes>>,
    /// What is left of the last piece that was taken.
    rest: Bytes,
}

impl Download {
    /// Asks for the first piece.
    pub fn start(store: &Store, object: &Arc<Object>, range: Range<u64>) -> Self {
        let (store, object, taken, asked) =
            (store.clone(), object.clone(), range.start, range.start);
        let (pieces, rest) = Default::default();
        let mut download = Self { store, object, range, taken, asked, pieces, rest };
        download.ask();
        download
    }

    /// The next block, which is empty at the end. `None` if it has not come by the deadline.
    pub fn next(&mut self, deadline: Instant) -> Outcome<Option<Bytes>> {
        self.ask();
        if let Some(piece) = self.pieces.front_mut().filter(|_| self.rest.is_empty()) {
            let Some(outcome) = piece.outcome(deadline) else { return Ok(None) };
            self.pieces.pop_front();
            self.rest = outcome?;
            self.taken += self.rest.len() as u64;
        }
        Ok(Some(self.rest.split_to(self.rest.len().min(BLOCK_SIZE))))
    }

    fn ask(&mut self) {
        let ahead = (2 * (self.taken - self.range.start)).clamp(FIRST_PIECE, MOST_AHEAD);
        let size = (ahead / AT_ONCE).max(FIRST_PIECE);
        while self.asked < self.range.end && self.asked - self.taken + size <= ahead {
            let range = self.asked..self.range.end.min(self.asked.saturating_add(size));
            let (store, object) = (self.store.clone(), self.object.clone());
            self.asked = range.end;
            self.pieces.push_back(Task::start(async move { store.fetch(&object, range).await }));
        }
    }
}

/// Whether the object starts with these bytes. They are fetched again unless its version vouches
/// for them.
pub fn starts_with(store: &Store, object: &Arc<Object>, prefix: &Prefix) -> Outcome<bool> {
    if object.size < prefix.len {
        return Ok(false);
    }
    if prefix.version.is_some() && prefix.version == object.version() {
        return Ok(true);
    }
    let (mut download, mut found) =
        (Download::start(store, object, 0..prefix.len), Prefix::default());
    while found.len < prefix.len {
        let block = download.next(Instant::now() + Duration::from_secs(60))?;
        found.extend(&block.unwrap_or_default());
    }
    Ok(found.checksum == prefix.checksum)
}

/// Whether the object has these bytes and no more.
pub fn is_exactly(store: &Store, object: &Arc<Object>, whole: &Prefix) -> Outcome<bool> {
    Ok(object.size == whole.len && starts_with(store, object, whole)?)
}

//! The bytes between a module and the parser, and the mark that follows the parser through them.

use longshore_model::source::Mark;
use std::collections::VecDeque;

/// Capacity that is kept however little of it is in use.
const RESTING_CAPACITY: usize = 4 << 20;

/// Something that changes the mark once the bytes before it are consumed.
#[derive(Debug)]
pub(super) enum Waypoint {
    /// The named part begins, or the current one ends.
    Edge(Option<String>),
    /// The module can seek to here, so the mark may forget what came before.
    Position { position: Vec<u8>, part: Option<String> },
}

/// A buffer with three cursors, `marked <= consumed <= shown`. Consuming moves a cursor and nothing
/// else; the mark catches up when it is asked for, or when the bytes behind it have to go.
#[derive(Debug, Default)]
pub(super) struct Window {
    bytes: Vec<u8>,
    /// The point that `mark` describes.
    marked: usize,
    consumed: usize,
    /// The end of what the parser has been told about.
    shown: usize,
    mark: Mark,
    /// In order, each with its index in `bytes`.
    waypoints: VecDeque<(usize, Waypoint)>,
}

impl Window {
    pub fn at(mark: Mark) -> Self {
        Self { mark, ..Self::default() }
    }

    #[inline]
    pub fn pending(&self) -> &[u8] {
        &self.bytes[self.consumed..self.shown]
    }

    #[inline]
    pub fn consume(&mut self, n: usize) {
        assert!(n <= self.shown - self.consumed, "consumed more than was pending");
        self.consumed += n;
    }

    /// Adds bytes, which stay out of `pending` until they are shown.
    pub fn append(&mut self, block: &[u8]) {
        // Moving no more than is dropped keeps the copying linear, however long a record is.
        if self.consumed > 0 && self.consumed >= self.bytes.len() - self.consumed {
            self.compact(block.len());
        }
        self.bytes.extend_from_slice(block);
    }

    /// Makes every byte pending, and says whether any was not.
    pub fn show(&mut self) -> bool {
        std::mem::replace(&mut self.shown, self.bytes.len()) < self.bytes.len()
    }

    pub fn hide(&mut self) {
        self.shown = self.consumed;
    }

    /// Puts an edge after the bytes shown so far.
    pub fn add_edge(&mut self, begins: Option<String>) {
        self.add(self.shown, Waypoint::Edge(begins));
    }

    /// Puts a position after all bytes, shown or not.
    pub fn add_position(&mut self, position: Vec<u8>, part: Option<String>) {
        self.add(self.bytes.len(), Waypoint::Position { position, part });
    }

    /// The point just after the consumed bytes.
    pub fn mark(&mut self) -> &Mark {
        while self.waypoints.front().is_some_and(|(at, _)| *at <= self.consumed) {
            match self.waypoints.pop_front().expect("it has a front") {
                (at, Waypoint::Position { position, part }) => {
                    self.mark = Mark { position, part, ..Mark::default() };
                    self.marked = at;
                }
                (at, Waypoint::Edge(name)) => {
                    self.sum_to(at);
                    self.mark.pass_edge(name.as_deref());
                }
            }
        }
        self.sum_to(self.consumed);
        &self.mark
    }

    fn add(&mut self, at: usize, waypoint: Waypoint) {
        self.waypoints.push_back((at, waypoint));
        // Empty parts append nothing, so no compaction would clear their waypoints away.
        if at == self.consumed {
            self.mark();
        }
    }

    fn sum_to(&mut self, end: usize) {
        self.mark.pass(&self.bytes[self.marked..end]);
        self.marked = end;
    }

    fn compact(&mut self, incoming: usize) {
        self.mark();
        let dropped = self.consumed;
        self.bytes.drain(..dropped);
        self.waypoints.iter_mut().for_each(|(at, _)| *at -= dropped);
        (self.marked, self.consumed, self.shown) = (0, 0, self.shown - dropped);
        // One huge record must not hold its memory for the rest of the run.
        self.bytes.shrink_to(RESTING_CAPACITY.max(4 * (self.bytes.len() + incoming)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_record_stays_in_place_and_then_gives_its_memory_back() {
        let block = vec![b'x'; 256 << 10];
        let mut window = Window::default();
        for consumed in 1..=256 {
            window.append(&block);
            window.show();
            window.consume(1);
            assert_eq!(window.consumed, consumed, "the record was moved");
        }
        window.consume(window.pending().len());
        window.append(&block);
        assert!(window.bytes.capacity() <= RESTING_CAPACITY);
        assert_eq!(window.mark().offset, 64 << 20);
    }

    #[test]
    fn memory_stays_flat_when_no_mark_is_asked_for() {
        let mut window = Window::default();
        for _ in 0..1000 {
            window.append(&[b'x'; 100]);
            window.add_position(vec![1], None);
            window.show();
            window.consume(window.pending().len() - 7);
            assert!(window.bytes.len() <= 107 && window.waypoints.len() <= 2);
        }
    }
}

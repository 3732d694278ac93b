//! Memory that rows are encoded into. It goes back to whoever filled it, since fresh memory costs a
//! page fault every 4 KB.

use std::io;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, Weak};

/// The most buffers that wait to be filled again.
const MOST_SPARES: usize = 4;
/// A buffer that has held more than this is freed, so that one huge record's memory is given back.
const LARGEST: usize = 8 << 20;

/// The buffers of rows that have been dropped. Its clones share them.
#[derive(Clone, Default)]
pub struct Spares(Arc<Mutex<Vec<Buffer>>>);

/// Unlike a `Vec`'s, its appends are sure to be inlined, so that a few bytes cost a few instructions.
#[derive(Default)]
pub(crate) struct Buffer {
    /// The bytes, and then room for more: all of the buffer that is in memory.
    room: Vec<u8>,
    len: usize,
    /// Where it goes when it is dropped.
    home: Weak<Mutex<Vec<Buffer>>>,
}

impl Buffer {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { room: Vec::with_capacity(capacity), len: 0, home: Weak::new() }
    }

    /// Adds the pieces, one after the other.
    #[inline(always)]
    pub fn append<const N: usize>(&mut self, pieces: [&[u8]; N]) {
        let mut end = self.len;
        for piece in &pieces {
            end += piece.len();
        }
        if end > self.room.len() {
            self.grow(end);
        }
        let mut rest = &mut self.room[self.len..end];
        for piece in &pieces {
            let place;
            (place, rest) = rest.split_at_mut(piece.len());
            place.copy_from_slice(piece);
        }
        self.len = end;
    }

    #[cold]
    fn grow(&mut self, end: usize) {
        self.room.resize(end + (end / 8).min(64 << 10), 0);
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Takes the bytes, and leaves room for about as many.
    pub fn hand_over(&mut self, spares: &Spares) -> Self {
        // Whoever holds batches counts their lengths, so a few bytes must not hold much memory.
        if self.len < self.room.len() / 4 * 3 {
            let copy = self.clone();
            self.len = 0;
            return copy;
        }
        let spare = spares.0.lock().ok().and_then(|mut spares| spares.pop());
        let next = spare.unwrap_or_else(|| Self::with_capacity(self.len.min(LARGEST) * 9 / 8));
        self.home = Arc::downgrade(&spares.0);
        std::mem::replace(self, next)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade().filter(|_| self.room.len() <= LARGEST)
            && let Ok(mut spares) = home.lock()
            && spares.len() < MOST_SPARES
        {
            spares.push(Self { room: std::mem::take(&mut self.room), len: 0, home: Weak::new() });
        }
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        Self { room: self.to_vec(), len: self.len, home: Weak::new() }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.room[..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.room[..self.len]
    }
}

impl io::Write for Buffer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append([bytes]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(open: &mut Buffer, length: usize, spares: &Spares) -> Buffer {
        assert!(open.is_empty());
        open.append([&vec![7; length]]);
        let taken = open.hand_over(spares);
        assert_eq!(*taken, vec![7; length]);
        taken
    }

    #[test]
    fn a_dropped_buffer_is_filled_again_but_never_leaves_with_only_a_few_bytes() {
        let (mut open, spares) = (Buffer::default(), Spares::default());
        let address = filled(&mut open, 1000, &spares).as_ptr();
        let _second = filled(&mut open, 1000, &spares);

        let small = filled(&mut open, 10, &spares);
        let large = filled(&mut open, 900, &spares);

        assert_eq!((small.room.capacity(), large.as_ptr()), (10, address));
    }

    #[test]
    fn only_a_few_buffers_are_kept_and_no_huge_one() {
        let (mut open, spares) = (Buffer::default(), Spares::default());
        let lengths = [LARGEST + 1].into_iter().chain([100; 2 * MOST_SPARES]);

        drop(lengths.map(|length| filled(&mut open, length, &spares)).collect::<Vec<_>>());

        let kept: Vec<_> = spares.0.lock().unwrap().iter().map(|it| it.room.len()).collect();
        assert!(kept.len() == MOST_SPARES && kept.iter().all(|room| *room < 200), "{kept:?}");
    }
}

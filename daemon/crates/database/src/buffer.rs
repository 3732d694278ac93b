//! Memory that rows are encoded into.

use std::io;
use std::ops::{Deref, DerefMut};

/// Unlike a `Vec`'s, its appends are sure to be inlined, so that a few bytes cost a few instructions.
#[derive(Default)]
pub(crate) struct Buffer {
    /// The bytes, and then room for more.
    room: Vec<u8>,
    len: usize,
}

impl Buffer {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { room: Vec::with_capacity(capacity), len: 0 }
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

    /// How much of it is in memory: the most that it has held, and a little more.
    pub fn room(&self) -> usize {
        self.room.len()
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        Self { room: self.to_vec(), len: self.len }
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

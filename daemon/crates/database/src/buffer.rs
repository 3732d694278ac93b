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
        let (start, mut length) = (self.len, 0);
        for piece in &pieces {
            length += piece.len();
        }
        self.len += length;
        let room = match self.room.get_mut(start..) {
            Some(room) if room.len() >= length => room,
            _ => self.grow(start, length),
        };
        let mut rest = &mut room[..length];
        for piece in &pieces {
            let place;
            (place, rest) = rest.split_at_mut(piece.len());
            place.copy_from_slice(piece);
        }
    }

    /// Gives the room from `start` on, once it has at least that `length`.
    #[cold]
    fn grow(&mut self, start: usize, length: usize) -> &mut [u8] {
        let end = start + length;
        self.room.resize(end + (end / 8).min(64 << 10), 0);
        &mut self.room[start..]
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

//! Memory for rows, which goes back to whoever filled it. Fresh memory costs a page fault every 4 KB.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, Weak};

/// The most buffers that wait to be filled again.
const MOST_SPARES: usize = 4;
/// A buffer that has held more than this is freed, so that one huge record's memory is given back.
const LARGEST: usize = 8 << 20;

/// The buffers of rows that have been dropped. Its clones share them.
#[derive(Clone, Default)]
pub struct Spares(Arc<Mutex<Vec<Buffer>>>);

#[derive(Default)]
pub(crate) struct Buffer {
    bytes: Vec<u8>,
    /// The most that it held when it was filled before, and so how much of it is in memory.
    touched: usize,
    /// Where it goes when it is dropped.
    home: Weak<Mutex<Vec<Buffer>>>,
}

impl Buffer {
    pub fn with_capacity(capacity: usize) -> Self {
        Self::of(Vec::with_capacity(capacity))
    }

    fn of(bytes: Vec<u8>) -> Self {
        Self { bytes, touched: 0, home: Weak::new() }
    }

    /// Takes the bytes, and leaves room for about as many.
    pub fn hand_over(&mut self, spares: &Spares) -> Self {
        // Whoever holds batches counts their lengths, so a few bytes must not hold much memory.
        if self.len() < self.touched / 4 * 3 {
            let copy = self.clone();
            self.clear();
            return copy;
        }
        let spare = spares.0.lock().ok().and_then(|mut spares| spares.pop());
        let next = spare.unwrap_or_else(|| Self::with_capacity(self.len().min(LARGEST) * 9 / 8));
        self.home = Arc::downgrade(&spares.0);
        std::mem::replace(self, next)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let touched = self.touched.max(self.len());
        if let Some(home) = self.home.upgrade().filter(|_| touched <= LARGEST)
            && let Ok(mut spares) = home.lock()
            && spares.len() < MOST_SPARES
        {
            self.clear();
            spares.push(Self {
                bytes: std::mem::take(&mut self.bytes),
                touched,
                home: Weak::new(),
            });
        }
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        Self::of(self.bytes.clone())
    }
}

impl Deref for Buffer {
    type Target = Vec<u8>;

    #[inline(always)]
    fn deref(&self) -> &Vec<u8> {
        &self.bytes
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(open: &mut Buffer, length: usize, spares: &Spares) -> Buffer {
        assert!(open.is_empty());
        open.resize(length, 7);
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

        assert_eq!((small.capacity(), large.as_ptr()), (10, address));
    }

    #[test]
    fn only_a_few_buffers_are_kept_and_no_huge_one() {
        let (mut open, spares) = (Buffer::default(), Spares::default());
        let lengths = [LARGEST + 1].into_iter().chain([100; 2 * MOST_SPARES]);

        drop(lengths.map(|length| filled(&mut open, length, &spares)).collect::<Vec<_>>());

        let kept: Vec<_> = spares.0.lock().unwrap().iter().map(|it| it.touched).collect();
        assert_eq!(kept, [100; MOST_SPARES]);
    }
}

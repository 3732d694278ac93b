//! Whether it pays to convert on more threads than the reader's own.
//!
//! In a debug build, `LONGSHORE_CONVERTERS=N` has the tests use N converters whether it pays or not.

use std::sync::{LazyLock, Mutex, MutexGuard};

/// Finding the records is about a third of the work, so the reader cannot keep more than this busy.
const MOST_CONVERTERS: usize = 3;
/// The engine has to take this many bytes in a row as fast as they come. That is more than it holds
/// at a time, so the database has kept up too, and the source is a large one.
const ENOUGH: usize = 80 << 20;
/// A smaller batch takes too little time to be worth handing to another thread.
const SMALLEST: usize = 256 << 10;
/// Converters are given up once this many batches in a row have had to wait for the engine.
const PATIENCE: usize = 32;

/// How the engine has taken the latest batches.
#[derive(Default)]
pub struct Demand {
    /// The bytes that it has taken since a batch last had to wait.
    awaited: usize,
    /// How many batches in a row have had to wait.
    held_up: usize,
    /// The latest batch was large, and the source was quick to fill it.
    is_flowing: bool,
}

/// Cores for converters. One reader of a process has them at a time, which bounds their memory.
pub struct Cores {
    pub count: usize,
    _turn: MutexGuard<'static, ()>,
}

impl Demand {
    pub fn note(&mut self, size: usize, was_quick: bool, was_awaited: bool) {
        self.is_flowing = was_quick && size >= SMALLEST;
        (self.awaited, self.held_up) = if was_awaited {
            (self.awaited.saturating_add(size), 0)
        } else {
            (0, self.held_up + 1)
        };
    }

    /// `None` unless converters would pay now.
    pub fn spare_cores(&self) -> Option<Cores> {
        static TURN: Mutex<()> = Mutex::new(());
        // The reader and the engine have a core each.
        static SPARE: LazyLock<usize> = LazyLock::new(|| {
            std::thread::available_parallelism().map_or(0, |cores| cores.get().saturating_sub(2))
        });
        let count = forced().or_else(|| self.is_high().then(|| MOST_CONVERTERS.min(*SPARE)));
        Some(Cores { count: count.filter(|count| *count > 0)?, _turn: TURN.try_lock().ok()? })
    }

    fn is_high(&self) -> bool {
        self.is_flowing && self.awaited >= ENOUGH
    }

    pub fn has_passed(&self) -> bool {
        self.held_up >= PATIENCE && forced().is_none()
    }
}

#[cfg(not(debug_assertions))]
fn forced() -> Option<usize> {
    None
}

#[cfg(debug_assertions)]
fn forced() -> Option<usize> {
    std::env::var("LONGSHORE_CONVERTERS").ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FULL: usize = 4 << 20;

    fn after(batches: &[(usize, usize, bool, bool)]) -> Demand {
        let mut demand = Demand::default();
        for &(count, size, was_quick, was_awaited) in batches {
            (0..count).for_each(|_| demand.note(size, was_quick, was_awaited));
        }
        demand
    }

    #[test]
    fn demand_is_high_only_while_the_engine_waits_for_large_batches_of_a_large_and_quick_source() {
        let (awaited, held_up) = (|count| (count, FULL, true, true), (1, FULL, true, false));

        assert!(after(&[awaited(20)]).is_high());
        assert!(after(&[held_up, awaited(10), (1, 100, true, true), awaited(10)]).is_high());
        assert!(!after(&[awaited(19)]).is_high());
        assert!(!after(&[awaited(19), held_up, awaited(19)]).is_high());
        assert!(!after(&[(100_000, 10_000, true, true)]).is_high());
        assert!(!after(&[(100, FULL, false, true)]).is_high());
    }

    #[test]
    fn demand_has_passed_once_the_engine_is_never_ready() {
        let held_up = |count| (count, FULL, true, false);

        assert!(after(&[held_up(32)]).has_passed());
        assert!(!after(&[held_up(31), (1, FULL, true, true), held_up(31)]).has_passed());
    }
}

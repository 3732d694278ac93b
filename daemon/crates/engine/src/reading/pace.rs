//! Keeping a stream to its `records_per_second`.

use longshore_model::control::POLL;
use std::time::{Duration, Instant};

/// Spaces records evenly. Time lost to a slow source or target is not made up in a burst.
pub struct Pace {
    gap: Duration,
    due: Instant,
}

impl Pace {
    pub fn new(per_second: u64) -> Self {
        Self { gap: Duration::from_secs_f64(1.0 / per_second as f64), due: Instant::now() }
    }

    /// How long the next record has to wait. `None` lets it go.
    pub fn early(&mut self) -> Option<Duration> {
        let now = Instant::now();
        if self.due > now {
            return Some(self.due - now);
        }
        self.due = self.due.max(now.checked_sub(POLL).unwrap_or(now)) + self.gap;
        None
    }
}

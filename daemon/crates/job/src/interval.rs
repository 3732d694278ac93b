//! Lengths of time, as jobs and flags give them.

use std::time::Duration;

pub fn interval(seconds: f64) -> Result<Duration, &'static str> {
    let interval = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
    interval.ok_or("the interval is a number of seconds above 0")
}

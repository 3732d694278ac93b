//! The service's log: one line a message, on standard error.

use super::lock::locked;
use longshore_model::text::printable;
use std::collections::HashMap;
use std::fmt::Display;
use std::io::Write;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

/// How long a complaint is not repeated for.
const QUIET: Duration = Duration::from_secs(3600);

/// The values are syslog's.
#[derive(Clone, Copy)]
pub enum Level {
    Error = 3,
    Warning = 4,
    Info = 6,
}

/// journald adds the time itself, and reads the level from the start of the line.
pub fn log(level: Level, message: impl Display) {
    static JOURNALD: LazyLock<bool> = LazyLock::new(goes_to_journald);
    let start = match level {
        _ if *JOURNALD => format!("<{}>", level as u8),
        Level::Error => format!("{:.3} error: ", jiff::Timestamp::now()),
        Level::Warning => format!("{:.3} warning: ", jiff::Timestamp::now()),
        Level::Info => format!("{:.3} ", jiff::Timestamp::now()),
    };
    let line = format!("{start}{}\n", printable(&message.to_string()).replace('\n', " "));
    _ = std::io::stderr().write_all(line.as_bytes());
}

/// systemd sets `JOURNAL_STREAM`. Child processes inherit it, so it counts only if it describes
/// this process's own standard error.
fn goes_to_journald() -> bool {
    use std::os::unix::fs::MetadataExt;
    let own = std::fs::metadata("/proc/self/fd/2").map(|it| format!("{}:{}", it.dev(), it.ino()));
    own.is_ok_and(|own| std::env::var("JOURNAL_STREAM") == Ok(own))
}

/// Logs errors that are met again at every scan, each at most once an hour.
#[derive(Default)]
pub struct Complaints(Mutex<HashMap<String, Instant>>);

impl Complaints {
    pub fn make(&self, message: String) {
        self.make_at(Level::Error, message);
    }

    pub fn make_at(&self, level: Level, message: String) {
        let mut made = locked(&self.0);
        if made.get(&message).is_none_or(|at| at.elapsed() > QUIET) {
            made.retain(|_, at| at.elapsed() < QUIET);
            log(level, &message);
            made.insert(message, Instant::now());
        }
    }
}

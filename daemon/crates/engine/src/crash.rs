//! Named crash points, for the tests. A release build contains none of this.
//!
//! | variable | effect |
//! | --- | --- |
//! | `LONGSHORE_CRASH_LOG=FILE` | appends the name of every point passed |
//! | `LONGSHORE_CRASH_AT=NAME[#N]` | SIGKILL on reaching the point, or on its Nth visit |
//! | `LONGSHORE_STOP_AT=NAME[#N]` | SIGSTOP there instead, so that a test can step in |

/// Runs `action` between the points `before:WHAT` and `after:WHAT`.
pub fn around<T, E>(
    what: std::fmt::Arguments,
    action: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    point("before", what);
    let done = action()?;
    point("after", what);
    Ok(done)
}

#[cfg(not(debug_assertions))]
fn point(_side: &str, _what: std::fmt::Arguments) {}

#[cfg(debug_assertions)]
fn point(side: &str, what: std::fmt::Arguments) {
    use signal_hook::consts::{SIGKILL, SIGSTOP};
    use std::collections::BTreeMap;
    use std::io::Write;
    use std::sync::Mutex;

    static VISITS: Mutex<BTreeMap<String, u64>> = Mutex::new(BTreeMap::new());
    let name = format!("{side}:{what}");
    let mut visits = VISITS.lock().expect("no panic under this lock");
    let visit = *visits.entry(name.clone()).and_modify(|n| *n += 1).or_insert(1);
    if let Some(path) = std::env::var_os("LONGSHORE_CRASH_LOG") {
        let log = std::fs::File::options().create(true).append(true).open(path);
        let line = format!("{name}\n");
        log.and_then(|mut log| log.write_all(line.as_bytes())).expect("a writable crash log");
    }
    for (variable, signal) in [("LONGSHORE_CRASH_AT", SIGKILL), ("LONGSHORE_STOP_AT", SIGSTOP)] {
        let Ok(wanted) = std::env::var(variable) else { continue };
        if wanted == format!("{name}#{visit}") || (wanted == name && visit == 1) {
            signal_hook::low_level::raise(signal).expect("a process can signal itself");
        }
    }
}

//! What the benchmarks share.

mod file_type;
mod input;
mod link;
mod processor;
mod record;
mod turns;

pub use file_type::FileType;
pub use input::{Input, Shape, Store};
pub use link::Link;
pub use processor::{Threads, server_seconds};
pub use turns::{Loader, Turns};

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub struct Sample {
    pub time: Duration,
    /// These are of the process and the children that it waited for.
    pub processor: Duration,
    pub peak_bytes: u64,
    pub stdout: String,
}

/// Builds the release binary, and returns the numbers on the command line or their defaults.
/// `None` under `cargo test --all-targets`, which leaves out `--bench`.
pub fn start<const N: usize>(defaults: [u64; N]) -> Option<[u64; N]> {
    std::env::args().find(|argument| argument == "--bench")?;
    let numbers: Vec<_> =
        std::env::args().filter(|it| it.starts_with(|c: char| c.is_ascii_digit())).collect();
    // Cargo builds no other package's binary for a benchmark.
    if std::env::var_os("LONGSHORE_BIN").is_none() {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--release"]).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
        assert!(cargo.status().unwrap().success());
    }
    let parse = |text: &String| text.replace([',', '_'], "").parse().ok().filter(|n| *n > 0);
    let mut given = numbers.iter().map(|text| parse(text).expect("arguments are numbers above 0"));
    Some(defaults.map(|default| given.next().unwrap_or(default)))
}

/// Runs a command that must exit with `expected`.
#[expect(clippy::zombie_processes, reason = "wait4 reaps it, and tells its peak memory")]
pub fn measure(mut command: Command, expected: i32) -> Sample {
    let stdout = tempfile::NamedTempFile::new().unwrap();
    command.stdin(Stdio::null()).stdout(stdout.reopen().unwrap());
    // A child starts with this process's peak memory as its own, so that is brought down first.
    #[cfg(target_env = "gnu")]
    // SAFETY: it only hands free pages back to the system.
    unsafe {
        libc::malloc_trim(0);
    }
    _ = std::fs::write("/proc/self/clear_refs", "5");
    let start = Instant::now();
    let child = command.spawn();
    let child = child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let mut status = -1;
    // SAFETY: all zeros is a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage);
        usage
    };
    let time = start.elapsed();
    let stdout = String::from_utf8_lossy(&std::fs::read(stdout).unwrap()).into_owned();
    assert_eq!(status, expected << 8, "{command:?} failed\n{stdout}");
    let spent = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let processor = spent(usage.ru_utime) + spent(usage.ru_stime);
    Sample { time, processor, peak_bytes: usage.ru_maxrss as u64 * 1024, stdout }
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

//! What the benchmarks share.

mod data;

pub use data::{Input, TABLE};

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub struct Sample {
    pub time: Duration,
    /// Of the process alone, without a database server's.
    pub peak_bytes: u64,
}

/// Builds the release binary, and returns the numbers on the command line or their defaults.
/// `None` under `cargo test --all-targets`, which leaves out `--bench`.
pub fn start<const N: usize>(defaults: [u64; N]) -> Option<[u64; N]> {
    let (flags, numbers): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument == "--bench");
    flags.first()?;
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
    let start = Instant::now();
    let child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
    let child = child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let mut status = -1;
    // SAFETY: all zeros is a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage);
        usage
    };
    let time = start.elapsed();
    assert_eq!(status, expected << 8, "{command:?} failed");
    Sample { time, peak_bytes: usage.ru_maxrss as u64 * 1024 }
}

//! What the benchmarks share.

mod data;

pub use data::Input;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub struct Sample {
    pub time: Duration,
    /// The processor time of the whole machine, and so of a database server too.
    pub machine: Duration,
    /// These are of the process alone.
    pub processor: Duration,
    pub peak_bytes: u64,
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
    let (busy, start) = (machine_time(), Instant::now());
    let child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
    let child = child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let mut status = -1;
    // SAFETY: all zeros is a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage);
        usage
    };
    let (time, machine) = (start.elapsed(), machine_time() - busy);
    assert_eq!(status, expected << 8, "{command:?} failed");
    let spent = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let processor = spent(usage.ru_utime) + spent(usage.ru_stime);
    Sample { time, machine, processor, peak_bytes: usage.ru_maxrss as u64 * 1024 }
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// User, nice and system time, in hundredths of a second.
fn machine_time() -> Duration {
    let stat = std::fs::read_to_string("/proc/stat").unwrap();
    let ticks = stat.split_whitespace().skip(1).take(3).map(|it| it.parse::<u64>().unwrap());
    Duration::from_millis(ticks.sum::<u64>() * 10)
}

/// The processor time of a process's thread, while it lives.
pub fn thread_seconds(process: u32, name: &str) -> Option<f64> {
    std::fs::read_dir(format!("/proc/{process}/task")).ok()?.flatten().find_map(|task| {
        let read = |file| std::fs::read_to_string(task.path().join(file)).ok();
        let nanoseconds: f64 = read("schedstat")?.split(' ').next()?.parse().ok()?;
        (read("comm")?.trim() == name).then_some(nanoseconds / 1e9)
    })
}

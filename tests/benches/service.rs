//! Measures the service's start, its idle cost, and how soon a dropped job starts.
//!
//! `cargo bench -p longshore-tests --bench service -- [JOBS]`; the default is 10,000.

use longshore_tests::{Backend, Process, Site, bench, wait_until};
use std::time::{Duration, Instant};

const IDLE: Duration = Duration::from_secs(30);
const BATCH: u64 = 100;

fn main() {
    let Some([jobs]) = bench::start([10_000]) else { return };
    let site = Site::new(Backend::Sqlite);
    site.write("in.csv", "id\n1\n");
    site.configure("");
    finish_jobs(&site, jobs);

    let starts = (0..5).map(|_| {
        let (start, daemon) = (Instant::now(), site.serve());
        let time = start.elapsed();
        daemon.terminate();
        time
    });
    println!("ready with {jobs} finished jobs: {}", spread(starts.collect()));

    let daemon = site.serve();
    let before = processor_time(&daemon);
    std::thread::sleep(IDLE);
    let share = (processor_time(&daemon) - before).div_duration_f64(IDLE) * 100.0;
    let megabytes = daemon.peak_memory() as f64 / 1e6;
    println!("the first {IDLE:?} of idling: {share:.2}% of a core, {megabytes:.1} MB at most");

    let drops = (0..21).map(|n| {
        let (name, start) = (format!("timed{n}"), Instant::now());
        site.drop_job(&name, &job(jobs));
        wait_until("it starts", || daemon.stderr().contains(&format!("{name}: started")));
        let started = start.elapsed();
        wait_until("it ends", || daemon.stderr().contains(&format!("{name}: finished")));
        (started, start.elapsed())
    });
    let (started, finished) = drops.unzip();
    println!("from a drop to the job's start: {}", spread(started));
    println!("from a drop to a one-record job's result: {}", spread(finished));
}

/// Each job has its own name, and so its own journal, which is the worst case for a start.
fn finish_jobs(site: &Site, jobs: u64) {
    let (start, daemon) = (Instant::now(), site.serve());
    for n in 1..=jobs {
        site.drop_job(&format!("job{n}"), &job(n));
        if n % BATCH == 0 || n == jobs {
            site.done(&format!("job{n}"));
        }
    }
    wait_until("all are done", || site.shelved("done").len() as u64 == jobs);
    daemon.terminate();
    println!("{jobs} jobs dropped and run: {:.1?}", start.elapsed());
}

fn job(n: u64) -> String {
    let before = "CREATE TABLE IF NOT EXISTS t (id integer)";
    format!("database = {{ url = 'sqlite:../{}.db', before = ['{before}'] }}", n % 4)
}

fn spread(mut times: Vec<Duration>) -> String {
    times.sort();
    format!("median {:.1?}, longest {:.1?}", times[times.len() / 2], times[times.len() - 1])
}

fn processor_time(process: &Process) -> Duration {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.id())).unwrap();
    let user_and_system = stat.split(' ').skip(13).take(2).map(|it| it.parse::<u64>().unwrap());
    Duration::from_millis(user_and_system.sum::<u64>() * 10)
}

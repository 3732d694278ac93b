//! Loaders that each sit behind a link of 10 MB/s, and how soon the work of one that stops is taken up.
//!
//! `cargo bench -p longshore-tests --bench joining -- [ROWS [ROUNDS]]`

use longshore_tests::bench::{self, Input, Shape, Store, median, server_seconds};
use longshore_tests::{Cluster, Listener, Process, Site, wait_until};
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

const BYTES_PER_SECOND: f64 = 10e6;
/// What a link saves up while it is idle.
const BURST: Duration = Duration::from_millis(5);
const FILES: u64 = 100;

struct Case {
    name: &'static str,
    files: u64,
    keys: &'static str,
}

const CASES: [Case; 3] = [
    Case { name: "100 files", files: FILES, keys: "" },
    Case { name: "one file", files: 1, keys: "" },
    Case { name: "100 files, stream, no key", files: FILES, keys: "operator = 'stream'" },
];

struct Bench {
    cluster: Arc<Cluster>,
    store: Store,
    rows: u64,
}

fn main() {
    let Some([rows, rounds]) = bench::start([2_000_000, 3]) else { return };
    let bench = Bench { cluster: Cluster::private(), store: Store::open(), rows };
    bench.cluster.configure("fsync = on");
    let title = format!("{:.0} MB, median seconds", bench.whole().megabytes());
    println!(
        "{title:<28}{:>12}{:>12}{:>8}{:>18}",
        "no --join", "one loader", "four", "their server CPU"
    );
    for case in &CASES {
        let round = |_| {
            [(1, false), (1, true), (4, true)].map(|(count, joins)| bench.load(case, count, joins))
        };
        let samples: Vec<_> = (0..rounds).map(round).collect();
        let [plain, one, four] = [0, 1, 2].map(|side| median(samples.iter().map(|it| it[side].0)));
        let server = median(samples.iter().map(|it| it[2].1));
        println!("{:<28}{plain:>12.2}{one:>12.2}{four:>8.2}{server:>18.2}", case.name);
    }
    let unlimited = |case| median((0..rounds).map(|_| bench.without_link(case)));
    println!("\none loader, with no link");
    CASES.iter().for_each(|case| println!("{:<28}{:>12.2}", case.name, unlimited(case)));
    println!("\nmost seconds until its lane is another's");
    for (name, signal) in [("a killed loader", libc::SIGKILL), ("a frozen loader", libc::SIGSTOP)] {
        let seconds = (0..2 * rounds).map(|round| bench.takeover(signal, round as usize % 2));
        println!("{name:<28}{:>8.2}", seconds.fold(0.0, f64::max));
    }
}

impl Bench {
    fn whole(&self) -> Input {
        self.store.input(Shape::Ordered, 1..=self.rows)
    }

    fn site(&self, case: &Case) -> Site {
        let site = Site::on(&self.cluster);
        let table = self.whole().table();
        site.db.exec(&if case.keys.is_empty() { table } else { table.replace("PRIMARY KEY", "") });
        std::fs::create_dir(site.path("in")).unwrap();
        for file in 0..case.files {
            let keys = self.rows * file / case.files + 1..=self.rows * (file + 1) / case.files;
            let path = self.store.input(Shape::Ordered, keys).path();
            std::os::unix::fs::symlink(path, site.path(&format!("in/{file:03}.csv"))).unwrap();
        }
        site.job(&format!("source.path = 'in/*.csv'\n{}", case.keys));
        site.db.exec("CHECKPOINT");
        site
    }

    /// The seconds until the last process has ended, and those of the server's processor.
    fn load(&self, case: &Case, count: usize, joins: bool) -> (f64, f64) {
        let site = self.site(case);
        let (start, before) = (Instant::now(), server_seconds(&self.cluster));
        let loaders: Vec<_> = (0..count).map(|number| loader(&site, number, joins)).collect();
        loaders.into_iter().for_each(|(process, _link)| _ = process.wait().exits(0));
        let figures = (start.elapsed().as_secs_f64(), server_seconds(&self.cluster) - before);
        self.whole().check(&site.db, 0..0, case.name);
        figures
    }

    fn without_link(&self, case: &Case) -> f64 {
        let site = self.site(case);
        let sample = bench::measure(site.attempt().arg("--join").into_command(), 0);
        self.whole().check(&site.db, 0..0, case.name);
        sample.time.as_secs_f64()
    }

    /// Stops the lead or, with `victim` 1, the other of two loaders.
    fn takeover(&self, signal: libc::c_int, victim: usize) -> f64 {
        let (site, mut loaders) = (self.site(&CASES[0]), Vec::new());
        let mut db = site.db.session();
        let mut leases =
            || db.rows("SELECT detail FROM t_RL WHERE kind = 'lease' AND detail <> ''");
        loaders.push(loader(&site, 0, true));
        wait_until("the run has begun", || site.db.has_table("t_RL"));
        loaders.push(loader(&site, 1, true));
        wait_until("both have a lane", || leases().len() == 2);
        let start = Instant::now();
        loaders[victim].0.signal(signal);
        // Only the other can end a lane or take one, so each lease that is there now has to go.
        let held = "SELECT name || detail FROM t_RL WHERE kind = 'lease' AND detail <> ''";
        let then = db.rows(held);
        wait_until("the lanes have moved on", || db.rows(held).iter().all(|it| !then.contains(it)));
        start.elapsed().as_secs_f64()
    }
}

/// A process with a link of its own, which all of its connections share.
fn loader(site: &Site, number: usize, joins: bool) -> (Process, Listener) {
    let free_at = Arc::new([(); 2].map(|()| Mutex::new(Instant::now())));
    let link = Listener::before(&site.db, move |client, server| {
        thread::scope(|scope| {
            scope.spawn(|| carry(server, client, &free_at[0]));
            carry(client, server, &free_at[1]);
        });
    });
    let command = site.bare_command().arg("--state-dir").arg(site.path(&format!("host{number}")));
    let command = command.args(&["run", "job.toml", "--database", link.url()]);
    (command.args(if joins { &["--join"] } else { &[] }).spawn(), link)
}

fn carry(mut from: &TcpStream, mut to: &TcpStream, free_at: &Mutex<Instant>) {
    let mut buffer = vec![0; 32 << 10];
    _ = to.set_nodelay(true);
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let mut free_at = free_at.lock().unwrap();
        let time = Duration::from_secs_f64(length as f64 / BYTES_PER_SECOND);
        *free_at = (*free_at).max(Instant::now() - BURST) + time;
        let wait = free_at.saturating_duration_since(Instant::now());
        drop(free_at);
        thread::sleep(wait);
        if to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    _ = to.shutdown(Shutdown::Write);
}

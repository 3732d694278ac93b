//! Times Longshore beside its peers, with default settings and durable commits.
//!
//! `cargo bench -p longshore-tests --bench load -- [ROWS [TURNS]] [CASE…] [sqlite | postgres]`; the
//! defaults are 2,000,000, 3 and everything. The loaders take turns, each into a new database.

mod loader;

use loader::Loader::{self, *};
use longshore_tests::bench::{self, Input, Sample, measure};
use longshore_tests::{Backend, Cluster, DEADLINE, Site, wait_until};
use std::sync::Arc;
use std::time::{Duration, Instant};

type Case = fn(&Bench);

const CASES: [(&str, Case); 10] = [
    ("inserts", inserts),
    ("upsert", upsert),
    ("bad", bad),
    ("shuffled", shuffled),
    ("wide", wide),
    ("sources", sources),
    ("table", table),
    ("reading", reading),
    ("tenfold", tenfold),
    ("baseline", baseline),
];

const OPERATORS: [Loader; 3] = [Longshore("stream"), Longshore("update"), Longshore("load")];

struct Bench {
    rows: u64,
    turns: u64,
    input: Input,
    backends: Vec<Backend>,
    cluster: Arc<Cluster>,
}

fn main() {
    let Some([rows, turns]) = bench::start([2_000_000, 3]) else { return };
    let backends = [("sqlite", Backend::Sqlite), ("postgres", Backend::Postgres)];
    let (backends, cluster) = (chosen(&backends), Cluster::private());
    cluster.configure("fsync = on");
    let bench = Bench { rows, turns, input: Input::of(1..=rows), backends, cluster };
    println!("{rows} rows, {:.0} MB; medians of {turns} turns", bench.input.megabytes());
    println!("CPU is the loader's and then the whole machine's; memory is the loader's peak.");
    chosen(&CASES).into_iter().for_each(|case| case(&bench));
    _ = std::fs::remove_file(bench.input.path().with_extension("binary"));
}

/// Those that the command line names, or else all.
fn chosen<T: std::marker::Copy>(all: &[(&str, T)]) -> Vec<T> {
    let is_named = |name: &str| std::env::args().any(|argument| argument == name);
    let any = all.iter().any(|(name, _)| is_named(name));
    all.iter().filter(|(name, _)| !any || is_named(name)).map(|(_, it)| *it).collect()
}

fn native(backend: Backend) -> Loader {
    if backend == Backend::Sqlite { Import } else { Copy }
}

fn inserts(bench: &Bench) {
    for &backend in &bench.backends {
        let peers = if backend == Backend::Sqlite {
            &[Import][..]
        } else {
            &[Copy, BinaryCopy, Duckdb, Pgloader]
        };
        bench.beside("inserts", backend, &[peers, &OPERATORS].concat(), &bench.input);
    }
}

fn upsert(bench: &Bench) {
    let half = Input::of((1..=bench.rows).step_by(2));
    let fill = |site: &Site| {
        measure(Copy.command(site, &half), 0);
        site.db.exec("VACUUM ANALYZE t");
    };
    let entries = [CopyAndMerge, Upsert("update"), Upsert("stream")].map(|it| (it, &bench.input));
    if bench.backends.contains(&Backend::Postgres) {
        bench.compare("upsert, half the keys new", Backend::Postgres, &entries, bench.turns, fill);
    }
}

fn bad(bench: &Bench) {
    let spoiled = Input::spoiled(1..=bench.rows, 20);
    for &backend in &bench.backends {
        for loader in &OPERATORS[..2] {
            let entries = [(*loader, &bench.input), (*loader, &spoiled)];
            bench.compare("clean, then 5% bad", backend, &entries, bench.turns, |_| {});
        }
    }
}

fn shuffled(bench: &Bench) {
    let mut ids: Vec<_> = (1..=bench.rows).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut ids);
    bench.beside_native("shuffled keys", &Input::of(ids.into_iter()));
}

fn wide(bench: &Bench) {
    let input = Input::wide(bench.rows / 15);
    bench.beside_native(&format!("200 columns, {:.0} MB", input.megabytes()), &input);
}

fn sources(bench: &Bench) {
    bench.beside(
        "sources",
        bench.backends[0],
        &[OPERATORS[0], Isolated, Piped, Fifo],
        &bench.input,
    );
}

/// From a table in another database of the same server.
fn table(bench: &Bench) {
    if bench.backends.contains(&Backend::Postgres) {
        let origin = bench.site(Backend::Postgres, &bench.input);
        measure(Copy.command(&origin, &bench.input), 0);
        origin.db.exec("VACUUM ANALYZE t");
        let url = &*origin.db.url().leak();
        let loaders = [PipedCopy(url), BaselineTable(url), Table(url)];
        bench.beside("from a table in PostgreSQL", Backend::Postgres, &loaders, &bench.input);
    }
}

/// Another build and this one, in turns.
fn baseline(bench: &Bench) {
    for &backend in &bench.backends {
        for operator in ["update", "stream"] {
            bench.beside(
                "baseline",
                backend,
                &[Baseline(operator), Longshore(operator)],
                &bench.input,
            );
        }
    }
}

/// One thread reads, checksums, splits and converts, so its processor time is that of those alone.
fn reading(bench: &Bench) {
    for &backend in &bench.backends {
        let turn = |_| {
            let site = bench.site(backend, &bench.input);
            _ = OPERATORS[0].command(&site, &bench.input);
            let (mut process, mut seconds) = (site.attempt().spawn(), 0.0);
            while !process.has_ended() {
                seconds = bench::thread_seconds(process.id(), "reader").unwrap_or(seconds);
                std::thread::sleep(Duration::from_millis(5));
            }
            assert_eq!(site.db.value(&bench.input.query), bench.input.totals);
            seconds
        };
        let speed = bench.input.megabytes() / bench::median((0..bench.turns).map(turn));
        println!("\nreading and converting for {backend:?}: {speed:.0} MB/s on one core");
    }
}

fn tenfold(bench: &Bench) {
    let large = Input::of(1..=10 * bench.rows);
    for &backend in &bench.backends {
        for loader in &OPERATORS[..2] {
            let entries = [(*loader, &bench.input), (*loader, &large)];
            bench.compare("as is, then ten times the rows", backend, &entries, 1, |_| {});
        }
    }
    // A stream's rows show once they are committed, which is later than they are sent.
    let site = bench.site(bench.backends[bench.backends.len() - 1], &large);
    _ = OPERATORS[0].command(&site, &large);
    let mut session = site.db.session();
    let mut loaded =
        || session.rows("SELECT coalesce(max(id), 0) FROM t")[0].parse::<u64>().unwrap();
    let process = site.attempt().spawn();
    while loaded() < 9 * bench.rows {
        std::thread::sleep(Duration::from_millis(50));
    }
    assert!(process.kill().was_killed());
    let (before, start, process) =
        (loaded(), Instant::now(), site.attempt().deadline(10 * DEADLINE).spawn());
    wait_until("a new row is committed", || loaded() > before);
    let time = start.elapsed();
    process.wait().exits(0);
    assert_eq!(site.db.value(&large.query), large.totals);
    println!(
        "\nrestart at row {before} of {:.0} MB: a new row is committed after {time:.2?}",
        large.megabytes()
    );
}

impl Bench {
    fn site(&self, backend: Backend, input: &Input) -> Site {
        let site =
            if backend == Backend::Sqlite { Site::new(backend) } else { Site::on(&self.cluster) };
        site.db.exec(&input.table);
        site
    }

    fn beside_native(&self, title: &str, input: &Input) {
        for &backend in &self.backends {
            self.beside(title, backend, &[native(backend), OPERATORS[0], OPERATORS[1]], input);
        }
    }

    fn beside(&self, title: &str, backend: Backend, loaders: &[Loader], input: &Input) {
        let (present, absent): (Vec<&Loader>, Vec<_>) =
            loaders.iter().partition(|it| it.is_installed());
        let entries: Vec<_> = present.into_iter().map(|loader| (*loader, input)).collect();
        self.compare(title, backend, &entries, self.turns, |_| {});
        absent.iter().for_each(|loader| println!("  {:<20}not installed", loader.name()));
    }

    /// Ratios are to the first entry.
    fn compare(
        &self,
        title: &str,
        backend: Backend,
        entries: &[(Loader, &Input)],
        turns: u64,
        fill: impl Fn(&Site),
    ) {
        let mut samples: Vec<Vec<Sample>> = entries.iter().map(|_| Vec::new()).collect();
        for _ in 0..turns {
            for ((loader, input), samples) in entries.iter().zip(&mut samples) {
                let site = self.site(backend, input);
                fill(&site);
                let command = loader.command(&site, input);
                // No loader should pay for the pages that the one before it left dirty.
                if backend == Backend::Postgres {
                    site.db.exec("CHECKPOINT");
                }
                rustix::fs::syncfs(std::fs::File::open(site.folder()).unwrap()).unwrap();
                samples.push(measure(command, if input.has_rejects { 4 } else { 0 }));
                assert_eq!(site.db.value(&input.query), input.totals, "{}", loader.name());
            }
        }
        println!("\n{backend:?}: {title}\n  {:<20}seconds  ratio    CPU    all     MB", "");
        let median = |samples: &[Sample], of: fn(&Sample) -> Duration| {
            bench::median(samples.iter().map(|it| of(it).as_secs_f64()))
        };
        for ((loader, _), own) in entries.iter().zip(&samples) {
            let (seconds, peak) =
                (median(own, |it| it.time), own.iter().map(|it| it.peak_bytes).max());
            let (ratio, peak) =
                (seconds / median(&samples[0], |it| it.time), peak.unwrap() as f64 / 1e6);
            let (cpu, all) = (median(own, |it| it.processor), median(own, |it| it.machine));
            println!(
                "  {:<20}{seconds:>7.2}{ratio:>7.2}{cpu:>7.2}{all:>7.2}{peak:>7.0}",
                loader.name()
            );
        }
    }
}

//! Times Longshore beside `psql \copy` and `sqlite3 .import`.
//!
//! `cargo bench -p longshore-tests --bench load -- [ROWS [TURNS]]`; the defaults are 2,000,000 and 3. The loaders
//! take turns, each into a new database with durable commits. Memory is the client process's alone.

use longshore_tests::bench::{self, Sample, measure};
use longshore_tests::{Backend, Cluster, Site, postgres_program};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

const TABLE: &str = "CREATE TABLE t (id integer PRIMARY KEY, quantity integer, name varchar(20), \
    amount decimal(12,2), day date, at timestamp, note text)";

const TOTALS: &str = "SELECT count(*), sum(id), sum(quantity), sum(length(name)), \
    sum(CAST(round(amount * 100) AS bigint)), sum(length(note)), max(day), max(at) FROM t";

#[derive(Clone, Copy)]
enum Loader {
    /// The database's own tool.
    Native,
    Longshore(&'static str),
    /// The stream operator, from another source than a file read in process.
    Through(Route),
}

#[derive(Clone, Copy, Debug)]
enum Route {
    Isolated,
    Command,
    /// A writer that goes on, so the fallback file is synced.
    Fifo,
}

const LOADERS: [Loader; 7] = [
    Loader::Native,
    Loader::Longshore("update"),
    Loader::Longshore("load"),
    Loader::Longshore("stream"),
    Loader::Through(Route::Isolated),
    Loader::Through(Route::Command),
    Loader::Through(Route::Fifo),
];

fn main() {
    let Some([rows, turns]) = bench::start([2_000_000, 3]) else { return };

    let input = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    let totals = write_input(input.path(), rows).unwrap();
    let megabytes = input.path().metadata().unwrap().len() / 1_000_000;
    println!("{rows} rows, {megabytes} MB; the median of {turns} turns\n");
    println!("{:<11}{:<18}{:>9}{:>8}{:>10}", "database", "loader", "seconds", "ratio", "peak MB");

    compare(input.path(), &totals, turns, || Site::new(Backend::Sqlite));
    let cluster = Cluster::private();
    cluster.configure("fsync = on");
    compare(input.path(), &totals, turns, || {
        let site = Site::on(&cluster);
        // No loader should pay for the pages that the one before it left dirty.
        site.db.exec("CHECKPOINT");
        site
    });
}

/// Returns what [`TOTALS`] must give once the file is loaded.
fn write_input(path: &Path, rows: u64) -> std::io::Result<String> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut file = BufWriter::new(File::create(path)?);
    let (mut quantities, mut names, mut cents) = (0, 0, 0);
    let (mut last_day, mut last_at) = (String::new(), String::new());
    writeln!(file, "id,quantity,name,amount,day,at,note")?;
    for id in 1..=rows {
        let (quantity, amount) = (random.u64(..1000), random.u64(..10_000_000));
        let name = format!("item {}", random.u32(..100_000));
        let day =
            format!("{}-{:02}-{:02}", random.u32(2000..2030), random.u8(1..=12), random.u8(1..=28));
        let at =
            format!("{day} {:02}:{:02}:{:02}", random.u8(..24), random.u8(..60), random.u8(..60));
        let note: String = (0..60).map(|_| random.lowercase()).collect();
        writeln!(
            file,
            "{id},{quantity},{name},{}.{:02},{day},{at},{note}",
            amount / 100,
            amount % 100
        )?;
        (quantities, names, cents) = (quantities + quantity, names + name.len(), cents + amount);
        (last_day, last_at) = (last_day.max(day), last_at.max(at));
    }
    file.into_inner()?.sync_all()?;
    let (ids, notes) = (rows * (rows + 1) / 2, rows * 60);
    Ok(format!("{rows}|{ids}|{quantities}|{names}|{cents}|{notes}|{last_day}|{last_at}"))
}

fn compare(input: &Path, totals: &str, turns: u64, new_site: impl Fn() -> Site) {
    let mut samples = LOADERS.map(|_| Vec::new());
    let backend = new_site().db.backend();
    for _ in 0..turns {
        for (loader, samples) in LOADERS.iter().zip(&mut samples) {
            let site = new_site();
            site.db.exec(TABLE);
            samples.push(measure(loader.command(&site, input), 0));
            assert_eq!(site.db.value(TOTALS), totals, "{}", loader.name(backend));
        }
    }
    samples.iter_mut().for_each(|samples| samples.sort_by_key(|sample| sample.time));
    let median = |samples: &[Sample]| samples[samples.len() / 2].time.as_secs_f64();
    for (loader, own) in LOADERS.iter().zip(&samples) {
        let (database, name) = (format!("{backend:?}").to_lowercase(), loader.name(backend));
        let (seconds, ratio) = (median(own), median(own) / median(&samples[0]));
        let peak = own.iter().map(|sample| sample.peak_bytes).max().unwrap() as f64 / 1e6;
        println!("{database:<11}{name:<18}{seconds:>9.2}{ratio:>8.2}{peak:>10.1}");
    }
}

impl Loader {
    fn name(self, backend: Backend) -> String {
        match (self, backend) {
            (Self::Native, Backend::Sqlite) => "sqlite3 .import".to_owned(),
            (Self::Native, _) => r"psql \copy".to_owned(),
            (Self::Longshore(operator), _) => format!("longshore {operator}"),
            (Self::Through(route), _) => format!("  {route:?}").to_lowercase(),
        }
    }

    fn command(self, site: &Site, input: &Path) -> Command {
        let input = input.display();
        match (self, site.db.backend()) {
            (Self::Native, Backend::Sqlite) => {
                let mut sqlite = Command::new("sqlite3");
                sqlite.env("HOME", site.folder()).arg(site.db.name());
                sqlite.arg(format!(".import --csv --skip 1 '{input}' t"));
                sqlite
            }
            (Self::Native, _) => {
                let mut psql = Command::new(postgres_program("psql"));
                psql.env_clear().args(["-X", "-d", &site.db.url(), "-c"]);
                psql.arg(format!(r"\copy t FROM '{input}' (FORMAT csv, HEADER)"));
                psql
            }
            (Self::Longshore(operator), _) => {
                site.job(&format!("operator = '{operator}'\nsource.path = '{input}'"));
                site.attempt().into_command()
            }
            (Self::Through(route), _) => {
                let source = match route {
                    Route::Isolated => format!("path = '{input}', isolate = true"),
                    Route::Command => format!("module = 'pipe', command = ['cat', '{input}']"),
                    Route::Fifo => "module = 'pipe', path = 'fifo', on_restart = 'continue'".into(),
                };
                site.job(&format!("operator = 'stream'\nsource = {{ {source} }}"));
                let Route::Fifo = route else { return site.attempt().into_command() };
                let script =
                    format!("mkfifo fifo; cat '{input}' > fifo & exec \"$0\" run job.toml");
                site.shell(&script).into_command()
            }
        }
    }
}

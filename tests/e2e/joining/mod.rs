//! Several processes, each with its own state directory, that share one run. Whatever happens to them, it ends
//! as one process would have ended it.

/// Makes the tests `NAME::postgres` and `NAME::mysql` of each `fn NAME(site: Site)`.
macro_rules! on_servers {
    ($($name:ident),+) => {$(
        mod $name {
            longshore_tests::on_each_database!(@test $name, postgres, Postgres);
            longshore_tests::on_each_database!(@test $name, mysql, Mysql);
        }
    )+};
}

mod admission;
mod at_random;
mod jobs;
mod ranges;
mod results;
mod takeover;
mod watching;

use longshore_tests::{Backend, Counts, Invocation, Outcome, Process, Site, wait_until};
use serde_json::Value;

const KEYED: &str = "CREATE TABLE t (id integer PRIMARY KEY, amount integer CHECK (amount >= 0))";
const UNKEYED: &str = "CREATE TABLE t (id integer, amount integer CHECK (amount >= 0))";
const GLOB: &str = "source.path = 'in/*.csv'";
/// Its result shows a record that is applied twice, and one that is applied out of its turn.
const FOLDING: &str =
    "apply = [{ mode = 'upsert', set.amount = '(amount * 3 + :amount) % 1000003' }]";

fn postgres() -> Site {
    Site::new(Backend::Postgres)
}

/// Some records do not convert, and some break the CHECK. Each id comes again `ids` records later.
fn record(number: u64, ids: u64) -> (u64, String) {
    let amount = match number % 23 {
        3 => "x".into(),
        5 => "-1".into(),
        _ => number.to_string(),
    };
    (number % ids, amount)
}

/// Every third file has its columns the other way round, so its rejects need another header.
fn write_files(site: &Site, files: u64, each: u64, ids: u64) {
    for file in 0..files {
        let line = |id: &str, amount: &str| match file % 3 {
            2 => format!("{amount},{id}\n"),
            _ => format!("{id},{amount}\n"),
        };
        let records = (file * each..(file + 1) * each).map(|number| record(number, ids));
        let lines: String = records.map(|(id, amount)| line(&id.to_string(), &amount)).collect();
        site.write(&format!("in/{file:04}.csv"), line("id", "amount") + &lines);
    }
}

/// Six files of ten records, and a job with these keys.
fn set_up(site: &Site, table: &str, keys: &str) {
    site.db.exec(table);
    write_files(site, 6, 10, 25);
    site.job(&format!("{GLOB}\n{keys}"));
}

/// `longshore` with the state directory of the host `number`.
fn on_host(site: &Site, number: usize, arguments: &[&str]) -> Invocation {
    site.bare_command().arg("--state-dir").arg(site.path(&format!("host{number}"))).args(arguments)
}

/// One that is not taken for dead, however long it is frozen.
fn loader(site: &Site, number: usize) -> Invocation {
    leasing_for(site, number, "3600")
}

fn leasing_for(site: &Site, number: usize, seconds: &str) -> Invocation {
    on_host(site, number, &["run", "job.toml", "--json", "--join", "--lease-seconds", seconds])
}

/// What the database says of the job. It is null until there is a run.
fn standing(site: &Site) -> Value {
    let status =
        on_host(site, 99, &["status", "job", "--json", "--database", &site.db.url()]).finish();
    if status.status.success() { status.json() } else { Value::Null }
}

/// The records that each loader has committed.
fn shares(standing: &Value) -> Vec<u64> {
    let loaders = standing["loaders"].as_array().into_iter().flatten();
    loaders.map(|it| it["read"].as_u64().unwrap()).collect()
}

/// Starts a loader, and returns once it has found the open run.
fn following(site: &Site, number: usize) -> Process {
    let mut process = loader(site, number).spawn();
    wait_until("it has found the run", || {
        let status = on_host(site, number, &["status", "job", "--json"]).finish();
        process.has_ended() || (status.status.success() && !status.json()["run"].is_null())
    });
    process
}

/// The lead stands still in an early lane, until another loader has read past it.
fn run_on_two(site: &Site) -> [Outcome; 2] {
    let mut lead = loader(site, 1).stop_at("after:acquisition:commit:lease#2");
    let mut other = loader(site, 2).spawn();
    wait_until("the other has read", || {
        other.has_ended() || shares(&standing(site)).get(1).is_some_and(|read| *read > 0)
    });
    lead.wake();
    [lead.wait(), other.wait()]
}

/// All that a user can see of a finished load.
#[derive(Debug, PartialEq)]
struct Loaded {
    rows: Vec<String>,
    counts: Counts,
    rejects: Vec<String>,
    /// Each file's name, records and rejects.
    deliveries: Vec<String>,
    tables: Vec<String>,
}

impl Loaded {
    /// What one undisturbed process makes of what `set_up` gives it.
    fn alone(like: &Site, set_up: impl Fn(&Site)) -> Self {
        let site = like.another();
        set_up(&site);
        let outcome = site.run();
        assert_eq!(outcome.report().state, "finished", "{outcome}");
        Self::at(&site)
    }

    #[track_caller]
    fn at(site: &Site) -> Self {
        let loads =
            on_host(site, 99, &["loads", "--database", &site.db.url(), "--table", "t", "--json"]);
        let delivery = |it: &Value| format!("{} {} {}", it["path"], it["records"], it["rejected"]);
        let mut deliveries: Vec<_> =
            loads.finish().exits(0).json_lines().iter().map(delivery).collect();
        deliveries.sort();
        let status = standing(site);
        assert_eq!(status["state"], "finished", "{status}");
        let rejects =
            ["t_ET", "t_UV"].into_iter().filter(|it| site.db.has_table(it)).flat_map(|table| {
                site.db.rows(&format!(
                    "SELECT record_no, source, line_no, code, record FROM {table} ORDER BY 1, 4"
                ))
            });
        Self {
            rows: site.db.rows("SELECT id, amount FROM t ORDER BY 1, 2"),
            counts: serde_json::from_value(status).unwrap(),
            rejects: rejects.collect(),
            deliveries,
            tables: site.db.tables(),
        }
    }
}

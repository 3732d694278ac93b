//! Times Longshore beside `psql \copy`, into a distributed table of the cluster that
//! `LONGSHORE_TEST_CITUS_URL` names.
//!
//! `cargo bench -p longshore-tests --bench citus -- [ROWS [TURNS]]`; the defaults are 2,000,000 and 3.

use longshore_tests::bench::{self, Input, Shape, Store, measure};
use longshore_tests::{Site, citus, postgres_program};
use std::process::Command;

/// Citus's own default.
const SHARDS: u32 = 32;

/// Each with its job's keys, its input, and the case that it is compared with.
const CASES: [(&str, Option<&str>, Shape, usize); 6] = [
    ("psql \\copy", None, Shape::Ordered, 0),
    ("stream", Some("operator = 'stream'"), Shape::Ordered, 0),
    ("update", Some(""), Shape::Ordered, 0),
    ("update, staged", Some("route = 'staged'"), Shape::Ordered, 0),
    ("stream, 5% bad", Some("operator = 'stream'"), Shape::Spoiled, 1),
    ("update, 5% bad", Some(""), Shape::Spoiled, 2),
];

fn main() {
    let Some([rows, turns]) = bench::start([2_000_000, 3]) else { return };
    if std::env::var_os(citus::URL).is_none() {
        return println!("SKIPPED: {} is not set.", citus::URL);
    }
    let (store, mut times) = (Store::open(), CASES.map(|_| Vec::new()));
    for turn in 0..turns as usize {
        for at in (turn..turn + CASES.len()).map(|it| it % CASES.len()) {
            let (name, keys, shape, _) = CASES[at];
            let (site, input) = (Site::on_citus(), store.input(shape, 1..=rows));
            site.db.exec(&input.table());
            site.db.exec(&format!(
                "SELECT create_distributed_table('t', 'id', shard_count => {SHARDS})"
            ));
            let command = command(keys, &site, &input);
            site.db.exec("SELECT run_command_on_all_nodes('CHECKPOINT')");
            times[at]
                .push(measure(command, if input.has_rejects() { 4 } else { 0 }).time.as_secs_f64());
            input.check(&site.db, 0..0, name);
        }
    }
    let medians = times.each_ref().map(|times| bench::median(times.iter().copied()));
    println!(
        "{rows} rows, {SHARDS} shards on {} workers; the median of {turns} turns",
        citus::workers().len()
    );
    for (at, (name, _, _, base)) in CASES.into_iter().enumerate() {
        let (seconds, ratio) = (medians[at], medians[at] / medians[base]);
        println!(
            "{name:<16}{seconds:>7.2} s{ratio:>6.2} of {:<12}{:.2?}",
            CASES[base].0, times[at]
        );
    }
}

fn command(keys: Option<&str>, site: &Site, input: &Input) -> Command {
    let Some(keys) = keys else {
        let copy = format!("\\copy t FROM '{}' (FORMAT csv, HEADER)", input.path().display());
        let mut psql = Command::new(postgres_program("psql"));
        psql.args(["-X", "-q", "-c", &copy, &site.db.url()]);
        return psql;
    };
    site.job(&format!("error_limit = {}\n{keys}\nsource.path = {:?}", input.rows(), input.path()));
    site.attempt().into_command()
}

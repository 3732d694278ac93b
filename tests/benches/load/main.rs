//! Times Longshore beside its peers and beside plain SQL, with default settings and durable commits.
//!
//! `cargo bench -p longshore-tests --bench load -- [ROWS [TURNS]] [WORD…]`; the defaults are
//! 2,000,000 rows, 3 turns and every case. The loaders take turns, each into a new database.
//!
//! | word | effect |
//! | --- | --- |
//! | a name in `cases::ALL` or `SPECIAL` | runs only the cases that are named |
//! | `sqlite`, `postgres`, `mysql` | uses only that database |
//! | `no-peers` | leaves out the other loaders, but for the one that the ratios are to |
//! | `no-limits` | leaves out plain SQL with prepared files |
//!
//! `LONGSHORE_BIN` names the binary, and `LONGSHORE_BENCH_INPUTS` a folder that keeps the inputs
//! for later runs. Peers are looked for on `PATH`.

mod cases;
mod comparison;
mod figures;
mod limit;
mod loader;
mod peer;
mod setting;
mod special;
mod start;

use longshore_tests::bench::{self, Store};
use longshore_tests::{Backend, Cluster};
use setting::Setting;

type Special = fn(&Setting);

/// The cases that measure in a way of their own.
const SPECIAL: [(&str, Special); 4] = [
    ("small", special::small),
    ("reading", special::reading),
    ("restart", special::restart),
    ("table", special::table),
];

const BACKENDS: [(&str, Backend); 3] =
    [("sqlite", Backend::Sqlite), ("postgres", Backend::Postgres), ("mysql", Backend::Mysql)];

fn main() {
    let Some([rows, turns]) = bench::start([2_000_000, 3]) else { return };
    let words: Vec<_> = std::env::args().skip(1).collect();
    let has = |word: &str| words.iter().any(|it| it == word);
    let cases: Vec<_> = cases::ALL.iter().map(|it| it.0).chain(SPECIAL.map(|it| it.0)).collect();
    let known = [&cases[..], &BACKENDS.map(|it| it.0), &["no-peers", "no-limits"]].concat();
    for word in words.iter().filter(|it| it.starts_with(char::is_alphabetic)) {
        assert!(known.contains(&word.as_str()), "{word} is none of {}", known.join(", "));
    }
    let is_chosen = |case: &str| has(case) || !cases.iter().any(|it| has(it));
    let any_backend = BACKENDS.iter().any(|it| has(it.0));
    let setting = Setting {
        rows,
        turns,
        backends: BACKENDS.iter().filter(|it| has(it.0) || !any_backend).map(|it| it.1).collect(),
        peers: !has("no-peers"),
        limits: !has("no-limits"),
        store: Store::open(),
        cluster: Cluster::private(),
        mysql: Default::default(),
    };
    setting.cluster.configure("fsync = on");
    println!("{rows} rows; medians of {turns} turns. {}", figures::LEGEND);
    let chosen = cases::ALL.iter().filter(|it| is_chosen(it.0));
    comparison::run(&setting, chosen.flat_map(|it| it.1(&setting)).collect());
    SPECIAL.iter().filter(|it| is_chosen(it.0)).for_each(|it| it.1(&setting));
}

//! The swap route: a successor is filled unseen, and takes the target's place.

mod others;
mod records;
mod restarts;
mod tables;

use longshore_tests::{Backend, Outcome, Site, assert_same_rows, where_tables_are_swapped};

const KEYED: &str =
    "CREATE TABLE t (id integer PRIMARY KEY, note text NOT NULL CHECK (note <> 'bad'));
    CREATE INDEX by_note ON t (note)";
const REPLACE: &str = "apply = [{ mode = 'replace' }]";
const OLD_ROWS: &str = "INSERT INTO t VALUES (-1, 'old'), (-2, 'old')";

/// The crash point between the successor's last commit and the swap.
const COMPLETE: &str = "after:application:commit:complete";

/// A job that asks for the swap route, to load `csv` into the table that `definition` makes.
fn set_up(site: &Site, definition: &str, csv: &str, keys: &str) {
    site.db.exec(definition);
    site.write("in.csv", csv);
    site.job(&format!("route = 'swap'\n{keys}"));
}

/// Another site, where the same load has gone by the staged route.
fn staged_twin(site: &Site, definition: &str, csv: &str, keys: &str) -> (Site, Outcome) {
    let twin = site.another();
    set_up(&twin, definition, csv, keys);
    twin.job(&format!("route = 'staged'\n{keys}"));
    let outcome = twin.run();
    assert_eq!(route(&outcome), "staged");
    (twin, outcome)
}

/// Its name, without the number of connections.
fn route(outcome: &Outcome) -> String {
    outcome.route().split(' ').next().unwrap().to_owned()
}

/// Changes when `t` is swapped, and not when it is emptied or filled.
fn storage(site: &Site) -> String {
    site.db.value(match site.db.backend() {
        Backend::Sqlite => "SELECT rootpage FROM sqlite_schema WHERE name = 't'",
        _ => "SELECT 't'::regclass::oid",
    })
}

/// Runs the job, which must swap `t`.
#[track_caller]
fn swapped(site: &Site) -> Outcome {
    let (before, outcome) = (storage(site), site.run());
    assert!(route(&outcome) == "swap" && storage(site) != before, "t was not swapped\n{outcome}");
    outcome
}

/// Definitions, rows, sequences, rejects and leftover tables are all as the twin has them.
#[track_caller]
fn assert_alike(site: &Site, twin: &Site, what: &str) {
    let [found, expected] = [site, twin].map(|it| {
        let mut lines = it.db.dump(true);
        lines.sort();
        lines
    });
    assert_same_rows(&found, &expected, what);
    assert_eq!(site.db.tables(), twin.db.tables(), "{what}");
    if twin.db.has_table("t_ET") {
        assert_same_rows(&site.rejects("t"), &twin.rejects("t"), what);
    }
}

/// Keys out of order, with duplicates, a refused first of two, and records that do not convert.
fn untidy_csv(count: u64) -> String {
    let record = |n: u64| match n % 12 {
        3 => format!("{},again {n}\n", (n - 2) * 7919 % 100_003),
        5 if n % 600 == 5 => format!("{0},bad\n{0},\"after\nbad\"\n", n * 7919 % 100_003),
        8 => format!("x{n},no number\n"),
        _ => format!("{},note {n}\n", n * 7919 % 100_003),
    };
    "id,note\n".to_owned() + &(1..=count).map(record).collect::<String>()
}

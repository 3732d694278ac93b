//! Taking only what is new, night after night.

use super::*;
use longshore_tests::Outcome;

from_each_source!(rows_that_share_a_value_or_commit_late_come_once);

pub const LATE: &str = "incremental = 'at'\nlookback = '15m'";
const UPSERT: &str = "apply = [{ mode = 'upsert', key = ['id'] }]";

/// Makes the source's table, and a site whose job inserts it into one with no key.
pub fn nightly(origin: &Origin, id: &str, keys: &str) -> Site {
    let moment = match origin.backend() {
        Some(Backend::Postgres) => "timestamptz",
        Some(Backend::Mysql) => "timestamp(6) NULL",
        Some(_) => "timestamp",
        None => "datetime2",
    };
    origin.exec(&format!("CREATE TABLE $T (id {id}, at {moment}, note varchar(9))"));
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (id integer, at text, note text)");
    site.job(&origin.source(keys));
    site
}

/// Adds a row for each id and time of day.
pub fn add(origin: &Origin, rows: &[(u64, &str)]) {
    origin.insert(rows.iter().map(|(id, time)| format!("{id}, '2020-03-01 {time}', 'a'")));
}

pub fn ids(site: &Site) -> String {
    site.db.rows("SELECT id FROM t ORDER BY id").join(" ")
}

fn run(site: &Site, flag: &str) -> Outcome {
    site.attempt().arg(flag).finish()
}

/// A site whose job has loaded the rows 1 and 2 of a table with a key.
fn after_a_night() -> (Origin, Site) {
    let origin = Origin::sqlite();
    let site = nightly(&origin, "integer PRIMARY KEY", LATE);
    add(&origin, &[(1, "09:00:00"), (2, "10:00:00")]);
    site.run().exits(0);
    (origin, site)
}

pub fn rows_that_share_a_value_or_commit_late_come_once(origin: Origin) {
    let site = nightly(&origin, "int", LATE);
    assert_eq!(site.run().exits(0).counts().read, 0);
    add(&origin, &[(1, "09:00:00"), (2, "09:50:00.5"), (3, "10:00:00.25"), (3, "10:00:00.25")]);
    site.run().exits(0);

    add(&origin, &[(3, "10:00:00.25"), (4, "10:00:00.25"), (5, "09:45:00.25"), (6, "10:10:00")]);
    assert_eq!(site.run().exits(0).counts().read, 4);
    assert_eq!(site.run().exits(0).counts().read, 0);
    // A longer lookback must not reach rows that are no longer remembered.
    site.job(&origin.source("incremental = 'at'\nlookback = '1d'"));
    add(&origin, &[(7, "09:56:00")]);
    assert_eq!(site.run().exits(0).counts().read, 1);
    assert_eq!(site.run().exits(0).counts().read, 0);

    assert_eq!(ids(&site), "1 2 3 3 3 4 5 6 7");
}

#[test]
fn numbers_of_each_type_look_back_by_a_number() {
    for (origin, kind) in [
        (Origin::sqlite(), "real"),
        (Origin::postgres(), "float8"),
        (Origin::postgres(), "numeric(9, 2)"),
        (Origin::mysql(), "bigint unsigned"),
    ] {
        let site = nightly(&origin, kind, "incremental = 'id'\nlookback = 10");
        for night in [[2, 9], [5, 100], [90, 99]] {
            add(&origin, &night.map(|id| (id, "10:00:00")));
            assert_eq!(site.run().exits(0).counts().read, 2, "{kind}");
        }
    }
}

#[test]
fn a_row_that_changes_at_the_same_value_is_upserted_and_never_inserted_again() {
    let (origin, inserted) = after_a_night();
    let upserted = Site::new(Backend::Postgres);
    upserted.db.exec("CREATE TABLE t (id integer PRIMARY KEY, at timestamp, note text)");
    upserted.job(&format!("{UPSERT}\n{}", origin.source(LATE)));
    upserted.run().exits(0);
    origin.exec("UPDATE $T SET note = 'b' WHERE id = 2");

    assert_eq!(inserted.run().exits(0).counts().read, 0);
    assert_eq!(upserted.run().exits(0).counts().read, 1);

    assert_eq!(upserted.db.rows("SELECT note FROM t ORDER BY id"), ["a", "b"]);
}

#[test]
fn without_a_key_a_changed_row_is_in_doubt_and_a_new_column_is_not() {
    let origin = Origin::sqlite();
    let site = nightly(&origin, "int", LATE);
    add(&origin, &[(1, "10:00:00")]);
    site.run().exits(0);
    origin.exec("ALTER TABLE $T ADD more int DEFAULT 1");
    site.db.exec("ALTER TABLE t ADD more int");
    assert_eq!(site.run().exits(0).counts().read, 0);

    origin.exec("UPDATE $T SET note = 'b'");
    site.run().exits(8).says("had no key to tell which");

    site.job(&origin.source(&format!("{LATE}\nkey = []")));
    site.run().exits(0);
    assert_eq!(ids(&site), "1 1");
}

#[test]
fn a_row_from_the_far_future_hides_no_others() {
    let (origin, site) = after_a_night();
    origin.exec("INSERT INTO $T VALUES (3, '9999-12-31 00:00:00', 'a')");
    site.run().exits(0);
    add(&origin, &[(4, "11:00:00")]);

    site.run().exits(0);

    assert_eq!(ids(&site), "1 2 3 4");
}

#[test]
fn what_could_lose_rows_is_refused() {
    let (origin, site) = after_a_night();
    let query = format!("{LATE}\nquery = 'SELECT * FROM s'");
    for (job, keys, message) in [
        ("apply = [{ mode = 'replace' }]", LATE, "would delete all the others"),
        ("apply = [{ mode = 'sync', key = ['id'] }]", LATE, "would delete all the others"),
        ("", "incremental = 'id'", "was at in the job's last run"),
        ("", &query, "same_source = true"),
        ("", "incremental = 'at'\nlookback = 15", "it is a duration"),
        ("", "incremental = 'at'\nlookback = '-1h'", "is not negative"),
        ("", "lookback = '1h'", "needs `incremental`"),
    ] {
        site.job(&format!("{job}\n{}", origin.source(keys)));
        site.run().exits(8).says(message);
    }
    for (column, message) in [("note", "neither a number nor"), ("when", "but the columns are")] {
        site.job(&origin.source(&format!("incremental = '{column}'")));
        run(&site, "--again").exits(8).says(message);
    }
    site.job(&origin.source(&format!("{query}\nsame_source = true")));
    for (at, message) in [("NULL", "holds NULL"), ("1583056800", "both numbers and")] {
        origin.exec(&format!("REPLACE INTO $T VALUES (3, {at}, 'a')"));
        site.run().exits(8).says(message);
    }

    origin.exec("UPDATE $T SET at = '2020-03-01 10:00:00' WHERE id = 3");
    site.run().exits(0);
    assert_eq!(ids(&site), "1 2 3");
}

#[test]
fn an_incremental_source_passes_the_test_of_modules() {
    let (origin, site) = after_a_night();
    add(&origin, &[(3, "10:00:00"), (4, "10:05:00")]);
    let url = format!("url={}", origin.url());
    let options = ["-o", &url, "-o", "table=s", "-o", "incremental=at", "-o", "lookback=1m"];

    site.command(&["modules", "test", "sql"]).args(&options).finish().exits(0).says("keeps state");
}

#[test]
fn an_emptied_target_is_in_doubt() {
    let (origin, site) = after_a_night();
    site.db.exec("DELETE FROM t");
    site.run().exits(8).says("has been emptied");
    run(&site, "--again").exits(0);
    assert_eq!(ids(&site), "1 2");

    site.db.exec("DELETE FROM t");
    add(&origin, &[(3, "11:00:00")]);
    run(&site, "--skip-repeats").exits(0);
    assert_eq!(ids(&site), "3");
}

#[test]
fn a_dry_run_takes_nothing_and_a_reject_is_taken() {
    let (origin, site) = after_a_night();
    site.db.exec("CREATE UNIQUE INDEX one ON t (at)");
    add(&origin, &[(3, "10:00:00"), (4, "10:01:00")]);

    assert_eq!(run(&site, "--dry-run").counts().read, 2);
    assert_eq!(site.run().exits(4).counts().read, 2);
    assert_eq!(site.run().exits(0).counts().read, 0);

    assert_eq!(ids(&site), "1 2 4");
}

#[test]
fn require_new_refuses_a_night_with_no_new_row_before_any_step() {
    let (origin, site) = after_a_night();
    run(&site, "--require-new").exits(8).says("nothing is new");
    add(&origin, &[(3, "10:00:00")]);
    assert_eq!(run(&site, "--require-new").exits(0).counts().read, 1);

    let load = origin.source(LATE).replace("[source]", "[step.source]");
    let steps = format!(
        "database.url = '{}'\n[[step]]\nsql = ['DELETE FROM t']\n\
         [[step]]\nname = 'load'\napply = [{{ table = 't' }}]\n{load}",
        site.db.url()
    );
    site.write("job.toml", steps);
    site.run().exits(0);
    run(&site, "--require-new").exits(8).says("nothing is new");
    assert_eq!(ids(&site), "1 2 3");
    add(&origin, &[(4, "10:00:00")]);
    run(&site, "--require-new").exits(0);
    assert_eq!(ids(&site), "4");
}

#[test]
fn past_the_limit_of_remembered_rows_an_insert_is_refused_and_an_upsert_goes_on() {
    let origin = Origin::sqlite();
    let site = nightly(&origin, "integer PRIMARY KEY", LATE);
    origin.exec(
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40001)
         INSERT INTO $T SELECT i, '2020-03-01 10:00:00', 'a' FROM n",
    );
    site.run().exits(8).says("more than 40,000");
    assert_eq!(site.db.count("t"), 0);

    site.db.exec("CREATE UNIQUE INDEX one ON t (id)");
    site.job(&format!("checkpoint.rows = 39000\n{UPSERT}\n{}", origin.source(LATE)));
    site.attempt().crash_at(&crate::after_checkpoint(1));
    site.run().exits(0);
    add(&origin, &[(0, "10:00:00")]);
    site.run().exits(0);
    assert_eq!(site.db.count("t"), 40_002);

    site.job(&origin.source(LATE));
    site.run().exits(8).says("too many to remember");
}

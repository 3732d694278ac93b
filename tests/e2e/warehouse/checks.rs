//! What is checked before a load commits.

use super::night;
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    a_failed_check_undoes_the_load_and_shows_its_first_rows,
    a_check_that_is_no_query_or_that_writes_is_refused,
    a_check_needs_a_load_that_commits_once,
    a_share_of_rejects_is_taken_of_all_the_records,
);

const CHECK: &str = "[[check]]\nname = 'no negative stock'\nsql = 'SELECT id, qty FROM t WHERE qty < 0 ORDER BY id;'";

fn set_up(site: &Site, keys: &str) {
    site.db
        .exec("CREATE TABLE t (id integer PRIMARY KEY, qty integer); INSERT INTO t VALUES (0, 0)");
    site.write("in.csv", "id,qty\n1,1\n");
    site.job(keys);
}

fn a_failed_check_undoes_the_load_and_shows_its_first_rows(site: Site) {
    for route in ["auto", "staged", "overlapped", "swap"] {
        let site = site.another();
        set_up(&site, &format!("route = '{route}'\n{CHECK}"));
        let csv = (1..=9).fold("id,qty\n".to_owned(), |csv, id| csv + &format!("{id},-{id}\n"));

        let paused = night(&site, &csv).exits(12).says("--from-start");

        let error =
            paused.json()["error"].as_str().unwrap().replace("id = ", "").replace("qty = ", "");
        assert!(error.ends_with("stock\" failed, with these rows:\n  1, -1\n  2, -2\n  3, -3\n  4, -4\n  5, -5\n  and more"), "{error}");
        assert_eq!((site.status().state.as_str(), site.db.count("t")), ("paused", 1));
        night(&site, "id,qty\n1,1\n").exits(12).says("no negative stock");
        site.attempt().arg("--from-start").finish().exits(0);
        assert_eq!(site.db.rows("SELECT id, qty FROM t ORDER BY id"), ["0|0", "1|1"]);
    }
}

fn a_check_that_is_no_query_or_that_writes_is_refused(site: Site) {
    set_up(&site, "");
    let cases = [
        ("DELETE FROM t", "not a query"),
        ("", "one query"),
        ("SELECT 1; DELETE FROM t", "one query"),
        ("WITH gone AS (DELETE FROM t RETURNING id) SELECT * FROM gone", "may only read"),
        ("SELECT * INTO copy FROM t", "may only read"),
        ("SELECT nothing_like_it FROM t", "nothing_like_it"),
    ];
    for (sql, why) in cases {
        site.job(&format!("check = [{{ sql = '{sql}' }}]"));

        site.command(&["check", "job.toml"]).finish().exits(8).says(why).says("job.toml:");
        site.run().exits(8).says(why);
    }
    assert_eq!(site.db.count("t"), 1);
}

#[test]
fn a_check_cannot_write_through_a_function() {
    let site = Site::new(Backend::Postgres);
    set_up(&site, "check = [{ sql = 'SELECT 1 WHERE wipe() IS NULL' }]");
    site.db
        .exec("CREATE FUNCTION wipe() RETURNS integer LANGUAGE sql AS 'DELETE FROM t; SELECT 1'");

    site.command(&["check", "job.toml"]).finish().exits(8).says("read-only");
    site.run().exits(12).says("read-only");

    assert_eq!(site.db.rows("SELECT id FROM t"), ["0"]);
}

fn a_check_needs_a_load_that_commits_once(site: Site) {
    set_up(&site, "");
    for keys in ["operator = 'stream'", "commit = 'checkpointed'"] {
        site.job(&format!("{keys}\n{CHECK}"));

        site.run().exits(8).says("commits once");
    }
}

fn a_share_of_rejects_is_taken_of_all_the_records(site: Site) {
    // The first records are the bad ones: two that do not convert, and one that the table refuses.
    let csv = (1..=197)
        .fold("id,qty\n-1,x\n0,0\n-2,x\n".to_owned(), |csv, id| csv + &format!("{id},1\n"));
    for keys in ["", "checkpoint.rows = 5", "checkpoint.rows = 5\nroute = 'overlapped'"] {
        let site = site.another();
        set_up(&site, &format!("error_limit = '1.4%'\n{keys}"));

        night(&site, &csv).exits(12).says("error_limit of 1.4%, with 3 of 200 records rejected");

        assert_eq!(site.db.count("t"), 1);
        site.job(&format!("error_limit = '1.5%'\n{keys}"));
        assert_eq!(site.run().exits(4).counts().inserted, 197);
    }
    site.job("error_limit = '1%'\noperator = 'stream'");
    site.run().exits(8).says("give a count");
}

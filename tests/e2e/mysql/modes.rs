//! Each mode on a second night, first as a dry run.

use super::{codes, load, with_table};
use longshore_tests::Site;

/// The dry run has the real one's counts, and leaves nothing.
#[track_caller]
fn night(site: &Site, csv: &str, status: i32) -> Vec<String> {
    let rows = || site.db.rows("SELECT * FROM t ORDER BY 1, 2");
    let before = (site.db.tables(), rows());
    site.write("in.csv", csv);
    let dry = site.attempt().arg("--dry-run").finish().exits(status).counts();
    assert_eq!((site.db.tables(), rows()), before);
    assert_eq!(site.run().exits(status).counts(), dry);
    rows()
}

#[test]
fn each_mode_changes_the_rows_that_it_should() {
    for (keys, status, expected) in [
        ("apply = [{ mode = 'insert' }]", 4, &["1|a", "2|b", "3|c", "4|d"][..]),
        ("apply = [{ mode = 'upsert' }]", 0, &["1|a", "2|B", "3|c", "4|d"]),
        ("apply = [{ mode = 'update' }]", 4, &["1|a", "2|B", "3|c"]),
        ("apply = [{ mode = 'delete' }]", 4, &["3|c"]),
        ("apply = [{ mode = 'replace' }]", 0, &["1|a", "2|B", "4|d"]),
        ("apply = [{ mode = 'sync', when = ':id < 9' }]", 0, &["1|a", "2|B", "4|d"]),
        (
            "error_limit = 9\napply = [{ mode = 'sync', scope = 't.id > 1 AND id <> 3' }]",
            4,
            &["1|a", "2|B", "3|c", "4|d"],
        ),
        (
            "operator = 'stream'\nguard = true\napply = [{ mode = 'upsert' }]",
            0,
            &["1|a", "2|B", "3|c", "4|d"],
        ),
    ] {
        let site = with_table("id integer PRIMARY KEY, name varchar(9) COLLATE utf8mb4_general_ci");
        site.db.exec("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')");
        site.job(keys);

        assert_eq!(night(&site, "id,name\n1,a\n2,B\n4,d\n", status), expected, "{keys}");
        site.db.exec("DELETE FROM t");
    }
}

#[test]
fn history_closes_and_opens_periods() {
    let site = with_table("id integer, since date, till date, city text, PRIMARY KEY (id, since)");
    site.job("apply = [{ mode = 'history', key = ['id'], history = { from = 'since', to = 'till', at = ':at' } }]");
    night(&site, "id,city,at\n1,Oslo,2026-01-01\n2,Rome,2026-01-01\n", 0);

    let rows =
        night(&site, "id,city,at\n1,Bern,2026-01-02\n1,Oslo,2026-01-03\n2,Rome,2026-01-03\n", 0);

    let periods =
        ["1|2026-01-01|2026-01-02|Oslo", "1|2026-01-02|2026-01-03|Bern", "1|2026-01-03|NULL|Oslo"];
    assert_eq!(rows, [&periods[..], &["2|2026-01-01|NULL|Rome"]].concat());
}

#[test]
fn the_load_operator_discards_only_records_that_are_equal_to_their_last_byte() {
    let site = with_table("id integer, note longtext COLLATE utf8mb4_general_ci");
    site.job("operator = 'load'");
    let long = "x".repeat(1_100_000);

    let rows = night(&site, &format!("id,note\n1,{long}a\n1,{long}b\n1,{long}a\n2,a\n2,A\n"), 0);

    assert_eq!(rows.len(), 4);
}

#[test]
fn rejects_are_listed_and_written_back() {
    let site = with_table("id integer PRIMARY KEY, n integer CHECK (n > 0)");
    site.job("");
    load(&site, "id,n\n1,1\n2,x\n3,0\n").exits(4);

    site.command(&["rejects", "job"]).finish().exits(0).says("invalid_integer").says("check");
    site.command(&["rejects", "job", "--export", "back.csv"]).finish().exits(0);

    assert_eq!(codes(&site), ["2|invalid_integer", "3|check"]);
    assert_eq!(std::fs::read_to_string(site.path("back.csv")).unwrap(), "id,n\n2,x\n3,0\n");
}

#[test]
fn a_failed_check_takes_back_all_steps_and_a_release_frees_the_tables() {
    let site = with_table("id integer PRIMARY KEY");
    site.db.exec("CREATE TABLE notes (n integer)");
    site.write("in.csv", "id\n1\n-2\n");
    site.write(
        "job.toml",
        format!(
            "commit = 'together'\ndatabase.url = '{}'
             check = [{{ name = 'positive', sql = 'SELECT id FROM t WHERE id < 0' }}]
             [[step]]\nsource.path = 'in.csv'\napply = [{{ table = 't' }}]
             [[step]]\nsql = ['INSERT INTO notes SELECT count(*) FROM t']",
            site.db.url()
        ),
    );

    site.run().exits(12).says("id = -2");
    assert_eq!(
        (site.db.count("t"), site.db.count("notes"), &*site.status().state),
        (0, 0, "paused")
    );
    site.command(&["release", "job"]).finish().exits(0);
    crate::assert_tables(&site, &["notes", "t"]);
    load(&site, "id\n1\n2\n").exits(0);

    assert_eq!(site.db.rows("SELECT n FROM notes"), ["2"]);
}

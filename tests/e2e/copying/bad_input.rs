//! Values that the target cannot hold, keys that the source breaks, and names that collide.

use super::{assert_refused, copy, rejects, source, sqlite};
use longshore_tests::{Backend, Site};

longshore_tests::on_mysql_too!(
    a_foreign_key_that_the_source_breaks_is_reported_and_the_rest_finishes
);

fn a_foreign_key_that_the_source_breaks_is_reported_and_the_rest_finishes(site: Site) {
    let from = sqlite(
        "PRAGMA foreign_keys = OFF; CREATE TABLE up (id integer PRIMARY KEY);
         CREATE TABLE a (id integer PRIMARY KEY, up integer REFERENCES up);
         CREATE TABLE b (id integer PRIMARY KEY, up integer REFERENCES up);
         INSERT INTO up VALUES (1); INSERT INTO a VALUES (1, 1), (2, 77), (3, 77), (4, NULL); INSERT INTO b VALUES (1, 1)",
    );

    let outcome = copy(&from, &site).arg("--verify").finish().exits(4).json();

    let problem = "the foreign key from a (up) to up is broken by 2 rows of the source, such as one with 77; it holds for new rows";
    assert_eq!(outcome["copy"]["problems"], serde_json::json!([problem]));
    assert_eq!((&outcome["state"], site.db.count("a")), (&"finished".into(), 4));
    let checking =
        if site.db.backend() == Backend::Sqlite { "PRAGMA foreign_keys = ON;" } else { "" };
    for table in ["a", "b"] {
        assert_refused(&site, &format!("{checking} INSERT INTO {table} (up) VALUES (5)"));
    }
}

#[test]
fn a_value_that_the_target_cannot_hold_is_a_reject_with_its_table_and_key() {
    let from = sqlite(
        "CREATE TABLE t (id integer PRIMARY KEY, n integer, note text, day date);
         INSERT INTO t VALUES (1, 1, 'fine', NULL), (2, 'two', 'x', NULL), (3, 3, 'a' || char(0), NULL), (4, '', 'x', NULL),
             (5, 5.5, 'x', NULL), (6, 6, CAST(x'ff' AS text), NULL), (7, 7, 'x', '2021-02-30'), (8, 8, '', '2021-02-28');
         CREATE TABLE named (name text PRIMARY KEY, n integer); INSERT INTO named VALUES (NULL, 1), ('a', 2)",
    );
    let site = Site::new(Backend::Postgres);

    let counts = copy(&from, &site).finish().exits(4).counts();

    assert_eq!((counts.read, counts.inserted, counts.rejected), (10, 3, 7));
    let expected = [
        "named|name = NULL|name",
        "t|id = 2|n",
        "t|id = 3|note",
        "t|id = 4|n",
        "t|id = 5|n",
        "t|id = 6|note",
        "t|id = 7|day",
    ];
    assert_eq!(rejects(&site), expected);
    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["1", "8"]);

    from.db.exec(
        "UPDATE t SET n = id, note = 'mended', day = NULL; DELETE FROM named WHERE name IS NULL",
    );
    copy(&from, &site).args(&["--mode", "sync", "--verify"]).finish().exits(0);
    assert_eq!(site.db.count("t"), 8);
}

#[test]
fn a_nul_is_kept_where_the_target_can_hold_it() {
    let (from, site) = (
        sqlite("CREATE TABLE t (note text); INSERT INTO t VALUES ('a' || char(0) || 'b')"),
        Site::new(Backend::Mysql),
    );

    copy(&from, &site).arg("--verify").finish().exits(0);

    assert_eq!(site.db.value("SELECT hex(note) FROM t"), "610062");
}

#[test]
fn past_the_error_limit_it_pauses_and_goes_on_once_the_source_is_mended() {
    let from = sqlite(
        "CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t VALUES (1, 1), (2, 'two')",
    );
    let site = Site::new(Backend::Postgres);
    let run = || copy(&from, &site).args(&["--error-limit", "0"]).finish();

    run().exits(12).says("error_limit");
    assert_eq!(rejects(&site), ["t|id = 2|n"]);
    run().exits(12);
    from.db.exec("UPDATE t SET n = 2 WHERE id = 2");
    run().exits(0);

    assert_eq!(site.db.rows("SELECT * FROM t ORDER BY id"), ["1|1", "2|2"]);
    crate::assert_tables(&site, &["t"]);
}

#[test]
fn two_keys_that_become_one_are_reported() {
    let from = sqlite(
        "CREATE TABLE t (day date UNIQUE); INSERT INTO t VALUES ('2020-01-01'), ('2020-01-01 00:00:00')",
    );
    let site = Site::new(Backend::Postgres);

    copy(&from, &site).finish().exits(4).says("the unique key t_day_key of t was not made");

    assert_eq!(site.db.count("t"), 2);
}

#[test]
fn names_that_collide_are_refused_before_any_change() {
    let long = "n".repeat(63);
    let cases = [
        (
            Backend::Postgres,
            "CREATE TABLE \"T\" (a int); CREATE TABLE t (a int)".into(),
            Backend::Sqlite,
            "T and t",
        ),
        (
            Backend::Postgres,
            "CREATE TABLE t (a int, \"A\" int)".into(),
            Backend::Mysql,
            "columns a and A of t",
        ),
        (
            Backend::Postgres,
            "CREATE SCHEMA s; CREATE TABLE s.t (a int); CREATE TABLE t (a int)".into(),
            Backend::Sqlite,
            "t and s.t",
        ),
        (
            Backend::Sqlite,
            format!("CREATE TABLE {long}1 (a int); CREATE TABLE {long}2 (a int)"),
            Backend::Postgres,
            "would both be",
        ),
    ];
    for (from, sql, into, message) in cases {
        let (from, site) = (source(from, &sql), Site::new(into));

        copy(&from, &site).finish().exits(8).says(message);

        assert_eq!(site.db.tables(), [""; 0]);
    }
}

#[test]
fn a_table_that_cannot_be_made_leaves_nothing_and_may_be_made_by_hand() {
    // No name of MySQL's ends in a space.
    let from = sqlite(
        "CREATE TABLE a (n integer); CREATE TABLE b (\"n \" integer); INSERT INTO b VALUES (1)",
    );
    let site = Site::new(Backend::Mysql);

    copy(&from, &site).finish().exits(8).says("creating b");

    crate::assert_tables(&site, &[]);
    site.db.exec("CREATE TABLE b (n integer)");
    copy(&from, &site).arg("--verify").finish().exits(0);
}

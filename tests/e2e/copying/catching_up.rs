//! Tables that a migration has made beforehand, and the nights on which they follow their source.

use super::{copy, rejects, source, sqlite};
use longshore_tests::{Backend, Site, on_mysql_too};

on_mysql_too!(
    no_cascade_takes_the_rows_of_a_table_that_is_not_copied,
    a_counter_follows_the_sources_and_never_goes_back,
    a_unique_value_may_pass_to_another_row_and_a_trade_names_its_way_on,
);

fn sync(from: &Site, into: &Site) -> longshore_tests::Invocation {
    copy(from, into).args(&["--mode", "sync", "--verify"])
}

fn no_cascade_takes_the_rows_of_a_table_that_is_not_copied(site: Site) {
    let from = sqlite(
        "CREATE TABLE users (id integer PRIMARY KEY); INSERT INTO users VALUES (1), (2), (3);
         CREATE TABLE orders (id integer PRIMARY KEY, buyer integer REFERENCES users ON DELETE CASCADE);
         INSERT INTO orders VALUES (1, 1)",
    );
    copy(&from, &site).finish().exits(0);
    from.db.exec("DELETE FROM users WHERE id = 3");
    sync(&from, &site).args(&["--exclude", "orders"]).finish().exits(0);
    from.db.exec("UPDATE orders SET buyer = 2; DELETE FROM users WHERE id = 1");

    sync(&from, &site)
        .args(&["--exclude", "orders"])
        .finish()
        .exits(12)
        .says("rows of orders that are to stay");

    assert_eq!((site.db.count("users"), site.db.count("orders")), (2, 1));
    sync(&from, &site).arg("--from-start").finish().exits(0);
}

fn a_counter_follows_the_sources_and_never_goes_back(site: Site) {
    let from = sqlite(
        "CREATE TABLE t (id integer PRIMARY KEY AUTOINCREMENT, n integer); INSERT INTO t VALUES (1, 0)",
    );
    copy(&from, &site).finish().exits(0);
    from.db.exec("INSERT INTO t VALUES (5, 0), (10, 0); DELETE FROM t WHERE id = 10");

    for expected in ["11", "12"] {
        sync(&from, &site).finish().exits(0);

        site.db.exec("INSERT INTO t (n) VALUES (7)");
        assert_eq!(site.db.value("SELECT id FROM t WHERE n = 7"), expected);
    }
}

fn a_unique_value_may_pass_to_another_row_and_a_trade_names_its_way_on(site: Site) {
    let from = sqlite(
        "CREATE TABLE t (id integer PRIMARY KEY, place integer UNIQUE); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)",
    );
    copy(&from, &site).finish().exits(0);
    from.db.exec("UPDATE t SET place = -place; UPDATE t SET place = id + 1");
    assert_eq!(sync(&from, &site).finish().exits(0).counts().updated, 3);

    from.db.exec("UPDATE t SET place = -place; UPDATE t SET place = 5 - id");

    sync(&from, &site).finish().exits(12).says("--mode replace --from-start");
    copy(&from, &site).args(&["--mode", "replace", "--from-start", "--verify"]).finish().exits(0);
}

#[test]
fn a_key_that_changes_only_its_case_is_changed() {
    let from = source(
        Backend::Mysql,
        "CREATE TABLE t (k varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY, n int); INSERT INTO t VALUES ('a', 1), ('b', 2)",
    );
    let site = from.another();
    copy(&from, &site).finish().exits(0);
    from.db.exec("UPDATE t SET k = 'A' WHERE n = 1");

    assert_eq!(sync(&from, &site).finish().exits(0).counts().updated, 1);

    assert_eq!(site.db.rows("SELECT k FROM t ORDER BY n"), ["A", "b"]);
}

#[test]
fn a_column_that_is_widened_under_a_paused_copy_takes_what_it_refused() {
    let from = sqlite(
        "CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t VALUES (1, 1), (2, 2)",
    );
    let site = source(Backend::Postgres, "CREATE TABLE t (id integer PRIMARY KEY, n boolean)");
    sync(&from, &site).finish().exits(12);
    assert_eq!(rejects(&site), ["t|id = 2|n"]);
    assert!(!site.command(&["rejects", "moved"]).finish().mentions("format."));

    site.db.exec("ALTER TABLE t ALTER n TYPE integer USING n::integer");

    sync(&from, &site).finish().exits(0);
}

#[test]
fn a_postgres_schema_that_was_made_beforehand_is_filled_whatever_its_tables_have_of_each_other() {
    let schema = "
        CREATE SEQUENCE invoices; CREATE TABLE z (id int PRIMARY KEY, label text DEFAULT 'INV' || nextval('invoices'));
        CREATE TABLE a (z int) PARTITION BY LIST (z); CREATE TABLE part PARTITION OF a DEFAULT;
        ALTER TABLE part ADD FOREIGN KEY (z) REFERENCES z;
        CREATE TABLE elder (n int); CREATE TABLE heir () INHERITS (elder);";
    let rows = "INSERT INTO z VALUES (1), (2); INSERT INTO a VALUES (1), (2); INSERT INTO elder VALUES (1); INSERT INTO heir VALUES (2)";
    let (from, site) =
        (source(Backend::Postgres, &[schema, rows].concat()), source(Backend::Postgres, schema));

    copy(&from, &site).arg("--verify").finish().exits(0);

    assert_eq!(site.db.value("SELECT nextval('invoices')"), "3");
    sync(&from, &site).args(&["--exclude", "heir"]).finish().exits(8).says("inherit from elder");
    copy(&from, &site)
        .args(&["--mode", "replace", "--exclude", "elder", "--verify"])
        .finish()
        .exits(0);
}

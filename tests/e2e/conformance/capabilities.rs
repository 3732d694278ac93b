//! Each database does what it states that it can, and fails at what it states that it cannot.
//!
//! Two facts have no test here. `prefers_sets` changes only speed, and `first_ledger_was_indexed` is
//! about what an earlier release stored. `sees_waiters` is tested in `neighbours.rs`.

use super::{MARK, connect, named, with_table};
use longshore_database::{Database, Datum, Extent, Presence, Rows};
use longshore_format::{Kind, Value};
use longshore_model::fault::{Cause, Result};
use longshore_tests::Backend;
use longshore_tests::{Site, on_mysql_too};

on_mysql_too!(
    writers_keep_each_other_waiting_as_stated,
    a_rollback_takes_back_ddl_as_stated,
    a_long_decimal_keeps_its_digits_as_stated,
    a_numbered_column_is_updated_as_stated,
    an_assignment_sees_the_one_before_as_stated,
    plus_joins_text_as_stated,
    nulls_collide_in_a_unique_index_as_stated,
    the_bulk_path_does_what_an_insert_would_as_stated,
);

/// Whether `sql` needs a lock that another connection has.
fn is_kept_waiting(site: &Site, sql: &str) -> bool {
    let mut db = connect(site);
    let usual =
        site.db.pick("PRAGMA busy_timeout = 0", "SET lock_timeout = 200", "SET LOCK_TIMEOUT 200");
    let impatience = site.db.unless_mysql(usual, "SET innodb_lock_wait_timeout = 1");
    db.script(impatience).unwrap();
    let tried = db.begin().and_then(|()| db.script(sql));
    tried.inspect_err(|fault| assert_eq!(fault.cause, Cause::Busy, "{fault}")).is_err()
}

fn writers_keep_each_other_waiting_as_stated(site: Site) {
    site.db.exec("CREATE TABLE u (id integer)");
    let (mut db, _) = with_table(&site, "id integer PRIMARY KEY");
    let stated = db.dialect().capabilities();
    // SQL Server promises nothing, since that takes a setting which is off unless it is asked for.
    let is_set_to_read_snapshots = site.db.backend() == Backend::Mssql
        && site.db.value(
            "SELECT count(*) FROM sys.databases WHERE name = DB_NAME() \
             AND (is_read_committed_snapshot_on = 1 OR SERVERPROPERTY('Babelfish') IS NOT NULL)",
        ) == "1";
    db.begin().unwrap();
    db.script("INSERT INTO t VALUES (1)").unwrap();

    assert_eq!(is_kept_waiting(&site, "INSERT INTO u VALUES (1)"), stated.one_writer);
    assert_eq!(
        !is_kept_waiting(&site, "INSERT INTO t VALUES (2); SELECT count(*) FROM t"),
        stated.concurrent_writers || is_set_to_read_snapshots
    );
}

fn a_rollback_takes_back_ddl_as_stated(site: Site) {
    let (mut db, dropped) = with_table(&site, "id integer");
    let created = named(&mut *db, "u");

    db.begin_trial().unwrap();
    db.create(&created, "id bigint", MARK).unwrap();
    db.drop_table(&dropped).unwrap();
    db.rollback().unwrap();

    let is_there = [dropped, created].map(|table| db.presence(&table).unwrap() != Presence::Absent);
    let stated = db.dialect().capabilities().transactional_ddl;
    assert_eq!(is_there, [stated, !stated]);
}

fn a_long_decimal_keeps_its_digits_as_stated(site: Site) {
    const LONG: &str = "12345678901234567890.12345";
    let dialect = connect(&site).dialect();
    let declared = dialect.declared(&Kind::Decimal { digits: Some((25, 5)) }, false);

    site.db.exec(&format!("CREATE TABLE t (n {declared}); INSERT INTO t VALUES ({LONG})"));

    assert_eq!(
        site.db.value("SELECT n FROM t") == LONG,
        dialect.capabilities().keeps_long_decimals
    );
}

fn a_numbered_column_is_updated_as_stated(site: Site) {
    let id = site.db.pick("integer PRIMARY KEY", "serial", "int IDENTITY");
    let id = site.db.unless_mysql(id, "int AUTO_INCREMENT PRIMARY KEY");
    let (mut db, _) = with_table(&site, &format!("id {id}, n integer"));
    db.script("INSERT INTO t (n) VALUES (1)").unwrap();

    let is_updated = db.script("UPDATE t SET id = 7").is_ok();

    assert_eq!(is_updated, db.dialect().capabilities().updates_sequences);
}

fn an_assignment_sees_the_one_before_as_stated(site: Site) {
    let (mut db, _) = with_table(&site, "a integer, b integer");

    db.script("INSERT INTO t VALUES (1, 0); UPDATE t SET a = 2, b = a").unwrap();

    assert_eq!(
        site.db.value("SELECT b FROM t") == "2",
        db.dialect().capabilities().assigns_in_turn
    );
}

fn plus_joins_text_as_stated(site: Site) {
    let (mut db, _) = with_table(&site, "a text, b text");
    db.script("INSERT INTO t VALUES ('1', '2')").unwrap();

    let joins = db.value("SELECT a + b FROM t", &[]).is_ok_and(|sum| sum == Datum::from("12"));

    assert_eq!(joins, db.dialect().capabilities().plus_joins_text);
}

fn nulls_collide_in_a_unique_index_as_stated(site: Site) {
    let (mut db, _) = with_table(&site, "id integer");
    db.script("CREATE UNIQUE INDEX by_id ON t (id); INSERT INTO t VALUES (NULL)").unwrap();

    let collides = db.script("INSERT INTO t VALUES (NULL)").is_err();

    assert_eq!(collides, db.dialect().capabilities().nulls_collide);
}

fn the_bulk_path_does_what_an_insert_would_as_stated(site: Site) {
    let (mut db, table) = with_table(&site, "id bigint CHECK (id > 0), n bigint DEFAULT 7");
    let copy = |db: &mut dyn Database, id| -> Result<()> {
        let mut rows = Rows::new(db.dialect().encoding(), 0);
        rows.plain(Value::Integer(id));
        rows.end_row();
        db.copy(&table, &["id".into()], &rows, Extent::Whole)
    };

    let is_like_an_insert = copy(&mut *db, 1).is_ok()
        && copy(&mut *db, -1).is_err_and(|fault| fault.cause == Cause::Row)
        && site.db.rows("SELECT id, n FROM t") == ["1|7"];

    assert_eq!(is_like_an_insert, db.dialect().capabilities().copies_into_targets);
}

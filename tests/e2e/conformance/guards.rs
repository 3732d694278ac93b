//! A target's identity, its footprint and its guard.

use super::{committed, with_table};
use longshore_model::state::RunId;
use longshore_tests::{Site, on_mysql_too};

on_mysql_too!(
    a_table_that_is_made_again_has_another_identity,
    a_guard_lets_only_its_run_write_until_it_is_detached,
    a_footprint_tells_a_table_that_was_emptied_from_one_that_grew,
);

fn run() -> RunId {
    RunId("run-1".into())
}

fn a_table_that_is_made_again_has_another_identity(site: Site) {
    let (mut db, table) = with_table(&site, "id integer");
    committed(&mut *db, |db| db.attach(&table, &run(), None).unwrap());
    let mut identity = || db.identity(&table, &run()).unwrap();
    let first = identity();

    site.db.exec("INSERT INTO t VALUES (1); UPDATE t SET id = 2; DELETE FROM t");
    assert!(first.is_some() && identity() == first);
    site.db.exec("DROP TABLE t");
    assert_eq!(identity(), None);
    site.db.exec("CREATE TABLE t (id integer)");
    // MySQL has nothing to tell them apart by.
    assert_eq!(identity() == first, site.db.is_mysql());
}

fn a_guard_lets_only_its_run_write_until_it_is_detached(site: Site) {
    let (mut db, table) = with_table(&site, "id integer");
    committed(&mut *db, |db| db.attach(&table, &run(), Some(&table.schema)).unwrap());

    committed(&mut *db, |db| {
        db.pass_guard(&table, &run(), true).unwrap();
        db.script("INSERT INTO t VALUES (1)").unwrap();
        db.pass_guard(&table, &run(), false).unwrap();
    });

    for sql in ["INSERT INTO t VALUES (2)", "UPDATE t SET id = 2", "DELETE FROM t"] {
        let refusal = site.db.session().try_exec(sql).unwrap_err();
        assert!(refusal.contains("t is being loaded by Longshore run run-1"), "{refusal}");
    }
    assert!(!db.describe(&table).unwrap().reactive, "the guard is taken for a user's trigger");
    for _ in 0..2 {
        committed(&mut *db, |db| db.detach(&table, &run()).unwrap());
    }
    site.db.exec("INSERT INTO t VALUES (3)");
    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["1", "3"]);
}

fn a_footprint_tells_a_table_that_was_emptied_from_one_that_grew(site: Site) {
    let (mut db, table) = with_table(&site, "id integer");
    assert_eq!(db.footprint(&table, "").unwrap(), None);
    let footprint = committed(&mut *db, |db| {
        db.script("INSERT INTO t VALUES (1)").unwrap();
        db.footprint(&table, "").unwrap().unwrap()
    });

    site.db.exec("INSERT INTO t VALUES (2)");
    assert!(db.keeps(&table, &footprint).unwrap());
    site.db.exec("DELETE FROM t");
    assert!(!db.keeps(&table, &footprint).unwrap());
}

//! Statements, transactions and savepoints.

use super::{committed, connect, with_table};
use longshore_database::Datum;
use longshore_model::fault::{Cause, TableError};
use longshore_tests::{Site, on_mysql_too};

on_mysql_too!(
    parameters_arrive_whole_and_changed_rows_are_counted,
    only_a_commit_keeps_a_transaction,
    a_commit_after_an_error_says_truly_whether_the_work_is_kept,
    a_savepoint_takes_back_only_what_failed_under_it,
    a_statement_is_validated_without_being_run,
    a_missing_and_an_existing_table_are_told_from_other_errors,
);

fn parameters_arrive_whole_and_changed_rows_are_counted(site: Site) {
    let (mut db, _) = with_table(&site, "id bigint, note text");
    let rows = [
        [Datum::Integer(i64::MIN), "it's \"$1\" \\ 上𝄞".into()],
        [Datum::Integer(0), "".into()],
        [Datum::Integer(i64::MAX), Datum::Null],
    ];

    for row in &rows {
        assert_eq!(db.execute("INSERT INTO t VALUES ($1, $2)", row).unwrap(), 1);
    }

    assert_eq!(db.query("SELECT id, note FROM t ORDER BY id", &[]).unwrap(), rows);
    let update = "UPDATE t SET note = $2 WHERE id > $1 OR id < $1";
    assert_eq!(db.execute(update, &[0.into(), "x".into()]).unwrap(), 2);
    assert_eq!(db.value("SELECT id FROM t WHERE id = 7", &[]).unwrap(), Datum::Null);
}

fn only_a_commit_keeps_a_transaction(site: Site) {
    let (mut db, _) = with_table(&site, "id integer");

    committed(&mut *db, |db| {
        db.script("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)").unwrap()
    });
    db.begin().unwrap();
    db.script("INSERT INTO t VALUES (3)").unwrap();
    db.rollback().unwrap();
    db.begin_trial().unwrap();
    db.job_script("INSERT INTO t VALUES (4)").unwrap();
    db.rollback().unwrap();
    db.begin().unwrap();
    db.script("INSERT INTO t VALUES (5)").unwrap();
    drop(db);

    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["1", "2"]);
}

fn a_commit_after_an_error_says_truly_whether_the_work_is_kept(site: Site) {
    let (mut db, _) = with_table(&site, "id integer PRIMARY KEY");
    db.begin().unwrap();
    db.script("INSERT INTO t VALUES (1)").unwrap();
    db.script("INSERT INTO t VALUES (1)").unwrap_err();

    let is_kept = db.commit().is_ok();

    drop(db);
    assert_eq!(site.db.count("t"), u64::from(is_kept));
}

fn a_savepoint_takes_back_only_what_failed_under_it(site: Site) {
    let (mut db, _) = with_table(&site, "id integer PRIMARY KEY");
    db.begin().unwrap();
    db.tentatively(|db| db.script("INSERT INTO t VALUES (1)")).unwrap().unwrap();

    let refused = db.tentatively(|db| {
        db.script("INSERT INTO t VALUES (2)")?;
        db.script("INSERT INTO t VALUES (1)")
    });

    assert_eq!(refused.unwrap().unwrap_err().cause, Cause::Row);
    db.script("INSERT INTO t VALUES (3)").unwrap();
    db.commit().unwrap();
    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["1", "3"]);
}

fn a_statement_is_validated_without_being_run(site: Site) {
    let (mut db, _) = with_table(&site, "id integer");

    db.validate("INSERT INTO t (id) VALUES (1)").unwrap();
    let mistake = db.validate("SELECT no_such_column FROM t").unwrap_err();

    assert_eq!((mistake.cause, site.db.count("t")), (Cause::Database, 0));
}

fn a_missing_and_an_existing_table_are_told_from_other_errors(site: Site) {
    site.db.exec("CREATE TABLE t (id integer)");
    for (sql, expected) in [
        ("DROP TABLE u", Some(TableError::MissingTable)),
        ("CREATE TABLE t (id integer)", Some(TableError::ExistingTable)),
        ("SELECT no_such_column FROM t", None),
    ] {
        let mut db = connect(&site);
        db.begin().unwrap();

        let fault = db.job_script(sql).unwrap_err();

        assert!(fault.table_error == expected, "{sql}: {fault}");
    }
}

//! Other programs read, write and alter the target while its successor is filled.

use super::*;
use crate::{after_checkpoint, assert_numbered, numbered_csv};

where_tables_are_swapped!(
    a_row_that_another_program_adds_meanwhile_is_kept,
    a_row_that_another_program_adds_meanwhile_wins_its_key,
    a_replace_takes_away_what_another_program_adds_meanwhile,
    a_table_that_is_altered_meanwhile_is_loaded_as_it_is_now,
);

const NOTES: &str = "SELECT DISTINCT left(note, 3) FROM t";

/// Each point at which the successor exists and no transaction is open.
fn pauses() -> [String; 2] {
    [after_checkpoint(1), COMPLETE.into()]
}

/// Loads six records, with `sql` run at `pause`.
fn disturbed(first: &Site, pause: &str, keys: &str, sql: &str) -> (Site, Outcome) {
    let site = first.another();
    set_up(&site, KEYED, &numbered_csv(6), &format!("checkpoint.rows = 2\n{keys}"));
    let mut load = site.attempt().stop_at(pause);
    site.db.exec(sql);
    load.wake();
    (site, load.wait())
}

fn a_row_that_another_program_adds_meanwhile_is_kept(first: Site) {
    for pause in pauses() {
        let (site, outcome) = disturbed(&first, &pause, "", "INSERT INTO t VALUES (7, 'note 7')");

        assert_eq!(outcome.exits(0).says("t is no longer empty").counts().inserted, 6);
        assert_numbered(&site, 7);
        crate::assert_tables(&site, &["t"]);
    }
}

fn a_row_that_another_program_adds_meanwhile_wins_its_key(first: Site) {
    for pause in pauses() {
        let (site, outcome) = disturbed(&first, &pause, "", "INSERT INTO t VALUES (2, 'theirs')");

        let counts = outcome.exits(4).counts();
        assert_eq!((counts.read, counts.inserted, counts.rejected), (6, 5, 1));
        assert_eq!(site.db.rows("SELECT note FROM t WHERE id = 2"), ["theirs"]);
        assert_eq!(site.db.rows("SELECT line_no, code FROM t_UV"), ["3|duplicate"]);
        crate::assert_tables(&site, &["t", "t_et", "t_uv"]);
    }
}

fn a_replace_takes_away_what_another_program_adds_meanwhile(first: Site) {
    let (site, outcome) =
        disturbed(&first, COMPLETE, REPLACE, "INSERT INTO t VALUES (2, 'theirs')");

    outcome.exits(0);
    assert_numbered(&site, 6);
}

fn a_table_that_is_altered_meanwhile_is_loaded_as_it_is_now(first: Site) {
    let changes = [
        "ALTER TABLE t ADD more integer DEFAULT 5",
        "CREATE UNIQUE INDEX third ON t ((id % 3))",
        "DROP INDEX by_note",
        "CREATE VIEW v AS SELECT id FROM t",
        first.db.pick(
            "CREATE TRIGGER g AFTER INSERT ON t BEGIN UPDATE t SET note = 'seen'; END",
            "GRANT SELECT ON t TO PUBLIC; COMMENT ON TABLE t IS 'late'",
            "",
        ),
    ];
    for change in changes {
        let (twin, staged) =
            staged_twin(&first, &format!("{KEYED}; {change}"), &numbered_csv(6), "");
        for pause in pauses() {
            let (site, outcome) = disturbed(&first, &pause, "", change);

            assert_eq!(outcome.exits(staged.status.code().unwrap()).counts(), staged.counts());
            assert_alike(&site, &twin, &format!("{change}, at {pause}"));
        }
    }
}

fn replacing_old_rows() -> Site {
    let site = Site::new(Backend::Postgres);
    let keys = format!("checkpoint.rows = 2\n{REPLACE}");
    set_up(&site, &format!("{KEYED}; {OLD_ROWS}"), &numbered_csv(6), &keys);
    site
}

#[test]
fn a_transaction_with_an_older_snapshot_sees_the_old_rows() {
    for first_query in ["SELECT * FROM t", "SELECT 1"] {
        let site = replacing_old_rows();
        let mut load = site.attempt().stop_at(&after_checkpoint(1));
        let mut reader = site.db.session();
        reader.exec(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ; {first_query}"));

        load.wake();
        load.wait().exits(0).says("is reading an earlier snapshot");

        assert_eq!(reader.rows(NOTES), ["old"]);
        assert_numbered(&site, 6);
    }
}

/// The load would never end, and the new readers would wait with it, if the swap queued for its lock.
#[test]
fn a_transaction_that_has_read_the_table_holds_up_neither_the_load_nor_other_readers() {
    let site = replacing_old_rows();
    let (mut holder, mut reader) = (site.db.session(), site.db.session());
    holder.exec("BEGIN; SELECT * FROM t");
    let before = storage(&site);

    let mut load = site.attempt().spawn();
    longshore_tests::wait_until("the load ends", || {
        let count = reader.rows("SELECT count(*) FROM t");
        assert!(count == ["2"] || count == ["6"], "{count:?}");
        load.has_ended()
    });

    load.wait().exits(0).says("another transaction is using t");
    assert_eq!(storage(&site), before);
    assert_eq!(holder.rows(NOTES), ["not"]);
}

#[test]
fn a_reader_that_waits_for_the_swap_sees_all_the_new_rows() {
    let site = replacing_old_rows();
    let mut reader = site.db.session();
    reader.exec("PREPARE rows AS SELECT count(*) FROM t; EXECUTE rows");
    let before = storage(&site);
    let mut load = site.attempt().stop_at("before:application:commit:applied");

    std::thread::scope(|scope| {
        let counted =
            scope.spawn(|| reader.rows("BEGIN ISOLATION LEVEL REPEATABLE READ; EXECUTE rows"));
        crate::routes::wait_for_waiting_sessions(&site, 1);
        load.wake();

        assert_eq!(counted.join().unwrap(), ["6"]);
    });
    load.wait().exits(0);
    assert_ne!(storage(&site), before);
}

#[test]
fn a_sqlite_reader_sees_the_old_rows_until_its_transaction_ends() {
    let site = Site::new(Backend::Sqlite);
    site.db.rows("PRAGMA journal_mode = WAL");
    set_up(&site, &format!("{KEYED}; {OLD_ROWS}"), &numbered_csv(6), REPLACE);
    let mut reader = site.db.session();
    reader.exec("BEGIN; SELECT * FROM t");

    swapped(&site).exits(0);

    assert_eq!(reader.rows("SELECT count(*) FROM t"), ["2"]);
    reader.exec("COMMIT");
    assert_eq!(reader.rows("SELECT count(*) FROM t"), ["6"]);
}

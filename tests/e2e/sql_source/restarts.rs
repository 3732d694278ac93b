//! Getting back to a checkpoint in a new process.

use super::*;
use crate::{after_checkpoint, assert_numbered};
use longshore_tests::wait_until;
use std::os::unix::fs::FileExt;
use std::time::Instant;

from_each_source!(
    a_killed_load_resumes_at_its_checkpoint,
    a_load_killed_at_random_is_exact,
    a_change_before_the_checkpoint_is_refused,
    a_change_goes_unseen_with_verify_none,
);

pub fn a_killed_load_resumes_at_its_checkpoint(origin: Origin) {
    origin.numbered(ROWS - 1);
    let sites = WAYS.map(|way| target(&origin.source(way)));
    for site in &sites {
        site.attempt().crash_at(&after_checkpoint(5));
    }
    origin.exec(&format!("INSERT INTO $T VALUES ({ROWS}, 'note {ROWS}')"));

    for site in &sites {
        assert_eq!(site.run().exits(0).report().resumed_from, 5000);
        assert_numbered(site, ROWS);
    }
}

fn a_load_killed_at_random_is_exact(origin: Origin) {
    let seed = longshore_tests::seed();
    println!("LONGSHORE_SEED={seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    origin.numbered(ROWS);
    for way in WAYS {
        let site = target("");
        site.job(&format!("checkpoint.rows = 170\n{}", origin.source(way)));
        let (mut kills, mut kept) = (0, 0);
        // Each attempt is let go once it has checkpointed, and killed at a random instant after.
        while kills < 6 && kept < ROWS - 500 {
            let start = Instant::now();
            let mut process = site.attempt().stop_at(&after_checkpoint(random.u64(1..3)));
            let window = start.elapsed() / 8;
            process.wake();
            std::thread::sleep(window.mul_f64(random.f64()));
            process.kill();
            let read = site.status().counts.read;
            assert!(read > kept, "{way}: work was lost");
            (kills, kept) = (kills + 1, read);
        }

        // A kill may come too late, and a finished job that is run again loads again.
        if site.status().state != "finished" {
            assert!(site.run().exits(0).report().resumed_from >= kept);
        }

        assert_eq!(site.status().counts.read, ROWS);
        assert_numbered(&site, ROWS);
    }
}

fn a_change_before_the_checkpoint_is_refused(origin: Origin) {
    origin.numbered(ROWS);
    for way in ["", SCROLL] {
        let site = target(&origin.source(way));
        site.attempt().crash_at(&after_checkpoint(5));
        for (change, undo) in [
            ("UPDATE $T SET note = 'x' WHERE id = 7", "UPDATE $T SET note = 'note 7' WHERE id = 7"),
            ("INSERT INTO $T VALUES (0, NULL)", "DELETE FROM $T WHERE id = 0"),
            ("DELETE FROM $T WHERE id = 5000", "INSERT INTO $T VALUES (5000, 'note 5000')"),
        ] {
            origin.exec(change);
            assert_eq!(site.run().says("has changed").report().state, "refused", "{way}: {change}");
            origin.exec(undo);
        }

        assert_eq!(site.run().exits(0).report().resumed_from, 5000);
        assert_numbered(&site, ROWS);
    }
}

pub fn a_change_goes_unseen_with_verify_none(origin: Origin) {
    origin.numbered(ROWS);
    let site = target(&origin.source(SCROLL));
    site.attempt().crash_at(&after_checkpoint(7));
    origin.exec("DELETE FROM $T WHERE id < 100");
    site.run().says("has changed");
    site.job(&origin.source(STRAIGHT));

    site.run().exits(0);

    assert_numbered(&site, ROWS);
}

#[test]
fn a_table_with_no_key_is_replayed() {
    for origin in [Origin::sqlite(), Origin::postgres()] {
        origin.exec("CREATE TABLE $T (id integer, note text)");
        origin.insert((1..=ROWS).map(|id| format!("{id}, 'note {id}'")));
        let site = target(&origin.source(""));
        site.attempt().crash_at(&after_checkpoint(5));

        assert_eq!(site.run().exits(0).report().resumed_from, 5000);

        assert_numbered(&site, ROWS);
    }
}

#[test]
fn other_columns_are_refused_even_with_verify_none() {
    let origin = Origin::sqlite();
    origin.numbered(ROWS);
    let site = target(&origin.source(STRAIGHT));
    site.attempt().crash_at(&after_checkpoint(5));
    origin.exec("ALTER TABLE $T RENAME note TO remark");

    assert_eq!(site.run().says("its columns or its key").report().state, "refused");
}

#[test]
fn verify_none_has_postgres_read_no_earlier_row() {
    let origin = Origin::postgres();
    origin.numbered(40_000);
    origin.exec("CLUSTER $T USING s_pkey; ANALYZE $T");
    let (site, db) = (target(&origin.source(STRAIGHT)), &origin.site().db);
    // A session's counts are in by the time it has left this view.
    let rows_read = || {
        let others = "pg_stat_activity WHERE datname = current_database() \
                      AND backend_type = 'client backend' AND pid <> pg_backend_pid()";
        wait_until("the sessions have ended", || db.count(others) == 0);
        let read = "SELECT seq_tup_read + idx_tup_read \
                    FROM pg_stat_user_tables JOIN pg_stat_user_indexes USING (relid)";
        db.value(read).parse::<u64>().unwrap()
    };
    site.attempt().crash_at(&after_checkpoint(38));
    let before = rows_read();

    site.run().exits(0);

    // The rows from the last block's start are read twice: for their keys, and then whole.
    let read = rows_read() - before;
    assert!((2000..12_000).contains(&read), "{read} rows were read");
    assert_numbered(&site, 40_000);
}

#[test]
fn verify_none_has_sqlite_read_no_earlier_row() {
    let origin = Origin::sqlite();
    origin.numbered(ROWS);
    let [full, straight] = [SCROLL, STRAIGHT].map(|way| target(&origin.source(way)));
    for site in [&full, &straight] {
        site.attempt().crash_at(&after_checkpoint(7));
    }
    // The page that holds an early row is wiped, so whatever reads it fails.
    let path = origin.site().db.name();
    let early = std::fs::read(path).unwrap().windows(9).position(|text| text == b"note 1500");
    let file = std::fs::File::options().write(true).open(path).unwrap();
    file.write_all_at(&[0; 4096], early.unwrap() as u64 / 4096 * 4096).unwrap();

    full.run().says("malformed");
    straight.run().exits(0);

    assert_numbered(&straight, ROWS);
}

#[test]
fn verify_none_counts_from_the_start_if_its_key_leads_to_no_row() {
    let origin = Origin::sqlite();
    origin.numbered(ROWS);
    let site = target(&origin.source(STRAIGHT));
    site.attempt().crash_at(&after_checkpoint(5));
    origin.exec("UPDATE $T SET id = -id WHERE id <= 5000");

    assert_eq!(site.run().says("has changed: its first").report().state, "refused");
}

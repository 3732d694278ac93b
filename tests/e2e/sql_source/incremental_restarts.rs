//! An incremental run that is killed or paused while its source moves on.

use super::incremental::{LATE, add, ids, nightly};
use super::*;
use crate::after_checkpoint;

from_each_source!(nights_with_kills_load_each_row_once);

/// Each night adds rows that share values, in the window and beyond it. More come while its run lies
/// killed: new ones, and late ones on both sides of the checkpoint.
pub fn nights_with_kills_load_each_row_once(origin: Origin) {
    let seed = longshore_tests::seed();
    println!("LONGSHORE_SEED={seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    let keyless = nightly(&origin, "int", LATE);
    let keyed = Site::new(Backend::Sqlite);
    keyed.db.exec("CREATE TABLE t (id integer, at text, note text)");
    let source = origin.source(LATE);
    keyless.job(&format!("operator = 'stream'\ncheckpoint.rows = 5\n{source}"));
    keyed.job(&format!("checkpoint.rows = 5\n{}", origin.source(&format!("{LATE}\nkey = 'id'"))));
    let mut all = Vec::new();
    let mut arrive = |minutes: &[u64]| {
        // Later rows get lower ids, so they sort ahead of those that share their value.
        origin.insert(minutes.iter().map(|minute| {
            all.push(1000 - all.len());
            format!(
                "{}, '2020-03-01 {:02}:{:02}:00', 'a'",
                1001 - all.len(),
                minute / 60,
                minute % 60
            )
        }));
    };
    for (night, checkpoint) in [1, 4, random.u64(1..5)].into_iter().enumerate() {
        let start = 60 * (night as u64 + 1);
        arrive(&[0, 20, 40, 50].map(|minute| [start + minute; 6]).concat());
        for site in [&keyless, &keyed] {
            site.attempt().crash_at(&after_checkpoint(checkpoint));
        }
        arrive(&[36, 40, 50, 50, 55].map(|minute| start + minute));
        for site in [&keyless, &keyed] {
            assert_eq!(site.run().exits(0).report().resumed_from, 5 * checkpoint);
        }
    }

    let expected = Vec::from_iter(all.iter().rev().map(usize::to_string)).join(" ");
    assert_eq!([ids(&keyless), ids(&keyed)], [expected.clone(), expected]);
}

#[test]
fn a_row_that_is_updated_under_a_killed_run_comes_again_in_that_run() {
    let origin = Origin::postgres();
    let site = nightly(&origin, "int PRIMARY KEY", LATE);
    site.db.exec("CREATE UNIQUE INDEX one ON t (id)");
    site.job(&format!(
        "checkpoint.rows = 3\napply = [{{ mode = 'upsert', key = ['id'] }}]\n{}",
        origin.source(LATE)
    ));
    add(
        &origin,
        &[(1, "01:00:00"), (2, "02:00:00"), (3, "02:00:00"), (4, "02:00:00"), (5, "05:00:00")],
    );
    site.attempt().crash_at(&after_checkpoint(1));
    origin.exec("UPDATE $T SET at = '2020-03-01 09:00', note = 'b' WHERE id IN (2, 5)");

    assert_eq!(site.run().exits(0).report().resumed_from, 3);

    assert_eq!(site.db.rows("SELECT note FROM t ORDER BY id"), ["a", "b", "a", "a", "b"]);
}

#[test]
fn a_run_that_has_lost_its_place_is_refused_and_starts_over_from_the_last_night() {
    let origin = Origin::sqlite();
    let site = nightly(&origin, "integer PRIMARY KEY", LATE);
    site.job(&format!("checkpoint.rows = 2\n{}", origin.source(LATE)));
    add(&origin, &[(1, "01:00:00")]);
    site.run().exits(0);
    add(&origin, &[(2, "02:00:00"), (3, "02:00:00"), (4, "02:00:00"), (5, "05:00:00")]);
    site.attempt().crash_at(&after_checkpoint(1));
    origin.exec("DELETE FROM $T WHERE id = 3");

    site.run().says("has changed");
    site.attempt().arg("--from-start").finish().exits(0);

    assert_eq!(ids(&site), "1 2 4 5");
}

#[test]
fn a_run_that_paused_with_all_its_rows_leaves_later_ones_to_the_next() {
    let origin = Origin::sqlite();
    let site = nightly(&origin, "int", LATE);
    let check = "check = [{ name = 'gate', sql = 'SELECT * FROM gate' }]";
    site.db.exec("CREATE TABLE gate AS SELECT 1");
    site.job(&format!("{check}\n{}", origin.source(LATE)));
    add(&origin, &[(1, "10:00:00")]);
    site.run().exits(12);
    add(&origin, &[(2, "09:55:00"), (3, "12:00:00")]);
    site.db.exec("DELETE FROM gate");

    site.run().exits(0);
    site.run().exits(0);

    assert_eq!(ids(&site), "1 2 3");
}

//! Into SQLite, rows whose keys are scattered are inserted in the key's order. Nobody can tell.

use super::{Loaded, TABLE};
use longshore_tests::{Backend, Site};
use std::fmt::Write;
use std::time::{Duration, Instant};

const PACK: &str = "before:acquisition:commit:pack";
const FILES: u64 = 6;
const RECORDS: u64 = 3000;

/// Each file is a batch. Keys come twice, within a file and across files. One low key is in the table
/// already and another breaks the CHECK, so the lowest keys are refused as a piece and the others not.
fn site(table: &str, keys: &str) -> Site {
    let site = Site::new(Backend::Sqlite);
    site.db.exec(&format!("{table}; INSERT INTO t VALUES (7, 0)"));
    let mut ids: Vec<_> =
        (1..=FILES * RECORDS).map(|n| if n % 50 == 0 { n / 2 } else { n }).collect();
    fastrand::Rng::with_seed(longshore_tests::seed()).shuffle(&mut ids);
    for (file, ids) in (0..).zip(ids.chunks(RECORDS as usize)) {
        let mut csv = "id,amount\n".to_owned();
        for (record, id) in (file * RECORDS + 1..).zip(ids) {
            match id {
                11 => writeln!(csv, "{id},-1"),
                _ if id % 999 == 0 => writeln!(csv, "{id},x"),
                _ => writeln!(csv, "{id},{}", record % 17_000 + 1),
            }
            .unwrap();
        }
        site.write(&format!("in/{file}.csv"), csv);
    }
    site.job(&format!("source.path = 'in/*.csv'\n{keys}"));
    site
}

fn loaded(table: &str, keys: &str) -> Loaded {
    let site = site(table, keys);
    site.run().exits(4);
    Loaded::at(&site)
}

#[test]
fn the_result_is_that_of_source_order() {
    // With a second unique key, records with different ids bear on each other.
    for table in [TABLE, &TABLE.replace("CHECK", "UNIQUE CHECK")] {
        let staged = loaded(table, "route = 'staged'");

        assert!(staged == loaded(table, "route = 'direct'"), "direct, {table}");
        assert!(staged == loaded(table, "operator = 'stream'"), "stream, {table}");
    }
}

#[test]
fn a_successor_gets_its_key_at_the_end_whether_or_not_it_is_killed() {
    let run = |keys: &str, kills: &[&str]| {
        let site = site(&TABLE.replace("CHECK", "CHECK (1), twice AS (2 * amount) CHECK"), keys);
        site.db.exec("DELETE FROM t; CREATE INDEX by_amount ON t (amount)");
        for kill in kills {
            site.attempt().crash_at(kill);
            let keys = "SELECT count(*) FROM sqlite_schema WHERE sql LIKE '%amount%CHECK%' AND sql NOT LIKE '%PRIMARY%'";
            assert_eq!(site.db.value(keys), "1");
        }
        let route = site.run().exits(4).route();
        assert_eq!(site.db.value("PRAGMA integrity_check"), "ok");
        (Loaded::at(&site), route)
    };
    let (staged, swap) = (run("route = 'staged'", &[]).0, "route = 'swap'\ncheckpoint.rows = 4000");
    for kills in [&[][..], &[&crate::after_checkpoint(2)[..], "before:application:commit:complete"]]
    {
        let (loaded, route) = run(swap, kills);
        assert!(loaded == staged && route.starts_with("swap"), "{kills:?}: {route}");
    }
}

#[test]
fn no_commit_has_rows_that_its_position_does_not_cover() {
    let site = site(TABLE, "operator = 'stream'");
    // The last file is a gzip file that is cut short, so reading fails in the middle of a stretch.
    let last = site.path("in/5.csv");
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    std::io::Write::write_all(&mut packed, &std::fs::read(&last).unwrap()).unwrap();
    let packed = packed.finish().unwrap();
    std::fs::write(last, &packed[..packed.len() - 100]).unwrap();

    let counts = site.run().exits(12).counts();

    assert!(counts.read >= 5 * RECORDS, "{counts:?}");
    assert_eq!(site.db.count("t"), counts.inserted + 1);
    assert_eq!(counts.inserted + counts.rejected, counts.read);
}

#[test]
fn a_pack_runs_on_after_a_slow_commit_unless_the_job_sets_its_length() {
    let packs = |keys: &str| {
        let site = Site::new(Backend::Sqlite);
        site.db.exec("CREATE TABLE t (id integer)");
        site.write("in.csv", "id\n".to_owned() + &"1\n".repeat(200_001));
        site.job(&format!("operator = 'stream'\ncheckpoint.seconds = 600\n{keys}"));
        let start = Instant::now();
        let attempt = site.attempt().env("LONGSHORE_CRASH_LOG", site.path("points"));
        let mut process = attempt.stop_at(PACK);
        // The commit takes as long as all before it, so the next pack may take ten times that.
        std::thread::sleep(start.elapsed().max(Duration::from_secs(2)));
        process.wake();
        process.wait().exits(0);
        assert_eq!(site.db.count("t"), 200_001);
        std::fs::read_to_string(site.path("points"))
            .unwrap()
            .lines()
            .filter(|it| *it == PACK)
            .count()
    };

    assert_eq!(packs(""), 1);
    assert!(packs("stream.pack = 100000") >= 2);
}

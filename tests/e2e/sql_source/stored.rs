//! Runs that were paused while marks and positions summed up the text of rows.

use super::*;
use longshore_tests::{Counts, Outcome};

const JOBS: [&str; 3] = ["replay", "scroll", "straight"];

/// A copy of `v1-rows`, with its source.
fn paused() -> (Site, Origin) {
    let (site, origin) = (Site::new(Backend::Sqlite), Origin::sqlite());
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/v1-rows/.");
    site.shell("cp -R \"$1\" .").arg(stored).finish().exits(0);
    origin.exec(&std::fs::read_to_string(site.path("source.sql")).unwrap());
    std::os::unix::fs::symlink(origin.site().db.name(), site.path("source.db")).unwrap();
    (site, origin)
}

fn attempt(site: &Site, job: &str) -> longshore_tests::Invocation {
    site.command(&["run", &format!("/proc/self/cwd/{job}.toml"), "--json"])
}

#[track_caller]
fn assert_finished(site: &Site, job: &str, outcome: Outcome, resumed_from: u64) {
    let report = outcome.exits(4).report();
    assert_eq!(report.resumed_from, resumed_from, "{job}");
    assert_eq!(report.counts, Counts { read: 1000, inserted: 999, rejected: 1, ..Counts::ZERO });
    let expected: Vec<_> =
        (1..=1000).filter(|id| *id != 500).map(|id| format!("{id}|{id}.5")).collect();
    assert_eq!(site.db.rows(&format!("SELECT id, amount FROM {job} ORDER BY id")), expected);
}

#[test]
fn each_goes_on_from_its_checkpoint_unless_a_row_just_before_it_has_changed() {
    let (site, origin) = paused();
    origin.exec("UPDATE $T SET amount = -amount WHERE id = 400");
    for job in JOBS {
        attempt(&site, job).finish().exits(8).says("has changed");
    }
    origin.exec("UPDATE $T SET amount = -amount WHERE id = 400");

    for job in JOBS {
        assert_finished(&site, job, attempt(&site, job).finish(), 400);
    }
}

#[test]
fn each_survives_another_kill_and_can_then_be_verified_in_full() {
    let (site, origin) = paused();
    for job in JOBS {
        attempt(&site, job).crash_at(&crate::after_checkpoint(3));
    }
    let job = std::fs::read_to_string(site.path("straight.toml")).unwrap();
    site.write("straight.toml", job.replace("\"none\"", "\"full\""));
    origin.exec("UPDATE $T SET amount = -amount WHERE id = 1");
    for job in JOBS {
        attempt(&site, job).finish().exits(8).says("has changed");
    }
    origin.exec("UPDATE $T SET amount = -amount WHERE id = 1");

    for job in JOBS {
        assert_finished(&site, job, attempt(&site, job).finish(), 700);
    }
}

//! Damage to a job's journal. The journal crate's own tests go through it byte by byte.

use crate::{after_checkpoint, assert_numbered, numbered};
use longshore_tests::{Site, on_each_database};
use std::fs;

on_each_database!(
    a_torn_last_event_is_set_aside_and_the_run_goes_on,
    a_corrupt_journal_stops_its_job_until_it_is_repaired,
    a_corrupt_journal_leaves_other_jobs_alone,
    the_journal_of_a_live_run_is_not_repaired,
);

const SEGMENT: &str = "00000000000000000000.log";

/// Interrupts a run of ten records after four, and changes its journal's bytes.
fn damage(site: &Site, change: impl FnOnce(&mut Vec<u8>)) {
    numbered(site, 10, "checkpoint.rows = 2");
    site.attempt().crash_at(&after_checkpoint(2));
    site.command(&["journal", "verify"]).finish().exits(0);
    let path = site.state_dir().join("jobs/job").join(SEGMENT);
    let mut bytes = fs::read(&path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

fn corrupt(site: &Site) {
    damage(site, |bytes| {
        let middle = bytes.len() / 2;
        bytes[middle] ^= 0xff;
    });
}

fn a_torn_last_event_is_set_aside_and_the_run_goes_on(site: Site) {
    damage(&site, |bytes| bytes.truncate(bytes.len() - 3));
    assert_eq!(site.status().counts.read, 2);

    let report = site.run().exits(0).report();

    assert_eq!(report.resumed_from, 4);
    assert_numbered(&site, 10);
    assert!(site.files().keys().any(|path| path.extension().is_some_and(|end| end == "torn")));
}

fn a_corrupt_journal_stops_its_job_until_it_is_repaired(site: Site) {
    corrupt(&site);
    let segment = std::path::Path::new("state/jobs/job").join(SEGMENT);
    let damaged = site.files().remove(&segment).unwrap();

    site.command(&["journal", "verify"]).finish().exits(8).says(SEGMENT).says("journal repair");
    site.run().exits(8).says(SEGMENT);
    assert_eq!(site.db.count("t"), 0);

    site.command(&["journal", "repair", "job"]).finish().exits(0);

    assert!(site.files().values().any(|bytes| *bytes == damaged), "the evidence is gone");
    assert_eq!(site.run().exits(0).report().resumed_from, 4);
    assert_numbered(&site, 10);
    site.command(&["journal", "verify"]).finish().exits(0);
}

fn a_corrupt_journal_leaves_other_jobs_alone(site: Site) {
    corrupt(&site);
    site.db.exec("CREATE TABLE u (id integer, note text)");
    site.named_job("healthy", "apply = [{ table = 'u' }]");

    site.command(&["run", "healthy.toml"]).finish().exits(0);

    assert_eq!(site.db.count("u"), 10);
    site.command(&["status"]).finish().says("healthy").says("finished");
}

fn the_journal_of_a_live_run_is_not_repaired(site: Site) {
    numbered(&site, 10, "checkpoint.rows = 2");
    let mut process = site.attempt().stop_at(&after_checkpoint(2));

    site.command(&["journal", "repair", "job", "--force"]).finish().exits(8);

    process.wake();
    process.wait().exits(0);
    assert_eq!(site.events()[0]["event"], "submitted");
}

//! What the service does with the runs that it finds at start.

use super::{assert_refused, await_queued, numbered_site};
use crate::{after_checkpoint, assert_numbered, numbered};
use longshore_tests::{Cluster, Site, on_each_database};
use std::fs;

on_each_database!(an_interrupted_job_resumes_at_its_checkpoint);

fn an_interrupted_job_resumes_at_its_checkpoint(site: Site) {
    numbered(&site, 10, "");
    site.drop_job("job", "checkpoint.rows = 3");
    site.daemon().crash_at(&after_checkpoint(2));

    let _daemon = site.serve();

    assert_eq!(site.done("job").resumed_from, 6);
    assert_numbered(&site, 10);
}

#[test]
fn a_foreground_run_that_died_is_finished_and_a_paused_one_is_not() {
    let site = numbered_site(10);
    site.job("route = 'staged'");
    site.db.exec("CREATE TABLE u (id integer, note text)");
    site.named_job("held", "pause_after_acquisition = true\napply = [{ table = 'u' }]");
    site.command(&["run", "held.toml"]).finish().exits(12);
    site.attempt().crash_at("before:cleanup:commit:cleanup");
    assert!(site.db.has_table("t_WT"));

    let daemon = site.serve();

    site.await_status("job", |report| report.state == "finished");
    daemon.terminate();
    assert_numbered(&site, 10);
    assert!(!site.db.has_table("t_WT"));
    assert_eq!((&*site.await_status("held", |_| true).state, site.db.count("u")), ("paused", 0));
}

#[test]
fn a_database_that_is_not_up_is_waited_for_and_holds_up_no_other() {
    let cluster = Cluster::private();
    let site = Site::on(&cluster);
    numbered(&site, 10, "");
    site.db.exec("CREATE TABLE u (id integer, note text)");
    site.configure("max_jobs = 1");
    site.drop_job("job", "checkpoint.rows = 3");
    site.daemon().crash_at(&after_checkpoint(1));
    cluster.crash();

    let _daemon = site.serve();
    site.drop_job("new", "apply = [{ table = 'u' }]");
    let create = "CREATE TABLE t (id integer, note text)";
    site.drop_job("local", &format!("database = {{ url = 'sqlite:a.db', before = ['{create}'] }}"));

    site.done("local");
    await_queued(&site, "job", "connect");
    await_queued(&site, "new", "connect");
    cluster.start();
    assert_eq!((site.done("job").resumed_from, site.done("new").counts.inserted), (3, 10));
    assert_numbered(&site, 10);
}

#[test]
fn a_damaged_journal_stops_its_own_job_until_it_is_repaired() {
    let site = numbered_site(10);
    site.db.exec("CREATE TABLE u (id integer, note text)");
    site.drop_job("job", "checkpoint.rows = 3");
    site.daemon().crash_at(&after_checkpoint(2));
    let segment = site.state_dir().join("jobs/job/00000000000000000000.log");
    let mut bytes = fs::read(&segment).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 0xff;
    fs::write(&segment, bytes).unwrap();
    site.drop_job("other", "apply = [{ table = 'u' }]");

    let mut daemon = site.serve();

    assert_eq!(site.done("other").counts.inserted, 10);
    assert_refused(&site.failed("job"), "00000000000000000000.log");
    daemon.await_log("longshore journal repair job");
    site.command(&["journal", "repair", "job"]).finish().exits(0);
    site.drop_job("job", "checkpoint.rows = 3");
    assert_eq!(site.done("job").resumed_from, 6);
    assert_numbered(&site, 10);
}

#[test]
fn a_job_whose_last_three_attempts_died_with_no_progress_is_paused() {
    let site = numbered_site(10);
    site.drop_job("job", "checkpoint.rows = 3");
    site.daemon().crash_at(&after_checkpoint(1));
    for _ in 0..3 {
        site.daemon().crash_at("before:acquisition:commit:checkpoint");
    }

    let _daemon = site.serve();

    assert!(site.failed("job").error.unwrap().contains("3 attempts died with no progress"));
    site.command(&["resume", "job", "--wait"]).finish().exits(0);
    assert_numbered(&site, 10);
    assert_eq!((site.shelved("done").len(), site.shelved("failed").len()), (1, 0));
}

#[test]
fn attempts_that_die_after_some_progress_never_pause_a_job() {
    let site = numbered_site(20);
    site.drop_job("job", "checkpoint.rows = 3");
    for _ in 0..5 {
        site.daemon().crash_at(&after_checkpoint(1));
    }

    let _daemon = site.serve();

    assert_eq!(site.done("job").resumed_from, 15);
}

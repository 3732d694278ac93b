//! What the next attempt does, after a kill, a signal or a change.

use crate::{after_checkpoint, assert_numbered, numbered, numbered_csv};
use longshore_tests::{Backend, Cut, Proxy, Site, on_each_database};
use std::fs;

on_each_database!(
    checkpointed_records_are_not_read_again,
    the_database_alone_is_enough_to_resume,
    application_resumes_without_the_source,
    a_change_before_the_checkpoint_is_refused_though_size_and_mtime_are_kept,
    a_change_after_the_checkpoint_is_loaded,
    a_recreated_target_never_ends_with_rows_missing,
    runs_started_together_load_the_file_once,
    a_live_run_is_refused_not_displaced,
    an_open_run_keeps_other_jobs_from_its_target,
    sigterm_and_sigint_checkpoint_and_stop,
);

/// Ten records, of which four are checkpointed.
fn interrupt(site: &Site) {
    numbered(site, 10, "checkpoint.rows = 2");
    site.attempt().crash_at(&after_checkpoint(2));
}

fn rewrite_keeping_mtime(site: &Site, content: &str) {
    let before = site.path("in.csv").metadata().unwrap();
    assert_eq!(content.len() as u64, before.len());
    site.write("in.csv", content);
    let file = fs::File::options().write(true).open(site.path("in.csv")).unwrap();
    file.set_modified(before.modified().unwrap()).unwrap();
}

fn checkpointed_records_are_not_read_again(site: Site) {
    interrupt(&site);
    let first = site.status();
    assert_eq!((&*first.state, &*first.phase), ("interrupted", "acquisition"));
    assert_eq!((first.counts.read, site.db.count("t_WT"), site.db.count("t")), (4, 4, 0));

    let second = site.run().exits(0).report();

    assert_eq!((second.resumed_from, second.counts.read, second.counts.inserted), (4, 10, 10));
    assert_eq!((second.run, second.attempt), (first.run, 2));
    assert_numbered(&site, 10);
}

fn the_database_alone_is_enough_to_resume(site: Site) {
    interrupt(&site);
    let run = site.status().run;
    fs::remove_dir_all(site.state_dir()).unwrap();

    let report = site.run().exits(0).report();

    assert_eq!((report.run, report.resumed_from, report.counts.inserted), (run, 4, 10));
    assert_numbered(&site, 10);
}

fn application_resumes_without_the_source(site: Site) {
    numbered(&site, 10, "route = 'staged'");
    site.attempt().crash_at("before:application:commit:applied");
    assert_eq!(site.db.count("t"), 0);
    fs::remove_file(site.path("in.csv")).unwrap();

    let report = site.run().exits(0).report();

    assert_eq!((report.resumed_from, report.counts.inserted), (10, 10));
    assert_numbered(&site, 10);
}

fn a_change_before_the_checkpoint_is_refused_though_size_and_mtime_are_kept(site: Site) {
    interrupt(&site);
    rewrite_keeping_mtime(&site, &numbered_csv(10).replace("note 3", "NOTE 3"));

    site.run().exits(8).says("in.csv").says("changed").says("--from-start");

    assert_eq!(site.db.count("t"), 0);
    site.write("in.csv", numbered_csv(10));
    assert_eq!(site.run().exits(0).report().resumed_from, 4);
    assert_numbered(&site, 10);
}

/// The file module checks whole blocks, and the host only the one that holds the checkpoint.
#[test]
fn a_change_many_blocks_before_the_checkpoint_is_refused() {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 200_000, "checkpoint.rows = 90_000");
    site.attempt().crash_at(&after_checkpoint(2));
    rewrite_keeping_mtime(&site, &numbered_csv(200_000).replacen("note 3", "NOTE 3", 1));

    site.run().exits(8).says("in.csv").says("changed").says("--from-start");

    assert_eq!(site.db.count("t"), 0);
}

fn a_change_after_the_checkpoint_is_loaded(site: Site) {
    numbered(&site, 0, "checkpoint.rows = 2");
    site.write("in.csv", numbered_csv(10).replace("5,note 5", "five,to be corrected"));
    site.attempt().crash_at(&after_checkpoint(2));
    site.write("in.csv", numbered_csv(12));

    let report = site.run().exits(0).report();

    assert_eq!(report.resumed_from, 4);
    assert_numbered(&site, 12);
}

fn a_recreated_target_never_ends_with_rows_missing(site: Site) {
    interrupt(&site);
    site.db.exec("DROP TABLE t; CREATE TABLE t (id integer, note text)");

    site.run().exits(8).says("dropped and created again").says("--from-start");

    assert_eq!((site.db.count("t"), site.db.count("t_WT")), (0, 4));
    site.attempt().arg("--from-start").finish().exits(0);
    assert_numbered(&site, 10);
}

fn runs_started_together_load_the_file_once(site: Site) {
    for state_dirs in [["state", "state"], ["here", "there"]] {
        let site = site.another();
        numbered(&site, 2000, "checkpoint.rows = 200");

        let start = |state| site.bare_command().args(&["--state-dir", state, "run", "job.toml"]);
        let outcomes = state_dirs.map(|state| start(state).arg("--json").spawn()).map(|p| p.wait());

        let [first, second] = outcomes;
        let (winner, other) =
            if first.counts().inserted == 2000 { (first, second) } else { (second, first) };
        assert_eq!(winner.exits(0).counts().inserted, 2000);
        let status = if other.report().already_loaded { 0 } else { 8 };
        other.exits(status);
        assert_numbered(&site, 2000);
        assert_eq!(site.db.count("longshore_loads"), 1);
    }
}

fn a_live_run_is_refused_not_displaced(site: Site) {
    numbered(&site, 10, "checkpoint.rows = 2");
    let mut first = site.attempt().stop_at(&after_checkpoint(2));

    let elsewhere = site.bare_command().args(&["--state-dir", "elsewhere", "run", "job.toml"]);
    for second in [site.attempt().spawn(), elsewhere.spawn()] {
        second.wait().exits(8);
    }

    assert_eq!(site.status().state, "running");
    first.wake();
    assert_eq!(first.wait().exits(0).report().attempt, 1);
    assert_numbered(&site, 10);
}

fn an_open_run_keeps_other_jobs_from_its_target(site: Site) {
    numbered(&site, 10, "name = 'monday'\ncheckpoint.rows = 2");
    site.attempt().crash_at(&after_checkpoint(2));
    site.named_job("other", "");

    site.command(&["run", "other.toml"]).finish().exits(8).says("is being loaded").says("monday");

    site.run().exits(0);
    assert_numbered(&site, 10);
}

fn sigterm_and_sigint_checkpoint_and_stop(site: Site) {
    // Far more than is read while a signal is on its way.
    const RECORDS: u64 = 100_000;
    for signal in [libc::SIGTERM, libc::SIGINT] {
        let site = site.another();
        numbered(&site, RECORDS, "checkpoint.rows = 1000");
        let mut process = site.attempt().stop_at(&after_checkpoint(1));

        process.signal(signal);
        process.wake();

        let stopped = process.wait().exits(12).report();
        assert_eq!((&*stopped.state, &*stopped.phase), ("interrupted", "acquisition"));
        assert!(stopped.advice.is_some());
        assert_eq!(site.events().last().unwrap()["event"], "interrupted");
        assert_eq!((site.db.count("t_WT"), site.db.count("t")), (stopped.counts.read, 0));
        site.job("");
        assert_eq!(site.run().exits(0).report().resumed_from, stopped.counts.read);
        assert_numbered(&site, RECORDS);
    }
}

on_each_server!(a_lost_answer_to_any_commit_makes_no_duplicates);

fn a_lost_answer_to_any_commit_makes_no_duplicates(like: Site) {
    for commit in 1.. {
        println!("cut after commit {commit}");
        let site = like.another();
        let proxy = Proxy::cutting(&site.db, Cut::AfterCommit, commit);
        let url = proxy.url();
        numbered(&site, 5, &format!("checkpoint.rows = 3\ndatabase.url = '{url}'"));

        site.run().exits(0);

        assert_numbered(&site, 5);
        assert_eq!(site.status().counts.inserted, 5);
        if !proxy.has_cut() {
            assert!(commit > 4, "the proxy did not see a commit for each phase");
            break;
        }
    }
}

//! `status`, `rejects` and `release` on a host that has no journal.

use super::together::{TOGETHER, two_tables};
use super::{job_of_steps, load, steps_of};
use longshore_tests::{Outcome, Site, on_each_database};

on_each_database!(
    a_paused_run_is_seen_with_its_rejects_and_released,
    a_live_run_is_told_from_a_dead_one,
    a_journal_that_is_out_of_date_gives_way_to_the_database,
    the_ledger_holds_no_value_of_a_failed_check,
);

/// Runs a command with a state directory of its own.
fn elsewhere(site: &Site, arguments: &[&str]) -> Outcome {
    let url = site.db.url();
    let command = site.bare_command().args(&["--state-dir", "other", "--json"]).args(arguments);
    command.args(&["--database", &url]).finish()
}

fn a_paused_run_is_seen_with_its_rejects_and_released(site: Site) {
    for (keys, first) in [("", "a finished 2"), (TOGETHER, "a staged 2")] {
        let site = site.another();
        two_tables(&site);
        site.append("b.csv", "4,0\n5,x\n");
        job_of_steps(
            &site,
            keys,
            &(load("a", "") + &load("b", "").replace("name = 'b'", "name = 'b'\nerror_limit = 1")),
        );
        elsewhere(&site, &["status", "job"]).exits(8).says("has no run of a job job");
        elsewhere(&site, &["rejects", "job"]).exits(8).says("has no run of a job job");
        let run = site.run().exits(12).report().run;

        let status =
            elsewhere(&site, &["status", "job"]).exits(0).says("past the error_limit of 1");

        let report = status.report();
        assert_eq!(
            (&*report.state, &*report.phase, report.run, report.counts.read),
            ("paused", "application", run, 7)
        );
        assert_eq!(steps_of(&status)[0], first);
        assert_eq!(elsewhere(&site, &["status"]).json()[0]["state"], "paused");
        let rejects = elsewhere(&site, &["rejects", "job"]).exits(0).json();
        let lines: Vec<_> = rejects["rejects"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["line_no"].as_u64())
            .collect();
        assert_eq!(lines, [Some(5), Some(6)]);
        elsewhere(&site, &["release", "job", "--in-apply"]).exits(0);
        assert_eq!(elsewhere(&site, &["status", "job"]).report().state, "released");
        crate::assert_tables(&site, &["a", "b"]);
        assert!(!site.path("other/jobs").exists());
    }
}

fn a_live_run_is_told_from_a_dead_one(site: Site) {
    crate::numbered(&site, 30, "checkpoint.rows = 10");
    let process = site.attempt().stop_at(&crate::after_checkpoint(2));
    let standing = || {
        let report = elsewhere(&site, &["status", "job"]).report();
        (report.state, report.counts.read)
    };

    assert_eq!(standing(), ("running".into(), 20));
    process.kill();
    longshore_tests::wait_until("the session has ended", || {
        standing() == ("interrupted".into(), 20)
    });
    site.run().exits(0);
    assert_eq!(standing(), ("finished".into(), 30));
}

fn a_journal_that_is_out_of_date_gives_way_to_the_database(site: Site) {
    crate::numbered(&site, 3, "");
    site.run().exits(0);
    site.write("in.csv", "id,note\n7,a\nx,b\n");
    let run = elsewhere(&site, &["run", "job.toml"]).exits(4).report().run;

    let here = |command| {
        site.command(&[command, "job", "--json", "--database", &site.db.url()])
            .finish()
            .exits(0)
            .json()
    };

    for answer in [here("status"), here("rejects")] {
        assert_eq!(
            (answer["run"].as_str(), answer["rejected"].as_u64()),
            (run.as_deref(), Some(1))
        );
    }
}

fn the_ledger_holds_no_value_of_a_failed_check(site: Site) {
    crate::numbered(&site, 3, "check = [{ name = 'few', sql = 'SELECT note FROM t' }]");
    site.run().exits(12).says("note 2");

    elsewhere(&site, &["status", "job"]).says("few");

    assert!(!site.db.value("SELECT detail FROM longshore_loads").contains("note 2"));
}

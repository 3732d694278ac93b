//! Steps that commit one by one: how they report, and how they start over.

use super::together::two_tables;
use super::{job_of_steps, load, steps_of};
use longshore_tests::{Site, on_each_database};

on_each_database!(
    each_step_reports_its_own_state_and_counts,
    from_start_goes_back_to_the_first_step,
    the_advice_for_a_later_step_repeats_no_earlier_one,
    a_check_takes_back_only_its_own_step,
);

const COUNT: &str = "[[step]]\nname = 'count'\nsql = ['INSERT INTO runs VALUES (1)']\n";

/// The last step pauses at its last record.
fn paused(site: &Site) {
    two_tables(site);
    site.db.exec("CREATE TABLE runs (n integer)");
    site.append("b.csv", "4,0\n");
    let last = load("b", "").replace("name = 'b'", "name = 'b'\nerror_limit = 0");
    job_of_steps(site, "", &[load("a", "mode = 'upsert'"), COUNT.into(), last].concat());
}

fn each_step_reports_its_own_state_and_counts(site: Site) {
    paused(&site);
    let status = || steps_of(&site.command(&["status", "job", "--json"]).finish());

    let expected = ["a finished 2", "count finished 0", "b paused 4"];
    assert_eq!(
        (steps_of(&site.run().exits(12)), status()),
        (expected.map(String::from).into(), expected.map(String::from).into())
    );

    site.write("b.csv", "id,n\n1,1\n");
    let summary = site.command(&["run", "job.toml", "--restart-step"]).finish().exits(0);
    summary.says("  read 3, inserted 3\n").says("  step a      finished  read 2, inserted 2\n  step count  finished\n  step b      finished  read 1, inserted 1\n");
    assert_eq!(status(), ["a finished 2", "count finished 0", "b finished 1"]);
    assert!(steps_of(&site.run().exits(0)).is_empty());
}

fn from_start_goes_back_to_the_first_step(site: Site) {
    paused(&site);
    site.run().exits(12);
    site.write("a.csv", "id,n\n1,5\n2,2\n");
    site.write("b.csv", "id,n\n1,1\n");
    site.run().exits(8).says("--from-start");

    let last = site.attempt().arg("--from-start").finish().exits(0);

    assert_eq!(steps_of(&last), ["a finished 2", "count finished 0", "b finished 1"]);
    assert_eq!(
        site.db.rows("SELECT (SELECT sum(n) FROM a), (SELECT count(*) FROM runs), count(*) FROM b"),
        ["7|2|1"]
    );
    crate::assert_tables(&site, &["a", "b", "runs"]);
}

fn the_advice_for_a_later_step_repeats_no_earlier_one(site: Site) {
    paused(&site);
    assert!(!site.run().exits(12).says("--restart-step").mentions("--from-start"));
    site.write("b.csv", "id,n\n1,1\n");

    site.attempt().arg("--restart-step").finish().exits(0);

    assert_eq!([site.db.count("runs"), site.db.count("b")], [1, 1]);
}

fn a_check_takes_back_only_its_own_step(site: Site) {
    two_tables(&site);
    site.db.exec("CREATE TABLE runs (n integer)");
    job_of_steps(
        &site,
        "",
        &[&load("a", ""), COUNT, "check = [{ sql = 'SELECT n FROM runs' }]"].concat(),
    );

    site.run().exits(8).says("step count: the check");

    assert_eq!([site.db.count("a"), site.db.count("runs")], [2, 0]);
}

//! Steps that commit together, when a run is left open among the files of other nights.

use super::together::{TOGETHER, two_tables};
use super::{job_of_steps, load};
use longshore_tests::{Site, on_each_database};
use std::fs;

on_each_database!(
    old_files_beside_the_staged_ones_are_no_reason_to_start_over,
    an_old_file_in_the_place_of_a_staged_one_is_a_change,
    a_step_that_is_passed_over_keeps_its_file_until_the_commit,
    a_file_that_a_sync_has_lost_is_news_after_the_open_run,
    a_missing_file_is_refused_after_the_open_run_too,
);

const ALL_STAGED: &str = "before:application:commit:applied";
const FIRST_STAGED: &str = "after:acquisition:commit:end-of-data#1";

/// The step `a` has the rule `mode` and reads `a*.csv`. `source` has more of its keys.
fn two_steps(site: &Site, mode: &str, source: &str) {
    two_tables(site);
    let first =
        load("a", &format!("mode = '{mode}'")).replace("'a.csv'", &format!("'a*.csv'\n{source}"));
    job_of_steps(site, TOGETHER, &(first + &load("b", "")));
}

fn ids(site: &Site) -> Vec<String> {
    site.db.rows("SELECT id FROM a ORDER BY id")
}

fn old_files_beside_the_staged_ones_are_no_reason_to_start_over(site: Site) {
    two_steps(&site, "upsert", "");
    site.run().exits(0);
    site.write("a2.csv", "id,n\n3,3\n");
    site.attempt().crash_at(FIRST_STAGED);

    let last = site.run().exits(0);

    assert!(last.report().resumed_from == 1 && !last.mentions("started over"), "{last}");
    assert_eq!(ids(&site), ["1", "2", "3"]);
}

fn an_old_file_in_the_place_of_a_staged_one_is_a_change(site: Site) {
    two_steps(&site, "sync", "");
    site.run().exits(0);
    fs::rename(site.path("a.csv"), site.path("kept")).unwrap();
    site.write("a.csv", "id,n\n9,9\n");
    site.attempt().crash_at(FIRST_STAGED);
    fs::rename(site.path("kept"), site.path("a.csv")).unwrap();

    site.run().exits(0).says("started over");

    assert_eq!(ids(&site), ["1", "2"]);
}

fn a_step_that_is_passed_over_keeps_its_file_until_the_commit(site: Site) {
    two_steps(&site, "upsert", "source.archive_dir = 'done'");
    site.run().exits(0);
    fs::copy(site.path("done/a.csv"), site.path("a.csv")).unwrap();
    site.write("b.csv", "id,n\n4,4\n");
    site.attempt().crash_at(FIRST_STAGED);

    site.run().exits(0);

    assert_eq!((site.db.count("b"), site.path("a.csv").exists()), (4, false));
}

fn a_file_that_a_sync_has_lost_is_news_after_the_open_run(site: Site) {
    two_steps(&site, "sync", "");
    site.write("a2.csv", "id,n\n3,3\n");
    site.attempt().crash_at(ALL_STAGED);
    fs::remove_file(site.path("a2.csv")).unwrap();

    site.run().exits(0);

    assert_eq!((ids(&site), site.db.count("b")), (vec!["1".into(), "2".into()], 3));
}

fn a_missing_file_is_refused_after_the_open_run_too(site: Site) {
    two_steps(&site, "upsert", "source.archive_dir = 'done'");
    site.attempt().crash_at(ALL_STAGED);
    site.write("b.csv", "id,n\n4,4\n");

    site.run().exits(8).says("step a");

    assert_eq!([site.db.count("a"), site.db.count("b")], [2, 3]);
}

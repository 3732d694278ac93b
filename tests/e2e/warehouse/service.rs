//! Steps that commit together, and dry runs, as job files that are dropped on the service.

use super::load;
use super::together::{TOGETHER, two_tables};
use longshore_tests::{Backend, Site};
use std::fs;

/// Its step of SQL shows a second run, which the skipping of loaded files would hide.
fn drop_job(site: &Site, keys: &str) {
    let steps = (load("a", "mode = 'sync'") + &load("b", ""))
        .replace("path = '", &format!("path = '{}/", site.folder().display()));
    let count = "[[step]]\nsql = ['INSERT INTO runs VALUES (1)']";
    site.drop_file(
        "job.toml",
        format!("{TOGETHER}\n{keys}\ndatabase.connection = 'db'\n{steps}{count}"),
    );
}

fn set_up(keys: &str) -> Site {
    let site = Site::new(Backend::Sqlite);
    two_tables(&site);
    site.db.exec("CREATE TABLE runs (n integer)");
    site.configure("");
    drop_job(&site, keys);
    site
}

fn counts(site: &Site) -> [u64; 3] {
    ["a", "b", "runs"].map(|table| site.db.count(table))
}

#[test]
fn one_job_file_makes_one_run_wherever_the_service_is_killed() {
    let undisturbed = set_up("");
    let daemon = undisturbed.daemon().env("LONGSHORE_CRASH_LOG", "points").ready();
    let expected = undisturbed.done("job").counts;
    daemon.terminate();
    let log = fs::read_to_string(undisturbed.path("points")).unwrap();
    let names: Vec<_> = log.lines().collect();
    assert!(names.contains(&"after:cleanup:commit:together"), "{log}");

    for (at, name) in names.iter().enumerate().filter(|(_, name)| name.starts_with("after:")) {
        let point = format!("{name}#{}", names[..=at].iter().filter(|it| *it == name).count());
        let site = set_up("");
        site.daemon().crash_at(&point);

        let _daemon = site.serve();

        let result = site.done("job");
        assert_eq!(
            (result.counts, result.already_loaded),
            (expected, false),
            "{point}: {result:?}"
        );
        assert_eq!(counts(&site), [2, 3, 1], "{point}");
    }
}

#[test]
fn a_dry_run_gives_its_result_and_leaves_the_files_to_be_loaded() {
    let site = set_up("run.dry_run = true");
    let _daemon = site.serve();

    assert_eq!(site.done("job").counts.inserted, 5);

    assert_eq!((counts(&site), site.db.tables().len()), ([0, 0, 0], 3));
    drop_job(&site, "");
    longshore_tests::wait_until("the second file is done", || site.count_shelved("done") == 2);
    assert_eq!(counts(&site), [2, 3, 1]);
}

#[test]
fn a_job_is_not_resumed_as_a_dry_run() {
    let site = Site::new(Backend::Sqlite);

    site.command(&["resume", "job", "--dry-run"])
        .finish()
        .exits(8)
        .says("cannot be resumed as a dry run");
}

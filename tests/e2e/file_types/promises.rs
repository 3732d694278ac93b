//! What holds for a CSV file holds for each of these.

use super::{TYPES, Writer, import};
use crate::{after_checkpoint, assert_numbered};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(each_type_is_killed_and_resumed, each_type_is_loaded_once_from_night_to_night);

const TABLE: &str = "CREATE TABLE t (id integer, note text)";

/// Each gets a site of its own, and its name is printed for the case that it fails.
fn for_each_type(like: &Site, test: impl Fn(&Site, Writer)) {
    for (name, write) in TYPES {
        println!("{name}");
        let site = like.another();
        site.db.exec(TABLE);
        test(&site, write);
    }
}

fn each_type_is_killed_and_resumed(like: Site) {
    for_each_type(&like, |site, write| {
        // Checkpoints fall within row groups and members, and at their ends.
        site.write("in", write(1..=4200));
        site.job("source.path = 'in'\ncheckpoint.rows = 350");
        for checkpoints in [1, 1, 2, 3, 1, 3] {
            site.attempt().crash_at(&after_checkpoint(checkpoints));
        }

        let report = site.run().exits(0).json();

        assert_eq!(report["resumed_from"], 3850);
        assert_numbered(site, 4200);
        assert_eq!(site.run().exits(0).json()["already_loaded"], true);
    });
}

fn each_type_is_loaded_once_from_night_to_night(like: Site) {
    for_each_type(&like, |site, write| {
        site.write("in/1", write(1..=30));
        site.job("source.path = 'in/*'");
        site.run().exits(0);

        site.write("in/2", write(31..=60));
        assert_eq!(site.run().exits(0).counts().read, 30);

        site.write("in/3", write(1..=30));
        site.run().exits(8).says("--skip-repeats");
        assert_numbered(site, 60);
    });
}

#[test]
fn a_file_that_changes_before_the_checkpoint_is_noticed() {
    for_each_type(&Site::new(Backend::Sqlite), |site, write| {
        site.write("in", write(1..=3000));
        site.job("source.path = 'in'\ncheckpoint.rows = 1000");
        site.attempt().crash_at(&after_checkpoint(2));
        site.write("in", write(2..=3001));

        let outcome = site.run().says("has changed");

        assert!(matches!(outcome.status.code(), Some(8 | 12)), "{outcome}");
        assert_eq!(site.db.count("t"), 0);
    });
}

#[test]
fn each_type_comes_through_a_pipe_and_is_resumed_there() {
    for_each_type(&Site::new(Backend::Sqlite), |site, write| {
        site.write("in", write(1..=3000));
        site.job("operator = 'stream'\ncheckpoint.rows = 1000\nsource = { module = 'pipe', command = ['cat', 'in'] }");
        site.attempt().crash_at(&after_checkpoint(2));

        site.run().exits(0);

        assert_numbered(site, 3000);
    });
}

#[test]
fn each_type_is_read_in_a_process_of_its_own_and_on_several_threads() {
    for_each_type(&Site::new(Backend::Sqlite), |site, write| {
        site.write("in", write(1..=6000));
        site.job("source = { path = 'in', isolate = true }\ncheckpoint.rows = 500");

        site.attempt().env("LONGSHORE_CONVERTERS", "2").finish().exits(0);

        assert_numbered(site, 6000);
    });
}

#[test]
fn each_type_creates_its_table() {
    for_each_type(&Site::new(Backend::Sqlite), |site, write| {
        site.db.exec("DROP TABLE t");
        site.write("in", write(1..=30));

        import(site, "in", &["--create"]).exits(0);

        assert_numbered(site, 30);
        assert_eq!(site.db.rows("SELECT DISTINCT typeof(id) FROM t"), ["integer"]);
    });
}

#[test]
fn each_type_s_rejects_are_exported_as_a_file_that_the_job_reads() {
    for_each_type(&Site::new(Backend::Sqlite), |site, write| {
        site.db.exec("DROP TABLE t; CREATE TABLE t (id integer, note varchar(6))");
        site.write("in", write(1..=12));
        site.job("source.path = 'in'");
        assert_eq!(site.run().exits(4).counts().rejected, 3);
        site.command(&["rejects", "job", "--export", "bad"]).finish().exits(0);
        site.db.exec("ALTER TABLE t RENAME TO old; CREATE TABLE t (id integer, note text); INSERT INTO t SELECT * FROM old");

        site.attempt().args(&["--source", "bad"]).finish().exits(0);

        assert_numbered(site, 12);
    });
}

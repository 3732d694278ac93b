//! What a module keeps from one run to the next. `meter` yields the records after its state.

use super::{fill_folder, with_plugins};
use crate::schemas::Role;
use crate::{after_checkpoint, assert_numbered, numbered};
use longshore_tests::{Backend, Invocation, Site, on_each_database};
use std::collections::BTreeSet;
use std::fs;

on_each_database!(each_night_gets_the_last_applied_state_wherever_the_run_is_killed);

const METER: &str = "checkpoint.rows = 2\nsource.module = 'meter'";

fn build(site: &Site, flags: &[&str]) {
    site.build_module("meter", "tests/modules/meter.c", flags);
}

fn meter(keys: &str) -> Site {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 0, &format!("{METER}\n{keys}"));
    build(&site, &[]);
    site
}

/// An attempt on a night when the source has the records up to `reading`.
fn night(site: &Site, reading: u64) -> Invocation {
    site.write("reading", reading.to_string());
    with_plugins(site.attempt())
}

/// Every source since the last call was opened with this state.
#[track_caller]
fn assert_given(site: &Site, state: u64) {
    let given = fs::read_to_string(site.path("given")).unwrap();
    fs::remove_file(site.path("given")).unwrap();
    assert_eq!(BTreeSet::from_iter(given.split_whitespace()), [&*state.to_string()].into());
}

/// A site on which the first night has loaded the records 1 to 3.
fn after_a_night(keys: &str) -> Site {
    let site = meter(keys);
    night(&site, 3).finish().exits(0);
    assert_given(&site, 0);
    site
}

fn each_night_gets_the_last_applied_state_wherever_the_run_is_killed(site: Site) {
    numbered(&site, 0, "");
    build(&site, &[]);
    let mut loaded = 0;
    for keys in ["operator = 'update'", "operator = 'stream'\nsource.isolate = false"] {
        site.job(&format!("{METER}\n{keys}"));
        let (outcome, points) = night(&site, loaded + 3).crash_points();
        outcome.exits(0);
        assert_given(&site, loaded);
        loaded += 3;
        // From the commit of the cleanup on, the next attempt may begin the next night's run.
        let open = points.iter().take_while(|it| !it.contains("after:cleanup:commit:cleanup"));
        let points: Vec<_> = open.filter(|it| it.contains(":commit:")).collect();
        assert!(points.iter().any(|it| it.contains("commit:applied")), "{points:?}");
        for (n, point) in points.into_iter().enumerate() {
            night(&site, loaded + 3).crash_at(point);
            if n % 3 == 0 {
                fs::remove_dir_all(site.state_dir()).unwrap();
            }
            night(&site, loaded + 3).finish().exits(0);
            assert_given(&site, loaded);
            loaded += 3;
            assert_numbered(&site, loaded);
        }
    }
}

#[test]
fn a_night_with_nothing_new_and_a_check_leave_the_state_as_it_was() {
    let site = after_a_night("");

    assert_eq!(night(&site, 3).finish().exits(0).counts().read, 0);
    site.write("reading", "5");
    with_plugins(site.command(&["check", "job.toml"])).finish().exits(0).says("Tried 2 records");
    night(&site, 6).finish().exits(0);

    assert_given(&site, 3);
    assert_numbered(&site, 6);
}

#[test]
fn a_released_run_leaves_no_state_though_it_has_read_to_the_end() {
    let site = after_a_night("");
    site.job(&format!("{METER}\npause_after_acquisition = true"));
    night(&site, 6).arg("--again").finish().exits(12);
    assert_given(&site, 0);
    site.command(&["release", "job"]).finish().exits(0);
    site.job(METER);

    night(&site, 8).finish().exits(0);

    assert_given(&site, 3);
    assert_numbered(&site, 8);
}

#[test]
fn the_state_outlasts_its_run_s_row_and_is_not_handed_to_another_module() {
    let site = after_a_night("");
    site.build_module("gauge", "tests/modules/meter.c", &["-DNAME=gauge"]);
    // The ledger keeps 300 runs, so the second run from here prunes the first night's.
    site.job("source.module = 'gauge'");
    night(&site, 0).finish().exits(0);
    site.db.exec("UPDATE longshore_loads SET run_no = 1000 WHERE run_no = 2");
    night(&site, 0).finish().exits(0);
    assert_given(&site, 0);
    assert_eq!(site.db.count("longshore_loads WHERE run_no = 1"), 0);

    site.job(METER);
    night(&site, 5).finish().exits(0);

    assert_given(&site, 3);
    assert_numbered(&site, 5);
}

#[test]
fn again_begins_a_run_with_no_state_and_from_start_keeps_the_run_s() {
    let site = after_a_night("");
    night(&site, 9).crash_at(&after_checkpoint(1));
    night(&site, 9).arg("--from-start").crash_at(&after_checkpoint(1));
    night(&site, 9).arg("--again").finish().exits(0).says("add --from-start to --again");
    assert_given(&site, 3);
    assert_numbered(&site, 9);

    site.db.exec("DELETE FROM t");
    night(&site, 9).finish().exits(8).says("the target has been emptied");
    night(&site, 9).arg("--skip-repeats").finish().exits(0);
    night(&site, 14).crash_at(&after_checkpoint(1));
    assert_given(&site, 9);
    night(&site, 14).args(&["--again", "--from-start"]).crash_at(&after_checkpoint(1));
    night(&site, 14).finish().exits(0);
    assert_given(&site, 0);

    night(&site, 15).finish().exits(0);
    assert_numbered(&site, 15);
}

#[test]
fn a_replace_another_target_and_a_table_made_anew_get_no_state() {
    let site = after_a_night("");
    site.job(&format!("{METER}\napply = [{{ mode = 'replace' }}]"));
    night(&site, 4).finish().exits(0);
    assert_numbered(&site, 4);

    let create = "database.before = ['CREATE TABLE IF NOT EXISTS u (id integer, note text)']";
    site.job(&format!("{METER}\n{create}\napply = [{{ table = 'u' }}]"));
    for reading in [5, 6] {
        night(&site, reading).finish().exits(0);
        assert_eq!(site.db.count("u"), reading);
        site.db.exec("DROP TABLE u");
    }
    assert_given(&site, 0);

    site.job(METER);
    night(&site, 7).finish().exits(0);
    assert_numbered(&site, 7);
}

#[test]
fn a_staging_table_that_the_job_drops_keeps_its_state() {
    let site = after_a_night(
        "apply = [{ table = 's' }]
         database.before = ['CREATE TABLE s (id integer, note text)']
         database.after = ['INSERT INTO t SELECT * FROM s', 'DROP TABLE s']",
    );

    night(&site, 5).finish().exits(0);

    assert_numbered(&site, 5);
}

#[test]
fn each_step_has_its_own_state() {
    let site = meter("");
    let step = |name| format!("[[step]]\nname = '{name}'\n{METER}\napply = [{{ table = 't' }}]\n");
    let steps = |names: &[&'static str]| {
        let steps: String = names.iter().copied().map(step).collect();
        site.write("job.toml", format!("database.url = '{}'\n{steps}", site.db.url()));
    };
    steps(&["old"]);
    night(&site, 2).finish().exits(0);

    steps(&["new", "old"]);
    night(&site, 3).finish().exits(0);
    night(&site, 4).finish().exits(0);

    assert_eq!(fs::read_to_string(site.path("given")).unwrap(), "0 0 2 3 3 ");
    assert_eq!(site.db.rows("SELECT count(*) FROM t GROUP BY id"), ["2"; 4]);
}

#[test]
fn a_state_over_the_limit_pauses_the_run_with_nothing_applied() {
    let site = meter("");
    build(&site, &["-DPADDED=1048577"]);
    night(&site, 3)
        .finish()
        .exits(12)
        .says("its state has the length 1048577, and the limit is 1048576");
    assert_numbered(&site, 0);

    build(&site, &["-DPADDED=1048576"]);
    night(&site, 3).finish().exits(0);
    night(&site, 5).finish().exits(0);
    assert_numbered(&site, 5);
}

#[test]
fn a_state_from_a_later_release_is_refused() {
    let site = after_a_night("");
    site.db.exec("UPDATE longshore_states SET version = 2");

    night(&site, 5).finish().exits(8).says("a later release has written to");
}

#[test]
fn a_role_that_may_not_read_the_target_may_not_read_the_state() {
    let site = Site::new(Backend::Postgres);
    numbered(&site, 0, METER);
    build(&site, &[]);
    let [writer, reader] = ["writer", "reader"].map(|name| Role::new(&site, name));
    site.db.exec(&format!("GRANT INSERT ON t TO {writer}; GRANT SELECT, INSERT ON t TO {reader}"));
    night(&site, 3).finish().exits(0);
    night(&site, 6).crash_at(&after_checkpoint(1));

    for (role, rows) in [(&writer, "0"), (&reader, "1")] {
        let mut session = site.db.session();
        session.exec(&format!("SET ROLE {role}"));
        assert!(session.try_exec("SELECT * FROM longshore_states").is_err());
        assert_eq!(session.rows("SELECT count(*) FROM longshore_states_shared"), [rows]);
    }

    night(&site, 6).finish().exits(0);
    site.job(&format!("{METER}\n{}", reader.key()));
    night(&site, 8).finish().exits(0);
    assert_numbered(&site, 8);
}

#[test]
fn the_rust_example_lists_only_the_new_files_each_night() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (size integer, name text)");
    site.job(
        "checkpoint.rows = 70\nsource = { module = 'listing', folder = 'folder', only_new = true }",
    );

    for files in [150, 300, 450] {
        fill_folder(&site, files);
        with_plugins(site.attempt()).crash_at(&after_checkpoint(2));
        assert_eq!(with_plugins(site.attempt()).finish().exits(0).counts().inserted, 150);
    }

    assert_eq!(site.db.value("SELECT count(DISTINCT size) FROM t"), "450");
}

#[test]
fn modules_test_finds_a_state_that_a_seek_loses() {
    let site = meter("");
    site.write("reading", "3");
    let test = || with_plugins(site.command(&["modules", "test", "meter"])).finish();
    test().exits(0).says("passed   keeps state: 1 byte; the next run yields 8 bytes");

    build(&site, &["-DFORGETFUL"]);
    test().exits(8).says("failed   keeps state: after a seek");
}

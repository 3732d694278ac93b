//! What may change between two attempts at a run, and stopping on purpose.

use crate::{after_checkpoint, assert_numbered, numbered, numbered_csv};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    anything_may_change_until_a_record_is_accepted,
    limits_and_intervals_may_change,
    rules_may_change_until_something_is_applied,
    any_other_change_is_refused_by_key,
    other_targets_or_another_database_are_refused,
    from_start_reads_the_source_again,
    from_start_is_refused_once_something_is_applied,
    dropping_all_the_tables_by_hand_starts_over,
    dropping_some_tables_or_the_target_is_refused,
    tuesdays_file_is_not_lost_behind_mondays_failure,
    loaded_files_are_skipped_one_by_one,
    only_again_loads_the_same_file,
    replace_skips_all_files_or_none,
    a_pause_after_acquisition_is_taken_once,
    the_error_limit_pauses_before_the_commit_that_would_pass_it,
    a_thousand_failures_in_a_row_are_a_wrong_format,
);

fn interrupt(site: &Site) {
    numbered(site, 10, "checkpoint.rows = 2");
    site.attempt().crash_at(&after_checkpoint(2));
}

fn anything_may_change_until_a_record_is_accepted(site: Site) {
    numbered(&site, 0, "");
    site.write("in.csv", "id,note\none,a\ntwo,b\n");
    site.run().exits(12);
    site.write("other.csv", numbered_csv(3).replace(',', "~"));
    site.job("operator = 'load'\nsource.path = 'other.csv'\nformat.delimiter = '~'");

    assert_eq!(site.run().exits(0).counts().rejected, 0);

    assert_numbered(&site, 3);
}

fn limits_and_intervals_may_change(site: Site) {
    interrupt(&site);
    site.job(
        "error_limit = 5\ncheckpoint = { rows = 3, seconds = 1 }\nformat.max_record_size = 99",
    );

    assert_eq!(site.run().exits(0).report().resumed_from, 4);

    assert_numbered(&site, 10);
}

fn rules_may_change_until_something_is_applied(site: Site) {
    let job = |when: &str| {
        site.job(&format!(
            "commit = 'checkpointed'\ncheckpoint.rows = 2\napply = [{{ when = '{when}' }}]"
        ));
    };
    numbered(&site, 10, "");
    job(":id < 0");
    site.attempt().crash_at(&after_checkpoint(2));
    job(":id < 8");
    site.attempt().crash_at("after:application:commit:range");
    job(":id < 9");

    site.run().exits(8).says("apply cannot change");

    job(":id < 8");
    site.run().exits(0);
    assert_numbered(&site, 7);
}

fn any_other_change_is_refused_by_key(site: Site) {
    interrupt(&site);
    site.write("copy.csv", numbered_csv(10));
    for (keys, refusal) in [
        ("operator = 'load'", "operator cannot change"),
        ("commit = 'checkpointed'", "commit cannot change"),
        ("source.path = 'copy.csv'", "source.path cannot change"),
        ("format.null = ['-']", "format.null cannot change"),
        ("tables.log = 'l'", "tables.log cannot change"),
        ("apply = [{ values = { id = 'length(:note)', note = ':id' } }]", "alters the columns"),
    ] {
        site.job(keys);

        site.run().exits(8).says(refusal);
    }
    site.job("");
    assert_eq!(site.run().exits(0).report().resumed_from, 4);
}

fn other_targets_or_another_database_are_refused(site: Site) {
    interrupt(&site);
    let elsewhere = site.another();
    elsewhere.db.exec("CREATE TABLE t (id integer, note text)");
    site.db.exec("CREATE TABLE u (id integer, note text)");

    site.job("apply = [{ table = 'u' }]");
    site.run().exits(8).says("other targets: t");
    site.job(&format!("database.url = '{}'", elsewhere.db.url()));
    site.run().exits(8).says("another database");

    assert_eq!((site.db.count("u"), elsewhere.db.tables()), (0, vec!["t".to_owned()]));
}

fn from_start_reads_the_source_again(site: Site) {
    numbered(&site, 0, "checkpoint.rows = 2\ndatabase.before = ['CREATE TABLE once (n integer)']");
    site.write("in.csv", numbered_csv(10).replace("2,note", "two,note"));
    site.attempt().crash_at("before:application:commit:applied");
    site.write("in.csv", numbered_csv(10));

    let report = site.attempt().arg("--from-start").finish().exits(0).report();

    assert_eq!((report.resumed_from, report.counts.read), (0, 10));
    assert_numbered(&site, 10);
}

fn from_start_is_refused_once_something_is_applied(site: Site) {
    numbered(&site, 10, "operator = 'stream'\ncheckpoint.rows = 2");
    site.attempt().crash_at(&after_checkpoint(2));

    site.attempt().arg("--from-start").finish().exits(8).says("would repeat them");

    site.run().exits(0);
    assert_numbered(&site, 10);
}

fn dropping_all_the_tables_by_hand_starts_over(site: Site) {
    interrupt(&site);
    site.db.exec("DROP TABLE t_WT; DROP TABLE t_ET; DROP TABLE t_UV; DROP TABLE t_RL");

    assert_eq!(site.run().exits(0).report().resumed_from, 0);

    assert_numbered(&site, 10);
}

fn dropping_some_tables_or_the_target_is_refused(site: Site) {
    for table in ["t_wt", "t_et", "t_rl", "t"] {
        let site = site.another();
        interrupt(&site);
        site.db.exec(&format!("DROP TABLE {table}"));
        let left = site.db.tables();

        let error = site.run().exits(8).report().error.unwrap().to_lowercase();

        assert!(error.ends_with(&format!("without {table}")) || error.contains("t was dropped"));
        assert_eq!(site.db.tables(), left);
        site.command(&["release", "job"]).finish().exits(0);
    }
}

fn tuesdays_file_is_not_lost_behind_mondays_failure(site: Site) {
    // A direct load has kept nothing of its file until it is applied.
    for (keys, point) in [
        ("route = 'staged'", "before:application:commit:applied"),
        ("route = 'swap'", "before:application:commit:applied"),
        ("", "before:cleanup:commit:cleanup"),
    ] {
        let site = site.another();
        numbered(&site, 2, keys);
        site.attempt().crash_at(point);
        site.write("in.csv", "id,note\n3,note 3\n");

        let report = site.run().exits(0).json();

        assert_eq!((&report["earlier"]["inserted"], &report["inserted"]), (&2.into(), &1.into()));
        assert_numbered(&site, 3);
    }
}

fn loaded_files_are_skipped_one_by_one(site: Site) {
    numbered(&site, 2, "source.path = '*.csv'");
    site.run().exits(0);
    site.write("early.csv", "id,note\n3,note 3\n");

    let report = site.run().exits(0).says("skipped 1 file").report();

    assert_eq!((report.counts.read, report.already_loaded), (1, false));
    assert!(site.run().exits(0).says("skipped 2 files").report().already_loaded);
    assert_numbered(&site, 3);
}

fn only_again_loads_the_same_file(site: Site) {
    numbered(&site, 2, "");
    site.run().exits(0);

    site.attempt().arg("--again").finish().exits(0);
    assert_eq!(site.db.count("t"), 4);

    site.db.exec("DELETE FROM t");
    site.run().exits(8);
    site.attempt().arg("--again").finish().exits(0);
    assert_numbered(&site, 2);
}

fn replace_skips_all_files_or_none(site: Site) {
    numbered(&site, 2, "source.path = '*.csv'\napply = [{ mode = 'replace' }]");
    site.run().exits(0);
    assert!(site.run().exits(0).report().already_loaded);

    site.write("more.csv", "id,note\n3,note 3\n");
    site.run().exits(0);
    assert_numbered(&site, 3);

    std::fs::remove_file(site.path("more.csv")).unwrap();
    site.run().exits(0);
    assert_numbered(&site, 2);
}

fn a_pause_after_acquisition_is_taken_once(site: Site) {
    numbered(&site, 10, "pause_after_acquisition = true");

    assert_eq!(site.run().exits(12).report().state, "paused");

    assert_eq!((site.db.count("t_WT"), site.db.count("t")), (10, 0));
    site.attempt().crash_at("before:application:commit:applied");
    site.run().exits(0);
    assert_numbered(&site, 10);
}

fn the_error_limit_pauses_before_the_commit_that_would_pass_it(site: Site) {
    for operator in ["update", "stream"] {
        let site = site.another();
        site.db.exec("CREATE TABLE t (id integer PRIMARY KEY)");
        site.write("in.csv", "id\n1\nfirst\n2\n2\n3\n");
        let job = |limit| site.job(&format!("operator = '{operator}'\nerror_limit = {limit}"));
        job(1);

        site.run().exits(12).says("error_limit");

        assert_eq!((site.db.count("t"), site.db.count("t_UV")), (0, 0));
        let shown = site.command(&["rejects", "job"]).finish().exits(0);
        shown.says("2 rejects").says("line 3").says("line 5");
        job(2);
        assert_eq!(site.run().exits(4).counts().rejected, 2);
        assert_eq!(site.db.count("t"), 3);
    }
}

fn a_thousand_failures_in_a_row_are_a_wrong_format(site: Site) {
    for (failures, status) in [(999, 4), (1000, 12)] {
        let site = site.another();
        numbered(&site, 0, "");
        site.write("in.csv", format!("id,note\n{}1,good\n", "x,bad\n".repeat(failures)));

        site.run().exits(status);
    }
}

#[test]
fn a_database_restored_to_an_earlier_checkpoint_is_followed() {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 10, "checkpoint.rows = 2");
    let before_the_run = std::fs::read(site.db.name()).unwrap();
    site.attempt().crash_at(&after_checkpoint(1));
    let backup = std::fs::read(site.db.name()).unwrap();
    site.attempt().crash_at("after:application:journal:applied");

    std::fs::write(site.db.name(), before_the_run).unwrap();
    site.run().exits(12).says("has no record of the open run");
    std::fs::write(site.db.name(), backup).unwrap();

    assert_eq!(site.run().exits(0).report().resumed_from, 2);
    assert_numbered(&site, 10);
}

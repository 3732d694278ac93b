//! The direct route is a first try, in one transaction.

use super::{Loaded, set_up, wait_for_waiting_sessions};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    a_direct_load_gives_what_staging_gives,
    a_direct_load_that_was_killed_is_not_tried_again,
    a_direct_load_that_would_pause_is_staged_first,
    a_file_that_was_replaced_after_a_kill_is_not_passed_over,
    the_last_of_many_files_is_missed_after_a_kill,
    json_takes_the_bulk_path,
    the_load_operator_still_passes_over_equal_records,
    an_upsert_s_new_keys_keep_their_order_with_later_records,
    a_direct_load_makes_its_tables_only_for_a_reject,
    a_killed_direct_load_starts_over_beside_older_rejects,
);

fn a_direct_load_gives_what_staging_gives(site: Site) {
    set_up(&site, 100, "");

    let (outcome, points) = site.attempt().crash_points();

    assert_eq!(outcome.exits(4).route(), "direct on 1");
    assert_eq!(Loaded::at(&site), Loaded::staged(&site, 100));
    assert!(!points.iter().any(|it| it.contains("acquisition:commit")), "{points:?}");
    assert!(site.run().exits(0).report().already_loaded);
}

fn a_direct_load_that_was_killed_is_not_tried_again(site: Site) {
    set_up(&site, 100, "");
    site.attempt().crash_at("before:application:commit:applied");
    assert_eq!(site.db.count("t"), 0);

    let last = site.run().exits(4);

    assert_eq!((&*last.route(), last.mentions("warning")), ("staged on 1", false));
    assert_eq!(Loaded::at(&site), Loaded::staged(&site, 100));
}

fn a_file_that_was_replaced_after_a_kill_is_not_passed_over(site: Site) {
    set_up(&site, 100, "");
    site.attempt().crash_at("before:application:commit:applied");
    site.write("in.csv", "id,amount\n1,1\n");

    for _ in 0..2 {
        site.run().exits(8).says("in.csv, which has changed or gone").says("--from-start");
    }

    assert_eq!(site.db.count("t"), 0);
    site.attempt().arg("--from-start").finish().exits(0);
    assert_eq!(site.db.count("t"), 1);
}

fn the_last_of_many_files_is_missed_after_a_kill(site: Site) {
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY)");
    (1..=300).for_each(|id| site.write(&format!("in/{id:03}.csv"), format!("id\n{id}\n")));
    site.job("source.path = 'in/*.csv'");
    site.attempt().crash_at("before:application:commit:applied");
    std::fs::rename(site.path("in/300.csv"), site.path("away")).unwrap();

    site.run().exits(8).says("300.csv, which has changed or gone");

    std::fs::rename(site.path("away"), site.path("in/300.csv")).unwrap();
    site.run().exits(0);
    assert_eq!(site.db.count("t"), 300);
}

fn json_takes_the_bulk_path(like: Site) {
    let columns = like.db.pick("a json, b json", "a jsonb, b json", "a text, b text");
    let records = r#"1,"{""b"": 1,  ""a"": [2]}","{""b"": 1,  ""a"": 2}"
        2,,
        3,"""\u0000""",null
        1,7,8"#;
    let load = |route: &str, records: &str| {
        let site = like.another();
        site.db.exec(&format!("CREATE TABLE t (id integer PRIMARY KEY, {columns})"));
        site.write("in.csv", format!("id,a,b\n{}\n", records.replace("\n        ", "\n")));
        site.job(&format!("route = '{route}'"));
        let outcome = site.run();
        if site.db.backend() != Backend::Mssql {
            assert_eq!(outcome.route(), format!("{route} on 1"), "{outcome}");
        }
        (outcome.counts(), site.db.rows("SELECT * FROM t ORDER BY id"))
    };

    for records in [records, &records[..records.find("3,").unwrap()]] {
        let staged = load("staged", records);
        assert!(staged.0.inserted >= 2);
        assert_eq!([load("direct", records), load("swap", records)], [staged.clone(), staged]);
    }
}

fn a_direct_load_that_would_pause_is_staged_first(site: Site) {
    // Five records do not convert, so only the target's refusals pass the limit.
    set_up(&site, 100, "error_limit = 6");

    let paused = site.run().exits(12);

    let report = paused.report();
    assert_eq!(paused.route(), "staged on 1");
    assert_eq!((&*report.phase, report.attempt, report.retrieved), ("application", 1, 100));
    assert_eq!((site.db.count("t"), site.db.count("t_WT"), site.db.count("t_ET")), (0, 95, 5));
    std::fs::remove_file(site.path("in.csv")).unwrap();
    site.job("");
    site.run().exits(4);
    assert_eq!(Loaded::at(&site), Loaded::staged(&site, 100));
}

fn a_direct_load_makes_its_tables_only_for_a_reject(site: Site) {
    site.db.exec(super::TABLE);
    site.job("");
    let own = || site.db.tables().into_iter().filter(|it| it.starts_with("t_")).count();
    for (night, (record, status, tables)) in [("1,1", 0, 0), ("2,x", 4, 4)].into_iter().enumerate()
    {
        site.write("in.csv", format!("id,amount\n{record}\n1{night},1\n"));

        site.attempt().crash_at("after:application:commit:applied");

        assert_eq!(own(), tables);
        site.run().exits(status);
        assert!(site.run().report().already_loaded);
    }
    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["1", "10", "11"]);
    assert_eq!(site.db.rows("SELECT line_no FROM t_ET"), ["2"]);
}

fn a_killed_direct_load_starts_over_beside_older_rejects(site: Site) {
    set_up(&site, 100, "");
    site.run().exits(4);
    let (rows, rejects) = (site.db.count("t"), site.rejects("t"));
    site.write("in.csv", "id,amount\n1000,1\n");
    site.attempt().crash_at("before:application:commit:applied");

    site.run().exits(0);

    assert_eq!((site.db.count("t"), site.rejects("t")), (rows + 1, rejects));
}

fn the_load_operator_still_passes_over_equal_records(site: Site) {
    site.db.exec(super::TABLE);
    site.write("in.csv", "id,amount\n1,1\n2,2\n1,1\n2,3\n");
    site.job("operator = 'load'");

    let counts = site.run().exits(4).counts();

    assert_eq!((counts.inserted, counts.ignored, counts.rejected), (2, 1, 1));
}

/// New keys lie between the table's and above them. Some come twice, and with `bad` one is refused at first.
fn an_upsert_s_new_keys_keep_their_order_with_later_records(like: Site) {
    for (bad, expected) in [("", (4, 6, 0)), ("8,-1\n8,80\n", (5, 6, 1))] {
        let site = like.another();
        site.db.exec(&format!("{}; INSERT INTO t VALUES (1, 0), (3, 0), (5, 0)", super::TABLE));
        let records = "1,10\n2,20\n2,21\n3,30\n4,40\n5,50\n7,70\n6,60\n4,41\n7,71\n";
        site.write("in.csv", format!("id,amount\n{records}{bad}"));
        site.job("apply = [{ mode = 'upsert' }]");

        let counts = site.run().counts();

        assert_eq!((counts.inserted, counts.updated, counts.rejected), expected);
        let rows = site.db.rows("SELECT amount FROM t WHERE id < 8 ORDER BY id");
        assert_eq!(rows, ["10", "21", "30", "41", "50", "60", "71"]);
    }
}

#[test]
fn a_stopped_direct_load_leaves_nothing_and_goes_on_with_checkpoints() {
    let site = Site::new(Backend::Postgres);
    set_up(&site, 100, "");
    let mut rival = site.db.session();
    rival.exec("BEGIN; INSERT INTO t VALUES (100, 0)");
    let mut process = site.attempt().spawn();
    wait_for_waiting_sessions(&site, 1);

    process.signal(libc::SIGTERM);

    assert_eq!(process.wait().exits(12).report().state, "interrupted");
    rival.exec("ROLLBACK");
    assert_eq!(site.db.count("t"), 0);
    assert_eq!(site.run().exits(4).route(), "staged on 1");
    assert_eq!(Loaded::at(&site), Loaded::staged(&site, 100));
}

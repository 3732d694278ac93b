//! Whole jobs on several loaders: steps, archives, pauses and the next night.

use super::*;
use std::fs;

#[test]
fn each_step_runs_once_and_each_load_is_shared() {
    for commit in ["", "commit = 'together'"] {
        let site = postgres();
        site.db
            .exec(&format!("{UNKEYED}; CREATE TABLE u (LIKE t); CREATE TABLE steps (name text)"));
        write_files(&site, 6, 10, 25);
        let sql = |name| {
            format!("[[step]]\nname = '{name}'\nsql = [\"INSERT INTO steps VALUES ('{name}')\"]\n")
        };
        let load = |table| {
            format!("[[step]]\nname = '{table}'\n{GLOB}\napply = [{{ table = '{table}' }}]\n")
        };
        let steps = [sql("first"), load("t"), sql("second"), load("u"), sql("third")].concat();
        site.write("job.toml", format!("{commit}\ndatabase.url = '{}'\n{steps}", site.db.url()));
        let lead = loader(&site, 1).stop_at("after:acquisition:commit:lease#2");
        let mut second = loader(&site, 2).stop_at("after:acquisition:commit:lease#2");
        let third = following(&site, 3);

        lead.kill();
        second.wake();

        for outcome in [second.wait(), third.wait()] {
            let outcome = outcome.exits(4).says("3 rejects in u_et");
            let (report, json) = (outcome.report(), outcome.json());
            assert_eq!(shares(&json).iter().sum::<u64>(), 120, "{outcome}");
            let steps = json["steps"].as_array().unwrap().iter();
            let steps =
                steps.map(|it| (it["state"].as_str().unwrap(), it["read"].as_u64().unwrap()));
            assert!(steps.eq([0, 60, 0, 60, 0].map(|read| ("finished", read))), "{outcome}");
            assert_eq!((report.counts.read, report.retrieved), (120, 120));
        }
        assert_eq!(site.db.rows("SELECT name FROM steps"), ["first", "second", "third"]);
        assert_eq!((site.db.count("t"), site.db.count("u")), (54, 57));
    }
}

#[test]
fn files_are_archived_once_they_are_applied_and_the_next_night_loads_only_its_own() {
    for keys in ["", "operator = 'stream'"] {
        let site = postgres();
        set_up(&site, UNKEYED, &format!("source.archive_dir = 'done'\n{keys}"));
        loader(&site, 3).crash_at("after:acquisition:commit:end-of-data");
        assert!(!site.path("done/0000.csv").exists());

        run_on_two(&site).into_iter().for_each(|outcome| _ = outcome.exits(4));

        assert_eq!(fs::read_dir(site.path("in")).unwrap().count(), 0, "{keys}");
        assert_eq!(fs::read_dir(site.path("done")).unwrap().count(), 6);
        assert!(loader(&site, 4).finish().exits(0).report().already_loaded);
        loader(&site, 4).arg("--require-new").finish().exits(8);
        site.db.exec("UPDATE longshore_loads SET updated_at = '2020-01-01T00:00:00.000Z'");
        loader(&site, 4).finish().exits(8).says("no file matches");
        site.write("in/next.csv", "id,amount\n77,1\n");
        assert_eq!(loader(&site, 3).finish().counts().inserted, 1);
        assert_eq!(site.db.count("t"), 55);
    }
}

#[test]
fn the_error_limit_counts_all_loaders_rejects_and_a_raised_one_goes_on() {
    let site = postgres();
    set_up(&site, KEYED, &format!("error_limit = 2\n{FOLDING}"));

    for outcome in run_on_two(&site) {
        assert!(outcome.exits(12).counts().read > 0);
    }

    assert_eq!((standing(&site)["state"].as_str(), site.db.count("t")), (Some("paused"), 0));
    site.job(&format!("{GLOB}\nerror_limit = 20\n{FOLDING}"));
    for loader in [1, 2].map(|number| loader(&site, number).spawn()) {
        assert_eq!(loader.wait().report().state, "finished");
    }
    assert_eq!(Loaded::at(&site), Loaded::alone(&site, |it| set_up(it, KEYED, FOLDING)));
}

#[test]
fn a_failed_check_pauses_every_loader_and_is_tried_once() {
    let site = postgres();
    set_up(&site, KEYED, "check = [{ name = 'never', sql = 'SELECT 1' }]");

    let [lead, other] = run_on_two(&site);

    lead.exits(12).says("never");
    other.exits(12).says("another loader has paused the run");
    assert_eq!((&standing(&site)["attempt"], site.db.count("t")), (&1.into(), 0));
}

#[test]
fn a_paused_replace_starts_over_with_corrected_files() {
    let site = postgres();
    site.db.exec(KEYED);
    (1..5).for_each(|id| site.write(&format!("in/{id}.csv"), format!("id,amount\n{id},1\n")));
    site.write("in/3.csv", "id,amount\n3,x\n");
    site.job(&format!("{GLOB}\napply = [{{ mode = 'replace' }}]"));
    loader(&site, 1).finish().exits(12);
    site.write("in/1.csv", "id,amount\n1,11\n");
    site.write("in/3.csv", "id,amount\n3,33\n");

    for loader in [1, 2].map(|number| loader(&site, number).spawn()) {
        loader.wait().exits(0);
    }

    assert_eq!(site.db.rows("SELECT amount FROM t ORDER BY id"), ["11", "1", "33", "1"]);
}

#[test]
fn a_run_that_stands_still_takes_up_unread_files_as_they_are_now() {
    let site = postgres();
    let change = |site: &Site| {
        site.write("in/0003.csv", "id,amount\n3,333\n");
        fs::remove_file(site.path("in/0004.csv")).unwrap();
        site.write("in/0009.csv", "id,amount\n3,999\n");
    };
    set_up(&site, KEYED, &format!("checkpoint.rows = 4\n{FOLDING}"));
    loader(&site, 1).crash_at("after:acquisition:commit:checkpoint#3");
    change(&site);

    site.run().exits(4);

    let expected = Loaded::alone(&site, |it| {
        set_up(it, KEYED, FOLDING);
        change(it);
    });
    assert_eq!(Loaded::at(&site), expected);
}

#[test]
fn loaders_whose_job_names_their_sessions_leave_each_other_alone() {
    let site = postgres();
    set_up(&site, KEYED, "database.before = [\"SET application_name = 'nightly'\"]");

    let [lead, _] = run_on_two(&site);

    assert_eq!(lead.exits(4).report().attempt, 1);
}

#[test]
fn a_source_that_starts_in_the_wrong_format_pauses_as_it_does_for_one_lane() {
    for (keys, flag) in
        [("", "--join"), ("operator = 'stream'\nstream.pack = 5000\nconnections = 2", "--wait")]
    {
        let site = postgres();
        set_up(&site, UNKEYED, keys);
        site.write("in/0000.csv", format!("id,amount\n{}1,1\n", "x,x\n".repeat(1500)));

        site.attempt().arg(flag).finish().exits(12).says("wrong format");

        assert_eq!(site.db.count("t"), 0);
    }
}

#[test]
fn a_loader_stands_by_for_a_job_whose_rules_use_a_temporary_table() {
    let site = postgres();
    let before = "database.before = ['CREATE TEMP TABLE wanted AS SELECT 7 AS id']";
    set_up(
        &site,
        UNKEYED,
        &format!("{before}\napply = [{{ when = ':id IN (TABLE wanted)' }}]\ncheckpoint.rows = 5"),
    );
    let mut lead = loader(&site, 1).stop_at("after:acquisition:commit:checkpoint");
    let other = following(&site, 2);

    lead.wake();

    lead.wait().exits(4);
    assert_eq!(other.wait().exits(4).says("stand by").counts().inserted, 3);
}

#[test]
fn a_host_whose_loader_was_killed_reports_only_its_own_night() {
    let site = postgres();
    set_up(&site, UNKEYED, "");
    (2..4).for_each(|host| _ = loader(&site, host).crash_at("after:acquisition:commit:lease#2"));
    loader(&site, 1).finish().exits(4);

    site.write("in/second.csv", "id,amount\n1,1\n");
    let second = loader(&site, 2).finish().exits(0).json();
    site.write("in/third.csv", "id,amount\n2,1\n");
    let third = on_host(&site, 3, &["run", "job.toml", "--json"]).finish().json();

    assert_eq!((shares(&second), &second["earlier"]), (vec![1], &Value::Null));
    assert_eq!((shares(&third), &third["read"]), (vec![], &1.into()));
}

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
            let report = outcome.exits(4).report();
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
        outcome.exits(12);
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

//! `commit = "together"`: all of a job's steps take effect, or none.

use super::{job_of_steps, load, outcomes, steps_of};
use longshore_tests::{Backend, Site, on_each_database, on_mysql_too};

on_mysql_too!(files_are_archived_only_once_all_are_applied);
on_each_database!(
    a_missing_file_stops_the_job_before_anything_is_staged,
    a_step_that_fails_takes_back_those_before_it,
    a_killed_load_goes_on_from_its_checkpoint,
    a_load_with_nothing_new_is_passed_over,
    a_corrected_file_is_not_mixed_with_what_was_staged,
    a_run_that_was_cut_off_is_finished_before_the_next_night,
    a_table_that_a_step_empties_gets_all_of_its_files,
    two_loads_may_share_a_guarded_table,
    a_run_that_was_cut_off_is_not_repeated_for_the_same_files,
    a_paused_night_is_not_dropped_for_the_next,
    an_old_night_does_not_take_a_synced_table_back_unasked,
    a_variable_does_not_make_a_file_new,
    release_drops_every_load,
    a_load_that_goes_direct_is_staged_after_a_crash_or_for_a_pause,
    a_run_is_not_taken_up_by_a_job_of_another_kind,
    keys_that_cannot_go_together_are_refused,
);

pub const TOGETHER: &str = "commit = 'together'";

pub fn two_tables(site: &Site) {
    site.db.exec("CREATE TABLE a (id integer PRIMARY KEY, n integer); CREATE TABLE b (id integer, n integer CHECK (n > 0))");
    site.write("a.csv", "id,n\n1,1\n2,2\n");
    site.write("b.csv", "id,n\n1,1\n2,2\n3,3\n");
}

fn both() -> String {
    load("a", "mode = 'sync'") + &load("b", "")
}

fn counts(site: &Site) -> [u64; 2] {
    ["a", "b"].map(|table| site.db.count(table))
}

const SMALL: &str = "[[check]]\nsql = 'SELECT id FROM b WHERE n > 50'";

fn a_missing_file_stops_the_job_before_anything_is_staged(site: Site) {
    two_tables(&site);
    std::fs::remove_file(site.path("b.csv")).unwrap();
    job_of_steps(&site, TOGETHER, &format!("before = ['CREATE TABLE c (id integer)']\n{}", both()));

    site.run().exits(8).says("step b").says("b.csv");

    assert_eq!(site.db.tables(), ["a", "b"]);
}

fn a_step_that_fails_takes_back_those_before_it(site: Site) {
    two_tables(&site);
    let with = |n| {
        format!(
            "{}[[step]]\nname = 'more'\nsql = ['INSERT INTO b SELECT id, {n} FROM a']\n",
            both()
        )
    };
    job_of_steps(&site, TOGETHER, &with(0));

    let failed = site.run().exits(8).says("step more");

    assert_eq!(
        (counts(&site), steps_of(&failed)),
        ([0, 0], ["a staged 2", "b staged 3", "more waiting 0"].map(String::from).into())
    );
    job_of_steps(&site, TOGETHER, &with(1));
    let last = site.run().exits(0);
    assert_eq!((counts(&site), last.report().resumed_from), ([2, 5], 5));
    assert_eq!(steps_of(&last), ["a finished 2", "b finished 3", "more finished 0"]);
}

fn a_killed_load_goes_on_from_its_checkpoint(site: Site) {
    two_tables(&site);
    job_of_steps(&site, &format!("{TOGETHER}\ncheckpoint.rows = 2"), &both());
    site.attempt().crash_at("before:acquisition:commit:end-of-data#2");
    let status = site.command(&["status", "job", "--json"]).finish();
    assert_eq!(steps_of(&status), ["a staged 2", "b interrupted 2"]);

    let last = site.run().exits(0).report();

    assert_eq!((last.resumed_from, last.retrieved, last.attempt, counts(&site)), (4, 5, 2, [2, 3]));
    assert_eq!(last.targets, ["a", "b"]);
}

fn a_load_with_nothing_new_is_passed_over(site: Site) {
    two_tables(&site);
    job_of_steps(&site, TOGETHER, &both());
    site.run().exits(0);
    assert!(site.run().exits(0).report().already_loaded);
    site.write("b.csv", "id,n\n4,4\n");
    site.attempt().arg("--require-new").finish().exits(8).says("step a: nothing is new");

    let second = site.run().exits(0);

    assert_eq!(
        (counts(&site), steps_of(&second)),
        ([2, 4], ["a finished 0", "b finished 1"].map(String::from).into())
    );
}

fn a_corrected_file_is_not_mixed_with_what_was_staged(site: Site) {
    two_tables(&site);
    job_of_steps(&site, TOGETHER, &(both() + SMALL));
    site.write("b.csv", "id,n\n1,99\n");
    site.run().exits(12).says("the check");

    site.write("a.csv", "id,n\n7,7\n");
    site.run().exits(12).says("started over").says("the check");
    site.write("b.csv", "id,n\n1,9\n");
    site.run().exits(8).says("has changed or gone since step b staged it");

    assert_eq!(counts(&site), [0, 0]);
    assert_eq!(outcomes(&site.attempt().arg("--from-start").finish().exits(0)), [2, 0, 0, 0, 0]);
    assert_eq!(site.db.rows("SELECT a.n, b.n FROM a, b"), ["7|9"]);
    crate::assert_tables(&site, &["a", "b"]);
}

fn a_run_that_was_cut_off_is_finished_before_the_next_night(site: Site) {
    two_tables(&site);
    job_of_steps(&site, TOGETHER, &both());
    site.attempt().crash_at("before:application:commit:applied");
    site.write("a.csv", "id,n\n7,7\n");
    site.write("b.csv", "id,n\n7,7\n");
    std::fs::remove_dir_all(site.state_dir()).unwrap();

    let last = site.run().exits(0);

    assert_eq!(
        (last.json()["earlier"]["inserted"].as_u64(), outcomes(&last)),
        (Some(5), [2, 0, 2, 0, 0])
    );
    assert_eq!(counts(&site), [1, 4]);
}

fn a_table_that_a_step_empties_gets_all_of_its_files(site: Site) {
    let remake =
        ["DROP TABLE b", "CREATE TABLE b (id integer, n integer)", "CREATE INDEX b_id ON b (id)"];
    for clearing in [&["DELETE FROM b"][..], &remake] {
        let site = site.another();
        two_tables(&site);
        let steps = format!("[[step]]\nsql = {clearing:?}\n{}", both());
        job_of_steps(&site, TOGETHER, &steps);
        site.run().exits(0);

        site.write("a.csv", "id,n\n7,7\n");
        site.run().exits(0);

        assert_eq!(counts(&site), [1, 3]);
        site.write("b.csv", "id,n\n1,1\n2,2\n3,4\n");
        site.run().exits(0);
        assert_eq!(site.db.value("SELECT sum(n) FROM b"), "7");
    }
}

fn two_loads_may_share_a_guarded_table(site: Site) {
    two_tables(&site);
    site.append("a.csv", "3,0\n");
    site.append("b.csv", "4,0\n");
    let into_b = |file| {
        format!("[[step]]\nguard = true\nsource.path = '{file}.csv'\napply = [{{ table = 'b' }}]\n")
    };
    job_of_steps(
        &site,
        TOGETHER,
        &[into_b("a"), "[[step]]\nsql = ['UPDATE b SET n = n * 10']\n".into(), into_b("b")]
            .concat(),
    );
    site.attempt().crash_at("after:application:commit:begin");
    assert!(site.db.session().try_exec("INSERT INTO b VALUES (9, 9)").is_err());

    site.run().exits(4);

    assert_eq!(site.db.value("SELECT sum(n) FROM b"), "36");
    let rejects = site.command(&["rejects", "job", "--json"]).finish().json();
    assert_eq!(rejects["rejected"], 2);
    site.db.exec("INSERT INTO b VALUES (9, 9)");
}

fn files_are_archived_only_once_all_are_applied(site: Site) {
    let set_up = |site: &Site| {
        two_tables(site);
        job_of_steps(
            site,
            TOGETHER,
            &both().replace("source.path", "source.archive_dir = 'done'\nsource.path"),
        );
    };
    let archived = |site: &Site| ["done/a.csv", "done/b.csv"].map(|file| site.path(file).exists());
    set_up(&site);
    let (_, points) = site.attempt().crash_points();
    assert_eq!(archived(&site), [true, true]);

    let last_commits = points
        .iter()
        .skip_while(|it| !it.contains("commit:applied"))
        .filter(|it| it.contains(":commit:"));
    for point in last_commits {
        let site = site.another();
        set_up(&site);
        site.attempt().crash_at(point);
        assert!(archived(&site) == [false, false] || counts(&site) == [2, 3], "{point}");

        site.run().exits(0);

        assert_eq!((archived(&site), counts(&site)), ([true, true], [2, 3]), "{point}");
    }
}

fn a_load_that_goes_direct_is_staged_after_a_crash_or_for_a_pause(site: Site) {
    let set_up = |site: &Site| {
        two_tables(site);
        site.append("b.csv", "4,0\n5,x\n");
        job_of_steps(
            site,
            TOGETHER,
            &(both().replace("name = 'b'", "name = 'b'\nroute = 'direct'") + SMALL),
        );
    };
    let route = |outcome: &longshore_tests::Outcome| outcome.json()["routes"][1]["name"].clone();
    set_up(&site);
    let (whole, points) = site.attempt().crash_points();
    assert_eq!((route(&whole), outcomes(&whole)), ("direct".into(), [5, 0, 0, 0, 2]));

    for point in points.iter().filter(|it| it.contains(":commit:")) {
        let other = site.another();
        set_up(&other);
        other.attempt().crash_at(point);
        assert!([[0, 0], [2, 3]].contains(&counts(&other)), "{point}");

        assert_eq!(other.run().exits(4).counts(), whole.counts(), "{point}");
        assert_eq!((counts(&other), other.rejects("b")), ([2, 3], site.rejects("b")), "{point}");
    }
    site.write("b.csv", "id,n\n9,99\n");
    site.attempt().arg("--dry-run").finish().exits(12).says("the check");
    let paused = site.run().exits(12).says("the direct route was rolled back");
    assert_eq!(
        (&paused.json()["routes"][0]["name"], site.db.count("b_WT2")),
        (&"staged".into(), 1)
    );

    let site = site.another();
    set_up(&site);
    site.attempt().crash_at("before:application:commit:applied");
    site.write("b.csv", "id,n\n9,9\n");
    site.run().exits(8).says("b.csv").says("--from-start");
}

fn a_run_that_was_cut_off_is_not_repeated_for_the_same_files(site: Site) {
    two_tables(&site);
    site.db.exec("CREATE TABLE runs (n integer)");
    // The first leaves its table empty, and the second has all of its records rejected.
    site.write("b.csv", "id,n\n1,0\n");
    let steps = load("a", "mode = 'sync'\nwhen = ':n > 5'\nallow_empty = true") + &load("b", "");
    job_of_steps(
        &site,
        TOGETHER,
        &format!("{steps}[[step]]\nsql = ['INSERT INTO runs VALUES (1)']"),
    );
    site.attempt().crash_at("before:cleanup:commit:together");

    site.run().exits(4);

    assert_eq!(site.db.count("runs"), 1);
}

/// `a` is synced with the day's file, and `b` has the day's rows replaced.
fn by_day(site: &Site) -> impl Fn(&str, &[&str]) -> longshore_tests::Outcome {
    two_tables(site);
    let steps = load("a", "mode = 'sync'") + &load("b", "mode = 'replace'\nscope = 'n = ${DAY}'");
    job_of_steps(site, TOGETHER, &steps.replace(".csv", "-${DAY}.csv"));
    for day in 1..=2 {
        site.write(&format!("a-{day}.csv"), format!("id,n\n1,{day}\n"));
        site.write(&format!("b-{day}.csv"), format!("id,n\n1,{day}\n"));
    }
    move |day, flags| {
        let attempt = site.attempt().arg("-u").arg(format!("DAY={day}"));
        flags.iter().fold(attempt, |attempt, flag| attempt.arg(flag)).finish()
    }
}

fn a_paused_night_is_not_dropped_for_the_next(site: Site) {
    let run = by_day(&site);
    site.write("b-1.csv", "id,n\n1,1\nx,1\n");
    run("1", &[]).exits(12);

    run("2", &[]).exits(8).says("began with other variables");

    site.write("b-1.csv", "id,n\n1,1\n2,1\n");
    run("1", &[]).exits(0);
    run("2", &[]).exits(0);
    assert_eq!(counts(&site), [1, 3]);
}

fn an_old_night_does_not_take_a_synced_table_back_unasked(site: Site) {
    let run = by_day(&site);
    run("1", &[]).exits(0);
    run("2", &[]).exits(0);
    site.write("b-1.csv", "id,n\n1,1\n2,1\n");

    run("1", &[]).exits(8).says("a-1.csv: loaded before").says("--skip-repeats");

    run("1", &["--skip-repeats"]).exits(0);
    assert_eq!((site.db.value("SELECT n FROM a"), site.db.count("b")), ("2".into(), 3));
    run("1", &["--again"]).exits(0);
    assert_eq!((site.db.value("SELECT n FROM a"), site.db.count("b")), ("1".into(), 3));
}

fn a_variable_does_not_make_a_file_new(site: Site) {
    two_tables(&site);
    site.write("b.csv", "id\n1\n");
    let step = load("b", "mode = 'replace'\nscope = 'n = ${DAY}'\nvalues.n = '${DAY}'");
    job_of_steps(&site, TOGETHER, &format!("{step}[[step]]\nsql = ['DELETE FROM a']"));
    let run = |day: &str| site.attempt().arg("--require-new").arg("-u").arg(day).finish();
    run("DAY=1").exits(0);

    run("DAY=2").exits(8).says("nothing is new");

    assert_eq!(site.db.rows("SELECT id, n FROM b"), ["1|1"]);
}

fn release_drops_every_load(site: Site) {
    two_tables(&site);
    job_of_steps(&site, TOGETHER, &both());
    site.attempt().crash_at("before:application:commit:applied");
    site.named_job("other", "source.path = 'a.csv'\napply = [{ table = 'a' }]");
    site.command(&["run", "other.toml"]).finish().exits(8).says("is being loaded by job job");

    site.command(&["release", "job"]).finish().exits(0).says("released");

    crate::assert_tables(&site, &["a", "b"]);
    assert_eq!((counts(&site), site.status().state), ([0, 0], "released".into()));
    assert_eq!(site.run().exits(0).counts().inserted, 5);
}

fn a_run_is_not_taken_up_by_a_job_of_another_kind(site: Site) {
    two_tables(&site);
    job_of_steps(&site, TOGETHER, &both());
    site.attempt().crash_at("before:application:commit:applied");

    job_of_steps(&site, "", &both());
    site.run().exits(8).says("open run");
    site.job("source.path = 'a.csv'\napply = [{ table = 'a' }]");
    site.run().exits(8).says("open run");
    job_of_steps(&site, TOGETHER, &load("a", "mode = 'sync'"));
    site.run().exits(8).says("the steps and their tables cannot change");

    site.command(&["release", "job"]).finish().exits(0);
    job_of_steps(&site, "", &both());
    site.attempt().crash_at("after:cleanup:commit:cleanup");
    job_of_steps(&site, TOGETHER, &both());
    site.run().exits(8).says("did not commit together");
}

fn keys_that_cannot_go_together_are_refused(site: Site) {
    two_tables(&site);
    let with = |key: &str| both().replace("name = 'b'", &format!("name = 'b'\n{key}"));
    let cases = [
        (TOGETHER, with("operator = 'stream'"), "a stream commits each pack"),
        (TOGETHER, with("commit = 'checkpointed'"), "remove this `commit`"),
        (TOGETHER, both().replace("name =", "tables.log = 'rl'\nname ="), "rl is named twice"),
        ("", with(TOGETHER), "the whole job's"),
        ("", both() + SMALL, "[[step.check]]"),
    ];
    for (keys, steps, why) in cases {
        job_of_steps(&site, keys, &steps);

        site.run().exits(8).says(why);
    }
}

#[test]
fn deferred_constraints_are_checked_after_the_last_step() {
    for backend in [Backend::Sqlite, Backend::Postgres] {
        let site = Site::new(backend);
        site.db.exec(
            "CREATE TABLE a (id integer PRIMARY KEY, n integer);
            CREATE TABLE b (id integer PRIMARY KEY, n integer REFERENCES a (id) DEFERRABLE INITIALLY DEFERRED)",
        );
        site.write("a.csv", "id,n\n1,1\n2,2\n");
        site.write("b.csv", "id,n\n1,9\n2,2\n3,1\n");
        let children_first = load("b", "mode = 'upsert'") + &load("a", "mode = 'sync'");
        job_of_steps(&site, TOGETHER, &children_first);

        // The first record of each load has the same number, and only one of them is at fault.
        assert_eq!(outcomes(&site.run().exits(4)), [4, 0, 0, 0, 1]);
        assert_eq!(site.db.rows("SELECT line_no, code FROM b_UV"), ["2|foreign_key"]);

        site.write("a.csv", "id,n\n2,2\n");
        site.run().exits(12).says("Put the rows that other tables refer to");
        assert_eq!(counts(&site), [2, 2]);
        job_of_steps(
            &site,
            TOGETHER,
            &(children_first + "[[step]]\nsql = ['DELETE FROM b WHERE n = 1']"),
        );
        site.attempt().arg("--from-start").finish().exits(0);
        assert_eq!(counts(&site), [1, 1]);
    }
}

#[test]
fn loads_from_commands_and_queries_commit_together_too() {
    let site = Site::new(Backend::Postgres);
    two_tables(&site);
    let piped = |name| {
        load(name, "").replace(
            &format!("source.path = '{name}.csv'"),
            &format!("source = {{ module = 'pipe', command = 'cat {name}.csv' }}"),
        )
    };
    let url = site.db.url();
    let queried = format!(
        "[[step]]\nsource = {{ module = 'sql', url = '{url}', query = 'SELECT 8 AS id, 8 AS n' }}\napply = [{{ table = 'b' }}]"
    );
    job_of_steps(&site, TOGETHER, &[piped("a"), piped("b"), queried].concat());
    site.attempt().crash_at("before:acquisition:commit:end-of-data#2");

    site.run().exits(0);

    assert_eq!(counts(&site), [2, 4]);
}

#[test]
fn all_of_longshores_tables_go_to_the_schema_that_the_job_names() {
    let site = Site::new(Backend::Postgres);
    two_tables(&site);
    site.append("b.csv", "4,0\n");
    let elsewhere = "SELECT count(*) FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relname NOT IN ('a', 'b', 'a_pkey')";
    job_of_steps(&site, &format!("{TOGETHER}\ntables.schema = 'etl'"), &both());
    site.run().exits(8).says("etl");
    site.db.exec("CREATE SCHEMA etl");
    site.attempt().crash_at("before:application:commit:applied");
    assert_eq!(site.db.value(elsewhere), "0");

    site.run().exits(4).says("1 reject in etl.b_uv");

    site.write("b.csv", "id,n\n5,5\n");
    job_of_steps(&site, "tables.schema = 'etl'", &both());
    site.run().exits(0);
    assert_eq!((site.db.value(elsewhere), counts(&site)), ("0".into(), [2, 4]));
    job_of_steps(&site, "", &both());
    assert!(site.run().exits(0).report().already_loaded);
}

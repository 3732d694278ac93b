//! A job is more than its name: it is also its rules, its database, its input and its flags.

use super::*;
use crate::assert_numbered;
use longshore_tests::{Backend, Report, on_each_database};

on_each_database!(
    a_namesake_does_not_apply_its_rules_to_an_open_run,
    an_import_in_another_mode_does_not_take_over_an_open_run,
    imports_into_two_databases_do_not_meet,
    a_new_batch_on_standard_input_is_loaded_after_the_killed_one,
    the_same_batch_on_standard_input_only_finishes_the_killed_run,
    submit_takes_variables_and_a_restart_keeps_them,
    a_restart_of_the_service_keeps_again,
    a_restart_of_the_service_keeps_from_start,
    a_dropped_job_holds_its_own_flags_and_variables,
);

/// With these an import is staged, so that a kill leaves its run some records.
const CHECKPOINTS: &[&str] = &["-z", "600"];

/// A table whose rows a `delete` of `in.csv` would find, and an `insert` of it would not disturb.
fn holding_two_rows(site: &Site) {
    adding(site, "");
    site.db.exec("INSERT INTO t VALUES (1, 'note 1'), (2, 'note 2')");
    site.write("in.csv", csv(1..=2));
}

fn a_namesake_does_not_apply_its_rules_to_an_open_run(site: Site) {
    holding_two_rows(&site);
    let source = format!("source.path = '{}'", site.path("in.csv").display());
    site.named_job("a/load", &format!("{source}\nroute = 'staged'"));
    let delete = "apply = [{ mode = 'delete', key = ['id', 'note'] }]";
    site.named_job("b/load", &format!("{source}\n{delete}"));
    site.command(&["run", "a/load.toml"]).crash_at(BEFORE_APPLYING);

    site.command(&["run", "b/load.toml"]).finish().exits(8).says("a/load.toml");

    assert_numbered(&site, 2);
    site.command(&["run", "a/load.toml"]).finish().exits(0);
    assert_ids(&site, [1, 1, 2, 2]);
}

fn an_import_in_another_mode_does_not_take_over_an_open_run(site: Site) {
    holding_two_rows(&site);
    import(&site, "in.csv").args(CHECKPOINTS).crash_at(BEFORE_APPLYING);

    import(&site, "in.csv").args(&["--mode", "upsert", "--key", "id"]).finish().exits(8);

    import(&site, "in.csv").finish().exits(0);
    assert_ids(&site, [1, 1, 2, 2]);
}

fn imports_into_two_databases_do_not_meet(site: Site) {
    let other = site.another();
    [&site, &other].into_iter().for_each(|site| adding(site, ""));
    let into_other = |source: &str| {
        site.command(&["import", source, "--into", &other.db.url(), "--table", "t"]).finish()
    };
    site.write("a.csv", csv(1..=2));
    site.write("b.csv", csv(3..=3));

    let live = import(&site, "a.csv").args(CHECKPOINTS).stop_at(BEFORE_APPLYING);
    into_other("a.csv").exits(0);
    live.kill();
    into_other("b.csv").exits(0);

    assert_eq!(import(&site, "a.csv").finish().exits(0).report().resumed_from, 2);
    assert_numbered(&site, 2);
    assert_numbered(&other, 3);
}

fn a_new_batch_on_standard_input_is_loaded_after_the_killed_one(site: Site) {
    adding(&site, "");
    for (point, first) in [(BEFORE_APPLYING, 1), ("after:application:commit:applied", 5)] {
        fed(import(&site, "-"), &csv(first..=first + 1)).crash_at(point);

        fed(import(&site, "-"), &csv(first + 2..=first + 3)).finish().exits(0);

        assert_numbered(&site, first + 3);
    }
}

fn the_same_batch_on_standard_input_only_finishes_the_killed_run(site: Site) {
    adding(&site, "");
    fed(import(&site, "-"), &csv(1..=2)).crash_at(BEFORE_APPLYING);

    fed(import(&site, "-"), &csv(1..=2)).finish().exits(0);

    assert_numbered(&site, 2);
}

/// Submits `job.toml`, kills the service while the job is queued, and lets a new service run it.
#[track_caller]
fn submit_across_a_restart(site: &Site, keys: &str, flags: &[&str]) -> Report {
    site.configure("max_jobs = 1");
    site.write("job.toml", site.service_job(keys));
    site.write("slow.csv", csv(1..=1000));
    let daemon = site.serve();
    let slow = "operator = 'stream'\nstream = { pack = 1, records_per_second = 5 }\n\
                source.path = '../slow.csv'\napply = [{ table = 'slow' }]";
    site.db.exec("CREATE TABLE slow (id integer, note text)");
    site.drop_job("slow", slow);
    site.await_status("slow", |it| it.state == "running");
    site.command(&["submit", "job.toml"]).args(flags).finish().exits(0);
    site.await_status("job", |it| it.state == "queued");

    daemon.kill();
    let _daemon = site.serve();
    site.command(&["pause", "slow"]).finish().exits(0);

    site.await_status("job", |it| !["queued", "running", "interrupted"].contains(&&*it.state))
}

fn submit_takes_variables_and_a_restart_keeps_them(site: Site) {
    adding(&site, "");
    site.write("in.csv", csv(1..=5));
    site.write("variables", "HIGH = 4\n");
    let keys = "apply = [{ when = ':id BETWEEN ${LOW} AND ${HIGH}' }]";

    submit_across_a_restart(&site, keys, &["-u", "LOW=2", "-v", "variables"]);

    assert_ids(&site, 2..=4);
}

fn a_restart_of_the_service_keeps_again(site: Site) {
    adding(&site, "");
    site.write("in.csv", csv(1..=2));
    site.run().exits(0);

    submit_across_a_restart(&site, "", &["--again"]);

    assert_ids(&site, [1, 1, 2, 2]);
}

fn a_restart_of_the_service_keeps_from_start(site: Site) {
    let source = format!("source.path = '{}'", site.path("in.csv").display());
    adding(&site, &format!("{source}\ncheckpoint.rows = 1\nerror_limit = 0"));
    site.write("in.csv", csv(7..=8) + "x,bad\n");
    site.run().exits(12);
    site.write("in.csv", csv(1..=3));

    let report = submit_across_a_restart(&site, "", &["--from-start"]);

    assert_eq!((&*report.state, report.error), ("finished", None));
    assert_numbered(&site, 3);
}

fn a_dropped_job_holds_its_own_flags_and_variables(site: Site) {
    adding(&site, "");
    site.write("in.csv", csv(1..=3));
    let _daemon = site.serve();
    let job = |id: u64, keys: &str| {
        let rule = "apply = [{ when = ':id = ${ID}' }]";
        site.drop_job("job", &format!("variables.ID = '{id}'\n{rule}\n{keys}"));
    };
    job(1, "");
    site.done("job");
    job(2, "");
    assert!(site.failed("job").error.unwrap().contains("in.csv"));

    job(2, "run.again = true");

    site.done("job");
    assert_numbered(&site, 2);
}

#[test]
fn a_second_role_runs_its_own_job_in_the_schema() {
    let site = Site::new(Backend::Postgres);
    site.write("in.csv", csv(1..=2));
    let roles = ["first", "second"].map(|it| format!("{it}_of_{}", site.db.name()));
    let import = |role: &str| {
        let url = site.db.url().replace("postgres@", &format!("{role}@"));
        site.command(&["import", "in.csv", "--into", &url, "--table", role, "--create", "--json"])
    };

    for role in &roles {
        site.db.exec(&format!("CREATE ROLE {role} LOGIN; GRANT CREATE ON SCHEMA public TO {role}"));
        import(role).finish().exits(0);
    }

    site.append("in.csv", records(3..=3));
    for role in &roles {
        import(role).finish().exits(0);
        assert_nothing_new(import(role).finish());
        assert_eq!(site.db.count(role), 3);
    }
}

#[test]
fn finishing_a_run_with_empty_standard_input_does_not_ask_for_its_data_again() {
    for restart in ["", ", on_restart = 'continue'"] {
        let site = Site::new(longshore_tests::Backend::Sqlite);
        adding(
            &site,
            &format!("source = {{ module = 'pipe', path = '-', end_marker = 'END'{restart} }}"),
        );
        fed(site.attempt(), &(csv(1..=3) + "END\n")).crash_at(BEFORE_APPLYING);

        fed(site.attempt(), "").finish().exits(0);

        assert_ids(&site, 1..=3);
    }
}

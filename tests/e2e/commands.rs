//! `check`, `status`, `log` and `modules`, the summary, and the exit statuses.

use crate::{after_checkpoint, assert_numbered, numbered, numbered_csv};
use longshore_tests::{Backend, Site, binary, on_each_database};
use serde_json::Value;

on_each_database!(
    check_shows_the_plan_and_a_sample_and_writes_nothing,
    check_refuses_what_run_would_refuse,
    the_summary_says_where_the_rejects_are,
);

fn check_shows_the_plan_and_a_sample_and_writes_nothing(site: Site) {
    site.db.exec("CREATE TABLE older (id integer)");
    site.write("in.csv", numbered_csv(3));
    site.job(
        "database.before = ['CREATE TABLE parcels (id integer, note text)', 'DROP TABLE older']
         apply = [{ table = 'parcels' }]",
    );
    let files = site.files();

    site.command(&["check", "job.toml"]).finish().exits(0).says("parcels").says("note 1");

    assert!(site.files() == files, "now there are {:?}", site.files().keys());
    assert!(!site.state_dir().exists());
    assert_eq!(site.db.tables(), ["older"]);
}

fn check_refuses_what_run_would_refuse(site: Site) {
    numbered(&site, 0, "");
    site.write("in.csv", "id,note,surplus\n1,a,b\n");

    for command in ["check", "run"] {
        site.command(&[command, "job.toml"])
            .finish()
            .exits(8)
            .says("surplus")
            .says("ignore_fields");
    }

    assert_eq!(site.db.count("t"), 0);
}

fn the_summary_says_where_the_rejects_are(site: Site) {
    numbered(&site, 0, "");
    site.write("in.csv", numbered_csv(137) + "x,bad\n");

    let outcome = site.command(&["run", "job.toml"]).finish().exits(4).says("137").says("rejected");

    assert!(outcome.mentions("t_ET") || outcome.mentions("t_et"), "{outcome}");
    assert!(!outcome.mentions("\x1b"), "terminal codes went to a file\n{outcome}");
}

#[test]
fn only_run_creates_a_sqlite_file_and_only_for_a_job_with_before() {
    let site = Site::new(Backend::Sqlite);
    site.write("in.csv", numbered_csv(3));

    site.job("database.url = 'sqlite:new.db'");
    site.run().exits(8).says("new.db");
    site.job(
        "database = { url = 'sqlite:new.db', before = ['CREATE TABLE t (id int, note text)'] }",
    );
    site.command(&["check", "job.toml"]).finish().exits(0);

    assert!(!site.path("new.db").exists());
    assert_eq!(site.run().exits(0).counts().inserted, 3);
    assert!(site.path("new.db").exists());
}

#[test]
fn status_follows_a_run_from_running_to_finished() {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 10, "checkpoint.rows = 2");

    let process = site.attempt().stop_at(&after_checkpoint(3));
    let running = site.status();
    process.kill();
    let interrupted = site.status();
    let finished = site.run().exits(0).report();

    assert_eq!(
        (&*running.state, &*running.phase, running.counts.read),
        ("running", "acquisition", 6)
    );
    assert_eq!((&*interrupted.state, interrupted.counts.read), ("interrupted", 6));
    assert!(interrupted.error.is_some() && interrupted.advice.is_some());
    let status = site.status();
    assert_eq!(
        (&*status.state, status.run, status.counts),
        ("finished", finished.run, finished.counts)
    );
}

#[test]
fn status_without_a_name_lists_every_job() {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 3, "name = 'monday'");
    site.run().exits(0);
    site.job("name = 'tuesday'\ncheckpoint.rows = 1");
    site.attempt().crash_at(&after_checkpoint(1));

    let listing = site.command(&["status"]).finish().exits(0);

    for (job, state) in [("monday", "finished"), ("tuesday", "interrupted")] {
        let listed = listing.stdout.lines().any(|line| line.contains(job) && line.contains(state));
        assert!(listed, "{listing}");
    }
}

#[test]
fn log_shows_the_phases_and_checkpoints_in_order() {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 5, "checkpoint.rows = 2");
    site.run().exits(0);

    let events = site.events();

    let field = |event: &str, key: &str| -> Vec<Value> {
        events.iter().filter(|line| line["event"] == event).map(|line| line[key].clone()).collect()
    };
    assert_eq!(
        field("checkpoint", "kind"),
        ["start_of_data", "interval", "interval", "end_of_data"]
    );
    assert_eq!(field("phase", "phase"), ["acquisition", "application", "cleanup"]);
    assert_eq!(events[0]["event"], "submitted");
    assert_eq!(events[events.len() - 1]["event"], "finished");
    for (event, seq) in events.iter().zip(1..) {
        assert!(event["seq"] == seq && event["time"].is_string(), "{event}");
    }
    site.command(&["log", "job"]).finish().exits(0).says("end-of-data");
}

#[test]
fn the_interval_flag_checkpoints_by_time() {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 50_000, "checkpoint.seconds = 3600");

    site.attempt().args(&["-z", "0.001"]).finish().exits(0);

    assert!(site.events().iter().any(|event| event["kind"] == "interval"));
    assert_numbered(&site, 50_000);
}

#[test]
fn an_unknown_job_is_refused_by_name() {
    let site = Site::new(Backend::Sqlite);

    for command in ["status", "log"] {
        site.command(&[command, "nowhere"]).finish().exits(8).says("nowhere");
    }
}

#[test]
fn bad_flags_exit_with_2() {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 1, "");

    for arguments in [
        &["run"][..],
        &["walk"],
        &["run", "job.toml", "--fast"],
        &["run", "job.toml", "-z", "soon"],
    ] {
        site.command(arguments).finish().exits(2);
    }

    assert_eq!(site.db.count("t"), 0);
}

#[test]
fn the_state_directory_comes_from_the_environment() {
    for (variable, folder) in [
        ("LONGSHORE_STATE_DIR", "chosen"),
        ("XDG_STATE_HOME", "chosen/longshore"),
        ("HOME", "chosen/.local/state/longshore"),
    ] {
        let site = Site::new(Backend::Sqlite);
        numbered(&site, 1, "");

        let command = site.bare_command().env(variable, site.path("chosen"));
        command.args(&["run", "job.toml"]).finish().exits(0);

        assert!(site.path(folder).join("jobs/job").is_dir(), "{variable}");
    }
}

#[test]
fn modules_shows_where_each_module_came_from() {
    let site = Site::new(Backend::Sqlite);
    let (built, copy) = (binary().with_file_name(LIBRARY), site.path(LIBRARY));
    std::fs::copy(&built, &copy).unwrap();
    let origin = |loader_path: &std::path::Path, flags: &[&str]| {
        let command = site.command(flags).args(&["modules", "--json"]);
        let modules = command.env("LD_LIBRARY_PATH", loader_path).finish().exits(0).json();
        let file = modules.as_array().unwrap().iter().find(|module| module["name"] == "file");
        file.expect("the file module is listed")["origin"].clone()
    };

    let (nowhere, beside) = (site.path("nowhere"), built.parent().unwrap());
    assert_eq!(origin(&nowhere, &[]), "linked in");
    assert_eq!(origin(beside, &[]), built.to_str().unwrap());
    let flags = ["--plugin-dir", site.folder().to_str().unwrap()];
    assert_eq!(origin(beside, &flags), copy.to_str().unwrap());
}

#[test]
fn a_run_begun_by_the_library_is_resumed_by_the_linked_in_module() {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 10, "checkpoint.rows = 2");
    std::fs::copy(binary().with_file_name(LIBRARY), site.path(LIBRARY)).unwrap();
    site.attempt().arg("--plugin-dir").arg(site.folder()).crash_at(&after_checkpoint(2));

    let report = site.attempt().env("LD_LIBRARY_PATH", "/nowhere").finish().exits(0).report();

    assert_eq!(report.resumed_from, 4);
    assert_numbered(&site, 10);
}

const LIBRARY: &str = "liblongshore_file.so";

#[test]
fn the_example_job_and_the_example_script_load_the_same_rows() {
    let site = Site::new(Backend::Sqlite);
    site.write("orders.csv", include_str!("../../examples/orders.csv"));
    site.write("orders.toml", include_str!("../../examples/orders.toml"));
    site.write("orders.tpt", include_str!("../../examples/orders.tpt"));
    let load = |arguments: &[&str]| {
        site.command(arguments).args(&["--database", &site.db.url()]).finish().exits(0);
        let rows = site.db.rows("SELECT * FROM orders ORDER BY id");
        site.db.exec("DELETE FROM orders");
        rows
    };

    let rows = load(&["run", "orders.toml"]);

    assert_eq!(rows.len(), 5);
    assert_eq!(load(&["run", "orders.tpt", "-u", "File='orders.csv'"]), rows);
}

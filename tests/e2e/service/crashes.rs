//! One job file makes one run, whenever the service is killed.

use crate::{assert_numbered, numbered};
use longshore_tests::{Backend, Site, assert_same_rows, on_each_database, wait_until};
use std::fs;

on_each_database!(a_crash_at_any_point_between_claim_and_done_changes_nothing);

/// `before` shows a second run, which the skipping of a loaded file would hide.
const KEYS: &str = "checkpoint.rows = 3\ndatabase.before = ['INSERT INTO runs VALUES (1)']";

fn set_up(site: &Site) {
    numbered(site, 4, "");
    site.db.exec("CREATE TABLE runs (n integer)");
    site.configure("");
    site.drop_job("job", KEYS);
}

fn a_crash_at_any_point_between_claim_and_done_changes_nothing(undisturbed: Site) {
    set_up(&undisturbed);
    let daemon = undisturbed.daemon().env("LONGSHORE_CRASH_LOG", "points").ready();
    let counts = undisturbed.done("job").counts;
    daemon.terminate();
    let log = fs::read_to_string(undisturbed.path("points")).unwrap();
    let names: Vec<_> = log.lines().collect();
    for step in ["claim", "sync", "result", "move"] {
        assert_eq!(log.matches(&format!(":service:{step}\n")).count(), 2, "{step} in {log}");
    }

    for (i, name) in names.iter().enumerate() {
        let point = format!("{name}#{}", names[..=i].iter().filter(|it| *it == name).count());
        println!("crash at {point}");
        let site = undisturbed.another();
        set_up(&site);
        site.daemon().crash_at(&point);

        let _daemon = site.serve();

        let result = site.done("job");
        assert_eq!((result.counts, result.already_loaded), (counts, false), "{result:?}");
        assert_numbered(&site, 4);
        assert_eq!((site.db.count("runs"), site.db.count("longshore_loads")), (1, 1));
        assert_eq!(site.db.tables(), undisturbed.db.tables());
        assert_eq!(site.path("drop/done").read_dir().unwrap().count(), 2);
    }
}

#[test]
fn a_claim_that_has_run_does_not_load_a_newer_file() {
    let site = Site::new(Backend::Sqlite);
    set_up(&site);
    site.daemon().crash_at("before:service:result");
    site.write("in.csv", "id,note\n9,for another job file\n");

    let _daemon = site.serve();

    assert_eq!(site.done("job").counts.inserted, 4);
    assert_numbered(&site, 4);
}

#[test]
fn a_submission_that_was_acknowledged_survives_a_kill() {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 4, "");
    let mut holder = site.db.session();
    holder.exec("BEGIN EXCLUSIVE");
    let daemon = site.serve();
    site.command(&["submit", "job.toml"]).finish().exits(0);
    daemon.kill();
    drop(holder);
    fs::remove_file(site.path("job.toml")).unwrap();

    let _daemon = site.serve();

    site.await_status("job", |report| report.state == "finished");
    assert_numbered(&site, 4);
}

on_each_database!(a_thousand_job_files_run_once_each_through_twenty_kills);

fn a_thousand_job_files_run_once_each_through_twenty_kills(site: Site) {
    const JOBS: usize = 1000;
    const KILLS: usize = 20;
    let seed = longshore_tests::seed();
    println!("LONGSHORE_SEED={seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    site.db.exec("CREATE TABLE runs (id integer)");
    (0..4).for_each(|table| site.db.exec(&format!("CREATE TABLE t{table} (id integer)")));
    for id in 0..JOBS {
        site.write(&format!("in/{id}.csv"), format!("id\n{id}\n"));
        let keys = format!(
            "source.path = '../in/{id}.csv'\ndatabase.before = ['INSERT INTO runs VALUES ({id})']\n\
             apply = [{{ table = 't{}' }}]",
            id % 4
        );
        site.write(&format!("staged/{id}.toml"), site.service_job(&keys));
    }
    let mut daemon = site.serve();
    let ended = || site.count_shelved("done") + site.count_shelved("failed");

    for name in (0..JOBS).map(|id| format!("{id}.toml")) {
        fs::rename(site.path("staged").join(&name), site.path("drop").join(&name)).unwrap();
    }
    // The first kill falls among the claims.
    for kill in 0..KILLS {
        let due = kill * (JOBS / KILLS - 5) + random.usize(..=kill);
        wait_until("it is time for a kill", || ended() >= due);
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..20_000)));
        assert!(daemon.kill().was_killed() && ended() < JOBS);
        daemon = site.serve();
    }
    wait_until("every job has ended", || ended() == JOBS);

    let ids: Vec<_> = (0..JOBS).map(|id| id.to_string()).collect();
    let tables = (0..4).map(|table| format!("SELECT id FROM t{table}")).collect::<Vec<_>>();
    assert_eq!(site.shelved("failed"), Vec::<std::path::PathBuf>::new());
    assert_same_rows(&site.db.rows(&(tables.join(" UNION ALL ") + " ORDER BY 1")), &ids, "rows");
    assert_same_rows(&site.db.rows("SELECT id FROM runs ORDER BY 1"), &ids, "runs");
    for file in site.shelved("done") {
        let result = fs::read_to_string(file.with_extension("json")).unwrap();
        assert!(result.contains("\"inserted\": 1,"), "{result}");
    }
}

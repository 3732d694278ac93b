//! Drop directories.

use super::{assert_refused, numbered_site};
use crate::{assert_numbered, numbered, numbered_csv};
use longshore_tests::{Site, on_each_database};
use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

on_each_database!(a_dropped_job_is_loaded_and_filed_beside_its_result);

fn a_dropped_job_is_loaded_and_filed_beside_its_result(site: Site) {
    numbered(&site, 3, "");
    let daemon = site.serve();

    site.drop_job("job", "");

    let result = site.done("job");
    assert_eq!((&*result.state, result.counts.inserted), ("finished", 3));
    assert_numbered(&site, 3);
    assert_eq!(site.status().run, result.run);
    daemon.terminate().says("job: finished");
}

/// Once this returns, the service has looked at everything that was in the folder before.
fn pass_a_marker_through(site: &Site, stem: &str) {
    site.drop_file(&format!("{stem}.toml"), "not a job");
    site.failed(stem);
}

#[test]
fn a_job_is_taken_by_its_event_when_renamed_in_or_closed() {
    let site = numbered_site(3);
    site.configure("scan_seconds = 3600\nsettle_seconds = 3600");
    let _daemon = site.serve();

    site.drop_job("renamed", "");
    site.write("drop/closed.TOML", site.service_job(""));

    assert_eq!((site.done("renamed").counts.read, site.done("closed").counts.read), (3, 3));
}

#[test]
fn jobs_that_arrived_while_it_was_down_are_found_by_the_scan() {
    let site = numbered_site(3);
    site.configure("settle_seconds = 0.2\nscan_seconds = 3600");
    site.drop_job("job", "");

    let _daemon = site.serve();

    assert_eq!(site.done("job").counts.inserted, 3);
}

#[test]
fn relative_paths_start_at_the_drop_directory() {
    let site = numbered_site(0);
    site.write("drop/data/in.csv", numbered_csv(2));
    let _daemon = site.serve();

    site.drop_job("job", "source.path = 'data/in.csv'\ndatabase.url = 'sqlite:../test.db'");

    site.done("job");
    assert_numbered(&site, 2);
}

#[test]
fn a_job_written_slowly_is_not_started_early() {
    for begun_before_the_service in [false, true] {
        let site = numbered_site(3);
        site.configure("scan_seconds = 0.01");
        let running = (!begun_before_the_service).then(|| site.serve());
        let mut file = File::create(site.path("drop/job.toml")).unwrap();
        let whole_job_so_far =
            "source.path = '../in.csv'\ndatabase.connection = 'db'\n[[apply]]\ntable = 't'\n";
        file.write_all(whole_job_so_far.as_bytes()).unwrap();
        let _daemon = running.unwrap_or_else(|| site.serve());

        // A link causes no event of a complete file, so only a scan finds this marker.
        site.write("marker", "not a job");
        fs::hard_link(site.path("marker"), site.path("drop/scanned.toml")).unwrap();
        site.failed("scanned");
        assert!(site.path("drop/job.toml").exists());
        file.write_all(b"when = ':id > 2'\n").unwrap();
        drop(file);

        assert_eq!(site.done("job").counts.inserted, 1);
        assert_eq!(site.db.rows("SELECT id FROM t"), ["3"]);
    }
}

#[test]
fn hidden_and_temporary_names_are_left_alone() {
    let site = numbered_site(3);
    site.configure("scan_seconds = 0.01");
    let _daemon = site.serve();
    let names =
        [".a.toml", "a.toml.tmp", "a.tmp.toml", "a.toml~", "a.toml.part", "#a.toml", "a.csv"];

    for name in names {
        site.write(&format!("drop/{name}"), site.service_job(""));
    }
    fs::create_dir(site.path("drop/folder.toml")).unwrap();
    pass_a_marker_through(&site, "marker");

    for name in names.into_iter().chain(["folder.toml"]) {
        assert!(site.path("drop").join(name).exists(), "{name}");
    }
    assert_eq!(site.db.count("t"), 0);
}

#[test]
fn an_overflow_of_the_watch_queue_loses_no_job() {
    let site = numbered_site(3);
    site.configure("scan_seconds = 3600");
    let mut daemon = site.serve();
    pass_a_marker_through(&site, "marker");
    let room = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();

    daemon.signal(libc::SIGSTOP);
    // Two files, since the kernel merges an event with an equal one before it.
    let noise = ["drop/.a", "drop/.b"].map(|name| File::create(site.path(name)).unwrap());
    for mut file in noise.iter().cycle().take(2 * room.trim().parse::<usize>().unwrap()) {
        file.write_all(b".").unwrap();
    }
    site.drop_job("job", "");
    daemon.wake();

    assert_eq!(site.done("job").counts.inserted, 3);
    daemon.await_log("the watch queue overflowed");
}

#[test]
fn a_file_that_is_no_job_gets_its_error_and_stops_nothing() {
    let site = numbered_site(3);
    let _daemon = site.serve();
    let fifo = Command::new("mkfifo").arg(site.path("fifo")).status();
    assert!(fifo.unwrap().success());

    site.drop_file("syntax.toml", "[source]\npath = \n");
    site.drop_file("key.toml", "operater = 'load'\n".to_owned() + &site.service_job(""));
    site.drop_file("binary.toml", b"\xff\x00\xfe");
    site.drop_file("huge.toml", vec![b'#'; 2 << 20]);
    site.drop_job("absent", "apply = [{ table = 'nowhere' }]");
    fs::rename(site.path("fifo"), site.path("drop/fifo.toml")).unwrap();
    site.drop_job("job", "");

    assert_refused(&site.failed("syntax"), "syntax.toml:2");
    assert_refused(&site.failed("key"), "did you mean `operator`");
    assert_refused(&site.failed("binary"), "UTF-8");
    assert_refused(&site.failed("huge"), "1 MiB");
    assert_refused(&site.failed("absent"), "nowhere");
    assert_refused(&site.failed("fifo"), "not a regular file");
    assert_eq!(site.done("job").counts.inserted, 3);
}

#[test]
fn a_paused_job_is_filed_as_failed_and_dropping_it_again_resumes_it() {
    let site = numbered_site(0);
    site.write("in.csv", numbered_csv(3) + "x,bad\n");
    let _daemon = site.serve();

    site.drop_job("job", "checkpoint.rows = 1\nerror_limit = 0");
    let paused = site.failed("job");
    site.drop_job("job", "checkpoint.rows = 1");
    let finished = site.done("job");

    assert_eq!(paused.state, "paused");
    assert!(paused.advice.unwrap().contains("longshore resume job"));
    assert_eq!((finished.run, finished.resumed_from), (paused.run, 3));
    let result = fs::read(site.shelved("done")[0].with_extension("json")).unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&result).unwrap()["exit_status"], 4);
    assert_numbered(&site, 3);
}

#[test]
fn a_drop_directory_that_is_made_later_or_anew_is_watched() {
    let site = numbered_site(3);
    site.configure("scan_seconds = 0.05");
    fs::remove_dir(site.path("drop")).unwrap();
    let mut daemon = site.serve();
    daemon.await_log("cannot watch");

    site.drop_job("first", "");
    site.done("first");
    fs::rename(site.path("drop"), site.path("old")).unwrap();
    site.drop_job("second", "");

    assert_eq!(site.done("second").counts.inserted, 3);
}

#[test]
fn a_second_service_takes_neither_the_state_nor_the_folder() {
    let site = numbered_site(3);
    let _daemon = site.serve();

    site.daemon().finish().exits(8).says("a service is running");
    let elsewhere = ["--state-dir", "other", "daemon", "--config", "longshore.toml"];
    site.bare_command().args(&elsewhere).ready().await_log("is being watched already");
}

#[test]
fn old_results_and_journals_go_and_a_paused_job_stays() {
    let site = numbered_site(3);
    let mut daemon = site.serve();
    site.drop_job("old", "");
    site.done("old");
    site.drop_job("held", "pause_after_acquisition = true");
    site.failed("held");
    site.write("drop/done/mine.txt", "not the service's");

    site.configure("retention_days = 1e-9");
    daemon.signal(libc::SIGHUP);

    daemon.await_log("removed 2 files and 1 journal");
    assert!(site.shelved("done").is_empty() && site.path("drop/done/mine.txt").exists());
    site.command(&["status", "old"]).finish().exits(8);
    site.command(&["resume", "held", "--wait"]).finish().exits(0);
    site.drop_job("old", "");
    assert!(site.done("old").already_loaded);
}

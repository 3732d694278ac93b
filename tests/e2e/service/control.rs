//! The commands that go through the control socket.

use super::{FAST, SLOW, SLOW_RECORDS, await_reading, numbered_site};
use crate::{assert_numbered, numbered, numbered_csv};
use longshore_tests::{Site, on_each_database};
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;

#[test]
fn submit_wait_ends_as_run_would() {
    let site = numbered_site(3);
    let _daemon = site.serve();
    let submit = || site.command(&["submit", "job.toml", "--wait", "--json"]);

    assert_eq!(submit().finish().exits(0).counts().inserted, 3);
    assert!(submit().finish().exits(0).report().already_loaded);
    assert_eq!(submit().arg("--again").finish().exits(0).counts().inserted, 3);
    site.write("in.csv", numbered_csv(1) + "x,bad\n");
    submit().finish().exits(4);
    site.command(&["rejects", "job"]).finish().exits(0).says("x,bad");
    site.write("job.toml", "sorce = 1");
    site.command(&["submit", "job.toml"]).finish().exits(8).says("job.toml:1");
}

#[test]
fn with_no_service_the_commands_say_so() {
    let site = numbered_site(3);
    site.serve().kill();

    for command in ["submit job.toml", "pause job", "resume job", "checkpoint job"] {
        let words: Vec<_> = command.split(' ').collect();
        site.command(&words).finish().exits(8).says("no service is running");
    }
}

on_each_database!(a_paused_job_stays_paused_across_a_restart_and_then_goes_on);

fn a_paused_job_stays_paused_across_a_restart_and_then_goes_on(site: Site) {
    numbered(&site, SLOW_RECORDS, "");
    let daemon = site.serve();
    site.drop_job("job", SLOW);
    await_reading(&site, "job");
    site.command(&["status"]).finish().exits(0).says("running").says("acquisition");

    let paused = site.command(&["pause", "job", "--json"]).finish().exits(0).report();

    assert_eq!((&*paused.state, paused.counts.inserted), ("paused", site.db.count("t")));
    daemon.kill();
    let _daemon = site.serve();
    assert_eq!(site.status().state, "paused");
    site.command(&["resume", "job"]).finish().exits(0);
    site.await_status("job", |report| report.counts.inserted > paused.counts.inserted);
    site.command(&["pause", "job"]).finish().exits(0);
    site.drop_job("job", FAST);
    assert_eq!(site.done("job").run, paused.run);
    assert_numbered(&site, SLOW_RECORDS);
}

#[test]
fn checkpoint_takes_one_at_once() {
    let site = numbered_site(SLOW_RECORDS);
    let _daemon = site.serve();
    site.drop_job("job", &format!("{SLOW}\ncheckpoint.seconds = 3600"));
    await_reading(&site, "job");
    let intervals = || site.events().iter().filter(|event| event["kind"] == "interval").count();
    let before = intervals();

    site.command(&["checkpoint", "job"]).finish().exits(0).says("checkpoint taken");

    assert_eq!(intervals(), before + 1);
    site.command(&["checkpoint", "jog"]).finish().exits(8).says("Did you mean job?");
}

on_each_database!(release_refuses_a_running_job_and_frees_a_paused_one);

fn release_refuses_a_running_job_and_frees_a_paused_one(site: Site) {
    numbered(&site, SLOW_RECORDS, "");
    let _daemon = site.serve();
    site.drop_job("job", SLOW);
    await_reading(&site, "job");
    site.drop_job("next", "apply = [{ when = ':id = 1' }]");

    site.command(&["release", "job"]).finish().exits(8).says("longshore pause job");
    site.command(&["pause", "job"]).finish().exits(0);
    super::await_queued(&site, "next", "is being loaded");
    site.command(&["release", "job"]).finish().exits(0);

    assert_eq!(site.done("next").counts.inserted, 1);
    assert_eq!(site.status().state, "released");
    site.command(&["resume", "job"]).finish().exits(8).says("nothing to resume");
}

#[test]
fn log_follow_prints_events_until_the_job_stops() {
    let site = numbered_site(SLOW_RECORDS);
    let _daemon = site.serve();
    site.drop_job("job", SLOW);
    await_reading(&site, "job");

    let mut follower = site.command(&["log", "job", "--follow", "--json"]).spawn();
    site.command(&["checkpoint", "job"]).finish().exits(0);
    assert!(!follower.has_ended());
    site.command(&["pause", "job"]).finish().exits(0);

    assert_eq!(follower.wait().exits(0).json_lines(), site.events());
}

#[test]
fn the_socket_admits_the_group_only_where_jobs_are_confined() {
    let site = numbered_site(0);
    let mode = || site.state_dir().join("control.sock").metadata().unwrap().mode() & 0o777;

    let configured = site.serve();
    assert_eq!(mode(), 0o660);
    configured.terminate();

    let _trying_it_out = site.command(&["daemon", "--watch", "drop"]).ready();
    assert_eq!(mode(), 0o600);
}

#[test]
fn a_request_that_makes_no_sense_is_refused_and_a_silent_client_holds_up_nobody() {
    let site = numbered_site(3);
    let _daemon = site.serve();
    let connect = || UnixStream::connect(site.state_dir().join("control.sock")).unwrap();
    let _silent = connect();

    for request in [&b"\xff\n"[..], b"{}\n", b"{\"version\":99,\"call\":\"list\"}\n"] {
        let (mut socket, mut answer) = (connect(), String::new());
        socket.write_all(request).unwrap();
        socket.read_to_string(&mut answer).unwrap();
        assert!(answer.contains("does not understand the request"), "{answer}");
    }

    site.command(&["submit", "job.toml", "--wait"]).finish().exits(0);
}

#[test]
fn a_job_file_with_a_mistake_shows_as_refused_until_it_is_mended_or_released() {
    let site = numbered_site(3);
    let _daemon = site.serve();
    site.drop_job("tuesday", "name = 'job'\ndatabase.connection = 'bd'");
    site.drop_file("broken.toml", "a = \n");
    site.failed("tuesday");
    site.failed("broken");

    super::assert_refused(&site.status(), "no connection bd");
    site.await_status("broken", |report| report.state == "refused");
    site.command(&["release", "broken"]).finish().exits(0);
    site.await_status("broken", |report| report.state == "released");

    std::fs::write(&site.shelved("failed")[1], site.service_job("name = 'job'")).unwrap();
    site.command(&["resume", "job", "--wait"]).finish().exits(0);
    assert_numbered(&site, 3);
}

#[test]
fn a_queued_job_is_cancelled_by_pause_and_release() {
    let site = numbered_site(SLOW_RECORDS);
    let _daemon = site.serve();
    site.drop_job("slow", SLOW);
    await_reading(&site, "slow");
    site.drop_job("job", "");
    super::await_queued(&site, "job", "an earlier job");

    site.command(&["release", "job"]).finish().exits(8).says("longshore pause job");
    site.command(&["pause", "job"]).finish().exits(0);
    site.command(&["release", "job"]).finish().exits(0).says("no run had begun");

    assert_eq!(site.status().state, "released");
}

#[test]
fn an_outage_is_logged_and_checkpoint_does_not_wait_it_out() {
    let cluster = longshore_tests::Cluster::private();
    let site = Site::on(&cluster);
    numbered(&site, SLOW_RECORDS, "");
    let mut daemon = site.serve();
    site.drop_job("job", SLOW);
    await_reading(&site, "job");

    cluster.crash();

    site.command(&["checkpoint", "job"]).finish().says("the job is waiting");
    daemon.await_log("warning: job: waiting: ");
}

#[test]
#[ignore = "needs root, and setpriv"]
fn a_member_who_cannot_read_the_journals_controls_jobs_through_the_service() {
    let site = numbered_site(0);
    site.write("in.csv", numbered_csv(3) + "x,bad\n");
    let daemon = site.serve();
    site.drop_job("job", "pause_after_acquisition = true");
    site.failed("job");
    std::os::unix::fs::chown(site.state_dir().join("jobs"), Some(1), Some(1)).unwrap();
    let member = |command: &str| {
        site.shell(&format!("setpriv --bounding-set -all \"$0\" --state-dir state {command}"))
            .finish()
    };

    member("status job").exits(0).says("paused");
    assert_eq!(member("log job --follow --json").exits(0).json_lines(), site.events());
    member("rejects job").exits(0).says("x,bad");
    member("rejects job --export bad.csv").exits(0).says("wrote 1 record");
    member("release job").exits(0).says("released");
    for command in ["status", "log", "rejects", "release"] {
        member(&format!("{command} other")).exits(8).says("there is no job other");
    }
    daemon.kill();
    for command in ["status", "status job", "log job", "rejects job", "release job"] {
        member(command).exits(8).says("sudo -u longshore");
    }
}

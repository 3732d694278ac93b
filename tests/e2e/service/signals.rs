//! SIGTERM, SIGHUP, and what systemd is told.

use super::{SLOW, SLOW_RECORDS, assert_refused, await_reading, numbered_site};
use crate::{assert_numbered, numbered};
use longshore_tests::{Backend, DEADLINE, Site, on_each_database};
use std::os::unix::net::UnixDatagram;

on_each_database!(
    sigterm_checkpoints_and_the_next_start_goes_on,
    sigterm_cuts_a_long_application_short,
);

fn sigterm_checkpoints_and_the_next_start_goes_on(site: Site) {
    numbered(&site, 100, "");
    let daemon = site.serve();
    site.drop_job("job", &SLOW.replace("pack", "robust = false, pack"));
    await_reading(&site, "job");

    daemon.terminate().says("job: interrupted");

    let stopped = site.status();
    assert_eq!((&*stopped.state, stopped.counts.inserted), ("interrupted", site.db.count("t")));
    let _daemon = site.serve();
    assert_eq!(site.done("job").resumed_from, stopped.counts.read);
    assert_numbered(&site, 100);
}

fn sigterm_cuts_a_long_application_short(site: Site) {
    cut_a_slow_trigger_short(&site.another(), "route = 'staged'", "application");
    // A direct load applies its records while it reads them.
    cut_a_slow_trigger_short(&site, "", "acquisition");
}

fn cut_a_slow_trigger_short(site: &Site, keys: &str, phase: &str) {
    numbered(site, 3, "");
    site.db.exec("CREATE TABLE delay (n bigint); INSERT INTO delay VALUES (1000000000000)");
    site.db.exec(match site.db.backend() {
        Backend::Sqlite => {
            "CREATE VIEW slow AS WITH RECURSIVE c(i) AS (SELECT n FROM delay UNION ALL \
             SELECT i - 1 FROM c WHERE i > 0) SELECT min(i) FROM c;
             CREATE TRIGGER slowly BEFORE INSERT ON t BEGIN SELECT * FROM slow; END"
        }
        Backend::Postgres => {
            "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS \
             'BEGIN PERFORM pg_sleep(least(n, 3600)) FROM delay; RETURN NEW; END';
             CREATE TRIGGER slowly BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION slow()"
        }
        Backend::Mysql => {
            "CREATE TRIGGER slowly BEFORE INSERT ON t FOR EACH ROW \
             SET @slept = sleep((SELECT least(n, 3600) FROM delay))"
        }
        Backend::Mssql => {
            "CREATE TRIGGER slowly ON t AFTER INSERT AS \
             DECLARE @n bigint = (SELECT n FROM delay); WHILE @n > 0 SET @n = @n - 1"
        }
    });
    let daemon = site.serve();
    site.drop_job("job", keys);
    site.await_status("job", |report| report.phase == phase);

    daemon.terminate().says(&format!("job: interrupted in {phase}"));

    assert_eq!(site.db.count("t"), 0);
    site.db.exec("UPDATE delay SET n = 0");
    let _daemon = site.serve();
    site.done("job");
    assert_numbered(site, 3);
}

#[test]
fn sighup_reloads_and_a_bad_configuration_keeps_the_old() {
    let site = numbered_site(3);
    site.configure("watch = []");
    let mut daemon = site.serve();

    site.configure("variables.TABLE = 't'");
    daemon.signal(libc::SIGHUP);
    daemon.await_log("the configuration is reloaded");
    site.write("longshore.toml", "max_job = 1");
    daemon.signal(libc::SIGHUP);
    daemon.await_log("the configuration stays as it was");

    site.drop_job("job", "apply = [{ table = '${TABLE}' }]");
    site.drop_job("unset", "apply = [{ table = '${OTHER}' }]");
    assert_eq!(site.done("job").counts.inserted, 3);
    assert_refused(&site.failed("unset"), "OTHER");
    daemon.terminate();
    site.daemon().finish().exits(8).says("longshore.toml:1").says("max_jobs");
}

#[test]
fn systemd_is_told_of_readiness_status_reloading_and_stopping() {
    let site = numbered_site(SLOW_RECORDS);
    let socket = UnixDatagram::bind(site.path("notify")).unwrap();
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    let hear = |wanted: &str| loop {
        let mut buffer = [0; 1024];
        let length = socket.recv(&mut buffer).expect(wanted);
        let message = String::from_utf8_lossy(&buffer[..length]).into_owned();
        if message.lines().any(|line| line == wanted) {
            return message;
        }
    };
    // systemd gives the watchdog to one process id, which a shell knows before it becomes the service.
    site.configure("");
    let script = "WATCHDOG_PID=$$ exec \"$0\" --state-dir state daemon --config longshore.toml";
    let mut daemon = (site.shell(script).env("WATCHDOG_USEC", "300000"))
        .env("NOTIFY_SOCKET", site.path("notify"))
        .spawn();

    assert!(hear("READY=1").contains("STATUS=0 running, 0 queued"));
    site.command(&["checkpoint", "job"]).finish().says("there is no job");
    site.drop_job("job", SLOW);
    hear("STATUS=1 running, 0 queued");
    (0..3).for_each(|_| _ = hear("WATCHDOG=1"));
    daemon.signal(libc::SIGHUP);
    assert!(hear("RELOADING=1").contains("MONOTONIC_USEC="));
    hear("READY=1");
    daemon.signal(libc::SIGTERM);
    hear("STOPPING=1");
    daemon.wait().exits(0);
}

#[test]
fn under_journald_a_line_has_its_level_and_no_time() {
    let site = numbered_site(3);
    site.configure("");
    let script = "JOURNAL_STREAM=$(stat -L -c %d:%i /proc/$$/fd/2) \
                  exec \"$0\" --state-dir state daemon --config longshore.toml";
    let mut daemon = site.shell(script).ready();

    site.drop_file("bad.toml", "a = \n");

    daemon.await_log("\n<3>bad: refused");
    assert!(daemon.stderr().lines().all(|line| line.starts_with('<')), "{}", daemon.stderr());
}

#[test]
fn a_configuration_that_names_what_is_not_there_is_warned_of() {
    let site = numbered_site(0);
    site.configure(
        "roots = ['absent']\nconnections.db = { url = 'postgres:///db', password_file = 'lost' }",
    );

    site.serve().terminate().says("`roots`: ").says("connection db: cannot read the password");

    site.write("longshore.toml", "[allow]\nmax_jobs = 2\n");
    site.daemon().finish().exits(8).says("above the file's first [table]");
}

//! One file on several connections, which write side by side and commit in source order.

use super::{Loaded, set_up, wait_for_waiting_sessions};
use longshore_tests::{Backend, Session, Site, wait_until};

const STREAM: &str = "operator = 'stream'\nconnections = 3\nstream.pack = 10";

#[test]
fn every_relay_gives_what_one_connection_gives() {
    let like = Site::new(Backend::Postgres);
    let expected = Loaded::staged(&like, 300);
    let staging = |route| format!("route = '{route}'\nconnections = 3\ncheckpoint.rows = 10");
    let cases =
        [("stream", STREAM.into()), ("swap", staging("swap")), ("staged", staging("staged"))];
    for (name, keys) in cases {
        let site = like.another();
        set_up(&site, 300, &keys);

        assert_eq!(site.run().exits(4).route(), format!("{name} on 3"));

        assert_eq!(Loaded::at(&site), expected, "{name}");
        assert!(site.run().exits(0).report().already_loaded);
    }
}

/// A clean stream whose second leg waits for another program's row, for as long as the session has it.
fn with_second_leg_held() -> (Site, Session) {
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, note text)");
    site.write("in.csv", crate::numbered_csv(100));
    site.job(STREAM);
    let mut rival = site.db.session();
    rival.exec("BEGIN; INSERT INTO t VALUES (15, 'rival')");
    (site, rival)
}

const WRITERS: &str = "pg_stat_activity WHERE datname = current_database() \
    AND application_name LIKE 'longshore%' AND backend_xid IS NOT NULL";

#[test]
fn later_legs_write_and_do_not_commit_while_an_earlier_one_waits() {
    let (site, mut rival) = with_second_leg_held();

    let process = site.attempt().spawn();

    wait_for_waiting_sessions(&site, 1);
    wait_until("three legs have written", || {
        site.db.count(WRITERS) == 3 && site.db.count("t") == 10
    });
    process.kill();
    rival.exec("ROLLBACK");
    assert_eq!(site.db.value("SELECT max(id) FROM t"), "10");
    assert_eq!(site.run().exits(0).report().resumed_from, 10);
    crate::assert_numbered(&site, 100);
}

#[test]
fn a_leg_that_waits_for_its_turn_gives_way_to_another_program() {
    let (site, mut rival) = with_second_leg_held();
    let process = site.attempt().spawn();
    wait_until("the third leg has written its rows", || {
        let waiting = format!("{WRITERS} AND query LIKE '%pg_blocking_pids%'");
        site.db.count(&waiting) == 2 && site.db.count("t") == 10
    });

    // The third leg waits for the second, that for this session, and this for the third.
    rival
        .exec("SET LOCAL statement_timeout = '100s'; INSERT INTO t VALUES (25, 'rival'); ROLLBACK");

    assert_eq!(process.wait().exits(0).report().attempt, 1);
    crate::assert_numbered(&site, 100);
}

#[test]
fn a_stop_keeps_the_start_of_the_source() {
    let site = Site::new(Backend::Postgres);
    set_up(&site, 300, STREAM);
    let mut process = site.attempt().stop_at("after:acquisition:commit:pack#4");

    process.signal(libc::SIGTERM);
    process.wake();

    let stopped = process.wait().exits(12).counts();
    assert_eq!(stopped.inserted, site.db.count("t"));
    assert_eq!(site.db.value("SELECT max(amount) FROM t"), stopped.read.to_string());
    assert_eq!(site.run().exits(4).report().resumed_from, stopped.read);
    assert_eq!(Loaded::at(&site), Loaded::staged(&site, 300));
}

#[test]
fn what_came_before_a_fault_in_the_file_is_kept() {
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, note text)");
    site.write("in.csv", crate::numbered_csv(95) + "96," + &"x".repeat(2000) + "\n");
    site.job(&format!("{STREAM}\nformat.max_record_size = 1000"));

    assert_eq!(site.run().exits(12).counts().read, 95);

    site.write("in.csv", crate::numbered_csv(100));
    assert_eq!(site.run().exits(0).report().resumed_from, 95);
    crate::assert_numbered(&site, 100);
}

#[test]
fn a_load_goes_on_with_the_connections_that_it_gets() {
    let site = Site::new(Backend::Postgres);
    let role = format!("{}_two", site.db.name());
    let url = site.db.url().replace("postgres@", &format!("{role}@"));
    set_up(&site, 100, &format!("{STREAM}\nguard = true\ndatabase.url = '{url}'"));
    site.db.exec(&format!(
        "CREATE ROLE {role} LOGIN CONNECTION LIMIT 2; GRANT ALL ON SCHEMA public TO {role}; \
         ALTER TABLE t OWNER TO {role}"
    ));

    assert_eq!(site.run().exits(4).says("fewer connections").route(), "stream on 2");

    assert_eq!(Loaded::at(&site), Loaded::staged(&site, 100));
}

//! Lanes in PostgreSQL, where they write at the same time.

use super::{Loaded, lanes_in_journal, set_up};
use longshore_tests::{Backend, Session, Site, wait_until};

const KEYS: &str = "connections = 2\nstream.pack = 6";

/// Holds up the first lane at its first record, for as long as the session lives.
fn with_first_lane_held(keys: &str) -> (Site, Session) {
    let site = Site::new(Backend::Postgres);
    set_up(&site, 20, keys);
    site.db.exec(
        "CREATE TABLE known (id integer PRIMARY KEY); INSERT INTO known SELECT generate_series(1, 80);
         ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES known",
    );
    let mut holder = site.db.session();
    holder.exec("BEGIN; SELECT FROM known WHERE id = 1 FOR UPDATE");
    (site, holder)
}

fn waiting_sessions(site: &Site) -> u64 {
    site.db
        .count("pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
}

#[test]
fn a_lane_commits_while_another_has_a_transaction_open() {
    let (site, holder) = with_first_lane_held(KEYS);

    let process = site.attempt().spawn();

    wait_until("the second lane is through", || site.db.count("t WHERE id = 79") == 1);
    wait_until("the first lane waits", || waiting_sessions(&site) == 1);
    assert_eq!(site.db.count("t WHERE id <= 40"), 0);
    drop(holder);
    process.wait().exits(4);
    assert_eq!(Loaded::at(&site, 20).rejects, Loaded::by_one_lane(&site, 20).rejects);
}

#[test]
fn a_stop_checkpoints_every_lane() {
    let site = Site::new(Backend::Postgres);
    set_up(&site, 2000, "connections = 2\nstream.pack = 10");
    let mut process = site.attempt().stop_at("after:acquisition:commit:pack#8");

    process.signal(libc::SIGTERM);
    process.wake();

    let stopped = process.wait().exits(12).report();
    assert_eq!(
        (stopped.state.as_str(), stopped.counts.inserted),
        ("interrupted", site.db.count("t"))
    );
    let last = site.run().exits(4).report();
    assert_eq!((last.resumed_from, last.retrieved), (stopped.counts.read, 8000));
    super::assert_rows(&site, 8000);
}

#[test]
fn a_dead_lane_s_commit_is_waited_for() {
    let site = Site::new(Backend::Postgres);
    let expected = Loaded::by_one_lane(&site, 20);
    set_up(&site, 20, KEYS);
    site.attempt().crash_at("after:acquisition:commit:pack");
    // The second lane's COMMIT waits in the server, and does not notice that its client has died.
    site.db.exec(
        "CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             SET LOCAL client_connection_check_interval = 0; SET LOCAL lock_timeout = 0;
             PERFORM pg_advisory_xact_lock(7); RETURN NULL; END $$;
         CREATE CONSTRAINT TRIGGER linger AFTER UPDATE ON t_RL DEFERRABLE INITIALLY DEFERRED
             FOR EACH ROW WHEN (NEW.name = '2') EXECUTE FUNCTION linger()",
    );
    let mut holder = site.db.session();
    holder.exec("SELECT pg_advisory_lock(7)");
    let first = site.attempt().spawn();
    wait_until("the COMMIT is under way", || waiting_sessions(&site) == 1);
    first.kill();

    let second = site.attempt().spawn();
    wait_until("the next attempt waits too", || waiting_sessions(&site) == 2);
    drop(holder);

    second.wait().exits(4);
    assert_eq!(Loaded::at(&site, 20), expected);
}

#[test]
fn a_lane_that_gets_no_connection_waits_for_another_s() {
    let site = Site::new(Backend::Postgres);
    let role = format!("{}_single", site.db.name());
    let url = site.db.url().replace("postgres@", &format!("{role}@"));
    set_up(&site, 20, &format!("{KEYS}\ndatabase.url = '{url}'"));
    site.db.exec(&format!(
        "CREATE ROLE {role} LOGIN CONNECTION LIMIT 1; GRANT ALL ON SCHEMA public TO {role}; GRANT ALL ON t TO {role}"
    ));

    site.run().exits(4).says("for want of a connection");

    assert_eq!(lanes_in_journal(&site), [1, 2]);
    super::assert_rows(&site, 80);
}

#[test]
fn every_lane_has_the_job_s_settings() {
    let site = Site::new(Backend::Postgres);
    set_up(
        &site,
        20,
        &format!("{KEYS}\ndatabase.before = [\"SET app.tenant = 'north'\"]\n[[apply]]"),
    );
    site.db.exec("ALTER TABLE t ADD tenant text DEFAULT current_setting('app.tenant', true)");

    site.run().exits(4);

    assert_eq!(lanes_in_journal(&site), [1, 2]);
    assert_eq!(site.db.rows("SELECT DISTINCT tenant FROM t"), ["north"]);
}

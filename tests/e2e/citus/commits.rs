//! A node dies between the two phases of a commit.
//!
//! A node that waits for a standby which does not exist has the commit, or the PREPARE, on its disk, and has
//! not answered. That holds a transaction still at either point.

use super::{as_loader, numbered};
use crate::assert_numbered;
use longshore_connect::Address;
use longshore_database::{Connector, IfMissing};
use longshore_model::control::Control;
use longshore_tests::citus::{Node, Setting, coordinator, workers};
use longshore_tests::{Process, Session, Site, wait_until};

on_citus!(
    a_commit_that_only_warns_of_a_crashed_worker_is_waited_for,
    a_load_that_dies_with_its_backend_and_a_worker_is_resumed_when_its_rows_are_there,
    a_coordinator_that_crashes_after_deciding_loses_no_row,
    a_coordinator_that_crashes_before_deciding_repeats_no_row,
    a_step_that_writes_one_row_commits_in_two_phases,
    a_session_waits_only_for_transactions_that_are_decided,
);

const WAITS: &str = "has yet to finish a commit";

fn stall(node: &Node) -> Setting {
    node.set("synchronous_standby_names", "nobody")
}

/// Returns the process id of the session that is held.
fn await_stalled(site: &Site, node: &Node) -> String {
    let (mut session, mut found) = (node.session(site.db.name()), Vec::new());
    wait_until("a commit is held", || {
        found = session.rows(
            "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep' \
             AND datname = current_database() AND backend_type = 'client backend'",
        );
        !found.is_empty()
    });
    found.remove(0)
}

/// Runs the job until the coordinator has decided the commit at `point`, and has told no worker.
fn decide(site: &Site, point: &str) -> (Process, Setting, String) {
    let mut process = site.attempt().stop_at(&format!("before:{point}"));
    let stalled = stall(&coordinator());
    process.wake();
    let backend = await_stalled(site, &coordinator());
    assert!(workers().iter().all(|worker| prepared(site, worker) > 0));
    (process, stalled, backend)
}

fn prepared(site: &Site, node: &Node) -> usize {
    let sql = "SELECT gid FROM pg_prepared_xacts WHERE database = current_database()";
    node.session(site.db.name()).rows(sql).len()
}

/// Keeps Citus from recovering transactions, for as long as this session's transaction is open.
fn hold_recovery(site: &Site) -> Session {
    let mut session = site.db.session();
    session.exec("BEGIN; SELECT recover_prepared_transactions()");
    session
}

/// The load has to wait, with a worker's rows unseen, until they are recovered.
fn finish_after_recovery(site: &Site, mut process: Process, held: Session) {
    wait_until("the load waits", || process.has_ended() || process.stderr().contains(WAITS));
    assert!(!process.has_ended(), "{}", process.wait());
    assert!(prepared(site, &workers()[0]) > 0);
    drop(held);
    site.db.exec("SELECT recover_prepared_transactions()");
    process.wait().exits(0);
    assert_numbered(site, 300);
}

fn a_commit_that_only_warns_of_a_crashed_worker_is_waited_for(site: Site) {
    for point in ["acquisition:commit:end-of-data", "application:commit:applied"] {
        let site = site.another();
        numbered(&site, 300, "");
        site.job(&format!("route = 'staged'\n{}", as_loader(&site)));
        let held = hold_recovery(&site);
        let (process, stalled, _) = decide(&site, point);

        workers()[0].crash();
        drop(stalled);

        finish_after_recovery(&site, process, held);
    }
}

fn a_load_that_dies_with_its_backend_and_a_worker_is_resumed_when_its_rows_are_there(site: Site) {
    numbered(&site, 300, "");
    site.job(&format!("checkpoint.rows = 100\n{}", as_loader(&site)));
    let held = hold_recovery(&site);
    let (process, stalled, backend) = decide(&site, "acquisition:commit:checkpoint#2");

    process.kill();
    workers()[0].crash();
    site.db.exec(&format!("SELECT pg_terminate_backend({backend})"));
    drop(stalled);

    finish_after_recovery(&site, site.attempt().spawn(), held);
    assert_eq!(site.status().resumed_from, 200);
}

fn a_coordinator_that_crashes_after_deciding_loses_no_row(site: Site) {
    // The load has to ask for the recovery.
    let _never = coordinator().set("citus.recover_2pc_interval", "-1");
    let points = [
        ("route = 'staged'", "acquisition:commit:end-of-data"),
        ("route = 'direct'", "application:commit:applied"),
        ("operator = 'stream'\nstream.pack = 100", "acquisition:commit:pack"),
    ];
    for (keys, point) in points {
        let site = site.another();
        numbered(&site, 300, keys);
        let (mut process, stalled, _) = decide(&site, point);

        process.signal(libc::SIGSTOP);
        coordinator().crash();
        drop(stalled);
        assert_eq!(site.db.count("t"), 0);
        process.wake();

        assert_eq!(process.wait().exits(0).counts().inserted, 300);
        assert_numbered(&site, 300);
    }
}

/// Crashes the coordinator while `worker` has the job's first write on its disk, and has not said so.
/// Only a superuser's load can have the transaction recovered, so the test does that for any other.
fn crash_undecided(site: &Site, worker: &Node, is_superuser: bool) {
    let _never = coordinator().set("citus.recover_2pc_interval", "-1");
    let stalled = stall(worker);
    let mut process = site.attempt().spawn();
    let held =
        format!("SELECT query FROM pg_stat_activity WHERE pid = {}", await_stalled(site, worker));
    let held = worker.session(site.db.name()).rows(&held).concat();
    assert!(held.starts_with("PREPARE TRANSACTION"), "{held}");

    process.signal(libc::SIGSTOP);
    coordinator().crash();
    drop(stalled);
    assert!(prepared(site, worker) > 0);
    if !is_superuser {
        wait_until("it is rolled back", || {
            site.db.exec("SELECT recover_prepared_transactions()");
            workers().iter().all(|worker| prepared(site, worker) == 0)
        });
    }
    process.wake();

    process.wait().exits(0);
    assert_eq!(prepared(site, worker), 0);
}

fn a_coordinator_that_crashes_before_deciding_repeats_no_row(site: Site) {
    numbered(&site, 300, "operator = 'stream'\nstream.pack = 100");
    site.db.exec("CREATE UNIQUE INDEX ON t (id)");

    crash_undecided(&site, &workers()[0], true);

    assert_numbered(&site, 300);
}

fn a_step_that_writes_one_row_commits_in_two_phases(site: Site) {
    site.db.exec("CREATE TABLE t (id integer, n integer); INSERT INTO t VALUES (1, 0)");
    site.db.distribute("t", "id");
    let has_row = |worker: &Node| {
        let port = "SELECT nodeport FROM pg_dist_shard_placement \
            WHERE shardid = get_shard_id_for_distribution_column('t', 1)";
        worker.url("").contains(&format!(":{}/", site.db.value(port)))
    };
    let step = "[[step]]\nname = 'add'\nsql = ['UPDATE t SET n = n + 1 WHERE id = 1']";
    let worker = workers().into_iter().find(has_row).unwrap();
    let loader = as_loader(&site);
    site.write("job.toml", format!("{loader}\n{step}"));

    crash_undecided(&site, &worker, false);
    site.db.exec("REVOKE INSERT ON t FROM longshore_test_loader");
    // The role's first table has Citus tell the workers of that role, in a transaction of its own.
    site.run().exits(0);
    crash_undecided(&site, &worker, false);

    assert_eq!(site.db.rows("SELECT n FROM t"), ["3"]);
}

fn a_session_waits_only_for_transactions_that_are_decided(site: Site) {
    numbered(&site, 0, "");
    let address = Address::parse(&site.db.url(), site.folder()).unwrap();
    let mut db = Connector::new(address, Control::default()).connect(IfMissing::Fail).unwrap();
    db.begin().unwrap();
    db.script("INSERT INTO t SELECT generate_series(1, 50)").unwrap();
    let insert = || site.db.exec("INSERT INTO t SELECT generate_series(51, 100)");
    let count = "SELECT count(*) FROM t";

    std::thread::scope(|scope| {
        let (undecided, decided) = (stall(&workers()[0]), stall(&coordinator()));
        scope.spawn(insert);
        await_stalled(&site, &workers()[0]);
        db.await_commits().unwrap();
        assert_eq!(db.value(count, &[]).unwrap().number(), 50);

        drop(undecided);
        await_stalled(&site, &coordinator());
        workers()[1].session(site.db.name()).exec(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
             WHERE datname = current_database() AND query LIKE 'PREPARE TRANSACTION%'",
        );
        drop(decided);
    });
    db.await_commits().unwrap();

    assert_eq!(db.value(count, &[]).unwrap().number(), 100);
    db.commit().unwrap();
}

//! Servers that crash, connections that break, disks that fill and permissions that go.

use crate::{after_checkpoint, assert_numbered, numbered};
use longshore_tests::*;

on_each_database!(
    a_process_that_wakes_after_a_takeover_writes_nothing,
    a_process_that_wakes_after_a_release_writes_nothing,
    #[ignore = "needs root, to mount a file system"]
    a_full_disk_under_the_journal_pauses_the_run,
    #[ignore = "needs root, to mount a file system"]
    a_full_disk_under_the_database_pauses_the_run,
);

const WAYS: [&str; 3] =
    ["commit = 'atomic'", "commit = 'checkpointed'", "operator = 'stream'\nstream.pack = 15"];

#[test]
fn one_process_outlives_a_crash_of_the_server_in_each_phase() {
    let (cluster, accounts) = (Cluster::private(), Accounts::new(1, 100, 10));
    for (way, point) in [
        (0, "before:setup:commit:setup"),
        (0, "before:acquisition:commit:checkpoint#2"),
        (0, "before:application:commit:applied"),
        (0, "before:cleanup:commit:cleanup"),
        (1, "before:application:commit:range#2"),
        (2, "before:acquisition:commit:pack#3"),
    ] {
        let site = Site::on(&cluster);
        accounts.set_up(&site, &format!("checkpoint.rows = 20\n{}", WAYS[way]));
        let mut process = site.attempt().stop_at(point);

        cluster.crash();
        cluster.start();
        process.wake();

        let report = process.wait().exits(4).report();
        assert_eq!(report.counts, accounts.counts, "{point}");
        assert_eq!(report.retrieved > 100, point.contains("acquisition"), "{point}: {report:?}");
        accounts.assert_loaded(&site);
    }
}

#[test]
fn one_process_outlives_a_crash_of_the_server_on_each_route() {
    let cluster = Cluster::private();
    for (way, point) in [
        (Way::DIRECT, "before:application:commit:applied"),
        (Way::OVERLAPPED, "before:application:commit:applied"),
        (Way::SWAP, "before:application:commit:applied"),
        (Way::SWAP_RELAY, "after:acquisition:commit:checkpoint#2"),
        (Way::STREAM_RELAY, "before:acquisition:commit:checkpoint#2"),
    ] {
        let (site, accounts) = (Site::on(&cluster), way.accounts(1, 100, 10));
        accounts.set_up(&site, &way.keys(20));
        let mut process = site.attempt().stop_at(point);

        cluster.crash();
        cluster.start();
        process.wake();

        let outcome = process.wait().exits(4);
        assert_eq!(outcome.counts(), accounts.counts, "{way}");
        assert!(outcome.route().starts_with(way.resumed()), "{outcome}");
        accounts.assert_loaded(&site);
    }
}

on_each_server!(a_connection_cut_at_any_commit_loses_and_repeats_nothing);
on_each_server!(a_connection_cut_at_any_commit_of_another_route_loses_and_repeats_nothing);
on_each_server!(a_restart_waits_for_the_server_to_end_the_dead_process_s_session);

fn a_restart_waits_for_the_server_to_end_the_dead_process_s_session(like: Site) {
    for point in ["before:setup:commit:setup".to_owned(), after_checkpoint(2)] {
        let site = like.another();
        let proxy = Proxy::cutting(&site.db, Cut::BeforeCommit, u64::MAX);
        numbered(&site, 10, &format!("checkpoint.rows = 2\ndatabase.url = '{}'", proxy.url()));
        proxy.linger(true);
        site.attempt().crash_at(&point);

        let mut second = site.attempt().spawn();
        wait_until("it waits", || second.has_ended() || site.status().state == "queued");
        proxy.linger(false);

        second.wait().exits(0);
        assert_numbered(&site, 10);
    }
}

fn a_connection_cut_at_any_commit_loses_and_repeats_nothing(like: Site) {
    let accounts = Accounts::new(1, 30, 4);
    for (way, cut) in
        WAYS.iter().flat_map(|way| [(way, Cut::BeforeCommit), (way, Cut::AfterCommit)])
    {
        for commit in 1.. {
            println!("{way}: {cut:?} {commit}");
            let site = like.another();
            let proxy = Proxy::cutting(&site.db, cut, commit);
            let url = proxy.url();
            accounts.set_up(&site, &format!("checkpoint.rows = 20\ndatabase.url = '{url}'\n{way}"));

            assert_eq!(site.run().exits(4).counts(), accounts.counts);

            accounts.assert_loaded(&site);
            if !proxy.has_cut() {
                assert!(commit > 4, "the proxy did not see a commit for each phase");
                break;
            }
        }
    }
}

/// The first commit is setup's, which all routes share.
fn a_connection_cut_at_any_commit_of_another_route_loses_and_repeats_nothing(like: Site) {
    for &way in
        Way::all(like.db.backend()).iter().filter(|it| ![Way::STAGED, Way::SWAP].contains(it))
    {
        let accounts = way.accounts(1, 30, 4);
        for cut in [Cut::BeforeCommit, Cut::AfterCommit] {
            for commit in 2.. {
                println!("{way}: {cut:?} {commit}");
                let site = like.another();
                let proxy = Proxy::cutting(&site.db, cut, commit);
                accounts
                    .set_up(&site, &format!("{}database.url = '{}'", way.keys(20), proxy.url()));

                let outcome = site.run().exits(4);

                assert_eq!(outcome.counts(), accounts.counts);
                accounts.assert_loaded(&site);
                if !proxy.has_cut() {
                    assert_eq!(outcome.route(), way.to_string());
                    assert!(commit > 3, "the proxy did not see the load's commits");
                    break;
                }
            }
        }
    }
}

/// Only the connection that has the job's lock is lost. The next leg is on another, with its rows sent.
#[test]
fn a_relay_that_wakes_after_a_takeover_writes_nothing() {
    for way in [Way::STAGED_RELAY, Way::SWAP_RELAY, Way::STREAM_RELAY] {
        let site = Site::new(Backend::Postgres);
        numbered(&site, 20, &way.keys(2));
        let mut sleeper = site.attempt().stop_at(&after_checkpoint(1));
        let holder = "pg_locks JOIN pg_database ON database = pg_database.oid \
            WHERE locktype = 'advisory' AND datname = current_database()";
        site.db.exec(&format!("SELECT pg_terminate_backend(pid) FROM {holder}"));
        wait_until("the job's lock is free", || site.db.count(holder) == 0);
        site.bare_command().args(&["run", "job.toml"]).crash_at(&after_checkpoint(3));

        sleeper.wake();

        assert_eq!(sleeper.wait().exits(12).says("taken over").route(), way.to_string());
        assert_eq!(site.run().exits(0).report().resumed_from, 8, "{way}");
        assert_numbered(&site, 20);
    }
}

/// A stream that is stopped after four records, and that others now take for dead.
fn presumed_dead(site: &Site) -> Process {
    numbered(site, 10, "operator = 'stream'\ncheckpoint.rows = 2");
    let process = site.attempt().stop_at(&after_checkpoint(2));
    if site.db.backend() == Backend::Postgres {
        site.db.exec(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
             WHERE datname = current_database() AND application_name LIKE 'longshore %'",
        );
    } else if site.db.is_mysql() {
        let sql = "SELECT id FROM information_schema.processlist \
            WHERE db = database() AND host LIKE '%:%'";
        site.db.exec(&format!("KILL {}", site.db.value(sql)));
    } else if site.db.backend() == Backend::Mssql {
        let sql = "SELECT session_id FROM sys.dm_exec_sessions \
            WHERE database_id = DB_ID() AND program_name LIKE 'longshore %'";
        site.db.exec(&format!("KILL {}", site.db.value(sql)));
    } else {
        let is_lock = |path: &std::path::PathBuf| path.to_str().unwrap().contains("-longshore-");
        std::fs::remove_file(site.folder().join(site.files().into_keys().find(is_lock).unwrap()))
            .unwrap();
    }
    process
}

fn a_process_that_wakes_after_a_takeover_writes_nothing(site: Site) {
    let mut sleeper = presumed_dead(&site);
    site.bare_command().args(&["run", "job.toml"]).crash_at(&after_checkpoint(1));

    sleeper.wake();

    sleeper.wait().exits(12).says("taken over");
    assert_numbered(&site, 6);
    site.run().exits(0);
    assert_numbered(&site, 10);
}

fn a_process_that_wakes_after_a_release_writes_nothing(site: Site) {
    let mut sleeper = presumed_dead(&site);
    let url = site.db.url();
    site.bare_command().args(&["release", "--database", &url, "--table", "t"]).finish().exits(0);

    sleeper.wake();

    sleeper.wait().exits(12).says("released");
    assert_numbered(&site, 4);
    crate::assert_tables(&site, &["t"]);
}

#[test]
fn a_revoked_permission_pauses_the_run_and_rejects_nothing() {
    let cluster = Cluster::private();
    Site::on(&cluster).db.exec("CREATE ROLE loader LOGIN");
    for (way, point) in [
        (0, "after:application:commit:begin"),
        (1, "after:application:commit:range"),
        (2, "after:acquisition:commit:pack"),
    ] {
        let site = Site::on(&cluster);
        let url = site.db.url().replace("postgres@", "loader@");
        numbered(
            &site,
            100,
            &format!("checkpoint.rows = 20\ndatabase.url = '{url}'\n{}", WAYS[way]),
        );
        site.db
            .exec("GRANT CREATE ON SCHEMA public TO loader; GRANT SELECT, INSERT ON t TO loader");
        let mut process = site.attempt().stop_at(point);

        site.db.exec("REVOKE INSERT ON t FROM loader");
        process.wake();

        assert_pauses_and_resumes(&site, process, "permission denied", 100, || {
            site.db.exec("GRANT INSERT ON t TO loader");
        });
    }
}

#[test]
fn a_sqlite_file_that_another_program_locks_is_waited_for() {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 10, "checkpoint.rows = 2");
    let mut process = site.attempt().stop_at(&after_checkpoint(2));
    let mut other = site.db.session();

    other.exec("BEGIN IMMEDIATE");
    process.wake();
    wait_until("it retries", || site.events().iter().any(|event| event["event"] == "retrying"));
    other.exec("COMMIT");

    process.wait().exits(0);
    assert_numbered(&site, 10);
}

#[track_caller]
fn assert_pauses_and_resumes(
    site: &Site,
    process: Process,
    why: &str,
    records: u64,
    fix: impl Fn(),
) {
    let paused = process.wait().exits(12).says(why).report();
    assert_eq!((&*paused.state, paused.counts.rejected), ("paused", 0));
    fix();
    let report = site.run().exits(0).report();
    assert!(report.resumed_from > 0 && report.run == paused.run, "{report:?}");
    assert_numbered(site, records);
}

fn a_full_disk_under_the_journal_pauses_the_run(site: Site) {
    let disk = SmallDisk::at(&site.state_dir());
    // Enough events to need another page.
    numbered(&site, 400, "checkpoint.rows = 1");
    let mut process = site.attempt().stop_at(&after_checkpoint(1));

    disk.fill();
    process.wake();

    assert_pauses_and_resumes(&site, process, "Free some space", 400, || disk.free());
}

fn a_full_disk_under_the_database_pauses_the_run(like: Site) {
    let folder = tempfile::tempdir().unwrap();
    let disk = SmallDisk::at(folder.path());
    let cluster = (like.db.backend() == Backend::Postgres).then(Cluster::private);
    if let Some(cluster) = &cluster {
        cluster.keep_tables_in(folder.path());
    }
    for (way, point) in [
        (WAYS[0], "after:acquisition:commit:checkpoint"),
        (WAYS[0], "after:application:commit:begin"),
        ("operator = 'stream'", "after:acquisition:commit:checkpoint"),
    ] {
        let site = cluster.as_ref().map_or_else(|| Site::inside(folder.path()), Site::on);
        numbered(&site, 20_000, &format!("checkpoint.rows = 2000\n{way}"));
        // The journal stays off the disk that fills.
        std::os::unix::fs::symlink(like.folder(), site.state_dir()).unwrap();
        let mut process = site.attempt().stop_at(point);

        disk.fill();
        process.wake();

        assert_pauses_and_resumes(&site, process, "Free some space", 20_000, || disk.free());
    }
}

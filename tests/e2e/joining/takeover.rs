//! Loaders that die or freeze at chosen points.

use super::*;

on_servers!(a_frozen_loader_loses_its_work_and_commits_none_of_it);

const STREAM: &str = "operator = 'stream'\nstream = { pack = 5, latency_ms = 9999999 }";

/// Two files, so that there are few crash points.
fn set_up_small(site: &Site, table: &str, keys: &str) {
    site.db.exec(table);
    write_files(site, 2, 10, 15);
    site.job(&format!("{GLOB}\ndatabase.after = ['INSERT INTO t VALUES (500, 1)']\n{keys}"));
}

#[test]
fn another_loader_finishes_wherever_the_first_one_dies() {
    for (table, keys) in [(KEYED, FOLDING), (UNKEYED, STREAM)] {
        let like = postgres();
        let expected = Loaded::alone(&like, |site| set_up_small(site, table, keys));
        set_up_small(&like, table, keys);
        let (_, mut points) = loader(&like, 1).crash_points();
        points.retain(|point| point.contains(":commit:"));
        assert!(points.iter().any(|point| point.contains("commit:lease#2")), "{points:#?}");
        for point in points {
            println!("crash at {point}");
            let site = like.another();
            set_up_small(&site, table, keys);
            let first = loader(&site, 1).stop_at(&point);
            let second = loader(&site, 2).spawn();

            first.kill();

            let outcome = second.wait();
            assert_eq!(outcome.report().state, "finished", "{outcome}");
            assert_eq!(Loaded::at(&site), expected);
            assert_eq!(loader(&site, 1).finish().report().state, "finished");
            assert_eq!(Loaded::at(&site), expected);
        }
    }
}

fn a_frozen_loader_loses_its_work_and_commits_none_of_it(like: Site) {
    let cases = [
        (KEYED, FOLDING, "before:setup:commit:setup"),
        (KEYED, FOLDING, "before:acquisition:commit:end-of-data#2"),
        (KEYED, FOLDING, "before:application:commit:applied"),
        (UNKEYED, STREAM, "before:acquisition:commit:pack#2"),
    ];
    for (table, keys, point) in cases {
        println!("frozen at {point}");
        let site = like.another();
        set_up_small(&site, table, keys);
        let mut frozen = leasing_for(&site, 1, "1").stop_at(point);

        leasing_for(&site, 2, "1").finish().exits(4);

        let expected = Loaded::alone(&like, |site| set_up_small(site, table, keys));
        assert_eq!(Loaded::at(&site), expected);
        frozen.wake();
        let outcome = frozen.wait();
        assert_eq!(outcome.report().state, "finished", "{outcome}");
        assert_eq!(Loaded::at(&site), expected);
    }
}

/// The server has not ended its session, so only the lease's row says that the lane is another's.
#[test]
fn a_loader_whose_lease_is_gone_commits_nothing_on_a_live_connection() {
    let site = postgres();
    set_up_small(&site, UNKEYED, STREAM);
    let mut robbed = loader(&site, 1).stop_at("after:acquisition:commit:lease");
    site.db.exec("UPDATE t_RL SET detail = '' WHERE kind = 'lease'");
    let other = loader(&site, 2).spawn();
    wait_until("the other has read it all", || standing(&site)["read"] == 20);

    robbed.wake();

    robbed.wait().exits(4);
    other.wait().exits(4);
    assert_eq!(Loaded::at(&site), Loaded::alone(&site, |it| set_up_small(it, UNKEYED, STREAM)));
    on_host(&site, 1, &["log", "job"]).finish().says("is no longer this loader's");
}

#[test]
fn a_loader_that_wakes_before_it_is_missed_has_lost_nothing() {
    let site = postgres();
    set_up(&site, KEYED, FOLDING);
    let mut frozen = leasing_for(&site, 1, "1").stop_at("before:application:commit:applied");
    let berths = "SELECT count(DISTINCT pid) FROM pg_locks JOIN pg_database ON oid = database \
        WHERE locktype = 'advisory' AND datname = current_database()";
    wait_until("the server has ended its pulse", || site.db.value(berths) == "1");

    frozen.wake();

    assert_eq!(frozen.wait().exits(4).report().attempt, 1);
}

#[test]
fn a_shared_run_is_resumed_and_released_as_any_other() {
    let site = postgres();
    set_up(&site, UNKEYED, STREAM);
    let expected = Loaded::alone(&site, |it| set_up(it, UNKEYED, STREAM));
    // It has the run's row, so no other loader gets any further.
    let frozen = loader(&site, 1).stop_at("before:acquisition:commit:pack#4");
    let release = || on_host(&site, 2, &["release", "job", "--database", &site.db.url()]).finish();
    release().exits(8).says("another process");
    // This host's journal knows the lead's attempt, and must not take it for one of its own that has died.
    following(&site, 3).kill();
    on_host(&site, 3, &["run", "job.toml"]).finish().exits(8).says("--join");
    frozen.kill();
    site.attempt().crash_at("after:acquisition:commit:pack#2");

    release().exits(0).says("a new run goes on from there");

    run_on_two(&site);
    assert_eq!(Loaded::at(&site).rows, expected.rows);
}

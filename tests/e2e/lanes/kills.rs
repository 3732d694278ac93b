//! Lanes that are killed, or lose their connections.

use super::{Loaded, job, lanes_in_journal, set_up};
use longshore_tests::{Cut, Proxy, Site, on_each_database, wait_until};
use std::time::Instant;

on_each_database!(
    lanes_killed_at_any_commit_or_append_end_as_one_lane,
    lanes_killed_at_random_end_as_one_lane,
    a_run_keeps_its_lanes_on_fewer_connections,
    a_lane_whose_checkpoint_is_gone_is_not_read_again,
);
on_each_server!(a_connection_cut_at_any_lane_s_commit_repeats_nothing);

const KEYS: &str =
    "connections = 2\nstream = { pack = 5, latency_ms = 9999999 }\ncheckpoint.rows = 8";

fn lanes_killed_at_any_commit_or_append_end_as_one_lane(like: Site) {
    let expected = Loaded::by_one_lane(&like, 5);
    set_up(&like, 5, KEYS);
    let (_, points) = like.attempt().crash_points();
    let points: Vec<_> = points.iter().filter(|it| it.contains(":acquisition:")).collect();
    for part in ["commit:pack#2", "journal:lane_checkpoint#3", "commit:end-of-data"] {
        assert!(points.iter().any(|it| it.contains(part)), "no {part} among {points:#?}");
    }
    for (index, point) in points.into_iter().enumerate() {
        println!("crash at {point}");
        let site = like.another();
        set_up(&site, 5, KEYS);
        site.attempt().crash_at(point);
        if index % 3 == 0 {
            std::fs::remove_dir_all(site.state_dir()).unwrap();
        }

        site.run().exits(4);

        assert_eq!(Loaded::at(&site, 5), expected);
    }
}

fn lanes_killed_at_random_end_as_one_lane(like: Site) {
    const EACH: u64 = 3000;
    let (seed, keys) =
        (longshore_tests::seed(), "connections = 3\nstream.pack = 50\ncheckpoint.rows = 200");
    println!("LONGSHORE_SEED={seed}");
    let (expected, mut random) = (Loaded::by_one_lane(&like, EACH), fastrand::Rng::with_seed(seed));
    set_up(&like, EACH, keys);
    let (mut kept, mut kills) = (0, 0);

    // Each attempt is killed at some moment after it has got further than the one before.
    loop {
        let (start, mut process) = (Instant::now(), like.attempt().spawn());
        wait_until("there is work to lose", || {
            let status = like.command(&["status", "job", "--json"]).finish();
            process.has_ended() || (status.status.success() && status.counts().read > kept + 400)
        });
        std::thread::sleep(start.elapsed().mul_f64(random.f64() / 4.0));
        process.kill();
        let status = like.status();
        assert!(status.counts.read > kept || status.counts.read == 4 * EACH, "{status:?}");
        if status.state == "finished" {
            break;
        }
        (kept, kills) = (status.counts.read, kills + 1);
    }

    assert!(kills > 0, "the load was never killed");
    assert_eq!(lanes_in_journal(&like), [1, 2, 3]);
    assert_eq!(Loaded::at(&like, EACH), expected);
}

fn a_connection_cut_at_any_lane_s_commit_repeats_nothing(like: Site) {
    let expected = Loaded::by_one_lane(&like, 5);
    for commit in 2..8 {
        let site = like.another();
        let cut = if commit % 3 == 0 { Cut::BeforeCommit } else { Cut::AfterCommit };
        let proxy = Proxy::cutting(&site.db, cut, commit);
        set_up(&site, 5, &format!("{KEYS}\ndatabase.url = '{}'", proxy.url()));

        site.run().exits(4);

        assert!(proxy.has_cut());
        assert_eq!(Loaded::at(&site, 5), expected);
    }
}

fn a_run_keeps_its_lanes_on_fewer_connections(site: Site) {
    let expected = Loaded::by_one_lane(&site, 20);
    set_up(&site, 20, "connections = 4\nstream.pack = 3");
    site.attempt().crash_at("after:acquisition:commit:pack#6");
    job(&site, "connections = 2\nstream.pack = 3");
    site.attempt().crash_at("after:acquisition:commit:pack#6");
    job(&site, "stream.pack = 3");

    assert!(site.run().exits(4).report().resumed_from > 0);

    assert_eq!(Loaded::at(&site, 20), expected);
}

fn a_lane_whose_checkpoint_is_gone_is_not_read_again(site: Site) {
    set_up(&site, 20, KEYS);
    site.attempt().crash_at("after:acquisition:commit:pack#4");
    site.db.exec("DELETE FROM t_RL WHERE kind = 'checkpoint' AND name = '2'");
    let rows = site.db.count("t");

    site.run().exits(8).says("cannot go on without the checkpoint");
    site.attempt().arg("--from-start").finish().exits(8);

    assert_eq!(site.db.count("t"), rows);
}

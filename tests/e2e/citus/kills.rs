//! The loader is killed, and nodes crash, at random instants.

use longshore_tests::citus::{coordinator, workers};
use longshore_tests::{Site, Way, wait_until};
use std::time::Duration;

on_citus!(each_route_ends_exactly_after_kills_and_crashes);

fn each_route_ends_exactly_after_kills_and_crashes(site: Site) {
    let seed = longshore_tests::seed();
    let mut random = fastrand::Rng::with_seed(seed);
    let nodes = [workers(), vec![coordinator()]].concat();
    for way in [Way::OVERLAPPED, Way::STAGED_RELAY, Way::STREAM, Way::STREAM_RELAY] {
        println!("LONGSHORE_SEED={seed}: {way}");
        let (site, accounts) = (site.another(), way.accounts(seed, 8000, 100));
        accounts.set_up(&site, &way.keys(200));
        site.db.distribute("t", "id");
        let read = || {
            let status = site.command(&["status", "job", "--json"]).finish();
            if status.status.success() { status.report().counts.read } else { 0 }
        };

        let mut process = site.attempt().spawn();
        for mishap in 0..6 {
            let before = read();
            wait_until("there is work to lose", || process.has_ended() || read() > before);
            if process.has_ended() {
                assert!(mishap > 1, "{}", process.wait());
                break;
            }
            std::thread::sleep(Duration::from_millis(random.u64(..100)));
            if mishap % 2 == 0 {
                nodes[mishap / 2 % nodes.len()].crash();
            } else {
                process.kill();
                process = site.attempt().spawn();
            }
        }

        let last = process.wait();
        assert_eq!(last.report().state, "finished", "{last}");
        assert_eq!(site.status().counts, accounts.counts);
        accounts.assert_loaded(&site);
        assert_eq!(site.db.rows("SELECT logicalrelid FROM pg_dist_partition"), ["t"]);
    }
}

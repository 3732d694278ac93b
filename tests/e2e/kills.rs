//! SIGKILL at random instants.

use longshore_tests::{
    Accounts, Backend, DEADLINE, Site, Way, assert_same_rows, on_each_database, wait_until,
};
use std::time::{Duration, Instant};

on_each_database!(
    a_load_killed_at_random_ends_as_an_undisturbed_one,
    #[ignore = "takes minutes: cargo build --release && cargo test --release -p longshore-tests two_million -- --ignored"]
    two_million_records_survive_fifty_kills,
);

fn a_load_killed_at_random_ends_as_an_undisturbed_one(site: Site) {
    for &way in Way::all(site.db.backend()) {
        // A route that is tried only once needs a new load for each kill.
        let (loads, kills) = if way.resumed() == way.route { (1, 6) } else { (3, 1) };
        let trial = Trial { way, records: 6000, bad_one_in: 100, checkpoint_rows: 150, kills };
        trial.run(site.another(), loads);
    }
}

#[test]
fn each_operator_survives_kills_in_mysql() {
    for way in [Way::STAGED, Way::DIRECT, Way::STREAM] {
        let kills = if way == Way::DIRECT { 1 } else { 5 };
        let trial = Trial { way, records: 3000, bad_one_in: 100, checkpoint_rows: 150, kills };
        trial.run(Site::new(Backend::Mysql), 1);
    }
}

fn two_million_records_survive_fifty_kills(site: Site) {
    for &way in Way::all(site.db.backend()) {
        let trial =
            Trial { way, records: 2_000_000, bad_one_in: 1000, checkpoint_rows: 10_000, kills: 50 };
        trial.run(site.another(), 1);
    }
}

struct Trial {
    way: Way,
    records: u64,
    bad_one_in: u64,
    checkpoint_rows: u64,
    kills: u32,
}

impl Trial {
    fn run(&self, undisturbed: Site, mut loads: u32) {
        let seed = longshore_tests::seed();
        println!("LONGSHORE_SEED={seed}: {}", self.way);
        let accounts = self.way.accounts(seed, self.records, self.bad_one_in);
        let keys = self.way.keys(self.checkpoint_rows);
        accounts.set_up(&undisturbed, &keys);
        let start = Instant::now();
        let outcome = undisturbed.attempt().deadline(10 * DEADLINE).finish().exits(4);
        let (mut length, counts) = (start.elapsed(), outcome.counts());
        assert_eq!((outcome.route(), counts), (self.way.to_string(), accounts.counts), "{outcome}");
        accounts.assert_loaded(&undisturbed);

        // A load that gets to its end before the last kill is checked too, and then tried again
        // with the kills closer together.
        let mut random = fastrand::Rng::with_seed(seed);
        while loads > 0 {
            let site = undisturbed.another();
            accounts.set_up(&site, &keys);

            let checkpointed = self.kill_repeatedly(&site, &accounts, length, &mut random);
            let last = site.attempt().deadline(10 * DEADLINE).finish();

            assert_eq!(last.report().state, "finished", "{last}");
            assert_eq!(site.status().counts, counts);
            accounts.assert_loaded(&site);
            assert_same_rows(&site.rejects("t"), &undisturbed.rejects("t"), "the error tables");
            assert_eq!(site.db.tables(), undisturbed.db.tables());
            if let Some(checkpointed) = checkpointed
                && !last.report().already_loaded
            {
                // A run that has only its cleanup left takes no route.
                let route = last.route();
                assert!(
                    [self.way.resumed(), "none"].iter().any(|it| route.starts_with(it)),
                    "{last}"
                );
                let resumed_from = last.exits(4).report().resumed_from;
                assert!(resumed_from >= checkpointed, "{resumed_from} of {checkpointed} were kept");
                loads -= 1;
            } else {
                length /= 2;
            }
        }
    }

    /// The records checkpointed after the last kill, or `None` if the load finished before it.
    /// `length` is about how long the whole load takes.
    fn kill_repeatedly(
        &self,
        site: &Site,
        accounts: &Accounts,
        length: Duration,
        random: &mut fastrand::Rng,
    ) -> Option<u64> {
        // The direct route has no checkpoint to wait for.
        let mut checkpointed = u64::from(self.way != Way::DIRECT);
        for kill in 0..self.kills {
            let mut process = site.attempt().spawn();
            if kill == 0 {
                wait_until("there is work to lose", || {
                    let status = site.command(&["status", "job", "--json"]).finish();
                    let report = status.status.success().then(|| status.report());
                    process.has_ended()
                        || report
                            .is_some_and(|it| it.phase != "setup" && it.counts.read >= checkpointed)
                });
            }
            // An atomic application starts over each time, so only long waits reach its later part.
            let late = kill >= self.kills * 2 / 3;
            let window = if late { length / 2 } else { length / self.kills };
            std::thread::sleep(window.mul_f64(random.f64()));
            let outcome = process.kill();

            let status = site.status();
            println!(
                "kill {kill}: {} in {}, {} read",
                status.state, status.phase, status.counts.read
            );
            if self.way.route != "stream" {
                accounts.assert_not_half_loaded(site);
            }
            if status.state == "finished" {
                return None;
            }
            assert!(outcome.was_killed(), "an attempt ended by itself\n{outcome}");
            assert_eq!(status.state, "interrupted");
            assert!(status.counts.read >= checkpointed, "work was lost: {status:?}");
            checkpointed = status.counts.read;
        }
        Some(checkpointed)
    }
}

//! SIGKILL at random instants.

use longshore_tests::{Accounts, DEADLINE, Site, assert_same_rows, on_each_database, wait_until};
use std::time::{Duration, Instant};

on_each_database!(
    a_load_killed_at_random_ends_as_an_undisturbed_one,
    #[ignore = "takes minutes: cargo build --release && cargo test --release -p longshore-tests two_million -- --ignored"]
    two_million_records_survive_fifty_kills,
);

fn a_load_killed_at_random_ends_as_an_undisturbed_one(site: Site) {
    Trial { records: 20_000, bad_one_in: 100, checkpoint_rows: 300, kills: 15 }.run(site);
}

fn two_million_records_survive_fifty_kills(site: Site) {
    Trial { records: 2_000_000, bad_one_in: 1000, checkpoint_rows: 10_000, kills: 50 }.run(site);
}

struct Trial {
    records: u64,
    bad_one_in: u64,
    checkpoint_rows: u64,
    kills: u32,
}

impl Trial {
    fn run(&self, undisturbed: Site) {
        let seed = longshore_tests::seed();
        println!("LONGSHORE_SEED={seed}");
        let accounts = Accounts::new(seed, self.records, self.bad_one_in);
        let keys = format!("checkpoint.rows = {}", self.checkpoint_rows);
        accounts.set_up(&undisturbed, &keys);
        let start = Instant::now();
        let counts = undisturbed.attempt().deadline(10 * DEADLINE).finish().exits(4).counts();
        let mut length = start.elapsed();
        assert_eq!(counts, accounts.counts);
        accounts.assert_loaded(&undisturbed);

        // A load that gets to its end before the last kill is checked too, and then tried again
        // with the kills closer together.
        let mut random = fastrand::Rng::with_seed(seed);
        loop {
            let site = undisturbed.another();
            accounts.set_up(&site, &keys);

            let checkpointed = self.kill_repeatedly(&site, length, &mut random);
            let last = site.attempt().deadline(10 * DEADLINE).finish();

            assert_eq!(last.report().state, "finished", "{last}");
            assert_eq!(site.status().counts, counts);
            accounts.assert_loaded(&site);
            assert_same_rows(&site.rejects("t"), &undisturbed.rejects("t"), "the error tables");
            assert_eq!(site.db.tables(), undisturbed.db.tables());
            if let Some(checkpointed) = checkpointed
                && !last.report().already_loaded
            {
                let resumed_from = last.exits(4).report().resumed_from;
                assert!(resumed_from >= checkpointed, "{resumed_from} of {checkpointed} were kept");
                return;
            }
            length /= 2;
        }
    }

    /// The records checkpointed after the last kill, or `None` if the load finished before it.
    /// `length` is about how long the whole load takes.
    fn kill_repeatedly(
        &self,
        site: &Site,
        length: Duration,
        random: &mut fastrand::Rng,
    ) -> Option<u64> {
        let mut checkpointed = 0;
        for kill in 0..self.kills {
            let mut process = site.attempt().spawn();
            if kill == 0 {
                wait_until("there is work to lose", || {
                    let status = site.command(&["status", "job", "--json"]).finish();
                    process.has_ended() || (status.status.success() && status.counts().read > 0)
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
            if status.state == "finished" {
                return None;
            }
            assert!(outcome.was_killed(), "an attempt ended by itself\n{outcome}");
            assert_eq!(status.state, "interrupted");
            assert!(status.counts.read >= checkpointed.max(1), "work was lost: {status:?}");
            checkpointed = status.counts.read;
        }
        Some(checkpointed)
    }
}

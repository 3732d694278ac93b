//! Four loaders that are killed and frozen at random, while they load 1,000 files.

use super::*;
use fastrand::Rng;
use std::time::{Duration, Instant};

const FILES: u64 = 1000;
const EACH: u64 = 12;
const STREAM: &str = "operator = 'stream'\nstream.pack = 40";

#[test]
fn staged_on_postgres() {
    load_once(&postgres(), KEYED, FOLDING, |_| {});
}

#[test]
fn streamed_on_postgres() {
    load_once(&postgres(), UNKEYED, STREAM, |_| {});
}

#[test]
#[ignore = "runs on demand"]
fn on_mysql() {
    load_once(&Site::new(Backend::Mysql), KEYED, FOLDING, |_| {});
    load_once(&Site::new(Backend::Mysql), UNKEYED, STREAM, |_| {});
}

#[test]
#[ignore = "needs LONGSHORE_TEST_CITUS_URL"]
fn on_citus_with_workers_that_crash() {
    for (table, keys) in [(KEYED, FOLDING), (UNKEYED, STREAM)] {
        let (site, workers) = (Site::on_citus(), longshore_tests::citus::workers());
        let table = format!("{table}; SELECT create_distributed_table('t', 'id')");
        let mut workers = workers.iter().cycle();
        let crash = |mishap| {
            workers.next().filter(|_| mishap % 5 == 2).into_iter().for_each(|it| it.crash())
        };
        load_once(&site, &table, keys, crash);
    }
}

/// `meanwhile` hears the number of each mishap.
fn load_once(site: &Site, table: &str, keys: &str, mut meanwhile: impl FnMut(u64)) {
    println!("LONGSHORE_SEED={}", longshore_tests::seed());
    let random = &mut Rng::with_seed(longshore_tests::seed());
    let set_up = |site: &Site| {
        write_files(site, FILES, EACH, 5000);
        site.job(&format!("{GLOB}\n{keys}"));
    };
    site.db.exec(table);
    set_up(site);
    let start = |number| leasing_for(site, number, "1").spawn();
    let mut loaders: Vec<_> = (0..4).map(|number| (start(number), None::<Instant>)).collect();
    let (mut mishaps, mut read) = ([0; 2], 0);

    // Each mishap comes once the run has got further, so it ends however slow the machine is.
    while read < FILES * EACH {
        let next = (read + random.u64(1..600)).min(FILES * EACH);
        wait_until("the run has got further", || {
            for (process, thaw) in &mut loaders {
                thaw.take_if(|at| *at < Instant::now()).into_iter().for_each(|_| process.wake());
            }
            read = standing(site)["read"].as_u64().unwrap_or(0);
            read >= next
        });
        let number = random.usize(..4);
        let freezes = mishaps[1] < mishaps[0];
        mishaps[usize::from(freezes)] += 1;
        if freezes {
            loaders[number].0.signal(libc::SIGSTOP);
            loaders[number].1 = Some(Instant::now() + Duration::from_millis(random.u64(..3000)));
        } else {
            loaders[number].0.signal(libc::SIGKILL);
            wait_until("it is dead", || loaders[number].0.has_ended());
            loaders[number] = (start(number), None);
        }
        meanwhile(mishaps[0] + mishaps[1]);
    }
    loaders.iter_mut().for_each(|(process, _)| process.wake());

    for (process, _) in loaders {
        let outcome = process.wait();
        assert_eq!(outcome.report().state, "finished", "{outcome}");
    }
    println!("{} kills, {} freezes, and at the end {}", mishaps[0], mishaps[1], standing(site));
    assert!(mishaps[1] > 1 && shares(&standing(site)).len() > 1);
    let alone = Site::new(site.db.unless_mysql(Backend::Postgres, Backend::Mysql));
    let expected = Loaded::alone(&alone, |site| {
        site.db.exec(table.split(';').next().unwrap());
        set_up(site);
    });
    let loaded = Loaded::at(site);
    assert_eq!((loaded.counts, loaded.deliveries.len()), (expected.counts, FILES as usize));
    longshore_tests::assert_same_rows(&loaded.rows, &expected.rows, "t");
    longshore_tests::assert_same_rows(&loaded.rejects, &expected.rejects, "the rejects");
    longshore_tests::assert_same_rows(&loaded.deliveries, &expected.deliveries, "the deliveries");
    assert_eq!(loaded.tables, expected.tables);
}

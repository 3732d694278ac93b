//! Runs the real engine, state and journal code through seeded schedules of failures, and checks the
//! first seven promises after each process.
//!
//! `cargo run -p longshore-simulation -- [SCHEDULES [FIRST_SEED]]`
//!
//! The journal lies on a model disk. The database is a real SQLite behind a connection that loses
//! requests and answers; it is trusted to keep what it has committed. The real `file` and `pipe`
//! modules read the source. Only one of a schedule's threads works at a time, so a seed always gives the
//! same trace. A single schedule prints its trace.

mod case;
mod clock;
mod connection;
#[path = "../../../journal/tests/journal/model.rs"]
#[expect(dead_code, reason = "the journal's own tests use the rest")]
mod disk;
mod fleet;
mod input;
mod oracle;
mod process;
mod promises;
mod schedule;
mod server;
mod tables;
mod trace;
mod writer;

use case::Source;
use fastrand::Rng;
use longshore_model::text::checksum;
use schedule::Schedule;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread;
use trace::Recorded;

#[derive(Default)]
struct Tally {
    /// How often each kind of thing happened.
    events: BTreeMap<&'static str, u64>,
    /// The sum of the traces' checksums, which does not depend on the order that they end in.
    digest: u64,
}

fn main() {
    let mut numbers = std::env::args().skip(1).map(|text| text.parse().expect("a number"));
    let (count, first) = (numbers.next().unwrap_or(1000), numbers.next().unwrap_or(1));
    let Tally { events, digest } = simulate(first..first + count);
    println!("{count} schedules from seed {first}; no promise was broken");
    println!("the digest of their traces is {digest:016x}");
    events.iter().for_each(|(what, times)| println!("{times:>10} {what}"));
}

/// A schedule's trace, and whether it kept its promises.
fn play(seed: u64) -> (Recorded, bool) {
    let mut random = Rng::with_seed(seed);
    let schedule = Schedule::draw(&mut random);
    let run = || match seed.is_multiple_of(4) && schedule.case.source == Source::Files {
        true => fleet::run(&schedule, &mut random),
        false => schedule.run_alone(&mut random),
    };
    let is_kept = catch_unwind(AssertUnwindSafe(run)).is_ok();
    (schedule.trace.recorded().clone(), is_kept)
}

fn simulate(seeds: impl Iterator<Item = u64> + Send) -> Tally {
    let is_single = seeds.size_hint().1 == Some(1);
    let (seeds, tally) = (Mutex::new(Some(seeds)), Mutex::new(Tally::default()));
    let next_seed = || seeds.lock().unwrap().as_mut()?.next();
    let work = || {
        while let Some(seed) = next_seed() {
            let (Recorded { text, events }, is_kept) = play(seed);
            if is_single {
                print!("{text}");
            }
            if !is_kept {
                *seeds.lock().unwrap() = None;
                panic!("replay it with: cargo run -p longshore-simulation -- 1 {seed}");
            }
            let mut tally = tally.lock().unwrap();
            tally.digest = tally.digest.wrapping_add(checksum(&text));
            events.into_iter().for_each(|what| *tally.events.entry(what).or_default() += 1);
        }
    };
    // While some schedules wait for their files' stamps to be trusted, the others keep the cores busy.
    let threads = 4 * thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
    tally.into_inner().unwrap()
}

#[test]
fn no_schedule_breaks_a_promise() {
    // The later seeds are those that may have several loaders.
    let Tally { events, .. } = simulate((1..341).chain((344..900).step_by(4)));

    for what in [
        "SIGTERM",
        "request for a checkpoint",
        "crash at a database call",
        "crash at a disk call",
        "crash during recovery",
        "failed disk call",
        "power cut",
        "journal lost",
        "request lost",
        "answer lost",
        "COMMIT's answer lost",
        "takeover by another host",
        "fenced off",
        "changed source refused",
        "somebody else's table refused",
        "pause for a pipe's lost bytes",
        "lane's checkpoint between two of another's",
        "finished: direct",
        "finished: swap",
        "finished: staged",
        "staged after a direct attempt",
        "swap given up for a rival",
        "resumed: swap",
        "resumed: several rules",
        "resumed: two tables",
        "resumed: a pipe that starts over",
        "resumed: a pipe that goes on",
        "resumed: several lanes",
        "resumed: lanes on another number of connections",
        "loaders: several read one run",
        "loaders: one stood by",
        "loaders: a plain run was joined",
        "loaders: long pause",
        "loaders: pulse ended by the server",
        "loaders: session ended amid a transaction",
        "loaders: names lost on a live connection",
        "loaders: commit refused for a lost lease",
    ] {
        assert!(events.contains_key(what), "no schedule had: {what}\n{events:#?}");
    }
}

/// All of the schedules run at once, so that each has to wait for a core at random moments.
#[test]
fn a_seed_gives_the_same_trace_on_a_loaded_machine() {
    thread::scope(|scope| {
        let twice = |seed| (seed, [(); 2].map(|()| scope.spawn(move || play(seed).0.text)));
        for (seed, runs) in Vec::from_iter((1..21).map(twice)) {
            let [first, second] = runs.map(|run| run.join().unwrap());

            for (line, (one, other)) in (1..).zip(first.lines().zip(second.lines())) {
                assert_eq!(one, other, "line {line} of the trace of seed {seed}");
            }
            assert_eq!(first.len(), second.len(), "the trace of seed {seed}");
            assert!(first.contains(": commit") && first.contains("disk: "), "{first}");
        }
    });
}

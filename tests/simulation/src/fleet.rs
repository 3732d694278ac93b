//! A schedule of several hosts, whose loaders share one run. Each host runs one process after another.

use crate::clock::Clock;
use crate::disk::Model;
use crate::process::{Aboard, Mishap, Moment, Process};
use crate::promises;
use crate::schedule::Schedule;
use crate::server::Server;
use fastrand::Rng;
use longshore_model::state::{Report, State};
use std::sync::Arc;
use std::time::Duration;

/// Panics if a promise is broken.
pub fn run(schedule: &Schedule, random: &mut Rng) {
    let hosts = random.usize(2..5);
    let clock = &Arc::new(Clock::new(Server::new(schedule.trace.clone()), hosts, random.fork()));
    std::thread::scope(|scope| {
        for thread in 0..hosts {
            let mut random = random.fork();
            scope.spawn(move || {
                clock.take_part(thread, || host(schedule, clock, thread, &mut random))
            });
        }
    });
    let clock = Arc::new(Clock::new(Server::new(schedule.trace.clone()), 1, random.fork()));
    let last =
        process(schedule, Aboard { clock, thread: 0, joins: true }, Model::default(), random);
    let was_finished = schedule.tables.standing().is_finished;
    let report = schedule.run_process(&last);
    assert_eq!(report.state, State::Finished, "1");
    promises::all_is_loaded_once(
        &schedule.case,
        &schedule.tables,
        (!was_finished).then_some(&report),
    );
}

fn host(schedule: &Schedule, clock: &Arc<Clock>, thread: usize, random: &mut Rng) {
    let mut disk = Model::default();
    for turn in 0..random.u8(1..4) {
        // Only the very first may go without the flag, since it would be refused beside another.
        let joins = (thread, turn) != (0, 0) || random.bool();
        if joins {
            let most = if random.u8(..3) == 0 { 3000 } else { 200 };
            clock.sleep(thread, Duration::from_millis(random.u64(..most)));
        }
        let aboard = Aboard { clock: clock.clone(), thread, joins };
        let process = process(schedule, aboard, disk.restart(), random);
        process.life().mishaps = (0..random.u8(..5)).map(|_| mishap(random)).collect();
        let report = schedule.run_process(&process);
        if !process.is_dead() {
            judge(schedule, &report, joins);
        }
        disk = if random.u8(..5) == 0 { Model::default() } else { process.disk.restart() };
    }
}

fn process(schedule: &Schedule, aboard: Aboard, disk: Model, random: &mut Rng) -> Arc<Process> {
    let state = schedule.home().join(aboard.thread.to_string());
    // Lanes within one process would take turns by themselves.
    Process::new(state, 1, disk, schedule.trace.clone(), random.fork(), Some(aboard))
}

fn mishap(random: &mut Rng) -> (Moment, Mishap) {
    let moment = match random.u8(..4) {
        0 => Moment::Call(random.usize(..300)),
        1 => Moment::Commit { number: random.usize(..8), later: 0 },
        _ => Moment::Commit { number: random.usize(..8), later: random.usize(1..25) },
    };
    let mishap = match random.u8(..10) {
        0 | 1 => Mishap::Crash { done: random.bool() },
        2 | 3 => Mishap::ConnectionLost { done: random.bool() },
        4 => Mishap::Sigterm,
        // Amid a transaction no other loader could make use of it, since SQLite has one writer.
        5 | 6 => {
            let time = Duration::from_millis(random.u64(..2000));
            return (Moment::Begin(random.usize(2..10)), Mishap::NamesLost(time));
        }
        _ => Mishap::Pause(Duration::from_millis(random.u64(..20_000))),
    };
    (moment, mishap)
}

fn judge(schedule: &Schedule, report: &Report, joins: bool) {
    let error = report.error.as_deref().unwrap_or_default();
    // A process without the flag keeps to the rules for one process, until it is joined.
    let is_shut_out =
        !joins && ["another process", "taken over"].iter().any(|it| error.contains(it));
    assert!(
        is_shut_out || matches!(report.state, State::Finished | State::Interrupted),
        "1: {error}"
    );
    if report.state != State::Finished {
        return;
    }
    promises::all_is_loaded_once(
        &schedule.case,
        &schedule.tables,
        (!report.already_loaded).then_some(report),
    );
    let readers = report.loaders.iter().filter(|it| it.read > 0).count();
    let kinds = [
        (readers > 1, "loaders: several read one run"),
        (readers > 0 && !joins, "loaders: a plain run was joined"),
        (report.notes.iter().any(|it| it.contains("stand by")), "loaders: one stood by"),
    ];
    kinds.iter().filter(|(is_so, _)| *is_so).for_each(|(_, kind)| schedule.trace.event(kind));
}

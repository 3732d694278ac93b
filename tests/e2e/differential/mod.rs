//! Random tables and input, loaded by Longshore and by plain SQL.
//!
//! A seed draws the tables, a job and its records. The same records go to a twin of the tables,
//! one statement for each record and rule. Both must end with the same rows, rejects and counts.
//! The job asks for one of the routes. Every third seed keeps to plain inserts that a successor or a
//! stream's relay must take, since few of the others would. `sync`, `history` and steps that commit
//! together have seeds of their own.
//!
//! `LONGSHORE_SEED` is the first seed, and `LONGSHORE_CASES` how many are tried. A seed that is
//! tried alone, and fails, is cut down before its story is told. `--nocapture` shows the tallies.

mod bench;
mod case;
mod columns;
mod constraints;
mod dice;
mod equality;
mod expected;
mod history;
mod input;
mod job;
mod judge;
mod periods;
mod plain;
mod policies;
mod routing;
mod schema;
mod shrink;
mod swappable;
mod sync;
mod triggers;
mod twin;
mod whole;

use bench::Bench;
use case::{Case, Theme};
use dice::{Dice, Tally};
use judge::{Difference, judge};
use longshore_tests::Backend;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

/// With several stories to choose from, one is likely to be short.
const MOST_FAILURES: usize = 10;

/// Every run of the usual length has these. The long one has the rare ones too.
const OUTCOMES: &str = "inserted updated deleted ignored untaken blank unreadable duplicate \
                        missing null_key unique not_null check foreign_key expression trigger";
const RARE_OUTCOMES: &str = "copy skipped routed deferred";
const LONG_RUN: u64 = 1000;

/// At least one load in [`SELDOM`] goes each of these ways. SQLite has the first four.
const ROUTES: [&str; 8] = [
    "direct",
    "swap",
    "staged",
    "stream",
    "overlapped",
    "swap by a relay",
    "staged by a relay",
    "stream by a relay",
];
const SELDOM: u64 = 30;

/// One seed in so many has each of these, or more do.
const WHOLE_OUTCOMES: [(u64, &str); 2] = [
    (
        20,
        "sync: inserted, sync: updated, sync: equal, sync: deleted, sync: deleted in a scope, sync: scope, \
        sync: duplicate, sync: a reject with no key, history: inserted, history: superseded, \
        history: corrected, history: equal, history: out_of_order, together: loaded, \
        together: a step of SQL, together: a deferred constraint",
    ),
    (
        90,
        "sync: ignored, sync: copy, sync: untaken, sync: expression, sync: deletes that wait, \
        sync: a kill before the commit, replace: scope, history: no time, history: null_key, history: unique, \
        history: a kill before the commit, together: a kill before the commit, together: a kill after the commit",
    ),
];

#[test]
fn sqlite_ends_as_plain_sql_leaves_it() {
    try_single_records(Backend::Sqlite, 150);
}

#[test]
fn postgres_ends_as_plain_sql_leaves_it() {
    try_single_records(Backend::Postgres, 60);
}

#[test]
fn sqlite_does_sync_history_and_steps_as_plain_sql_does() {
    try_whole_inputs(Backend::Sqlite, 180);
}

#[test]
fn postgres_does_sync_history_and_steps_as_plain_sql_does() {
    try_whole_inputs(Backend::Postgres, 90);
}

#[test]
#[ignore = "needs LONGSHORE_TEST_CITUS_URL"]
fn citus_ends_as_plain_sql_leaves_one_server() {
    let themes =
        [Theme::Any, Theme::Sync, Theme::Any, Theme::History, Theme::Plain, Theme::Together];
    let (mut bench, first, count) = (Bench::on_citus(), longshore_tests::seed(), cases(120));
    let (mut failed, mut routes) = (Vec::new(), Tally::default());
    for seed in first..first + count {
        let case = Case::draw(&mut Dice::new(seed), true, themes[seed as usize % themes.len()]);
        match try_case(&mut bench, case, seed, false) {
            Some((_, route)) => routes.add(route, 1),
            None => failed.push(seed),
        }
    }
    assert!(failed.is_empty(), "the seeds {failed:?} failed; their stories are above");
    let refused = routes.0.get("refused").copied().unwrap_or(0);
    assert!(count < 20 || refused * 2 < count, "{:#?}", routes.0);
}

/// In these, leaving out a record that breaks a deferred key changes what becomes of others.
#[test]
fn blame_for_a_deferred_key_falls_on_no_record_that_could_load() {
    let mut bench = Bench::new(Backend::Sqlite);
    for seed in [365, 557, 1181, 2915, 2932, 4144] {
        let case = Case::draw(&mut Dice::new(seed), false, Theme::Any);
        let (outcomes, _) = try_case(&mut bench, case, seed, false).expect("the two agree");
        assert!(outcomes.0.contains_key("deferred"), "seed {seed} draws another case now");
    }
}

#[derive(Default)]
struct Findings {
    features: Tally,
    outcomes: Tally,
    routes: Tally,
    failed: Vec<u64>,
}

fn cases(usual: u64) -> u64 {
    std::env::var("LONGSHORE_CASES").map_or(usual, |text| text.parse().unwrap())
}

fn try_single_records(backend: Backend, usual: u64) {
    let count = cases(usual);
    let found = try_seeds(backend, count, [Theme::Plain, Theme::Any, Theme::Any]);
    if count >= usual {
        assert_drawn(&found.features, count >= LONG_RUN);
        assert_varied(&found.outcomes, count >= LONG_RUN, backend);
        assert_routed(&found.routes, count, backend);
    }
}

fn try_whole_inputs(backend: Backend, usual: u64) {
    let count = cases(usual);
    let found = try_seeds(backend, count, [Theme::Sync, Theme::History, Theme::Together]);
    if count < usual {
        return;
    }
    assert_drawn(&found.features, false);
    for (seldom, names) in WHOLE_OUTCOMES {
        let is_rare = |name: &&str| found.outcomes.0.get(*name).is_none_or(|n| n * seldom < count);
        let rare: Vec<_> = names.split(", ").filter(is_rare).collect();
        assert!(rare.is_empty(), "fewer than one seed in {seldom} had {rare:?}");
    }
    let refused = found.routes.0.get("refused").copied().unwrap_or(0);
    assert!(refused * 5 < count, "{refused} of {count} jobs were refused");
}

/// The seeds take the themes in turn.
fn try_seeds(backend: Backend, count: u64, themes: [Theme; 3]) -> Findings {
    let (next, end) = (AtomicU64::new(longshore_tests::seed()), longshore_tests::seed() + count);
    let findings = Mutex::new(Findings::default());
    let work = || {
        let mut bench = Bench::new(backend);
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in seeds.take_while(|seed| *seed < end) {
            let mut dice = Dice::new(seed);
            let case =
                Case::draw(&mut dice, backend == Backend::Postgres, themes[seed as usize % 3]);
            let outcomes = try_case(&mut bench, case, seed, count == 1);
            let mut findings = findings.lock().unwrap();
            findings.features.merge(&dice.features);
            match outcomes {
                Some((outcomes, route)) => {
                    findings.outcomes.merge(&outcomes);
                    findings.routes.add(route, 1);
                }
                None => findings.failed.push(seed),
            }
            if findings.failed.len() >= MOST_FAILURES {
                break;
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(4);
    std::thread::scope(|scope| {
        for _ in 0..count.min(threads as u64) {
            scope.spawn(work);
        }
    });
    let findings = findings.into_inner().unwrap();
    let Findings { features, outcomes, routes, failed } = &findings;
    assert!(failed.is_empty(), "the seeds {failed:?} failed; their stories are above");
    println!("features: {:#?}\noutcomes: {:#?}\nroutes: {:#?}", features.0, outcomes.0, routes.0);
    findings
}

/// `None` if the case fails, whose story has then been told.
fn try_case(bench: &mut Bench, case: Case, seed: u64, shrinks: bool) -> Option<(Tally, String)> {
    let (case, difference) = match catch_unwind(AssertUnwindSafe(|| judge(bench, &case))) {
        Ok(Ok(judged)) => return Some(judged),
        Ok(Err(difference)) if shrinks => shrink::shrink(bench, case, difference),
        Ok(Err(difference)) => (case, difference),
        Err(_) => (case, Difference { what: "a panic", detail: String::new() }),
    };
    println!("{}", case.story(seed, &difference));
    None
}

/// A run in which little was drawn, or little happened, would prove nothing.
fn assert_drawn(features: &Tally, is_long: bool) {
    let undrawn: Vec<_> = features.0.iter().filter(|(_, count)| **count == 0).collect();
    let allowed = if is_long { 0 } else { features.0.len() / 4 };
    assert!(undrawn.len() <= allowed, "these were never drawn: {undrawn:?}");
}

fn assert_varied(outcomes: &Tally, is_long: bool, backend: Backend) {
    let mut wanted: Vec<_> = OUTCOMES.split_whitespace().collect();
    if is_long {
        wanted.extend(RARE_OUTCOMES.split_whitespace());
        wanted.extend((backend == Backend::Postgres).then_some("policy"));
    }
    wanted.retain(|outcome| !outcomes.0.contains_key(*outcome));
    assert!(wanted.is_empty(), "no record ended as one of {wanted:?}");
    let applied: u64 = ["inserted", "updated", "deleted"].map(|it| outcomes.0[it]).iter().sum();
    assert!(applied * 3 > outcomes.0.values().sum(), "too few records changed a table");
}

fn assert_routed(routes: &Tally, count: u64, backend: Backend) {
    let loads = |way: String| routes.0.get(&way).copied().unwrap_or(0);
    let resumed = |way: &str| loads(format!("{way}, resumed"));
    for way in &ROUTES[..if backend == Backend::Postgres { ROUTES.len() } else { 4 }] {
        let all = loads(way.to_string()) + resumed(way);
        assert!(all * SELDOM >= count, "too few loads went {way}: {:#?}", routes.0);
    }
    assert!(resumed("swap") + resumed("swap by a relay") > 0, "no swap was killed");
}

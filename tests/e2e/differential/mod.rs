//! Random tables and input, loaded by Longshore and by plain SQL.
//!
//! A seed draws the tables, a job and its records. The same records go to a twin of the tables,
//! one statement for each record and rule. Both must end with the same rows, rejects and counts.
//! The job asks for one of the routes. Every third seed keeps to plain inserts that a successor or a
//! stream's relay must take, since few of the others would.
//!
//! `LONGSHORE_SEED` is the first seed, and `LONGSHORE_CASES` how many are tried. A seed that is
//! tried alone, and fails, is cut down before its story is told. `--nocapture` shows the tallies.

mod bench;
mod columns;
mod constraints;
mod dice;
mod input;
mod job;
mod judge;
mod plain;
mod policies;
mod routing;
mod schema;
mod shrink;
mod swappable;
mod triggers;
mod twin;

use bench::Bench;
use dice::{Dice, Tally};
use input::Input;
use job::{Job, Operator};
use judge::{Difference, judge};
use longshore_tests::Backend;
use routing::Routing;
use schema::Schema;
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

#[test]
fn sqlite_ends_as_plain_sql_leaves_it() {
    try_seeds(Backend::Sqlite, 150);
}

#[test]
fn postgres_ends_as_plain_sql_leaves_it() {
    try_seeds(Backend::Postgres, 60);
}

/// In these, leaving out a record that breaks a deferred key changes what becomes of others.
#[test]
fn blame_for_a_deferred_key_falls_on_no_record_that_could_load() {
    let mut bench = Bench::new(Backend::Sqlite);
    for seed in [365, 557, 1181, 2915, 2932, 4144] {
        let case = Case::draw(&mut Dice::new(seed), false, false);
        let (outcomes, _) = try_case(&mut bench, case, seed, false).expect("the two agree");
        assert!(outcomes.0.contains_key("deferred"), "seed {seed} draws another case now");
    }
}

#[derive(Clone)]
struct Case {
    schema: Schema,
    job: Job,
    input: Input,
    routing: Routing,
    is_plain: bool,
}

impl Case {
    fn draw(dice: &mut Dice, postgres: bool, is_plain: bool) -> Self {
        use Operator::*;
        let operator = match is_plain {
            true if postgres && dice.one_in(4) => Stream,
            true => dice.pick(&[Update, Update, Update, Update, Update, Load]),
            false => dice.form("operator", &[Update, Update, Update, Stream, Stream, Load]),
        };
        let json = dice.has("JSON lines", 3);
        let schema = match is_plain {
            true => Schema::draw_plain(dice, postgres, operator == Load, json),
            false => Schema::draw(dice, postgres, operator == Load, json),
        };
        let draw_job = if is_plain { Job::draw_plain } else { Job::draw };
        let mut job = draw_job(dice, operator, &schema);
        let mut input = Input::draw(dice, json, &schema, &job);
        if is_plain && dice.has("spaces after a code", 2) {
            input.pad_codes(dice);
        }
        let routing = Routing::draw(dice, &mut job, postgres, is_plain);
        Self { schema, job, input, routing, is_plain }
    }

    fn file_name(&self) -> &'static str {
        if self.input.json { "in.jsonl" } else { "in.csv" }
    }

    fn job_keys(&self) -> String {
        let mut head = format!("source.path = '{}'\n", self.file_name());
        head.extend(self.input.json.then_some("format.type = 'jsonl'\n"));
        self.job.toml(&self.schema, &(head + &self.routing.keys(&self.job)))
    }

    /// All that it takes to repeat the load by hand.
    fn story(&self, seed: u64, Difference { what, detail }: &Difference) -> String {
        let (tables, job, input) = (self.schema.sql(), self.job_keys(), self.input.text());
        let kill = self.job.kill.map(|at| format!("--- first LONGSHORE_CRASH_AT={at}\n"));
        format!(
            "=== LONGSHORE_SEED={seed} LONGSHORE_CASES=1: {what}\n{detail}\n--- tables\n{tables}\
             --- job\n{job}{}--- {}\n{input}",
            kill.unwrap_or_default(),
            self.file_name()
        )
    }
}

#[derive(Default)]
struct Findings {
    features: Tally,
    outcomes: Tally,
    routes: Tally,
    failed: Vec<u64>,
}

fn try_seeds(backend: Backend, usual: u64) {
    let count = std::env::var("LONGSHORE_CASES").map_or(usual, |text| text.parse().unwrap());
    let (next, end) = (AtomicU64::new(longshore_tests::seed()), longshore_tests::seed() + count);
    let findings = Mutex::new(Findings::default());
    let work = || {
        let mut bench = Bench::new(backend);
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in seeds.take_while(|seed| *seed < end) {
            let mut dice = Dice::new(seed);
            let case = Case::draw(&mut dice, backend == Backend::Postgres, seed % 3 == 0);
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
    let Findings { features, outcomes, routes, failed } = findings.into_inner().unwrap();
    assert!(failed.is_empty(), "the seeds {failed:?} failed; their stories are above");
    println!("features: {:#?}\noutcomes: {:#?}\nroutes: {:#?}", features.0, outcomes.0, routes.0);
    if count >= usual {
        assert_varied(&features, &outcomes, count >= LONG_RUN, backend);
        assert_routed(&routes, count, backend);
    }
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
fn assert_varied(features: &Tally, outcomes: &Tally, is_long: bool, backend: Backend) {
    let undrawn: Vec<_> = features.0.iter().filter(|(_, count)| **count == 0).collect();
    let allowed = if is_long { 0 } else { features.0.len() / 4 };
    assert!(undrawn.len() <= allowed, "these were never drawn: {undrawn:?}");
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

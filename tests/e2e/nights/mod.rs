//! Night after night of one job, while its files and surroundings change, against a plain model.
//!
//! The model says of each run whether it loads, and what, or is refused. So a needless refusal
//! fails as a wrong table does. A seed draws the job and all that happens to it.

mod changes;
mod folder;
mod job;
mod kills;
mod likeness;
mod model;
mod story;

use fastrand::Rng;
use job::{Job, Operator, Reach, Repeats, Rule};
use longshore_tests::{Backend, Site, on_each_database};
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use story::Story;

const NIGHTS: usize = 6;
/// With several stories to choose from, one is likely to be short.
const MOST_FAILURES: usize = 10;

on_each_database!(every_night_ends_as_the_model_says, a_clean_week_is_never_refused);

/// `LONGSHORE_SEED` is the first seed, and `LONGSHORE_CASES` how many are tried.
fn every_night_ends_as_the_model_says(like: Site) {
    let usual = like.db.pick(150, 20, 10);
    let count = std::env::var("LONGSHORE_CASES").map_or(usual, |text| text.parse().unwrap());
    let (next, end) = (AtomicU64::new(longshore_tests::seed()), longshore_tests::seed() + count);
    let (failed, routes) = (Mutex::new(Vec::new()), Mutex::new(BTreeSet::new()));
    let play_seeds = || {
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in seeds.take_while(|seed| *seed < end) {
            let played = catch_unwind(AssertUnwindSafe(|| play(like.another(), seed)));
            let mut failed = failed.lock().unwrap();
            match played {
                Ok(taken) => routes.lock().unwrap().extend(taken),
                Err(_) => failed.push(seed),
            }
            if failed.len() >= MOST_FAILURES {
                break;
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from).min(4) {
            scope.spawn(play_seeds);
        }
    });
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "the seeds {failed:?} failed; their stories are above");
    let (routes, of_sqlite) = (routes.into_inner().unwrap(), "direct,swap,staged,stream");
    let of_postgres = "direct,swap,staged,stream on 1,stream on 3,overlapped";
    for way in like.db.pick(of_sqlite, of_postgres, "staged").split(',').filter(|_| count >= usual)
    {
        assert!(routes.iter().any(|it| it.starts_with(way)), "no run went {way}: {routes:?}");
    }
}

/// Returns the routes that were taken.
fn play(site: Site, seed: u64) -> BTreeSet<String> {
    let mut random = Rng::with_seed(seed);
    let postgres = site.db.backend() == Backend::Postgres;
    let job = match Job::draw(&mut random) {
        job if postgres && seed.is_multiple_of(6) => job.overlapped(),
        job => job.routed(&mut random, postgres),
    };
    let title = format!("LONGSHORE_SEED={seed} LONGSHORE_CASES=1");
    let mut story = Story::begin(site, job, random, title);
    for night in 1..=NIGHTS {
        story.tell(format!("night {night}"));
        story.pass_a_day();
        story.pass_a_night();
    }
    story.finish_the_open_run();
    story.routes.clone()
}

fn a_clean_week_is_never_refused(like: Site) {
    let places =
        [(Reach::Folder, false), (Reach::Folder, true), (Reach::File, false), (Reach::File, true)];
    let jobs = [
        (Operator::Update, Rule::Upsert),
        (Operator::Update, Rule::Append),
        (Operator::Stream, Rule::Upsert),
        (Operator::Stream, Rule::Sum),
        (Operator::Load, Rule::InsertNew),
        (Operator::Load, Rule::Append),
    ];
    for (turn, (operator, rule)) in jobs.into_iter().enumerate() {
        // A server is slower, so there each job has only one of the places.
        let places = places.into_iter().cycle().skip(turn).take(like.db.pick(places.len(), 1, 1));
        for (reach, archives) in places {
            let mut random = Rng::with_seed(longshore_tests::seed());
            let repeats = Repeats::Refuse;
            let job = Job { operator, rule, reach, archives, repeats, ..Job::draw(&mut random) };
            let job = job.routed(&mut random, like.db.backend() == Backend::Postgres);
            let mut story = Story::begin(like.another(), job, random, "a clean week".to_owned());
            for _ in 0..7 {
                story.add_the_next_file();
                story.load_without_refusal();
                // This operator needs an empty table. Files left beside one would be in doubt.
                if operator == Operator::Load {
                    story.empty_the_table();
                    story.folder.clear(&story.site);
                }
            }
        }
    }
}

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

fn one_in(random: &mut Rng, n: u32) -> bool {
    random.u32(..n) == 0
}

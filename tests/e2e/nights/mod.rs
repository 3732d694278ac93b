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
mod scene;
mod story;
mod table;
mod together;

use fastrand::Rng;
use job::{Job, Operator, Reach, Repeats, Rule};
use longshore_tests::{Backend, Site, on_each_database};
use scene::Scene;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use story::Story;
use together::Together;

const NIGHTS: usize = 6;
/// With several stories to choose from, one is likely to be short.
const MOST_FAILURES: usize = 10;

/// The routes, kinds of job and turns that a story has come to.
type Seen = BTreeSet<String>;

on_each_database!(
    every_night_ends_as_the_model_says,
    every_warehouse_night_ends_as_the_model_says,
    a_clean_week_is_never_refused,
);

fn every_night_ends_as_the_model_says(like: Site) {
    let of_postgres = "direct,swap,staged,stream on 1,stream on 3,overlapped";
    let routes = like.db.pick("direct,swap,staged,stream", of_postgres, "staged");
    play_seeds(&like, like.db.pick(150, 20, 10), play, routes.split(','));
}

fn every_warehouse_night_ends_as_the_model_says(like: Site) {
    let turns = like.db.pick(&together::TURNS[..], &[], &[]).iter().copied();
    let wanted = ["sync", "history", "together"].into_iter().chain(turns);
    play_seeds(&like, like.db.pick(60, 10, 5), play_a_warehouse, wanted);
}

/// `LONGSHORE_SEED` is the first seed, and `LONGSHORE_CASES` how many are tried. The `usual` number of
/// them must come to all that is `wanted`.
fn play_seeds<'a>(
    like: &Site,
    usual: u64,
    play: fn(Rc<Scene>, u64) -> Seen,
    wanted: impl Iterator<Item = &'a str>,
) {
    let count = std::env::var("LONGSHORE_CASES").map_or(usual, |text| text.parse().unwrap());
    let (next, end) = (AtomicU64::new(longshore_tests::seed()), longshore_tests::seed() + count);
    let (failed, seen) = (Mutex::new(Vec::new()), Mutex::new(BTreeSet::new()));
    let work = || {
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in seeds.take_while(|seed| *seed < end) {
            let title = format!("LONGSHORE_SEED={seed} LONGSHORE_CASES=1");
            let played =
                catch_unwind(AssertUnwindSafe(|| play(Scene::new(like.another(), title), seed)));
            let mut failed = failed.lock().unwrap();
            match played {
                Ok(taken) => seen.lock().unwrap().extend(taken),
                Err(_) => failed.push(seed),
            }
            if failed.len() >= MOST_FAILURES {
                break;
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from).min(4) {
            scope.spawn(work);
        }
    });
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "the seeds {failed:?} failed; their stories are above");
    let seen = seen.into_inner().unwrap();
    for way in wanted.filter(|_| count >= usual) {
        assert!(seen.iter().any(|it| it.starts_with(way)), "never seen: {way}, among {seen:?}");
    }
}

fn play(scene: Rc<Scene>, seed: u64) -> Seen {
    let (mut random, postgres) =
        (Rng::with_seed(seed), scene.site.db.backend() == Backend::Postgres);
    let job = match Job::draw(&mut random) {
        job if postgres && seed.is_multiple_of(6) => job.overlapped(),
        job => job.routed(&mut random, postgres),
    };
    play_alone(Story::begin(scene, job, random))
}

fn play_a_warehouse(scene: Rc<Scene>, seed: u64) -> Seen {
    let (mut random, postgres) =
        (Rng::with_seed(seed), scene.site.db.backend() == Backend::Postgres);
    let (job, rule, kind) = match (Job::draw(&mut random), seed % 5) {
        (job, 3) => (job, Rule::Sync, "sync"),
        (job, 4) => (job, Rule::History, "history"),
        _ => return play_together(Together::begin(scene, random, postgres)),
    };
    let job = job.staged(rule, &mut random, postgres);
    play_alone(Story::begin(scene, job, random)).into_iter().chain([kind.to_owned()]).collect()
}

fn play_alone(mut story: Story) -> Seen {
    for night in 1..=NIGHTS {
        story.tell(format!("night {night}"));
        story.pass_a_day();
        story.pass_a_night();
    }
    story.finish_the_open_run();
    story.routes
}

fn play_together(mut job: Together) -> Seen {
    for night in 1..=NIGHTS {
        job.scene.tell(format!("night {night}"));
        job.pass_a_day();
        job.pass_a_night();
    }
    job.finish_the_open_run();
    job.turns.into_iter().chain(["together"]).map(String::from).collect()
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
            let mut story =
                Story::begin(Scene::new(like.another(), "a clean week".to_owned()), job, random);
            for _ in 0..7 {
                story.add_the_next_file();
                story.load_without_refusal();
                // This operator needs an empty table. Files left beside one would be in doubt.
                if operator == Operator::Load {
                    story.empty_the_table();
                    story.folder.clear(&story.scene.site);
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

//! The cases that set loaders side by side.

use crate::comparison::{Comparison, ROUND_TRIP, Trial};
use crate::limit::Limit::{BareTable, Straight, StraightOnTwo, WorkTables};
use crate::loader::Loader::{self, Baseline, Limit, Longshore, Native, Peer};
use crate::loader::{Job, Source};
use crate::peer::Peer::{Duckdb, Pgloader, Polars, Sling};
use crate::setting::Setting;
use crate::start::Start::{self, Empty, HalfTheKeys, Indexed, Populated};
use longshore_tests::Backend::{Mysql, Postgres, Sqlite};
use longshore_tests::bench::{FileType, Input, Shape};

type Case = fn(&Setting) -> Vec<Comparison>;

pub const ALL: [(&str, Case); 20] = [
    ("empty", empty),
    ("stream", stream),
    ("bad", bad),
    ("shuffled", shuffled),
    ("populated", populated),
    ("replace", replace),
    ("upsert", upsert),
    ("tenfold", tenfold),
    // Linux lets a window grow to about 3 MiB by default.
    ("distant", |setting| distant(setting, 3 << 20)),
    ("narrow", |setting| distant(setting, 512 << 10)),
    ("sling", |setting| into_postgres(setting, "sling", Empty, [Native, Peer(Sling)])),
    ("pgloader", |setting| into_postgres(setting, "pgloader", Empty, [Native, Peer(Pgloader)])),
    ("parquet", |setting| {
        of_type(setting, FileType::Parquet, setting.rows, &[Peer(Duckdb), Peer(Polars)])
    }),
    ("xlsx", |setting| {
        of_type(setting, FileType::Xlsx, setting.rows.min(500_000), &[Peer(Polars)])
    }),
    ("json", |setting| of_type(setting, FileType::Json, setting.rows, &[])),
    ("operators", operators),
    ("routes", routes),
    ("wide", wide),
    ("sources", sources),
    ("baseline", baseline),
];

fn operator(name: &str) -> Loader {
    Longshore(Job::operator(name))
}

fn into_postgres(
    setting: &Setting,
    title: &str,
    start: Start,
    loaders: impl IntoIterator<Item = Loader>,
) -> Vec<Comparison> {
    vec![Comparison::new(title, (Postgres, start), &setting.input(Shape::Ordered), loaders)]
}

/// Into an empty table of each database. PostgreSQL has `more` loaders.
fn into_both(title: &str, input: &Input, loaders: &[Loader], more: &[Loader]) -> Vec<Comparison> {
    vec![
        Comparison::new(title, (Postgres, Empty), input, [loaders, more].concat()),
        Comparison::new(title, (Sqlite, Empty), input, loaders.to_vec()),
    ]
}

fn empty(setting: &Setting) -> Vec<Comparison> {
    let more =
        [Peer(Duckdb), Peer(Polars), Limit(Straight), Limit(StraightOnTwo), Limit(BareTable)];
    let (input, loaders) = (setting.input(Shape::Ordered), [Native, operator("update")]);
    let mut all = into_both("empty table", &input, &loaders, &more);
    all.push(Comparison::new("empty table", (Mysql, Empty), &input, loaders));
    all
}

fn stream(setting: &Setting) -> Vec<Comparison> {
    let more = [Limit(Straight), Limit(StraightOnTwo)];
    into_both("stream", &setting.input(Shape::Ordered), &[Native, operator("stream")], &more)
}

fn shuffled(setting: &Setting) -> Vec<Comparison> {
    let loaders = [Native, operator("update"), operator("stream")];
    into_both("shuffled keys", &setting.input(Shape::Shuffled), &loaders, &[Limit(BareTable)])
}

fn populated(setting: &Setting) -> Vec<Comparison> {
    let loaders = [Native, operator("update"), Limit(Straight), Limit(WorkTables)];
    into_postgres(setting, "the table holds as many rows", Populated, loaders)
}

fn replace(setting: &Setting) -> Vec<Comparison> {
    let loaders = [Native, operator("update"), Limit(BareTable)];
    into_postgres(setting, "replace, with a primary key and two more indexes", Indexed, loaders)
}

fn upsert(setting: &Setting) -> Vec<Comparison> {
    let loaders = [Native, operator("update"), Limit(WorkTables)];
    into_postgres(setting, "upsert, half the keys new", HalfTheKeys, loaders)
}

fn bad(setting: &Setting) -> Vec<Comparison> {
    then_another(setting, "clean, then 5% bad", &setting.input(Shape::Spoiled))
}

fn tenfold(setting: &Setting) -> Vec<Comparison> {
    let large = setting.store.input(Shape::Ordered, 1..=10 * setting.rows);
    then_another(setting, "as is, then ten times the rows in one turn", &large)
}

/// Each operator with the usual input, and then with another.
fn then_another(setting: &Setting, title: &str, other: &Input) -> Vec<Comparison> {
    let pair = |loader: Loader| {
        let trial = Trial { loader: loader.clone(), input: other.clone() };
        let mut both = into_both(title, &setting.input(Shape::Ordered), &[loader], &[]);
        both.iter_mut().for_each(|it| it.trials.push(trial.clone()));
        both
    };
    ["update", "stream"].map(operator).into_iter().flat_map(pair).collect()
}

fn distant(setting: &Setting, window: usize) -> Vec<Comparison> {
    let title = format!("a round trip of {ROUND_TRIP:?}, a window of {} KiB", window >> 10);
    let jobs = ["update", "stream"].into_iter().flat_map(|operator| {
        [1, 2, 4].map(|count| {
            let keys = format!("operator = '{operator}'\nconnections = {count}");
            Longshore(Job::new(&format!("{operator}, connections = {count}"), &keys))
        })
    });
    let loaders = [Native].into_iter().chain(jobs).chain([Limit(StraightOnTwo)]);
    let mut comparisons = into_postgres(setting, &title, Empty, loaders);
    comparisons[0].ground.window = Some(window);
    comparisons
}

/// Ratios are to the first of the `peers` that is installed.
fn of_type(setting: &Setting, file_type: FileType, rows: u64, peers: &[Loader]) -> Vec<Comparison> {
    let input = setting.store.input(Shape::Ordered, 1..=rows).saved_as(file_type);
    let loaders = peers.iter().cloned().chain([operator("update")]);
    vec![Comparison::new(
        &format!("{rows} rows as {}", file_type.extension()),
        (Postgres, Empty),
        &input,
        loaders,
    )]
}

/// The operators that the other cases leave out.
fn operators(setting: &Setting) -> Vec<Comparison> {
    let input = setting.input(Shape::Ordered);
    let mut all = into_both("the load operator", &input, &[Native, operator("load")], &[]);
    all.extend(into_postgres(
        setting,
        "upsert in a stream",
        HalfTheKeys,
        [Native, operator("stream")],
    ));
    all
}

/// Each route, whether or not the planner would choose it at this size.
fn routes(setting: &Setting) -> Vec<Comparison> {
    let asked = |routes: &[&str]| -> Vec<_> {
        let job = |route| Longshore(Job::new(route, &format!("route = '{route}'")));
        [Native].into_iter().chain(routes.iter().copied().map(job)).collect()
    };
    [
        ("routes into an empty table", Empty, asked(&["direct", "swap", "overlapped", "staged"])),
        ("routes into a populated table", Populated, asked(&["direct", "overlapped", "staged"])),
    ]
    .into_iter()
    .flat_map(|(title, start, loaders)| into_postgres(setting, title, start, loaders))
    .collect()
}

fn wide(setting: &Setting) -> Vec<Comparison> {
    let input = setting.store.input(Shape::Wide, 1..=setting.rows.div_ceil(15));
    into_both("200 columns", &input, &[Native, operator("update"), operator("stream")], &[])
}

fn sources(setting: &Setting) -> Vec<Comparison> {
    let sources = [
        ("stream", Source::File),
        ("stream, isolated", Source::Isolated),
        ("stream, command", Source::Command),
        ("stream, FIFO", Source::Fifo),
    ];
    let jobs =
        sources.map(|(name, source)| Job { name: name.into(), source, ..Job::operator("stream") });
    let (ground, input) = ((setting.backends[0], Empty), setting.input(Shape::Ordered));
    vec![Comparison::new("sources", ground, &input, jobs.map(Longshore))]
}

/// Another build and this one.
fn baseline(setting: &Setting) -> Vec<Comparison> {
    let pair = |name| {
        let loaders = [Baseline(Job::operator(name)), operator(name)];
        into_both("baseline", &setting.input(Shape::Ordered), &loaders, &[])
    };
    ["update", "stream"].into_iter().flat_map(pair).collect()
}

//! Random jobs, killed at random, against a model that applies one record at a time.

mod case;
mod oracle;

use case::{Case, Mode, Operator, Rule};
use longshore_tests::{Backend, Site, assert_same_rows, on_each_database};

on_each_database!(
    an_atomic_update_equals_the_model,
    a_checkpointed_update_equals_the_model,
    an_atomic_load_equals_the_model,
    a_checkpointed_load_equals_the_model,
    a_stream_equals_the_model,
    a_stream_of_plain_inserts_equals_the_model,
    a_lone_upsert_equals_the_model,
);

fn an_atomic_update_equals_the_model(site: Site) {
    try_cases(&site, Operator::Update { atomic: true }, 25);
}

fn a_checkpointed_update_equals_the_model(site: Site) {
    try_cases(&site, Operator::Update { atomic: false }, 20);
}

fn an_atomic_load_equals_the_model(site: Site) {
    try_cases(&site, Operator::Load { atomic: true }, 8);
}

fn a_checkpointed_load_equals_the_model(site: Site) {
    try_cases(&site, Operator::Load { atomic: false }, 8);
}

fn a_stream_equals_the_model(site: Site) {
    try_cases(&site, Operator::Stream, 20);
}

/// These two have short cuts of their own, and are seldom drawn.
fn a_stream_of_plain_inserts_equals_the_model(site: Site) {
    let plain = |rules: &[Rule]| matches!(rules, [Rule { mode: Mode::Insert, when: None, .. }]);
    try_cases_with(&site, Operator::Stream, 20, plain);
}

fn a_lone_upsert_equals_the_model(site: Site) {
    let lone = |rules: &[Rule]| matches!(rules, [Rule { mode: Mode::Upsert, adds: false, .. }]);
    try_cases_with(&site, Operator::Update { atomic: false }, 15, lone);
}

#[test]
fn a_few_cases_of_each_operator_equal_the_model_in_mysql() {
    let like = Site::new(Backend::Mysql);
    try_cases(&like, Operator::Update { atomic: true }, 6);
    try_cases(&like, Operator::Load { atomic: false }, 3);
    try_cases(&like, Operator::Stream, 4);
}

fn try_cases(like: &Site, operator: Operator, cases: usize) {
    try_cases_with(like, operator, cases, |_| true);
}

/// `LONGSHORE_SEED` is the first seed, and `LONGSHORE_CASES` how many are tried.
fn try_cases_with(like: &Site, operator: Operator, cases: usize, wanted: fn(&[Rule]) -> bool) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let seeds = setting("LONGSHORE_SEED", 1) as u64..;
    let drawn = seeds.map(|seed| (seed, Case::draw(seed, operator, like.db.backend())));
    let drawn = drawn.filter(|(_, case)| wanted(&case.rules));
    for (seed, case) in drawn.take(setting("LONGSHORE_CASES", cases)) {
        let site = like.another();
        let what = format!("LONGSHORE_SEED={seed}\n{}\n{}", case.schema(), case.job());
        site.db.exec(&case.schema());
        site.write("in.csv", case.csv());
        site.job(&case.job());

        let mut outcomes =
            case.kills.iter().map(|point| site.attempt().env("LONGSHORE_CRASH_AT", point).finish());
        let last = outcomes.find(|outcome| !outcome.was_killed()).unwrap_or_else(|| site.run());

        let model = oracle::apply(&case);
        assert_eq!(last.report().state, "finished", "{what}\n{last}");
        for (index, table) in case.tables.iter().enumerate() {
            let name = table.name;
            let mut rows = site.db.rows(&format!("SELECT * FROM {name}"));
            rows.sort();
            assert_same_rows(&rows, &model.rows(index), &format!("{what}\n{name}"));
            let rejects = |suffix| match model.counts.rejected {
                0 => Vec::new(),
                _ => site.db.rows(&format!("SELECT record_no, code FROM {name}_{suffix}")),
            };
            model.assert_rejects(index, [rejects("ET"), rejects("UV")].concat(), &what);
        }
        assert_eq!(last.counts(), model.counts, "{what}");
    }
}

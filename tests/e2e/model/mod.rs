//! Random jobs, killed at random, against a model that applies one record at a time.

mod case;
mod oracle;

use case::{Case, Operator};
use longshore_tests::{Site, assert_same_rows, on_each_database};

on_each_database!(
    an_atomic_update_equals_the_model,
    a_checkpointed_update_equals_the_model,
    an_atomic_load_equals_the_model,
    a_checkpointed_load_equals_the_model,
    a_stream_equals_the_model,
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

/// `LONGSHORE_SEED` is the first seed, and `LONGSHORE_CASES` how many are tried.
fn try_cases(like: &Site, operator: Operator, cases: u64) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let first = setting("LONGSHORE_SEED", 1);
    for seed in first..first + setting("LONGSHORE_CASES", cases) {
        let (site, case) = (like.another(), Case::draw(seed, operator, like.db.backend()));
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

//! What a warehouse's night needs around its loads.

mod checks;
mod drift;
mod dry_run;
mod example;
mod fresh_worker;
mod history;
mod origins;
mod scope;
mod service;
mod steps;
mod sync;
mod together;
mod together_nights;

use longshore_tests::{Outcome, Site};

/// Writes `in.csv`, and runs the job.
#[track_caller]
fn night(site: &Site, csv: &str) -> Outcome {
    site.write("in.csv", csv);
    site.run()
}

/// Inserted, updated, deleted, ignored and rejected.
#[track_caller]
fn outcomes(outcome: &Outcome) -> [u64; 5] {
    let counts = outcome.counts();
    [counts.inserted, counts.updated, counts.deleted, counts.ignored, counts.rejected]
}

/// The line and the code of each record that `t` has refused.
#[track_caller]
fn refusals(site: &Site) -> Vec<String> {
    site.db.rows("SELECT line_no, code FROM t_UV ORDER BY run_id, line_no")
}

/// Writes a job of steps. `keys` go above its `[database]`, and `rest` below its URL.
fn job_of_steps(site: &Site, keys: &str, rest: &str) {
    let url = toml::Value::from(site.db.url());
    site.write("job.toml", site.db.spell(&format!("{keys}\n[database]\nurl = {url}\n{rest}")));
}

/// A step that inserts `NAME.csv` into the table of that name. `rule` has its rule's other keys.
fn load(name: &str, rule: &str) -> String {
    format!(
        "[[step]]\nname = '{name}'\nsource.path = '{name}.csv'\n[[step.apply]]\ntable = '{name}'\n{rule}\n"
    )
}

/// Each step of a report as its name, its state and how many records it has read.
#[track_caller]
fn steps_of(outcome: &Outcome) -> Vec<String> {
    let steps = outcome.json()["steps"].as_array().cloned().unwrap();
    steps
        .iter()
        .map(|it| format!("{} {} {}", it["name"], it["state"], it["read"]).replace('"', ""))
        .collect()
}

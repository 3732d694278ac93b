//! What a warehouse's night needs around its loads.

mod checks;
mod history;
mod origins;
mod scope;
mod sync;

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

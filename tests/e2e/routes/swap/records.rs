//! Each record meets the fate that the staged route gives it.

use super::*;
use crate::{assert_numbered, numbered_csv};

where_tables_are_swapped!(
    duplicates_and_refusals_are_those_of_the_staged_route,
    a_record_that_breaks_two_keys_is_refused_for_the_same_one,
    the_load_operator_tells_equal_records_from_rivals,
    a_value_that_an_index_refuses_is_one_reject,
    too_many_rejects_leave_the_old_rows_until_the_limit_is_raised,
    too_few_rows_leave_the_old_ones_until_that_is_allowed,
);

/// Loads by both routes, and returns the outcome of the one that asked for a swap.
#[track_caller]
fn compare(first: &Site, definition: &str, csv: &str, keys: &str) -> Outcome {
    let (site, (twin, staged)) = (first.another(), staged_twin(first, definition, csv, keys));
    set_up(&site, definition, csv, keys);

    let outcome = site.run().exits(staged.status.code().unwrap());

    assert_eq!(outcome.counts(), staged.counts(), "{keys}");
    assert_alike(&site, &twin, keys);
    assert!(!outcome.mentions("longshore_"), "the successor is named\n{outcome}");
    outcome
}

fn duplicates_and_refusals_are_those_of_the_staged_route(site: Site) {
    let ignoring = "apply = [{ duplicates = 'ignore' }]";
    for keys in ["", "checkpoint.rows = 100", "checkpoint.rows = 100\nconnections = 3", ignoring] {
        let outcome = compare(&site, KEYED, &untidy_csv(1500), keys).exits(4);

        assert_eq!(route(&outcome), "swap", "{outcome}");
    }
}

fn a_record_that_breaks_two_keys_is_refused_for_the_same_one(site: Site) {
    let definition =
        "CREATE TABLE t (id integer, note text NOT NULL UNIQUE, n integer, PRIMARY KEY (id));
        CREATE UNIQUE INDEX a ON t (n)";
    let csv = "id,note,n\n1,a,1\n1,a,1\n1,a,2\n2,a,1\n1,b,1\n2,b,\n3,c,\n,d,4\n5,,5\n6,e,5\n";

    let outcome = compare(&site, definition, csv, "");

    assert_eq!((route(&outcome).as_str(), outcome.counts().rejected), ("swap", 6));
}

fn the_load_operator_tells_equal_records_from_rivals(site: Site) {
    let load =
        |records: &str| compare(&site, KEYED, &(numbered_csv(4) + records), "operator = 'load'");

    assert_eq!(route(&load("")), "swap");
    assert_eq!(load("2,note 2\n2,note 2\n").counts().ignored, 2);
    let counts = load("2,rival\n3,note 3\n2,rival\n9,bad\n9,bad\n").counts();
    assert_eq!((counts.ignored, counts.rejected), (3, 2));
}

fn a_value_that_an_index_refuses_is_one_reject(site: Site) {
    let mut random = fastrand::Rng::with_seed(1);
    let long: String = (0..9000).map(|_| random.alphanumeric()).collect();
    let index = site.db.pick("json(note)", "note", "");
    let definition = format!(
        "CREATE TABLE t (id integer PRIMARY KEY, note text); CREATE INDEX i ON t ({index})"
    );

    let outcome = compare(&site, &definition, &format!("id,note\n1,1\n2,x{long}\n3,3\n"), "");

    assert_eq!((outcome.counts().inserted, outcome.counts().rejected), (2, 1));
}

fn too_many_rejects_leave_the_old_rows_until_the_limit_is_raised(site: Site) {
    let csv = numbered_csv(4) + "2,again\n3,again\n";
    set_up(&site, &format!("{KEYED}; {OLD_ROWS}"), &csv, &format!("error_limit = 1\n{REPLACE}"));

    site.run().exits(12).says("error_limit");
    assert_eq!(site.db.rows("SELECT note FROM t"), ["old", "old"]);

    site.job(&format!("route = 'swap'\nerror_limit = 2\n{REPLACE}"));
    assert_eq!(swapped(&site).exits(4).counts().rejected, 2);
    assert_numbered(&site, 4);
    assert_eq!(site.db.rows("SELECT line_no FROM t_UV ORDER BY 1"), ["6", "7"]);
}

fn too_few_rows_leave_the_old_ones_until_that_is_allowed(site: Site) {
    set_up(&site, KEYED, &numbered_csv(200), REPLACE);
    swapped(&site).exits(0);
    let before = storage(&site);

    site.write("in.csv", numbered_csv(10));
    site.run().exits(12).says("max_deleted");
    site.write("in.csv", numbered_csv(20));
    site.run().exits(12).says("--max-deleted 180");
    assert_numbered(&site, 200);

    site.attempt().args(&["--max-deleted", "180"]).finish().exits(0);
    assert_numbered(&site, 20);
    assert_ne!(storage(&site), before);
    crate::assert_tables(&site, &["t"]);
}

//! JSON documents.

use super::{import, unconverted};
use crate::assert_numbered;
use longshore_tests::{Backend, Outcome, Site, on_each_database};

on_each_database!(an_absent_key_gets_its_default_and_a_reject_has_its_line);

const ONE: &str = r#"{"id": 1, "note": "note 1"}"#;
const TWO: &str = "{\n  \"id\": 2,\n  \"note\": \"note 2\"\n}";

fn load(json: &str, flags: &[&str]) -> (Site, Outcome) {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (id integer, note text)");
    site.write("in", json);
    let outcome = import(&site, "in", flags);
    (site, outcome)
}

#[test]
fn the_records_are_found_where_there_is_one_reading() {
    for json in [
        format!("[{ONE},{TWO}]"),
        format!("\u{feff}\r\n [ {ONE} , {TWO} ] \n"),
        format!(
            r#"{{"count": 2, "tags": ["a]", "\"{{"], "none": [], "data": {{"items": [{ONE}, {TWO}]}}, "next": null}}"#
        ),
        format!("{ONE}\n{}\n", TWO.replace('\n', "")),
        format!("{TWO}\n{ONE}"),
        format!("[{ONE}]\n[]\n[{TWO}]"),
    ] {
        let (site, outcome) = load(&json, &[]);
        outcome.exits(0);
        assert_numbered(&site, 2);
    }
}

#[test]
fn several_arrays_are_refused_until_records_names_one() {
    let json = format!(r#"{{"data": {{"items": [{ONE}, {TWO}]}}, "errors": [{{"id": 9}}]}}"#);
    load(&json, &[]).1.exits(8).says("\"data.items\", \"errors\"").says("records");
    load(&json, &["--records", "items"]).1.exits(8).says("no array at \"items\"");

    let (site, outcome) = load(&json, &["--records", "data.items"]);

    outcome.exits(0);
    assert_numbered(&site, 2);
}

#[test]
fn a_second_array_past_the_search_is_not_passed_over() {
    let long = format!(r#"{{"id": 1, "note": "{}"}}"#, "x".repeat(5 << 20));
    let (site, outcome) = load(&format!(r#"{{"a": [{ONE}, {long}], "b": [{TWO}]}}"#), &[]);
    assert!(!outcome.says("several arrays").status.success());
    assert_eq!(site.db.count("t"), 0);
}

#[test]
fn records_takes_the_array_of_each_page() {
    let (site, outcome) =
        load(&format!("{{\"rows\": [{ONE}]}}\n{{\"rows\": [{TWO}]}}"), &["--records", "rows"]);
    outcome.exits(0);
    assert_numbered(&site, 2);
}

#[test]
fn a_wrapper_that_is_named_like_a_column_is_in_doubt() {
    load(&format!(r#"{{"note": [{ONE}]}}"#), &[]).1.exits(8).says("could be one record");
}

#[test]
fn an_empty_array_loads_nothing() {
    for json in ["[]", r#"{"data": [], "count": 0}"#] {
        load(json, &[]).1.exits(0);
    }
}

#[test]
fn malformed_json_stops_the_run() {
    for json in [
        format!("[{ONE} {TWO}]"),
        format!("[{ONE}, {{id: 2}}]"),
        format!("[{ONE}] {TWO}"),
        format!("[{ONE},"),
    ] {
        let (site, outcome) = load(&json, &[]);
        assert!(matches!(outcome.status.code(), Some(8 | 12)), "{json}: {outcome}");
        assert_eq!(site.db.count("t"), 0);
    }
}

#[test]
fn a_header_in_brackets_is_no_json() {
    let (site, outcome) = load("[id],[note]\n1,note 1\n", &["--fields", "id,note"]);
    outcome.exits(0);
    assert_numbered(&site, 1);
}

fn an_absent_key_gets_its_default_and_a_reject_has_its_line(site: Site) {
    site.db.exec("CREATE TABLE t (id integer, note varchar(9) DEFAULT 'none')");
    site.write("in.json", format!("[\n{TWO},\n{{\"id\":\n\"x\"}},\nnull,\n{{\"id\": 3}}]"));

    import(&site, "in.json", &[]).exits(4);

    assert_eq!(site.db.rows("SELECT id, note FROM t ORDER BY id"), ["2|note 2", "3|none"]);
    let rejects = unconverted(&site);
    assert!(
        rejects[0].starts_with("in.json|6|invalid_integer")
            && rejects[1].starts_with("in.json|8|invalid_json"),
        "{rejects:?}"
    );
}

#[test]
fn a_created_table_is_that_of_the_array_which_the_summary_names() {
    let site = Site::new(Backend::Sqlite);
    site.write("in", format!(r#"{{"id": 7, "note": "ok", "data": [{ONE}, {TWO}]}}"#));

    import(&site, "in", &["--create"]).exits(0).says("the array \"data\"");

    assert_numbered(&site, 2);
}

#[test]
fn the_errors_of_an_answer_with_no_data_are_not_its_records() {
    load(&format!(r#"{{"data": [], "errors": [{ONE}]}}"#), &[]).1.exits(8).says("records");
}

#[test]
fn an_array_takes_far_less_memory_than_its_length() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (id integer)");
    let record = format!(r#"{{"id": 1, "note": "{}"}}"#, "x".repeat(50_000));
    site.write("in.csv", format!(r#"{{"items": [{}]}}"#, vec![record; 4000].join(",")));
    site.job("format.ignore_fields = ['note']");

    let mut process = site.attempt().stop_at("before:application:commit:applied");

    assert!(process.peak_memory() < 100 << 20, "{} bytes", process.peak_memory());
    process.wake();
    assert_eq!(process.wait().exits(0).counts().inserted, 4000);
}

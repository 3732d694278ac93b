//! Typed rows that cross the ABI as Arrow batches.

use super::with_plugins;
use crate::after_checkpoint;
use longshore_tests::{Backend, Site};

/// Each column of the module `batch`: its name, a type that suits it, and its two values as text.
const COLUMNS: [(&str, &str, &str, &str); 33] = [
    ("i8", "smallint", "-128", "NULL"),
    ("text", "text", "a\"é", ""),
    ("i16", "smallint", "-32768", "NULL"),
    ("i32", "integer", "-2147483648", "NULL"),
    ("i64", "bigint", "-9223372036854775808", "NULL"),
    ("u8", "smallint", "255", "NULL"),
    ("u16", "integer", "65535", "NULL"),
    ("u32", "bigint", "4294967295", "NULL"),
    ("u64", "numeric", "18446744073709551615", "NULL"),
    ("f16", "real", "-1.5", "NULL"),
    ("f32", "real", "0.1", "NULL"),
    ("f64", "float8", "0.1", "NULL"),
    ("d32", "integer", "1200", "NULL"),
    ("d64", "numeric(4, 3)", "-1.500", "NULL"),
    ("d128", "numeric", "-126765060022822940149670320.5376", "NULL"),
    ("date32", "date", "2026-02-03", "NULL"),
    ("date64", "date", "1969-12-31", "NULL"),
    ("time_s", "time", "01:01:01", "NULL"),
    ("time_ms", "time", "01:01:01.5", "NULL"),
    ("time_us", "time", "23:59:59.999999", "NULL"),
    ("time_ns", "time", "00:00:00.000002", "NULL"),
    ("at_s", "timestamp", "0001-12-31 23:59:59 BC", "NULL"),
    ("at_ms", "timestamptz", "1969-12-31 23:59:59.999+00", "NULL"),
    ("at_us", "timestamp", "2026-02-03 04:05:06.789012", "NULL"),
    ("at_ns", "timestamptz", "2026-02-03 04:05:06.789013+00", "NULL"),
    ("truth", "boolean", "t", "NULL"),
    ("large_text", "text", "long", "NULL"),
    ("bytes", "bytea", r"\x000102ff", r"\x"),
    ("large_bytes", "bytea", r"\x000102ff", "NULL"),
    ("id", "uuid", "30313233-3435-3637-3839-616263646566", "NULL"),
    ("nothing", "integer", "NULL", "NULL"),
    ("dense", "text", "-128", "a\"é"),
    ("sparse", "text", "-32768", ""),
];

fn site() -> Site {
    let site = Site::new(Backend::Postgres);
    site.build_module("batch", "tests/modules/batch.c", &[]);
    let columns = COLUMNS.map(|(name, ty, ..)| format!("{name} {ty}"));
    site.db.exec(&format!("CREATE TABLE t ({})", columns.join(", ")));
    site
}

#[test]
fn a_sliced_batch_of_every_type_loads_in_a_child_process_and_without_one() {
    let site = site();
    for isolate in [true, false] {
        site.db.exec("TRUNCATE t");
        site.job(&format!("source = {{ module = 'batch', isolate = {isolate} }}"));

        with_plugins(site.attempt()).finish().exits(0);

        let expected = [COLUMNS.map(|it| it.2).join("|"), COLUMNS.map(|it| it.3).join("|")];
        assert_eq!(site.db.rows("SELECT * FROM t ORDER BY i8"), expected);
    }
}

#[test]
fn a_type_that_is_not_read_is_refused_by_its_column_with_advice() {
    let site = site();
    for (fault, what, instead) in [
        ("list", "a list", "such as JSON"),
        ("wide decimal", "a decimal of over 128 bits", "as text"),
        ("dictionary", "a dictionary-encoded array", "a plain array"),
    ] {
        site.job(&format!("source = {{ module = 'batch', fault = '{fault}' }}"));

        let outcome = with_plugins(site.attempt()).finish().exits(8).says(instead);

        let error = outcome.report().error.unwrap();
        assert!(error.contains(&format!("the column \"i16\" as {what}")), "{error}");
    }
}

/// With no child process, the module's abort over a batch that is not released would end the load.
#[test]
fn a_batch_that_breaks_the_interface_is_explained_and_released() {
    let site = site();
    for (fault, words) in [
        ("nothing", "has no release callback"),
        ("no struct", "and not a struct's"),
        ("children", "a schema has 33 children, and its array 32"),
        ("null row", "a whole row is NULL"),
        ("no name", "a column's name is a null pointer"),
        ("no child", "is a null pointer"),
        ("short", "an array of 2 values lacks one at index 2"),
        ("negative", "has the offset -1"),
        ("buffers", "has 1 buffers, not 2"),
        ("no values", "a buffer of values of 8 bytes is a null pointer"),
        ("no bitmap", "a validity bitmap"),
        ("offsets", "a value goes from byte 5 to 2"),
        ("type id", "a union has no type id 9"),
        ("place", "lacks one at index 3"),
        ("failure", "it failed after the export"),
    ] {
        site.job(&format!("source = {{ module = 'batch', isolate = false, fault = '{fault}' }}"));

        let outcome = with_plugins(site.attempt()).finish().says(words);

        assert!(outcome.status.code().is_some_and(|code| code >= 8), "{fault}: {outcome}");
    }
    assert_eq!(site.db.count("t"), 0);
}

#[test]
fn the_c_example_of_rows_conforms_and_resumes_inside_a_batch() {
    let site = Site::new(Backend::Sqlite);
    site.build_module("calendar", "plugins/examples/calendar/calendar.c", &["-pedantic"]);
    site.db.exec("CREATE TABLE t (n integer PRIMARY KEY, day date)");
    site.job("checkpoint.rows = 1234\nsource = { module = 'calendar', count = 3650 }");
    let test = site.command(&["modules", "test", "calendar", "-o", "count=3650"]);
    with_plugins(test).finish().exits(0).says("passed   starts over");

    with_plugins(site.attempt()).crash_at(&after_checkpoint(1));
    with_plugins(site.attempt()).crash_at(&after_checkpoint(1));
    let report = with_plugins(site.attempt()).finish().exits(0).report();

    assert_eq!((report.resumed_from, report.counts.inserted), (2468, 3650));
    assert_eq!(site.db.count("t WHERE day = date('2025-12-31', n || ' days')"), 3650);
}

//! Values as other programs write them, into columns that exist.

use super::{import, import_of, rejects, rows};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    the_last_instant_stays_in_the_year_9999,
    a_quoted_marker_is_null_where_it_cannot_be_a_value,
    amounts_load_as_accounts_write_them,
    whole_numbers_load_in_any_spelling_that_has_all_their_digits,
    decimals_are_rounded_only_on_request,
    counts_since_1970_load_under_the_unit_that_the_reject_names,
    special_values_are_kept_where_the_column_holds_them,
);

/// A new site whose one column has the type, after an import of a record for each value.
#[track_caller]
fn loaded(like: &Site, ty: &str, values: &[&str], flags: &str, status: i32) -> Site {
    let site = like.another();
    site.db.exec(&format!("CREATE TABLE t (v {ty})"));
    import(&site, &format!("v\n{}\n", values.join("\n")), flags).exits(status);
    site
}

fn the_last_instant_stays_in_the_year_9999(site: Site) {
    let types: &[_] = site.db.pick(
        &["timestamp", "timestamptz"],
        &["timestamp", "timestamp(3)", "timestamp(0)", "timestamptz(0)"],
        &["datetime2(7)", "datetime2(0)", "datetime"],
    );
    for ty in types {
        let found = rows(&loaded(&site, ty, &["9999-12-31 23:59:59.9999999"], "", 0));
        assert!(found[0].starts_with("9999-12-31 23:59:59"), "{ty}: {found:?}");
    }
}

fn a_quoted_marker_is_null_where_it_cannot_be_a_value(site: Site) {
    site.db.exec("CREATE TABLE t (n integer, d date, s text)");
    import(&site, "n,d,s\n\"NULL\",\"NULL\",\"NULL\"\n", "--null NULL").exits(0);
    assert_eq!(
        site.db.value("SELECT s FROM t WHERE n IS NULL AND d IS NULL AND s IS NOT NULL"),
        "NULL"
    );
}

fn amounts_load_as_accounts_write_them(site: Site) {
    let values = ["(12.50)", "12.50-", "\"$1,200.00\"", "−3", "-$4", "($5.00)", "6 €"];
    let expected = ["-12.5", "-12.5", "-3", "-4", "-5", "1200", "6"];
    for ty in ["numeric(8,2)", "float"] {
        assert_eq!(rows(&loaded(&site, ty, &values, "--thousands ,", 0)), expected);
    }
    let unknown =
        loaded(&site, "numeric(8,2)", &["1", "\"$1,200.00\"", "(-1)", "-1-", "5¢"], "", 4);
    assert_eq!(rows(&unknown), ["1"]);
    assert!(rejects(&unknown)[0].contains("format.thousands = \",\""));
}

fn whole_numbers_load_in_any_spelling_that_has_all_their_digits(site: Site) {
    let site =
        loaded(&site, "bigint", &["1e+05", "12.0", "1.5E3", "12.5", "1e-1", "1.23457E+11"], "", 4);
    assert_eq!(rows(&site), ["100000", "12", "1500"]);
    assert_eq!(rejects(&site).iter().filter(|it| it.starts_with("invalid_integer")).count(), 3);
}

fn decimals_are_rounded_only_on_request(site: Site) {
    let values = ["1", "0.30000000000000004", "-2.345", "9.999"];
    let exact = loaded(&site, "numeric(8,2)", &values, "", 4);
    assert_eq!(rejects(&exact).iter().filter(|it| it.contains("format.round = true")).count(), 3);
    assert_eq!(
        rows(&loaded(&site, "numeric(8,2)", &values, "--round", 0)),
        ["-2.35", "0.3", "1", "10"]
    );
    assert_eq!(rows(&loaded(&site, "integer", &["12.5", "-0.4"], "--round", 0)), ["0", "13"]);
    assert!(
        rejects(&loaded(&site, "numeric(3,2)", &["1", "9.999"], "--round", 4))[0]
            .starts_with("out_of_range")
    );
}

fn counts_since_1970_load_under_the_unit_that_the_reject_names(site: Site) {
    for (zeros, unit) in [(0, "epoch_s"), (3, "epoch_ms"), (6, "epoch_us"), (9, "epoch_ns")] {
        let values = ["2026-01-01 00:00:00", &format!("1767225600{}", "0".repeat(zeros))];
        let reject = rejects(&loaded(&site, "timestamp", &values, "", 4)).remove(0);
        assert!(reject.contains(&format!("format.timestamp_format = \"{unit}\"")), "{reject}");
        let site = loaded(&site, "timestamp", &values, &format!("--timestamp-format {unit}"), 0);
        assert_eq!(site.db.value("SELECT count(*), count(DISTINCT v) FROM t"), "2|1");
    }
}

fn special_values_are_kept_where_the_column_holds_them(site: Site) {
    let floats =
        loaded(&site, "float", &["1", "infinity", "-Infinity", "NaN"], "", site.db.pick(4, 0, 4));
    let expected: &[_] =
        site.db.pick(&["-inf", "1", "inf"], &["-Infinity", "1", "Infinity", "NaN"], &["1"]);
    assert_eq!(rows(&floats), expected);
    let days =
        loaded(&site, "date", &["2026-01-02", "infinity", "-Infinity"], "", site.db.pick(0, 0, 4));
    let kept = ["-infinity", "2026-01-02", "infinity"];
    assert_eq!(rows(&days), site.db.pick(&kept[..], &kept[..], &kept[1..2]));
}

#[test]
fn a_json_array_fills_an_array_column() {
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE DOMAIN labels AS text[]; CREATE TABLE t (tags labels, n int[], x numeric[], d date[], j jsonb[])");
    site.write(
        "in.jsonl",
        r#"{"tags":["a","b,c","q\"\\","NULL","",null],"n":[[1,2],[3,4]],"x":[1.5,"2,5"],"d":["3.2.2026"],"j":["s",[1],{"k":2}]}
{"tags":[],"n":"{5}"}
{"n":[1,"x"]}
{"tags":["\u0000"]}
"#,
    );
    import_of(&site, "in.jsonl", "--decimal , --date-format %d.%m.%Y").finish().exits(4);
    import(&site, "tags,n\n\"[\"\"c\"\"]\",[2:2]={6}\n", "--name other").exits(0);

    let expected = [
        r#"{a,"b,c","q\"\\","NULL","",NULL}|{{1,2},{3,4}}|{1.5,2.5}|{2026-02-03}|{"\"s\"",[1],"{\"k\": 2}"}"#,
        "{c}|[2:2]={6}|NULL|NULL|NULL",
        "{}|{5}|NULL|NULL|NULL",
    ];
    assert_eq!(rows(&site), expected);
}

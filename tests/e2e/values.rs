//! Each column type: what is stored, and what is rejected under which code.

use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    integers_keep_to_their_columns_range,
    decimals_are_exact_or_rejected,
    floats_keep_their_value,
    booleans_take_the_usual_spellings,
    text_is_measured_in_characters_and_never_cut,
    dates_are_real_days_whatever_the_machines_zone,
    times_keep_their_microseconds,
    timestamps_without_a_zone_stay_as_written,
    timestamps_with_a_zone_are_instants_and_clock_changes_are_rejected,
    uuids_are_stored_in_one_spelling,
    json_is_checked,
    bytes_come_as_hexadecimal_or_as_they_are,
    local_spellings_are_read_by_the_format,
);

/// A field as it is typed in the file, and the stored value or the reject's code.
type Case<'a> = (&'a str, Result<&'a str, &'a str>);

/// Loads the cases, and an empty field after them, into a column of the type.
#[track_caller]
fn assert_converts(site: &Site, column: &str, keys: &str, cases: &[Case]) {
    let cases = [cases, &[("", Ok("NULL"))]].concat();
    let site = site.another();
    site.db.exec(&format!("CREATE TABLE t (id integer, v {column})"));
    let records = cases.iter().enumerate().map(|(i, (field, _))| format!("{}\t{field}\n", i + 1));
    site.write("in.csv", "id\tv\n".to_owned() + &records.collect::<String>());
    site.job(keys);

    let rejects = cases.iter().any(|(_, result)| result.is_err());
    let outcome = site.attempt().env("TZ", "Asia/Tokyo").finish();

    let mut found = site.db.rows("SELECT id, 'stored', v FROM t");
    if site.db.has_table("t_ET") {
        found.extend(site.db.rows("SELECT record_no, 'rejected', field, code FROM t_ET"));
    }
    found.sort_by_key(|row| row.split('|').next().unwrap().parse::<u64>().unwrap());
    let expected = cases.iter().zip(1..).map(|((_, result), id)| match result {
        Ok(value) => format!("{id}|stored|{value}"),
        Err(code) => format!("{id}|rejected|v|{code}"),
    });
    assert_eq!(found, expected.collect::<Vec<_>>(), "{column}\n{outcome}");
    outcome.exits(if rejects { 4 } else { 0 });
}

fn integers_keep_to_their_columns_range(site: Site) {
    let bigint = [
        ("9223372036854775807", Ok("9223372036854775807")),
        ("-9223372036854775808", Ok("-9223372036854775808")),
        (" +42.00 ", Ok("42")),
        ("\"\"", Ok("NULL")),
        ("9223372036854775808", Err("out_of_range")),
        ("1.23457E+11", Err("invalid_integer")),
    ];
    assert_converts(&site, "bigint", "", &bigint);
    let smallint = [("-32768", Ok("-32768")), ("70000", Err("out_of_range"))];
    assert_converts(&site, "smallint", "", &smallint);
    let (column, most, over) = site.db.pick(
        ("tinyint", "127", "300"),
        ("integer", "2147483647", "2147483648"),
        ("tinyint", "255", "256"),
    );
    assert_converts(&site, column, "", &[(most, Ok(most)), (over, Err("out_of_range"))]);
}

fn decimals_are_exact_or_rejected(site: Site) {
    let widest = "922337203685477.5807";
    let cases = [
        ("-1234.5678", Ok("-1234.5678")),
        ("0.000100", Ok("0.0001")),
        ("1.00011e1", Ok("10.0011")),
        (widest, site.db.pick(Err("unstorable"), Ok(widest), Ok(widest))),
        ("0.00001", Err("too_many_decimals")),
        ("1000000000000000", Err("out_of_range")),
        ("12,5", Err("invalid_number")),
    ];
    assert_converts(&site, "decimal(19,4)", "", &cases);
}

fn floats_keep_their_value(site: Site) {
    let cases = [
        ("0.30000000000000004", Ok("0.30000000000000004")),
        ("-2.5e3", Ok("-2500")),
        ("Infinity", site.db.pick(Ok("inf"), Ok("Infinity"), Err("unstorable"))),
        ("NaN", site.db.pick(Err("unstorable"), Ok("NaN"), Err("unstorable"))),
        ("1e999", Err("out_of_range")),
        ("1.2.3", Err("invalid_number")),
    ];
    assert_converts(&site, "double precision", "", &cases);
    let tiny = site.db.pick("1e-999", "1e-50", "1e-50");
    assert_converts(&site, "real", "", &[("0.1", Ok("0.1")), (tiny, Err("out_of_range"))]);
}

fn booleans_take_the_usual_spellings(site: Site) {
    let (yes, no) = site.db.pick((Ok("1"), Ok("0")), (Ok("t"), Ok("f")), (Ok("1"), Ok("0")));
    let cases = [("TRUE", yes), ("y", yes), ("0", no), ("Off", no), ("2", Err("invalid_boolean"))];
    assert_converts(&site, "boolean", "", &cases);
}

fn text_is_measured_in_characters_and_never_cut(site: Site) {
    let cases = [
        ("éééééééé", Ok("éééééééé")),
        ("ééééééééé", Err("text_too_long")),
        (" 00417 ", Ok(" 00417 ")),
        ("\"\"", Ok("")),
        ("\"a\"\"b\"", Ok("a\"b")),
    ];
    assert_converts(&site, "varchar(8)", "", &cases);
}

fn dates_are_real_days_whatever_the_machines_zone(site: Site) {
    let cases = [
        ("2031-03-01", Ok("2031-03-01")),
        ("29 Feb 2024", Ok("2024-02-29")),
        ("0007-04-09", Ok("0007-04-09")),
        ("0001-01-01", Ok("0001-01-01")),
        ("9999-12-31", Ok("9999-12-31")),
        ("0000-00-00", Err("invalid_date")),
        ("2023-02-29", Err("invalid_date")),
        ("03/02/2026", Err("ambiguous_date")),
        ("2026-02-03 10:00", Err("time_in_date")),
    ];
    assert_converts(&site, "date", "", &cases);
    assert_converts(&site, "date", "format.null = ['0000-00-00']", &[("0000-00-00", Ok("NULL"))]);
}

fn times_keep_their_microseconds(site: Site) {
    let cases = [
        ("23:59:59.999999", Ok("23:59:59.999999")),
        ("2:30 PM", Ok("14:30:00")),
        ("25:00", Err("invalid_time")),
    ];
    assert_converts(&site, "time", "", &cases);
}

fn timestamps_without_a_zone_stay_as_written(site: Site) {
    let cases = [
        ("2023-03-26T02:30:05.25", Ok("2023-03-26 02:30:05.25")),
        ("1969-12-31 23:59:59.000001", Ok("1969-12-31 23:59:59.000001")),
        ("2026-01-01 00:30+01", Ok("2025-12-31 23:30:00")),
        ("2026-01-01 10:61", Err("invalid_timestamp")),
    ];
    assert_converts(&site, "timestamp", "", &cases);
}

fn timestamps_with_a_zone_are_instants_and_clock_changes_are_rejected(site: Site) {
    let utc = |time: &str| format!("{time}{}", site.db.pick("+00:00", "+00", "+00"));
    let (summer, offset) = (utc("2023-07-01 10:00:00"), utc("2023-10-29 01:30:00"));
    let cases = [
        ("2023-07-01 12:00", Ok(&*summer)),
        ("2023-10-29 02:30", Err("repeated_local_time")),
        ("2023-03-26 02:30", Err("skipped_local_time")),
        ("2023-10-29 02:30+01:00", Ok(&*offset)),
    ];
    assert_converts(&site, "timestamptz", "format.time_zone = 'Europe/Berlin'", &cases);
    assert_converts(&site, "timestamptz", "", &[("2023-07-01 10:00", Ok(&*summer))]);
}

fn uuids_are_stored_in_one_spelling(site: Site) {
    let uuid = Ok("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11");
    let cases = [
        ("{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}", uuid),
        ("a0eebc999c0b4ef8bb6d6bb9bd380a11", uuid),
        ("a0eebc99", Err("invalid_uuid")),
    ];
    assert_converts(&site, "uuid", "", &cases);
}

fn json_is_checked(site: Site) {
    let cases = [
        (r#"{"a": [1, null, "é"]}"#, Ok(r#"{"a": [1, null, "é"]}"#)),
        ("{a: 1}", Err("invalid_json")),
        (r#"["\u0000"]"#, Err("nul_character")),
    ];
    if site.db.backend() == Backend::Mssql {
        // It keeps JSON in text columns, so the field's type has to ask for the check.
        let keys = "format = { by_name = false, types.v = 'json' }\napply = [{ values = { id = ':id', v = ':v' } }]";
        return assert_converts(&site, "nvarchar(max)", keys, &cases);
    }
    assert_converts(&site, "json", "", &cases);
    assert_converts(&site, "jsonb", "", &cases);
}

fn bytes_come_as_hexadecimal_or_as_they_are(site: Site) {
    let cases =
        [(r"\x00FF", Ok(r"\x00ff")), ("a b", Ok(r"\x612062")), (r"\x0", Err("invalid_hex"))];
    assert_converts(&site, site.db.pick("blob", "bytea", "varbinary(max)"), "", &cases);
}

fn local_spellings_are_read_by_the_format(site: Site) {
    let german = "format = { decimal = ',', thousands = '.', date_format = '%d.%m.%Y' }";
    let amounts = [("1.234,56", Ok("1234.56")), ("12.34", Err("invalid_number"))];
    assert_converts(&site, "decimal(8,2)", german, &amounts);
    assert_converts(&site, "date", german, &[("03.02.2026", Ok("2026-02-03"))]);
}

//! Typed values that meet a column of another type, and so go by their text.

use super::*;

#[test]
fn a_postgres_value_in_a_text_column_is_what_the_server_spells() {
    let moments = "'2026-02-03 04:05:06.7', '1969-12-31 23:59:59.000001', '0001-01-01', \
        '0001-12-31 23:59:59 BC', '4714-11-24 BC', '10000-01-01', '294276-12-31 23:59:59.999999', \
        'infinity', '-infinity'";
    let numbers = "0, 0.000, -0.0001, 1.10, 10000, 1e20, -123456789.00012, 1e37, 1e38, 1e-38, -1e-39, \
        1e300, 9999999999999999999999999999.9999999999, 1234567890123456789012345678901234567890.05, \
        'NaN', 'Infinity', '-Infinity'";
    let kinds = [
        ("boolean", "true, false"),
        ("smallint", "-32768, 0"),
        ("bigint", "-9223372036854775808"),
        ("numeric", numbers),
        ("float8", "1, 1e23, '-0', 'NaN', '-Infinity'"),
        ("date", &format!("{moments}, '2000-02-29', '1900-03-01', '5874897-12-31'")),
        ("time", "'00:00', '23:59:59.00001', '24:00'"),
        ("timestamp", moments),
        ("timestamptz", moments),
    ];
    let origin = Origin::postgres();
    let columns = |of: &dyn Fn(usize, &str) -> String| {
        Vec::from_iter(kinds.iter().enumerate().map(|(i, kind)| of(i, kind.0))).join(", ")
    };
    origin.exec(&format!(
        "CREATE TABLE $T (id serial PRIMARY KEY, {})",
        columns(&|i, ty| format!("c{i} {ty}"))
    ));
    for (i, (_, values)) in kinds.iter().enumerate() {
        origin.exec(&format!("INSERT INTO $T (c{i}) VALUES ({})", values.replace(", ", "), (")));
    }
    let site = Site::new(Backend::Postgres);
    site.db
        .exec(&format!("CREATE TABLE t (id integer, {})", columns(&|i, _| format!("c{i} text"))));
    site.job(&origin.source(""));

    site.run().exits(0);

    let spelled =
        format!("SELECT id, {} FROM s ORDER BY id", columns(&|i, _| format!("c{i}::text")));
    assert_eq!(site.db.rows("SELECT * FROM t ORDER BY id"), origin.site().db.rows(&spelled));
}

#[test]
fn a_sqlite_column_may_hold_every_type_and_a_reject_shows_its_row_as_text() {
    let origin = Origin::sqlite();
    origin.exec(
        r#"CREATE TABLE $T (id integer PRIMARY KEY, v, span);
        INSERT INTO $T VALUES (1, NULL, NULL), (2, 7, NULL), (3, 8.0, '1 day'), (4, ' 9 ', NULL),
          (5, 40000, 'a"'), (6, 1e300, NULL), (7, x'37', NULL), (8, 0.1 * 3 * 10, NULL), (9, 1, 'never')"#,
    );
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE TABLE t (id integer, v smallint, span interval)");
    site.job(&origin.source(""));

    site.run().exits(4);

    assert_eq!(
        site.db.rows("SELECT id, v FROM t ORDER BY id"),
        ["1|NULL", "2|7", "3|8", "4|9", "8|3"]
    );
    assert_eq!(
        site.db.rows("SELECT line_no, code, record FROM t_ET WHERE raw = convert_to(record, 'UTF8') ORDER BY 1"),
        [
            r#"5|out_of_range|"5","40000","a""""#,
            r#"6|out_of_range|"6","1e300","#,
            r#"7|invalid_value|"7",\x37,"#,
            r#"9|invalid_value|"9","1","never""#,
        ]
    );
}

#[test]
fn the_limit_on_a_record_s_size_is_on_a_row_s_text() {
    let origin = Origin::sqlite();
    origin.exec(
        "CREATE TABLE $T (id integer, note text); INSERT INTO $T VALUES (1, 'abcd'), (2, 'abcde')",
    );
    let site = target(&format!("format.max_record_size = 10\n{}", origin.source("")));

    site.run().says("line 2").says("longer than format.max_record_size, 10 bytes");
}

//! What is particular to MySQL and MariaDB.

use super::*;
use crate::{after_checkpoint, assert_numbered};
use longshore_tests::wait_until;

#[test]
fn mysql_values_are_exact() {
    let wide = format!("{}.{}", "9".repeat(35), "1".repeat(30));
    // The source's type, a value, the target's type, and how PostgreSQL then shows it.
    let cases = [
        ("bigint unsigned", "18446744073709551615", "numeric", "18446744073709551615"),
        ("bigint", "-9223372036854775808", "bigint", "-9223372036854775808"),
        ("int unsigned", "4294967295", "bigint", "4294967295"),
        ("mediumint", "-8388608", "integer", "-8388608"),
        ("tinyint(1)", "7", "smallint", "7"),
        ("tinyint(1)", "1", "boolean", "t"),
        ("bit(1)", "b'1'", "text", "true"),
        ("bit(1)", "b'0'", "boolean", "f"),
        ("bit(10)", "b'1000000001'", "integer", "513"),
        ("bit(64)", "~0", "numeric", "18446744073709551615"),
        ("decimal(65, 30)", &wide, "numeric", &wide),
        ("decimal(6, 4) zerofill", "0.05", "text", "0.0500"),
        ("decimal(38, 10)", "-0.0000000001", "text", "-0.0000000001"),
        ("float", "16777216", "text", "16777216.0"),
        ("float", "0.1", "numeric", "0.1"),
        ("float", "1.2345678", "real", "1.2345678"),
        ("double", "0.30000000000000004", "float8", "0.30000000000000004"),
        ("year", "2155", "smallint", "2155"),
        ("date", "'0001-01-01'", "date", "0001-01-01"),
        ("date", "'2020-00-31'", "text", "2020-00-31"),
        ("datetime(6)", "'9999-12-31 23:59:59.999999'", "timestamp", "9999-12-31 23:59:59.999999"),
        ("datetime", "'0000-00-00'", "text", "0000-00-00 00:00:00"),
        ("timestamp(3)", "'2026-02-03 04:05:06.7'", "text", "2026-02-02 23:05:06.7+00"),
        ("time(6)", "'23:59:59.999999'", "time", "23:59:59.999999"),
        ("time", "'838:59:59'", "interval", "838:59:59"),
        ("time(1)", "'-00:00:00.5'", "text", "-00:00:00.5"),
        ("enum('b', 'é')", "'é'", "text", "é"),
        ("set('b', 'a')", "'a,b'", "text", "b,a"),
        ("json", r#"'{"a": [1, "𝄞"]}'"#, "jsonb", r#"{"a": [1, "𝄞"]}"#),
        ("char(4)", "'a'", "text", "a"),
        ("varchar(9) CHARACTER SET latin1", "x'e98081'", "text", "é€\u{81}"),
        ("longtext", "' 𝄞 '", "text", " 𝄞 "),
        ("varbinary(9)", "x'00ff'", "bytea", r"\x00ff"),
        ("blob", "''", "bytea", r"\x"),
        ("point", "POINT(0, 2)", "bytea", r"\x00000000010100000000000000000000000000000000000040"),
    ];
    let columns = |kinds: &[&str]| {
        let named = kinds.iter().enumerate().map(|(i, kind)| format!("c{i} {kind} NULL"));
        format!("id integer PRIMARY KEY, {}", named.collect::<Vec<_>>().join(", "))
    };
    let origin = Origin::mysql();
    origin.exec(&format!(
        "SET sql_mode = '', time_zone = '+05:00'; CREATE TABLE $T ({});
         INSERT INTO $T VALUES (1, {}); INSERT INTO $T (id) VALUES (2)",
        columns(&cases.map(|case| case.0)),
        cases.map(|case| case.1).join(", ")
    ));
    let site = Site::new(Backend::Postgres);
    site.db.exec(&format!("CREATE TABLE t ({})", columns(&cases.map(|case| case.2))));
    site.job(&origin.source(""));

    site.run().exits(0);

    for (i, (kind, _, _, shown)) in cases.into_iter().enumerate() {
        let found = site.db.rows(&format!("SELECT c{i} FROM t ORDER BY id"));
        assert_eq!(found, [shown, "NULL"], "{kind}");
    }
}

#[test]
fn a_zero_date_is_rejected_unless_the_job_names_it_as_null() {
    let origin = Origin::mysql();
    origin.exec(
        "SET sql_mode = ''; CREATE TABLE $T (day date, at timestamp NULL, clock time);
         INSERT INTO $T VALUES (0, NULL, NULL), (NULL, 0, NULL), (NULL, NULL, '25:00'), (NULL, NULL, NULL)",
    );
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE TABLE t (day date, at timestamptz, clock time)");
    site.job(&origin.source(""));
    assert_eq!(site.run().exits(4).counts().rejected, 3);

    site.job(&format!(
        "format.null = ['0000-00-00', '0000-00-00 00:00:00']\n{}",
        origin.source("")
    ));

    assert_eq!(site.run().exits(4).counts().rejected, 1);
    assert_eq!(site.db.rows("SELECT * FROM t"), ["NULL|NULL|NULL"; 4]);
}

#[test]
fn a_restart_loses_no_row_of_a_key_that_sorts_unlike_its_text() {
    let origin = Origin::mysql();
    origin.numbered(ROWS);
    origin.exec("ALTER TABLE $T ADD k enum('z', 'm', 'a'); UPDATE $T SET k = 1 + id % 3");
    let source = origin.source(&format!("{STRAIGHT}\nkey = ['k', 'id']"));
    let site = target(&format!("format.ignore_fields = ['k']\n{source}"));
    site.attempt().crash_at(&after_checkpoint(5));

    assert_eq!(site.run().exits(0).report().resumed_from, 5000);

    assert_numbered(&site, ROWS);
}

#[test]
fn a_query_keeps_its_order_and_cannot_write() {
    let origin = Origin::mysql();
    origin.numbered(3);
    let site = target(&origin.source("query = 'SELECT * FROM s ORDER BY id DESC'"));
    site.run().exits(0);
    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY rowid"), ["3", "2", "1"]);

    site.job(&origin.source("query = 'DROP TABLE s'"));
    site.run().exits(8);
    assert_eq!(origin.site().db.count("s"), 3);
}

#[test]
fn a_statement_that_the_server_ends_is_no_end_of_the_rows() {
    let origin = Origin::mysql();
    origin.numbered(ROWS);
    let query = "SELECT id, note FROM s WHERE id < 7000 OR (SELECT 1 FROM s i WHERE i.id <= s.id)";
    let site = target(&origin.source(&format!("query = '{query}'")));

    site.run().exits(12).says("more than 1 row");

    assert_eq!(site.db.count("t"), 0);
}

#[test]
fn a_stopped_load_ends_its_statement() {
    let origin = Origin::mysql();
    let site = target(&origin.source("query = 'SELECT benchmark(1e12, md5(rand())) AS id'"));
    let running = || {
        let all = "information_schema.processlist WHERE db = database() AND id <> connection_id()";
        origin.site().db.count(&format!("{all} AND info LIKE 'SELECT benchmark%'"))
    };
    let mut process = site.attempt().spawn();
    wait_until("the statement runs", || running() == 1);

    process.signal(libc::SIGTERM);

    wait_until("the statement has ended", || running() == 0);
}

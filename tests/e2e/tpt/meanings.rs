//! SQL that the target would run with another result than Teradata's, or too late.

use super::{command, run, script};
use longshore_tests::{Backend, Site};

fn ddl(sql: &str) -> String {
    format!("DEFINE JOB job (APPLY ('{}') TO OPERATOR ($DDL););", sql.replace('\'', "''"))
}

#[test]
fn a_date_is_not_compared_as_a_number_or_as_text() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (a integer, d date, at timestamp)");
    site.db.exec("INSERT INTO t VALUES (1, '2020-01-01', '2020-01-01 00:00:00')");
    for test in [
        "d >= 1260101",
        "1260101 <= t.D",
        "d NOT BETWEEN '2019-01-01' AND 20210101 - 19000000",
        "d IN ('2019-01-01', '2020/01/01')",
        "at >= '2020-01-01 00:00:00.000000'",
        "d = at",
        "at > DATE '2020-01-01'",
    ] {
        site.write("job.tpt", ddl(&format!("DEL t WHERE {test}")));
        for verb in ["check", "run"] {
            command(&site, verb).finish().exits(8).says("job.tpt:").says("would not compare");
        }
    }
    assert_eq!(site.db.rows("SELECT a FROM t"), ["1"]);
    let sound = "DEL t WHERE a < 1260101 AND d = '2020-01-01' AND at >= d AND at < DATE - 1";
    site.write("job.tpt", ddl(sound));
    run(&site).finish().exits(0);
    assert_eq!(site.db.rows("SELECT count(*) FROM t"), ["0"]);
}

#[test]
fn oreplace_takes_null_for_the_empty_string() {
    for site in [Backend::Sqlite, Backend::Postgres].map(Site::new) {
        site.db.exec("CREATE TABLE t (v text, w text)");
        site.write("in.txt", "1|a-b|\n");
        let dml = "('INS t (OREPLACE(:b, ''-'', :c), OREPLACE(:b, :c, ''x''))')";
        site.write("job.tpt", script(dml, "$UPDATE", ""));
        run(&site).finish().exits(0);
        assert_eq!(site.db.rows("SELECT * FROM t"), ["ab|a-b"]);
    }
}

#[test]
fn a_script_deletes_nothing_while_another_job_holds_its_target_or_its_log() {
    let site = Site::new(Backend::Sqlite);
    site.db
        .exec("CREATE TABLE t (a text, b text, c text); CREATE TABLE u (a text, b text, c text)");
    site.db.exec("INSERT INTO t VALUES (0, 0, 0); INSERT INTO u VALUES (0, 0, 0)");
    site.write("in.txt", "1|2|3\n");
    let load = |table: &str| {
        script(&format!("('INS {table} (:a, :b, :c)')"), "$STREAM ATTR (LogTable = 'lg')", "")
    };
    site.write("job.tpt", load("t").replace("JOB job", "JOB other"));
    drop(run(&site).stop_at("after:setup:commit:setup").kill());

    for (table, why) in [("t", "job other"), ("u", "is in use by job other")] {
        let first = format!("APPLY ('DEL {table}') TO OPERATOR ($DDL); APPLY");
        site.write("job.tpt", load(table).replace("APPLY", &first));
        command(&site, "run").finish().says(why);
        assert_eq!(site.db.rows(&format!("SELECT b FROM {table} WHERE a = '0'")), ["0"]);
    }
}

#[test]
fn postgres_is_not_left_to_compare_a_timestamp_with_midnight() {
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE SCHEMA s; CREATE TABLE s.t (d date, at timestamp)");
    site.db.exec("INSERT INTO s.t VALUES ('2020-01-01', '2020-01-01 08:00:00')");
    site.write("job.tpt", ddl("DEL s.t WHERE at > d"));
    run(&site).finish().exits(8).says("timestamp AS DATE");
    site.write("job.tpt", ddl("UPD s.t SET at = d WHERE CAST(at AS DATE) = d"));
    run(&site).finish().exits(0);
    assert_eq!(site.db.rows("SELECT CAST(at AS text) FROM s.t"), ["2020-01-01 00:00:00"]);
}

#[test]
fn a_step_or_a_rule_does_not_drop_a_char_column_s_padding() {
    for site in [Backend::Sqlite, Backend::Postgres].map(Site::new) {
        site.db.exec("CREATE TABLE t (k text, c char(4), v text)");
        site.db.exec("INSERT INTO t VALUES ('1', 'ab', '')");
        site.write("in.txt", "1|x|y\n");
        let scripts = |value: &str| {
            let dml = format!("('UPD t SET v = {} WHERE k = :a')", value.replace('\'', "''"));
            [ddl(&format!("UPD t SET v = {value}")), script(&dml, "$UPDATE", "")]
        };
        for value in ["c || '/'", "k || UPPER(t.c)", "LENGTH(COALESCE(c, k))", "REPLACE(c, ' ', k)"]
        {
            for script in scripts(value) {
                site.write("job.tpt", script);
                for verb in ["check", "run"] {
                    command(&site, verb)
                        .finish()
                        .exits(8)
                        .says("job.tpt:")
                        .says("CAST(c AS CHAR(4))");
                }
            }
        }
        for (value, expected) in [
            ("TRIM(c) || '/'", "ab/"),
            ("UPPER(CAST(c AS CHAR(4))) || '/'", "AB  /"),
            ("CASE WHEN CAST(c AS CHAR(4)) = 'ab' THEN CAST(c AS CHAR(4)) END || '/'", "ab  /"),
            ("LENGTH(CAST(c AS CHAR(4)))", "4"),
        ] {
            for script in scripts(value) {
                site.db.exec("UPDATE t SET v = ''");
                site.write("job.tpt", script);
                run(&site).arg("--again").finish().exits(0);
                assert_eq!(site.db.rows("SELECT v FROM t"), [expected], "{value}");
            }
        }
    }
}

#[test]
fn a_char_field_keeps_its_padding_inside_a_function() {
    for site in [Backend::Sqlite, Backend::Postgres].map(Site::new) {
        site.db.exec("CREATE TABLE t (a text, b text, c integer)");
        site.write("in.txt", "a  b c\n");
        let dml = "('INS t (:a || :c, UPPER(:b) || :c, CHARS(COALESCE(:a, :c)))')";
        let script = script(dml, "$UPDATE", "Format = 'Text'").replace(
            "a VARCHAR(5), b VARCHAR(30), c VARCHAR(30)",
            "a CHAR(3), b CHAR(2), c CHAR(1)",
        );
        site.write("job.tpt", script);
        run(&site).finish().exits(0);
        assert_eq!(site.db.rows("SELECT * FROM t"), ["a  c|B c|3"]);
    }
}

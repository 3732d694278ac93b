//! Scripts that write files.

use super::command;
use longshore_tests::{Backend, Outcome, Site};

fn export(schema: &str, writer: &str, select: &str, query: &str) -> String {
    let query = query.replace('\'', "''");
    let (defined, name) = match schema {
        "" => (String::new(), ""),
        _ => (format!("DEFINE SCHEMA s ({schema});"), "s"),
    };
    let (columns, filter) = select.split_once('|').unwrap_or((select, ""));
    format!(
        "DEFINE JOB job ( {defined} SET FileName = 'out.txt';\nAPPLY TO OPERATOR ($FILE_WRITER{writer})\n\
         SELECT {columns} FROM OPERATOR ($EXPORT({name}) ATTR (\nSelectStmt = '{query}')) {filter};\n);"
    )
}

fn with_rows(backend: Backend) -> Site {
    let site = Site::new(backend);
    site.db
        .exec("CREATE TABLE t (id integer PRIMARY KEY, name varchar(9), n numeric(6,2), day date)");
    site.db.exec("INSERT INTO t VALUES (1, 'a,\"b', 7.5, '2026-01-31'), (200, '', NULL, NULL)");
    site
}

fn submit(site: &Site, verb: &str, script: &str) -> Outcome {
    site.write("job.tpt", script);
    command(site, verb).finish()
}

fn read(site: &Site, name: &str) -> String {
    std::fs::read_to_string(site.path(name)).unwrap()
}

#[test]
fn a_select_statement_gives_teradata_s_rows_from_sqlite_and_postgres() {
    let values = [
        ("\"ID\" MOD 3", "1", "2"),
        ("CAST(name AS CHAR(3)) || '.'", "a,\".", "   ."),
        ("COALESCE(UPPER(CAST(name AS CHAR(5))), '') || '.'", "A,\"B .", "     ."),
        ("CASE id WHEN 1 THEN CAST(id AS CHAR(2)) ELSE 'x' END || '.'", "1 .", "x."),
        ("CAST(id AS VARCHAR(2))", "1", "200"),
        ("TRIM(id) || '.'", "1.", "200."),
        ("CAST(n AS INTEGER)", "7", ""),
        ("CAST(CAST(n * 2 AS DECIMAL(9,2)) AS VARCHAR(9))", "15.00", ""),
        ("TRIM(CAST(n * 2 AS DECIMAL(9)))", "15", ""),
        ("OREPLACE(name, ',', NULL) || OREPLACE('.', NULL, 'x')", "a\"b.", "."),
        ("CASE WHEN id < 1260101 THEN 'y' END", "y", "y"),
        ("CAST(n MOD 2 * 10 AS INTEGER)", "15", ""),
        ("CAST(CAST(day AS DATE) + 1 AS DATE FORMAT 'YYYYMMDD') (CHAR(8))", "20260201", ""),
        ("day - DATE '2025-12-31'", "31", ""),
        ("EXTRACT(MONTH FROM day)", "1", ""),
        ("SUM(id) OVER (ORDER BY id)", "201", "201"),
        ("RANK() OVER (ORDER BY day)", "2", "1"),
        ("POSITION('b' IN name)", "4", "0"),
        ("CASE WHEN name LIKE '%\\' OR id NOT BETWEEN 1 AND 5 THEN 'y' END", "", "y"),
    ];
    let list = values.map(|it| it.0).join(", ");
    let expected = [values.map(|it| it.2), values.map(|it| it.1)].map(|row| row.join("|") + "\n");
    let header = "SEL 'abc' FROM SYS_CALENDAR.CALENDAR WHERE calendar_date = DATE";
    for site in [Backend::Sqlite, Backend::Postgres].map(with_rows) {
        submit(&site, "run", &export("", "", "*", &format!("SEL {list} FROM \"T\" ORDER BY day")))
            .exits(0);
        assert_eq!(read(&site, "out.txt"), expected.concat());
        let union = format!("{header} UNION ALL SEL name FROM t WHERE id = 1 ORDER BY 1 DESC");
        submit(&site, "run", &export("", "", "*", &union)).exits(0);
        assert!(read(&site, "out.txt").lines().any(|it| it == "a,\""), "a union's text is cut");
        submit(&site, "check", &export("", "", "*", "SEL \"absent\" FROM t"))
            .exits(8)
            .says("job.tpt:4:")
            .says("absent");
    }
}

#[test]
fn names_find_postgres_s_own_spellings_in_any_case() {
    let site = Site::new(Backend::Postgres);
    site.db.exec(
        r#"CREATE SCHEMA "Sales"; CREATE TABLE "Sales"."Line" AS SELECT 1 AS "Id", 2 AS qty"#,
    );
    for query in ["SEL * FROM sales.LINE", r#"SEL l.id, "QTY" FROM "SALES".line "L" ORDER BY ID"#] {
        // With a step before it, the query is planned ahead.
        let first = "APPLY ('DEL sales.line WHERE id = 0') TO OPERATOR ($DDL); APPLY";
        let script = export("", "", "*", query).replace("APPLY", first);
        submit(&site, "check", &script).exits(0);
        submit(&site, "run", &script).exits(0);
        assert_eq!(read(&site, "out.txt"), "1|2\n");
        std::fs::remove_file(site.path("out.txt")).unwrap();
    }
}

#[test]
fn sqlite_stops_where_it_would_count_with_a_date_s_year() {
    let site = with_rows(Backend::Sqlite);
    submit(&site, "run", &export("", "", "*", "SEL day + 1 FROM t")).says("CAST it AS DATE");
    assert!(!site.path("out.txt").exists());
}

#[test]
fn sqlite_is_not_left_to_compare_a_date_with_another_spelling() {
    let site = with_rows(Backend::Sqlite);
    for test in [
        "day > 1260101",
        "20260101 - 19000000 < day",
        "day BETWEEN '2026/01/01' AND '2026/02/01'",
        "day IN ('2026-01-31 00:00:00.000')",
        "CURRENT_DATE > 1260101",
    ] {
        let script = export("", "", "*", &format!("SEL id FROM t WHERE {test}"));
        submit(&site, "run", &script).says("write the date as DATE");
        assert!(!site.path("out.txt").exists(), "{test}");
    }
}

fn with_moments(backend: Backend) -> Site {
    let site = Site::new(backend);
    site.db.exec("CREATE TABLE t (id integer, d date, ts timestamp); CREATE TABLE u (d timestamp)");
    site.db.exec("INSERT INTO t VALUES (1, '2026-01-31', '2026-01-31 08:00:00.5')");
    site
}

#[test]
fn a_timestamp_is_compared_with_a_date_by_its_day_or_not_at_all() {
    for site in [Backend::Sqlite, Backend::Postgres].map(with_moments) {
        for rest in [
            "t WHERE d = ts",
            "t WHERE ts BETWEEN d AND DATE '2026-01-31'",
            "t WHERE ts > CURRENT_DATE - 1",
            "t WHERE COALESCE(ts, ts) <= (d)",
            "t WHERE CAST(d AS TIMESTAMP) <> CAST(ts AS DATE)",
            "t WHERE CASE d WHEN ts THEN 1 END = 1",
            "t WHERE d IN (SEL d FROM u)",
            "t WHERE (id, d) IN (SEL id, ts FROM t)",
            "t WHERE d = (SEL MAX(ts) FROM t)",
            "t a JOIN u b ON a.d = b.d",
            "(SEL d, id, ts FROM t) x WHERE d = ts",
            "(SEL MAX(d) AS d, 1 AS id FROM (SEL MAX(d) AS d FROM t) y) x WHERE d = CURRENT_TIMESTAMP",
            "(SEL id, d, ts AS later FROM t) x WHERE d = later",
        ] {
            let script = export("", "", "*", &format!("SEL id FROM {rest}"));
            for verb in ["check", "run"] {
                submit(&site, verb, &script).exits(8).says("job.tpt:4:").says("timestamp AS DATE");
            }
            assert!(!site.path("out.txt").exists(), "{rest}");
        }
        let narrowed = export("a DATE, b TIMESTAMP", "", "1 AS n|WHERE a = b", "SEL d, ts FROM t");
        submit(&site, "run", &narrowed).exits(8).says("timestamp AS DATE");
        for rest in [
            "t WHERE d = CAST(ts AS DATE) AND ts >= d AND ts < CAST(d AS DATE) + 1",
            "t WHERE CAST(ts AS TIMESTAMP) = ts AND CAST(d AS TIMESTAMP) < ts",
            "t a LEFT JOIN u b ON a.ts = b.d WHERE a.d - DATE '2026-01-01' = 30",
            "(SEL id, d, CAST(ts AS DATE) AS ts FROM t) x WHERE d = ts",
        ] {
            submit(&site, "run", &export("", "", "*", &format!("SEL id FROM {rest}"))).exits(0);
            assert_eq!(read(&site, "out.txt"), "1\n", "{rest}");
            std::fs::remove_file(site.path("out.txt")).unwrap();
        }
    }
}

#[test]
fn a_load_s_query_is_judged_in_the_database_that_it_reads() {
    let (source, site) = (with_moments(Backend::Postgres), Site::new(Backend::Sqlite));
    site.db.exec("CREATE TABLE n (id integer)");
    let submit = |verb, producer: &str| {
        let script = format!(
            "DEFINE JOB job (APPLY $INSERT 'n' TO OPERATOR ($UPDATE) SELECT * FROM OPERATOR \
             ({producer} ATTR (SelectStmt = 'SELECT id FROM t WHERE ts > d')););"
        );
        site.write("job.tpt", script);
        command(&site, verb).args(&["--from", &source.db.url()]).finish()
    };
    for verb in ["check", "run"] {
        submit(verb, "$EXPORT").exits(8).says("timestamp AS DATE");
    }
    // The ODBC operator's statement is in the source's own SQL.
    submit("run", "$ODBC").exits(0);
    assert_eq!(site.db.rows("SELECT id FROM n"), ["1"]);
}

/// The table is made by a script, as `CHAR` in Teradata's SQL.
fn with_chars(backend: Backend) -> Site {
    let site = Site::new(backend);
    let sql = "('CT t (c CHAR(5), v VARCHAR(5), e VARCHAR(5), z CHAR(2))'), \
               ('INS t (''ab'', ''x'', NULL, NULL)')";
    site.write("job.tpt", format!("DEFINE JOB made (APPLY {sql} TO OPERATOR ($DDL););"));
    command(&site, "run").finish().exits(0);
    site
}

#[test]
fn a_char_column_keeps_its_padding_wherever_that_shows() {
    let values = [
        ("c || v || '/'", "ab   x/"),
        ("z || '/'", ""),
        ("CHARACTER_LENGTH(t.\"C\")", "5"),
        ("CHARS(LOWER(UPPER(c)))", "5"),
        ("UPPER(c)", "AB   "),
        ("COALESCE(e, c) || '/'", "ab   /"),
        ("NULLIF(c, 'ab') || '/'", ""),
        ("CASE WHEN UPPER(c) = 'AB' THEN c ELSE v END || '/'", "ab   /"),
        ("SUBSTR(c, 2, 3) || '/'", "b  /"),
        ("CAST(c AS VARCHAR(4)) || '/'", "ab  /"),
        ("TRIM(LEADING 'a' FROM c) || TRIM(c) || RTRIM(c) || '/'", "b   abab/"),
        ("OREPLACE(c, ' ', '_')", "ab___"),
        ("INDEX(c, ' ')", "3"),
        ("CASE WHEN c LIKE '%b' THEN 'y' ELSE 'n' END", "n"),
        ("(SEL MAX(c) FROM t) || '/'", "ab   /"),
    ];
    let all = format!("SEL {} FROM t", values.map(|it| it.0).join(", "));
    for site in [Backend::Sqlite, Backend::Postgres].map(with_chars) {
        for (query, expected) in [
            (&*all, &*values.map(|it| it.1).join("|")),
            ("SEL k || v FROM (SEL c AS k, t.* FROM t) x", "ab   x"),
            ("WITH w (v) AS (SEL c FROM t) SEL w.v || t.v FROM t, w", "ab   x"),
            ("SEL UPPER(c) || '/' FROM t GROUP BY UPPER(c)", "AB   /"),
            ("SEL UPPER(c) FROM t GROUP BY 1 HAVING UPPER(c) = 'AB'", "AB   "),
            (
                "SEL COUNT(*) FROM (SEL c FROM t UNION ALL SEL z FROM t) x GROUP BY COALESCE(c, 'ab')",
                "2",
            ),
            ("SEL COALESCE(c, 'ab') FROM t UNION SEL COALESCE(c, 'ab') FROM t ORDER BY 1", "ab   "),
            ("SEL DISTINCT UPPER(c) FROM t ORDER BY UPPER(c)", "AB   "),
            ("SEL TRIM(u) || w FROM (SEL UPPER(c) u, UPPER(v) w FROM t) x WHERE u = 'AB'", "ABX"),
        ] {
            submit(&site, "run", &export("", "", "*", query)).exits(0);
            assert_eq!(read(&site, "out.txt"), format!("{expected}\n"), "{query}");
        }
        let narrowed = export(
            "a CHAR(5), b VARCHAR(5)",
            "",
            "CHARS(a) AS n, CHARS(b) AS m",
            "SEL c, v FROM t",
        );
        submit(&site, "run", &narrowed).exits(0);
        assert_eq!(read(&site, "out.txt"), "5|1\n");
    }
}

#[test]
fn padding_leaves_a_subquery_s_function_or_the_query_stops() {
    let script = export("", "", "*", "SEL u || '/' FROM (SEL UPPER(c) u FROM t) x");
    let site = with_chars(Backend::Postgres);
    submit(&site, "run", &script).exits(0);
    assert_eq!(read(&site, "out.txt"), "AB   /\n");
    let site = with_chars(Backend::Sqlite);
    submit(&site, "run", &script).says("would be lost in a subquery");
    assert!(!site.path("out.txt").exists());
}

#[test]
fn a_boolean_beside_text_is_spelled_in_full() {
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE TABLE t (b boolean); INSERT INTO t VALUES (true), (false), (NULL)");
    submit(&site, "run", &export("", "", "*", "SEL b || '/', CHARS(b) FROM t ORDER BY b")).exits(0);
    assert_eq!(read(&site, "out.txt"), "|\nfalse/|5\ntrue/|4\n");
}

#[test]
fn the_writer_s_attributes_and_the_script_s_select_shape_the_file() {
    let site = with_rows(Backend::Sqlite);
    let (schema, query) = ("a INTEGER, b VARCHAR(9)", "SEL id, name FROM t");
    let fixed = "SEL CAST(id AS CHAR(4)), day FROM t";
    for (schema, writer, select, query, expected) in [
        (schema, " ATTR (TextDelimiter = 'TAB')", "*", query, "1\ta,\"b\n200\t\n"),
        (schema, " ATTR (QuotedData = 'Y')", "A, b", query, "\"1\"|\"a,\"\"b\"\n\"200\"|\"\"\n"),
        (
            schema,
            " ATTR (TextDelimiter = ',', EscapeTextDelimiter = '\\')",
            "*",
            query,
            "1,a\\,\"b\n200,\n",
        ),
        (schema, "", "b, a + 1 AS c|WHERE a < 100", query, "a,\"b|2\n"),
        (
            "a CHAR(4), b ANSIDATE",
            " ATTR (Format = 'Text')",
            "*",
            fixed,
            "1   2026-01-31\n200           \n",
        ),
    ] {
        submit(&site, "run", &export(schema, writer, select, query)).exits(0);
        assert_eq!(read(&site, "out.txt"), expected, "{writer} {select}");
    }
    site.write("out.txt-2", "left by an earlier run");
    submit(&site, "run", &export("", "[2]", "*", "SEL id FROM t")).exits(0);
    assert_eq!([read(&site, "out.txt-1"), read(&site, "out.txt-2")], ["1\n200\n", ""]);
    submit(&site, "check", &export("", "", "*", "SEL * FROM t")).says("from its last checkpoint");
}

#[test]
fn a_file_that_would_not_be_tpt_s_is_refused() {
    let site = with_rows(Backend::Sqlite);
    for (writer, why) in [
        (" ATTR (OpenMode = 'WriteAppend')", "replaced whole"),
        (" ATTR (Format = 'Formatted')", "DEFINE SCHEMA"),
        (" ATTR (FileName = 'a.zip')", "end its name in .gz"),
        (" ATTR (FileSizeMax = '1G')", "rows_per_file"),
        ("[2] ATTR (FileName = 'a.gz')", "ask for one instance"),
    ] {
        submit(&site, "run", &export("", writer, "*", "SEL * FROM t"))
            .exits(8)
            .says(why)
            .says("job.tpt:2:");
    }
    submit(&site, "run", &export("d DATE", "", "*", "SEL day FROM t")).exits(8).says("ANSIDATE");
}

#[test]
fn a_cloud_module_s_settings_become_a_url_and_its_keys_are_left_out() {
    let site = Site::new(Backend::Sqlite);
    let module = |name: &str, settings: &str| {
        format!("AccessModuleName = 'lib{name}axsmod.so', AccessModuleInitStr = '{settings}'")
    };
    let s3 = "S3Bucket=b S3Prefix=\"in/\" S3Object=o.gz S3AccessKey=hunter2";
    for (name, settings, written, read) in [
        ("s3", s3, "s3://b/in/o.gz/F000000\"", "split between two"),
        ("s3", &format!("{s3} S3DontSplitRows=True"), "gzip", "s3://b/in/o.gz/F[0-9]*"),
        ("s3", &format!("{s3} S3AltURI=https://hunter2"), "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL"),
        ("azure", "-Container c -Object o -SinglePartFile True", "az://c/o\"", "az://c/o\""),
        (
            "gcs",
            "Bucket=b Object=o.csv MaxObjectSize=9M AccessKey=hunter2",
            "gs://b/o-001.csv",
            "gs://b/o.csv",
        ),
    ] {
        let attributes = module(name, settings);
        let scripts = [
            (export("", &format!(" ATTR ({attributes})"), "*", "SEL * FROM t"), written),
            (super::script("$INSERT 't'", "$LOAD", &attributes), read),
        ];
        for (script, expected) in scripts {
            assert!(!submit(&site, "convert", &script).says(expected).mentions("hunter2"));
        }
    }
}

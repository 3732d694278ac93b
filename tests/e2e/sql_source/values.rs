//! Values arrive as they are in the source.

use super::*;

/// Loads the table into a PostgreSQL one with `columns`.
fn copied(origin: &Origin, columns: &str) -> Site {
    let site = Site::new(Backend::Postgres);
    site.db.exec(&format!("CREATE TABLE t ({columns})"));
    site.job(&origin.source(""));
    site
}

#[test]
fn postgres_values_are_exact_whatever_the_servers_settings() {
    let columns = "id bigint PRIMARY KEY, d numeric(38, 10), f float8, r real, b boolean, s text, \
                   c char(4), x bytea, day date, at timestamp, tz timestamptz, clock time, \
                   span interval, u uuid, j jsonb, list integer[], m money, ip inet";
    let origin = Origin::postgres();
    origin.exec(&format!(
        r#"CREATE TABLE $T ({columns});
        INSERT INTO $T VALUES
          (-9223372036854775808, 9999999999999999999999999999.9999999999, 0.30000000000000004,
           1.1754944e-38, true, E' 𝄞 "a",\n\\x41 ', 'a', '\x00ff', '0001-01-01',
           '9999-12-31 23:59:59.999999', '1800-01-01 00:00:00.000001+05:30', '23:59:59.999999',
           '-1 day +2 hours', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{{"a": [1.10]}}',
           '{{1,NULL}}', 92233720368547758.07, '10.0.0.1'),
          (2, -0.0000000001, '-Infinity', 'NaN', false, '', '', '', '2026-02-03', '0001-01-01',
           '2026-02-03 04:05+01', '00:00', '0', NULL, 'null', '{{}}', -0.01, '::1/64');
        INSERT INTO $T (id, f) VALUES (3, 5e-324), (4, NULL)"#
    ));
    let (db, all) = (&origin.site().db, "SELECT * FROM s ORDER BY id");
    let expected = db.rows(all);
    for setting in [
        "DateStyle = 'SQL, DMY'",
        "TimeZone = 'Europe/Amsterdam'",
        "extra_float_digits = 0",
        "IntervalStyle = sql_standard",
    ] {
        db.exec(&format!("ALTER DATABASE {} SET {setting}", db.name()));
    }
    let site = copied(&origin, columns);

    site.run().exits(0);

    assert_eq!(site.db.rows("SELECT * FROM t ORDER BY id"), expected);
}

#[test]
fn sqlite_values_are_exact() {
    let origin = Origin::sqlite();
    origin.exec(
        "CREATE TABLE $T (id integer PRIMARY KEY, f real, s text, x blob);
         INSERT INTO $T VALUES (-9223372036854775808, 0.1 + 0.2, ' 𝄞\"', x'00ff'), (1, 1e300, '', x''),
           (2, NULL, NULL, NULL), (3, -9e999, '\\x41', x'5c783431'), (4, 0, CAST(x'ff' AS text), NULL)",
    );
    let site = copied(&origin, "id bigint, f float8, s text, x bytea");

    site.run().exits(4);

    let expected = [
        r#"-9223372036854775808|0.30000000000000004| 𝄞"|\x00ff"#,
        r"1|1e+300||\x",
        "2|NULL|NULL|NULL",
        r"3|-Infinity|\x41|\x5c783431",
    ];
    assert_eq!(site.db.rows("SELECT * FROM t ORDER BY id"), expected);
    assert_eq!(site.db.rows("SELECT record_no, code FROM t_ET"), ["5|invalid_utf8"]);
}

#[test]
#[ignore = "needs LONGSHORE_TEST_MSSQL_URL"]
fn mssql_values_are_exact() {
    // The source's type, a value, the target's type, and how PostgreSQL then shows it.
    let cases = [
        ("money", "922337203685477.5807", "numeric", "922337203685477.5807"),
        ("money", "-0.0001", "numeric", "-0.0001"),
        ("smallmoney", "-214748.3647", "numeric", "-214748.3647"),
        (
            "decimal(38, 10)",
            "-9999999999999999999999999999.9999999999",
            "numeric",
            "-9999999999999999999999999999.9999999999",
        ),
        ("bigint", "9223372036854775807", "bigint", "9223372036854775807"),
        ("tinyint", "255", "smallint", "255"),
        ("bit", "1", "boolean", "t"),
        ("float", "0.30000000000000004", "float8", "0.30000000000000004"),
        ("real", "0.1", "text", "0.1"),
        ("date", "'0001-01-01'", "date", "0001-01-01"),
        ("time(6)", "'23:59:59.999999'", "time", "23:59:59.999999"),
        ("datetime", "'1753-01-01T23:59:59.997'", "timestamp", "1753-01-01 23:59:59.997"),
        ("smalldatetime", "'2079-06-06T23:59:00'", "timestamp", "2079-06-06 23:59:00"),
        ("datetime2(6)", "'0001-01-01T00:00:00.000001'", "timestamp", "0001-01-01 00:00:00.000001"),
        ("datetime2(6)", "'9999-12-31T23:59:59.999999'", "timestamp", "9999-12-31 23:59:59.999999"),
        (
            "datetimeoffset(6)",
            "'2026-02-03 23:05:06.789012 -05:30'",
            "text",
            "2026-02-03T23:05:06.789012-05:30",
        ),
        (
            "datetimeoffset(0)",
            "'2026-02-03 01:00:00 +14:00'",
            "timestamptz",
            "2026-02-02 11:00:00+00",
        ),
        (
            "uniqueidentifier",
            "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'",
            "uuid",
            "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        ),
        ("varbinary(max)", "0x00FF", "bytea", r"\x00ff"),
        ("nvarchar(max)", "N' 𝄞Ж '", "text", " 𝄞Ж "),
        ("nvarchar(9)", "N''", "text", ""),
        ("varchar(9)", "'é'", "text", "é"),
        ("char(3)", "'a'", "text", "a  "),
    ];
    let columns = |kinds: &[&str]| {
        let named = kinds.iter().enumerate().map(|(i, kind)| format!("c{i} {kind} NULL"));
        format!("id integer PRIMARY KEY, {}", named.collect::<Vec<_>>().join(", "))
    };
    let origin = Origin::mssql();
    origin.exec(&format!("CREATE TABLE $T ({})", columns(&cases.map(|case| case.0))));
    origin.insert([format!("1, {}", cases.map(|case| case.1).join(", "))]);
    origin.exec("INSERT INTO $T (id) VALUES (2)");
    let site = copied(&origin, &columns(&cases.map(|case| case.2)));

    site.run().exits(0);

    for (i, (kind, _, _, shown)) in cases.into_iter().enumerate() {
        let found = site.db.rows(&format!("SELECT c{i} FROM t ORDER BY id"));
        assert_eq!(found, [shown, "NULL"], "{kind}");
    }
}

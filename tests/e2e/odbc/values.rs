//! Values arrive whole and exact.

use super::*;

through_each_driver!(long_values_are_never_cut, names_and_variables_may_be_any_text);

/// Loads the table into a PostgreSQL one with `columns`.
fn copied(origin: &Origin, columns: &str) -> Site {
    let site = Site::new(Backend::Postgres);
    site.db.exec(&format!("CREATE TABLE t ({columns})"));
    site.job(&origin.source(""));
    site.run().exits(0);
    site
}

fn long_values_are_never_cut(origin: Origin) {
    let db = &origin.site().db;
    let (kinds, text, bytes) = match db.backend() {
        Backend::Sqlite => (
            "s varchar(3), x blob",
            "replace(hex(zeroblob(n)), '00', 'é𝄞a') || 'z'",
            "CAST(replace(hex(zeroblob(n)), '00', 'abcdefg') AS blob)",
        ),
        _ => ("s text, x bytea", "repeat('é𝄞a', n) || 'z'", "repeat('abcdefg', n)::bytea"),
    };
    origin.exec(&format!(
        "CREATE TABLE $T (n int PRIMARY KEY, {kinds});
         WITH sizes (n) AS (VALUES (0), (36), (37), (63), (64), (750000), (750001))
         INSERT INTO $T SELECT n, {text}, {bytes} FROM sizes"
    ));

    let site = copied(&origin, "n int, s text, x bytea");

    assert_eq!(
        site.db.count("t WHERE s = repeat('é𝄞a', n) || 'z' AND x = repeat('abcdefg', n)::bytea"),
        7
    );
}

fn names_and_variables_may_be_any_text(origin: Origin) {
    origin.exec(
        r#"CREATE TABLE "Ж ""é" ("ключ" varchar(9) PRIMARY KEY, "a?{b}" int);
           INSERT INTO "Ж ""é" VALUES ('o''Ж𝄞', 1), ('b', 2)"#,
    );
    let site = Site::new(Backend::Sqlite);
    site.db.exec(r#"CREATE TABLE t ("ключ" text, "a?{b}" int)"#);
    site.job(&origin.source(&format!("table = '\"Ж \"\"é\"'\n{SCROLL}")));
    site.run().exits(0);
    site.job(&origin.source(r#"query = '''SELECT * FROM "Ж ""é" WHERE "ключ" = '${K}''''"#));
    let run = |value: &str| site.attempt().args(&["-u", &format!("K={value}")]).finish();

    run("o'Ж𝄞").exits(0);
    run(r"o\").exits(8).says("no backslash");

    assert_eq!(site.db.rows("SELECT * FROM t ORDER BY rowid"), ["b|2", "o'Ж𝄞|1", "o'Ж𝄞|1"]);
}

#[test]
fn text_is_exact_through_a_narrow_driver() {
    let origin = Origin::postgres().through_odbc();
    let (url, query) =
        (origin.url().replace("Unicode", "ANSI"), "SELECT 1 AS id, 'éЖ𝄞'::text AS note");
    let site = target(&origin.source(&format!("url = '{url}'\nquery = \"{query}\"")));

    site.run().exits(0);

    assert_eq!(site.db.value("SELECT note FROM t"), "éЖ𝄞");
}

#[test]
fn postgres_values_are_exact() {
    let columns = "id bigint PRIMARY KEY, d numeric(38, 10), n numeric, f float8, r real, b boolean, \
                   s text, c char(4), x bytea, day date, at timestamp, tz timestamptz, clock time, \
                   span interval, u uuid, j jsonb, list integer[], m money";
    let origin = Origin::postgres().through_odbc();
    origin.exec(&format!(
        r#"CREATE TABLE $T ({columns});
        INSERT INTO $T VALUES
          (-9223372036854775808, 9999999999999999999999999999.9999999999, 1e300 + 1e-300,
           0.30000000000000004, 1.1754944e-38, true, E' 𝄞 "a",\r\n\n\\x41 ', 'a', '\x00ff', '0044-03-15 BC',
           '9999-12-31 23:59:59.999999', '1800-01-01 00:00:00.000001+05:30', '23:59:59.999999',
           '-1 day +2 hours', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{{"a": [1.10]}}',
           '{{1,NULL}}', 92233720368547758.07),
          (2, -0.0000000001, 'NaN', '-Infinity', 'NaN', false, '', '', '', 'infinity', '-infinity',
           '2026-02-03 04:05+01', '00:00', '0', NULL, 'null', '{{}}', -0.01);
        INSERT INTO $T (id, f) VALUES (3, 5e-324), (4, NULL)"#
    ));
    let db = &origin.site().db;
    let expected = db.rows("SELECT * FROM s ORDER BY id");
    for setting in ["DateStyle = 'SQL, DMY'", "TimeZone = 'Europe/Amsterdam'"] {
        db.exec(&format!("ALTER DATABASE {} SET {setting}", db.name()));
    }

    let site = copied(&origin, columns);

    assert_eq!(site.db.rows("SELECT * FROM t ORDER BY id"), expected);
}

#[test]
fn sqlite_values_are_exact_whatever_their_column_declares() {
    let origin = Origin::sqlite().through_odbc();
    origin.exec(
        "CREATE TABLE $T (id integer PRIMARY KEY, v integer);
         INSERT INTO $T VALUES (-9223372036854775808, 0.1 + 0.2), (1, 'NULL'), (2, NULL), (3, -9e999),
           (4, printf('X%Q', '41')), (5, x'00ff'), (6, 'a' || char(0) || 'b'), (7, ''), (8, '12 apples')",
    );
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (id integer, v text)");
    site.job(&origin.source(""));
    let direct = Site::new(Backend::Sqlite);
    direct.db.exec("CREATE TABLE t (id integer, v text)");
    direct.job(&format!(
        "source = {{ module = 'sql', url = '{}', table = 's' }}",
        origin.site().db.url()
    ));

    let (found, expected) = (site.run().exits(4).counts(), direct.run().exits(4).counts());

    let all = "SELECT id, hex(v), typeof(v) FROM t";
    assert_eq!((site.db.rows(all), found.read), (direct.db.rows(all), expected.read));
    assert_eq!(site.db.value("SELECT v FROM t WHERE id < 0"), "0.30000000000000004");
    let rejects = "SELECT record FROM t_ET";
    assert_eq!(site.db.rows(rejects), direct.db.rows(rejects));
}

//! SQL Server as the source.

use super::{assert_refused, assert_same_shop, copy, copy_in_steps, left_out, rows, shop, source};
use longshore_tests::{Backend, Site, assert_same_rows};

/// Each type, a value at one of its ends, and what PostgreSQL then has.
const TYPES: [(&str, &str, &str, &str); 29] = [
    ("bit", "1", "boolean", "t"),
    ("tinyint", "255", "smallint", "255"),
    ("smallint", "-32768", "smallint", "-32768"),
    ("int", "2147483647", "integer", "2147483647"),
    ("bigint", "-9223372036854775807", "bigint", "-9223372036854775807"),
    (
        "decimal(38,4)",
        "1234567890123456789012345.0001",
        "numeric(38,4)",
        "1234567890123456789012345.0001",
    ),
    ("numeric(5,5)", "-0.00001", "numeric(5,5)", "-0.00001"),
    ("money", "922337203685477.5807", "numeric(19,4)", "922337203685477.5807"),
    ("smallmoney", "-214748.3647", "numeric(10,4)", "-214748.3647"),
    ("real", "0.1", "real", "0.1"),
    ("float", "1.7976931348623157e308", "double precision", "1.7976931348623157e+308"),
    ("char(4)", "'é'", "character(4)", "é   "),
    ("varchar(5000)", "'a '", "character varying(5000)", "a "),
    ("varchar(max)", "''", "text", ""),
    ("nchar(2)", "N'ж'", "character(2)", "ж "),
    ("nvarchar(9)", "N'ж😀'", "character varying(9)", "ж😀"),
    ("nvarchar(max)", "N'\\N'", "text", "\\N"),
    ("ntext", "N'old'", "text", "old"),
    ("binary(3)", "0x00ff01", "bytea", "\\x00ff01"),
    ("varbinary(9)", "0x00", "bytea", "\\x00"),
    ("varbinary(max)", "0x5c4e", "bytea", "\\x5c4e"),
    ("date", "'0001-01-01'", "date", "0001-01-01"),
    ("time(3)", "'23:59:59.999'", "time(3) without time zone", "23:59:59.999"),
    (
        "smalldatetime",
        "'2079-06-06T23:59:00'",
        "timestamp(0) without time zone",
        "2079-06-06 23:59:00",
    ),
    (
        "datetime",
        "'1753-01-01T00:00:00.997'",
        "timestamp(3) without time zone",
        "1753-01-01 00:00:00.997",
    ),
    (
        "datetime2(6)",
        "'9999-12-31T23:59:59.999999'",
        "timestamp without time zone",
        "9999-12-31 23:59:59.999999",
    ),
    (
        "datetimeoffset(2)",
        "'2020-01-01 00:00:00.25 +05:30'",
        "timestamp(2) with time zone",
        "2019-12-31 18:30:00.25+00",
    ),
    (
        "uniqueidentifier",
        "'0A0B0C0D-0102-4304-8506-0708090A0B0C'",
        "uuid",
        "0a0b0c0d-0102-4304-8506-0708090a0b0c",
    ),
    ("xml", "'<a>d</a>'", "text", "<a>d</a>"),
];

/// A row of those values, and one of NULLs.
fn every_type() -> Site {
    let columns = Vec::from_iter(TYPES.iter().enumerate().map(|(n, it)| format!("c{n} {}", it.0)));
    let (columns, values) = (columns.join(", "), TYPES.map(|it| it.1).join(", "));
    let from = source(Backend::Mssql, &format!("CREATE TABLE t (id int PRIMARY KEY, {columns})"));
    from.db.exec(&format!("INSERT INTO t VALUES (1, {values}); INSERT INTO t (id) VALUES (2)"));
    from
}

#[test]
#[ignore = "needs LONGSHORE_TEST_MSSQL_URL"]
fn every_type_of_mssql_reaches_postgres() {
    let (from, site) = (every_type(), Site::new(Backend::Postgres));

    let outcome = copy(&from, &site).arg("--verify").finish().exits(0);

    assert_eq!(left_out(&outcome), [""; 0]);
    let types = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 1 ORDER BY attnum";
    assert_eq!(site.db.rows(types), TYPES.map(|it| it.2));
    assert_eq!(
        site.db.rows("SET TimeZone = UTC; SELECT * FROM t ORDER BY id"),
        [
            format!("1|{}", TYPES.map(|it| it.3).join("|")),
            format!("2{}", "|NULL".repeat(TYPES.len()))
        ]
    );
}

#[test]
#[ignore = "needs LONGSHORE_TEST_MSSQL_URL"]
fn from_mssql_to_mssql_every_type_stays_and_a_sync_finds_no_change() {
    let (from, site) = (every_type(), Site::new(Backend::Mssql));

    let outcome = copy(&from, &site).arg("--verify").finish().exits(0);

    assert_eq!(left_out(&outcome), [""; 0]);
    let types = "SELECT name, TYPE_NAME(user_type_id), max_length, precision, scale, collation_name, is_nullable
        FROM sys.columns WHERE object_id = OBJECT_ID('t') ORDER BY column_id";
    for sql in [types, "SELECT * FROM t ORDER BY id"] {
        assert_same_rows(&site.db.rows(sql), &from.db.rows(sql), sql);
    }
    let counts = copy(&from, &site).args(&["--mode", "sync"]).finish().exits(0).counts();
    assert_eq!((counts.ignored, counts.updated), (2, 0));
}

/// Two schemas, whose tables refer to each other.
fn firm() -> Site {
    let from = source(Backend::Mssql, "CREATE SCHEMA sales");
    for sql in [
        "CREATE TABLE people (id int IDENTITY(10, 5) PRIMARY KEY, name nvarchar(20) NOT NULL UNIQUE, shop varchar(600),
             points int DEFAULT 3, motto nvarchar(20) DEFAULT 'it''s', active bit NOT NULL DEFAULT 1,
             born datetime DEFAULT '2001-02-03T04:05:06', since datetime DEFAULT getutcdate(),
             token uniqueidentifier DEFAULT newid(), luck float DEFAULT rand(), twice AS points * 2 PERSISTED,
             CONSTRAINT modest CHECK (points < 100))",
        "CREATE TABLE sales.shops (code varchar(600) PRIMARY KEY, boss int NOT NULL REFERENCES people (id))",
        "CREATE TABLE sales.lines (shop varchar(600) REFERENCES sales.shops (code) ON DELETE CASCADE, n int, day date,
             PRIMARY KEY (n, shop))",
        "ALTER TABLE people ADD FOREIGN KEY (shop) REFERENCES sales.shops (code)",
        "CREATE INDEX by_day ON sales.lines (day DESC, n)",
        "CREATE VIEW roster AS SELECT name FROM people",
        "INSERT INTO people (name) VALUES ('ann'), ('bob'), ('gone'); DELETE FROM people WHERE name = 'gone';
         INSERT INTO sales.shops VALUES ('north', 10), ('south', 15), (replicate('x', 600), 10);
         UPDATE people SET shop = 'north'; INSERT INTO sales.lines VALUES ('north', 1, NULL), ('south', 1, '2020-01-01')",
    ] {
        from.db.exec(sql);
    }
    from
}

fn structure_is_carried_over(site: &Site) {
    let from = firm();

    let outcome = copy(&from, site).arg("--verify").finish().exits(0);

    let kinds = left_out(&outcome).into_iter().map(|it| it.split(' ').next().unwrap().to_owned());
    // Babelfish shows the sequence behind an identity column.
    let kinds = kinds.filter(|it| it != "sequence");
    assert_eq!(Vec::from_iter(kinds), ["check", "default", "expression", "view"], "{outcome}");
    site.db.exec("INSERT INTO people (name) VALUES ('new')");
    let new =
        "SELECT points, motto, born FROM people WHERE name = 'new' AND id >= 25 AND active = '1'
        AND since IS NOT NULL AND token IS NOT NULL";
    assert!(
        site.db.backend() == Backend::Mssql || site.db.value("SELECT max(id) FROM people") == "25"
    );
    assert_eq!(site.db.value(new), "3|it's|2001-02-03 04:05:06");
    for sql in [
        "INSERT INTO people (name) VALUES ('ann')",
        "INSERT INTO people (name) VALUES (NULL)",
        "INSERT INTO sales.lines VALUES ('north', 1, NULL)",
        "UPDATE people SET shop = 'west'",
        "UPDATE sales.shops SET boss = 1",
    ] {
        assert_refused(site, sql);
    }
    site.db.exec("DELETE FROM sales.shops WHERE code = 'south'");
    assert_eq!(site.db.rows("SELECT shop FROM sales.lines"), ["north"]);

    from.db.exec("UPDATE people SET points = 7 WHERE id = 15");
    let counts = copy(&from, site).args(&["--mode", "sync", "--verify"]).finish().exits(0).counts();
    assert_eq!((counts.inserted, counts.updated, counts.deleted), (2, 1, 1));
}

#[test]
#[ignore = "needs LONGSHORE_TEST_MSSQL_URL"]
fn the_keys_defaults_and_schemas_of_mssql_reach_postgres() {
    let site = Site::new(Backend::Postgres);

    structure_is_carried_over(&site);

    let index = site.db.value("SELECT indexdef FROM pg_indexes WHERE indexname LIKE 'by_day%'");
    assert!(index.ends_with("ON sales.lines USING btree (day DESC, n)"), "{index}");
    let far_east = "SET TimeZone = 'Asia/Tokyo'; INSERT INTO people (name) VALUES ('far')
        RETURNING since = (now() AT TIME ZONE 'UTC')::timestamp(3)";
    assert_eq!(site.db.value(far_east), "t");
}

#[test]
#[ignore = "needs LONGSHORE_TEST_MSSQL_URL"]
fn the_keys_defaults_and_schemas_of_mssql_reach_mssql() {
    let site = Site::new(Backend::Mssql);

    structure_is_carried_over(&site);

    let index = "SELECT count(*) FROM sys.indexes WHERE object_id = OBJECT_ID('sales.lines') AND name LIKE 'by_day%'";
    assert_eq!(site.db.value(index), "1");
}

#[test]
#[ignore = "needs LONGSHORE_TEST_MSSQL_URL"]
fn a_killed_copy_from_mssql_goes_on_with_what_has_changed_since() {
    for backend in [Backend::Postgres, Backend::Mssql] {
        let (from, site) = (shop(Backend::Mssql), Site::new(backend));
        copy_in_steps(&from, &site).crash_at("after:acquisition:commit:checkpoint#12");
        from.db.exec(&rows("orders", 1, |_| "101, 1, 'late'".into()));

        let outcome = copy_in_steps(&from, &site).arg("--verify").finish().exits(0);

        assert!(outcome.report().resumed_from > 0, "{outcome}");
        assert_eq!(outcome.counts().inserted, 141);
        assert_same_shop(&from, &site);
        from.db.exec("UPDATE orders SET note = 'Note 7' WHERE id = 7");
        copy(&from, &site).arg("--verify").finish().exits(4).says("id = 7");
    }
}

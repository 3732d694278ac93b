//! Every common type, through three databases and back, with kills at random.

use super::{assert_refused, copy, copy_in_steps, rows, sqlite};
use longshore_tests::{Backend, Site, assert_same_rows, seed};
use std::time::Instant;

const SCHEMA: &str = "
    CREATE TABLE things (
        id integer PRIMARY KEY AUTOINCREMENT, whole bigint, price numeric(10,2), share numeric, ratio real,
        sold boolean NOT NULL DEFAULT 0, code varchar(12) UNIQUE, short char(4), story text, picture blob,
        day date, at timestamp, alarm time, token uuid, facts json, parent integer REFERENCES things (id));
    CREATE INDEX things_by_day ON things (day DESC, price);
    CREATE TABLE shops (id integer PRIMARY KEY, boss text NOT NULL REFERENCES people (name));
    CREATE TABLE people (name text PRIMARY KEY, shop integer NOT NULL REFERENCES shops (id) ON DELETE CASCADE);
    CREATE TABLE sightings (place text, count integer);
    CREATE TABLE pairs (a integer, b text, note text DEFAULT 'it''s a \\ here', PRIMARY KEY (a, b));
    CREATE TABLE nothing_yet (id integer PRIMARY KEY);
    PRAGMA foreign_keys = OFF;
    INSERT INTO things VALUES
        (-5, -9223372036854775808, -99999999.99, 0.000001234, -1.7976931348623157e308, 1, '', 'a', '', x'',
            '0001-01-01', '1000-01-01 00:00:00', '00:00:00', '00000000-0000-0000-0000-000000000000', '[]', 150),
        (0, 9223372036854775807, 0.01, 123456789012.345, 5e-324, 0, 'a ', 'ab  ', 'tab\tline\r\n\\N \\ \"é😀', x'00ff5c4e0a',
            '9999-12-31', '9999-12-31 23:59:59.999999', '23:59:59.5', 'ffffffff-ffff-ffff-ffff-ffffffffffff',
            '{\"b\": 1.50, \"a\": 12345678901234567890123}', 0),
        (900, NULL, NULL, NULL, NULL, 0, 'a', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (901, NULL, NULL, NULL, NULL, 0, 'A', NULL, 'NULL', NULL, NULL, NULL, NULL, NULL, 'null', NULL),
        (950, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    DELETE FROM things WHERE id = 950;
    INSERT INTO people VALUES ('ann', 1), ('Ann', 2), ('ann ', 1);
    INSERT INTO shops VALUES (1, 'Ann'), (2, 'ann ');";

const TABLES: [&str; 6] = ["things", "shops", "people", "sightings", "pairs", "nothing_yet"];

fn first() -> Site {
    let things = rows("things", 150, |n| {
        format!(
            "{n}, {n} * 1000003, {n}.25, {n}.125, {n} / 7.0, {n} % 2, 'c{n}', 's{n}', 'story {n}', randomblob({n}), \
             date('2020-02-27', '+{n} days'), datetime('2021-03-27', '+{n} hours'), time({n} * 100, 'unixepoch'), \
             '0a0b0c0d-0000-4000-8000-{n:012}', '{{\"n\": {n}}}', nullif({n} + 1, 151)"
        )
    });
    let sightings =
        rows("sightings", 45, |n| format!("nullif('place {}', 'place 0'), {}", n % 4, n % 2));
    let pairs = rows("pairs", 90, |n| format!("{}, 'b{}', NULL", n / 3, n % 3));
    sqlite(&[SCHEMA, &things, &sightings, &pairs].concat())
}

/// Each value as SQLite would write it in a statement, which shows its type too.
fn contents(site: &Site, table: &str) -> Vec<String> {
    let values = site.db.value(&format!(
        "SELECT group_concat('quote(' || name || ')') FROM pragma_table_info('{table}')"
    ));
    let mut rows = site.db.rows(&format!("SELECT {values} FROM {table}"));
    rows.sort();
    rows
}

/// Kills the copy after a random share of the time that a whole one takes, until it ends.
fn copy_with_kills(from: &Site, backend: Backend, random: &mut fastrand::Rng) -> Site {
    let (into, start) = (Site::new(backend), Instant::now());
    copy_in_steps(from, &into.another()).finish().exits(0);
    let whole = start.elapsed();
    copy_in_steps(from, &into)
        .crash_at(&format!("after:acquisition:commit:checkpoint#{}", random.u32(1..20)));
    for kills in 1.. {
        let mut process = copy_in_steps(from, &into).arg("--verify").spawn();
        let end = Instant::now() + whole.mul_f64(random.f64() * f64::from(kills) / 6.0);
        longshore_tests::wait_until("it is time", || process.has_ended() || Instant::now() > end);
        let outcome = process.kill();
        if !outcome.was_killed() {
            outcome.exits(0);
            break;
        }
    }
    copy(from, &into).arg("--verify-only").finish().exits(0);
    into
}

#[test]
fn a_database_comes_back_equal_through_postgres_and_mysql_however_it_is_killed() {
    let (first, mut random) = (first(), fastrand::Rng::with_seed(seed()));

    let postgres = copy_with_kills(&first, Backend::Postgres, &mut random);
    let mysql = copy_with_kills(&postgres, Backend::Mysql, &mut random);
    let last = copy_with_kills(&mysql, Backend::Sqlite, &mut random);

    for table in TABLES {
        assert_same_rows(&contents(&last, table), &contents(&first, table), table);
        let keys = format!(
            "SELECT \"table\", \"from\", \"to\", on_delete FROM pragma_foreign_key_list('{table}')"
        );
        let primary = format!("SELECT name, pk FROM pragma_table_info('{table}')");
        for sql in [keys.replace("on_delete", "on_delete = 'CASCADE'"), primary] {
            assert_eq!(last.db.rows(&sql), first.db.rows(&sql), "{sql}");
        }
    }
    crate::assert_tables(&last, &TABLES);
    last.db.exec(
        "INSERT INTO things (code) VALUES ('new'); INSERT INTO pairs (a, b) VALUES (99, 'z')",
    );
    assert_eq!(last.db.value("SELECT id, sold FROM things WHERE code = 'new'"), "951|0");
    assert_eq!(last.db.value("SELECT note FROM pairs WHERE a = 99"), "it's a \\ here");
    assert_eq!(
        last.db.rows("SELECT name, desc FROM pragma_index_xinfo('things_by_day') WHERE key"),
        ["day|1", "price|0"]
    );
    assert_refused(&last, "INSERT INTO things (code) VALUES ('new')");
}

#[test]
fn between_two_sqlite_files_every_value_keeps_its_type_and_its_spelling() {
    let from = sqlite(
        "CREATE TABLE odd (id integer PRIMARY KEY, anything, whole integer, at datetime, \"strange\" \"x); --\");
         INSERT INTO odd VALUES (1, 7, 'seven', '2020-01-01T10:00Z', 1), (2, '7', 1.5, 1577872800, 'a'),
             (3, x'07', x'00', 'never', NULL), (4, 7.0, '', 'a' || char(0) || 'b', 2.5)",
    );
    let into = Site::new(Backend::Sqlite);

    copy(&from, &into).arg("--verify").finish().exits(0);

    assert_eq!(contents(&into, "odd"), contents(&from, "odd"));
}

#[test]
fn a_sqlite_column_of_another_type_changes_no_value_in_silence() {
    let from = sqlite(
        "CREATE TABLE t (id integer PRIMARY KEY, code text); INSERT INTO t VALUES (1, '007'), (2, 'x')",
    );
    let into = sqlite("CREATE TABLE t (id integer PRIMARY KEY, code string)");

    copy(&from, &into).finish().exits(4);

    assert_eq!(
        (super::rejects(&into), contents(&into, "t")),
        (vec!["t|id = 1|code".into()], vec!["2|'x'".into()])
    );
}

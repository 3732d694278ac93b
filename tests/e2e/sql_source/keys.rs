//! Keys of every kind, and those that cannot tell the rows apart.

use super::*;
use crate::{after_checkpoint, assert_numbered};

from_each_source!(
    a_composite_key_resumes,
    a_key_of_any_type_resumes,
    a_repeated_key_is_refused,
    a_key_that_holds_null_is_refused,
    a_key_spoiled_between_attempts_is_refused,
    keys_that_the_collation_takes_for_equal_are_refused,
);

/// A site that loads `id` and `note`, and orders them by the columns `a` and `b`.
fn target_by(origin: &Origin, key: &str) -> Site {
    let source = origin.source(&format!("{STRAIGHT}\n{key}"));
    target(&format!("format.ignore_fields = ['a', 'b']\n{source}"))
}

pub fn a_composite_key_resumes(origin: Origin) {
    origin.exec("CREATE TABLE $T (id integer, note varchar(40), b varchar(9), a integer, PRIMARY KEY (a, b))");
    origin.insert((1..=ROWS).map(|id| format!("{id}, 'note {id}', 'o''{}', {}", id / 7, id % 7)));
    let site = target_by(&origin, "");
    site.attempt().crash_at(&after_checkpoint(3));
    site.attempt().crash_at(&after_checkpoint(3));

    assert_eq!(site.run().exits(0).report().resumed_from, 6000);

    assert_numbered(&site, ROWS);
}

fn a_key_of_any_type_resumes(origin: Origin) {
    // Each type, and an expression of `id` whose values lie close together in it.
    let kinds: &[(&str, &str)] = match origin.backend() {
        Some(Backend::Sqlite) => &[
            ("", "CASE id % 3 WHEN 0 THEN id WHEN 1 THEN id + 0.1 ELSE CAST(id AS text) END"),
            ("real", "1 + id * 3e-16"),
            ("blob", "CAST(id AS blob)"),
            ("text", "CAST(x'ff' AS text) || id"),
            ("text COLLATE NOCASE", "char(65 + id % 2 * 32) || id"),
        ],
        Some(Backend::Postgres) => &[
            ("numeric(38, 10)", "1e27 + id * 1e-10"),
            ("real", "1 + id * 2e-7"),
            ("timestamptz", "'1800-01-01'::timestamptz + id * interval '1 microsecond'"),
            ("uuid", "md5(id::text)::uuid"),
            ("bytea", "int4send(id)"),
            ("char(9)", "id"),
            ("money", "id / 100.0"),
        ],
        Some(Backend::Mysql) => &[
            ("decimal(65, 10)", "1000000000000000000000000000000000000000 + id * 0.0000000001"),
            ("bigint unsigned", "18446744073709551615 - id"),
            ("float", "1 + id * 2e-7"),
            ("timestamp(6) NULL", "'2026-01-01' + INTERVAL id MICROSECOND"),
            ("varbinary(4)", "unhex(hex(id + 60000))"),
            ("varchar(9) CHARACTER SET latin1", "concat(elt(1 + id % 4, 'a', 'Ö', 'B', 'z'), id)"),
        ],
        _ => &[
            (
                "decimal(38, 10)",
                "CAST(CONCAT('1000000000000000000000000000.', 1000000000 + id) AS decimal(38, 10))",
            ),
            ("money", "CAST(CONCAT('900000000000000.', 1000 + id) AS money)"),
            ("datetime", "DATEADD(millisecond, id * 10 + 3, CAST('2001-02-13' AS datetime))"),
            ("datetime2", "DATEADD(millisecond, id, CAST('2001-02-13' AS datetime2))"),
            ("date", "DATEADD(day, id, CAST('2001-02-13' AS date))"),
            ("uniqueidentifier", "NEWID()"),
            ("varbinary(4)", "CAST(id AS varbinary(4))"),
            ("varchar(9)", "CONCAT('é-', id)"),
            ("nvarchar(9)", "CONCAT(N'Ж', id)"),
        ],
    };
    for (kind, value) in kinds {
        println!("{kind}");
        origin.exec(&format!("CREATE TABLE $T (id integer, note varchar(40), a {kind})"));
        origin.insert((1..=4000).map(|id| format!("{id}, 'note {id}', NULL")));
        origin.exec(&format!("UPDATE $T SET a = {value}"));
        let site = target_by(&origin, "key = 'a'");
        site.attempt().crash_at(&after_checkpoint(3));
        // A restart that fell back to counting from the start would refuse this.
        let first = match origin.backend() {
            Some(_) => "SELECT id FROM (SELECT id FROM $T ORDER BY a LIMIT 1) AS lowest",
            _ => "SELECT TOP 1 id FROM $T ORDER BY a",
        };
        origin.exec(&format!("DELETE FROM $T WHERE id = ({first})"));

        site.run().exits(0);

        assert_numbered(&site, 4000);
        origin.exec("DROP TABLE $T");
    }
}

/// Numbered rows with no constraint, whose key `(a, b)` is `(0, id)`.
fn unconstrained(origin: &Origin) -> Site {
    origin.exec("CREATE TABLE $T (id integer, note varchar(40), a integer, b integer)");
    origin.insert((1..=ROWS).map(|id| format!("{id}, 'note {id}', 0, {id}")));
    target_by(origin, "key = ['a', 'b']")
}

#[track_caller]
fn assert_refused(site: &Site, why: &str) {
    assert_eq!(site.run().says(why).report().state, "refused");
    assert_eq!(site.db.count("t"), 0);
}

fn a_repeated_key_is_refused(origin: Origin) {
    let site = unconstrained(&origin);
    origin.exec("INSERT INTO $T VALUES (0, 'again', 0, 7777)");

    assert_refused(&site, "(a, b) is not unique: several rows have (0, 7777)");
}

fn a_key_that_holds_null_is_refused(origin: Origin) {
    let site = unconstrained(&origin);
    origin.exec("INSERT INTO $T VALUES (0, 'keyless', 1, NULL)");

    assert_refused(&site, "(a, b) holds NULL");
}

fn a_key_spoiled_between_attempts_is_refused(origin: Origin) {
    let site = unconstrained(&origin);
    site.attempt().crash_at(&after_checkpoint(5));
    for (rows, why) in [
        ("VALUES (0, '', NULL, 1)", "holds NULL"),
        ("VALUES (0, '', 0, NULL)", "holds NULL"),
        ("VALUES (0, '', 0, 7777)", "not unique"),
        // The position's own key is among these, and is the only one that is not behind it.
        (
            &format!("SELECT 0, note, a, b FROM $T WHERE id <= {}", last_edge_before(5000)),
            "not unique",
        ),
        ("VALUES (0, '', 1, NULL)", "holds NULL"),
    ] {
        origin.exec(&format!("INSERT INTO $T {rows}"));
        assert_refused(&site, why);
        origin.exec("DELETE FROM $T WHERE id = 0");
    }

    site.run().exits(0);
    assert_numbered(&site, ROWS);
}

/// The last row of [`unconstrained`] that ends one of the module's blocks before `row`. A block
/// ends at 64 KiB, counting 9 bytes for an integer, and 5 beside a text.
fn last_edge_before(row: u64) -> u64 {
    let (mut edge, mut size) = (0, 0);
    for id in 1..row {
        size += 3 * 9 + 5 + format!("note {id}").len();
        if size >= 64 << 10 {
            (edge, size) = (id, 0);
        }
    }
    edge
}

fn keys_that_the_collation_takes_for_equal_are_refused(origin: Origin) {
    let collation = match origin.backend() {
        Some(Backend::Sqlite) => "NOCASE",
        Some(Backend::Postgres) => {
            origin.exec(
                "CREATE COLLATION caseless \
                 (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
            );
            "caseless"
        }
        Some(Backend::Mysql) => "utf8mb4_general_ci",
        _ => "Latin1_General_CI_AS",
    };
    origin.exec(&format!("CREATE TABLE $T (id integer, note varchar(9) COLLATE {collation})"));
    origin.exec("INSERT INTO $T VALUES (1, 'abc'), (2, 'ABC')");

    assert_refused(&target(&origin.source(&format!("{SCROLL}\nkey = 'note'"))), "not unique");
}

#[test]
fn a_primary_key_that_does_not_hold_is_refused() {
    let (sqlite, postgres) = (Origin::sqlite(), Origin::postgres());
    sqlite.exec(
        "CREATE TABLE $T (id integer, note text COLLATE NOCASE, PRIMARY KEY (note COLLATE BINARY));
         INSERT INTO $T VALUES (1, 'a'), (2, 'A')",
    );
    postgres.numbered(3);
    postgres.exec("CREATE TABLE child () INHERITS ($T); INSERT INTO child VALUES (2, 'again')");

    for origin in [sqlite, postgres] {
        assert_refused(&target(&origin.source(SCROLL)), "not unique");
    }
}

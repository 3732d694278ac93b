//! Copying from ODBC.

use super::{assert_refused, assert_same_shop, shop};
use crate::sql_source::origin::odbc_url;
use longshore_tests::{Backend, Site};

#[test]
fn a_copy_through_a_driver_has_the_keys_and_every_value_and_resumes() {
    for backend in [Backend::Sqlite, Backend::Postgres] {
        let (from, site) = (shop(backend), Site::new(Backend::Postgres));
        let (long, whole) = ("é😀".repeat(40_000), from.db.pick("integer", "bigint", ""));
        let (bytes, blob) = from.db.pick(("blob", "x'00ff'"), ("bytea", "'\\x00ff'"), ("", ""));
        from.db.exec(&format!(
            "CREATE TABLE odd_one (a {whole}, b varchar, price numeric, at timestamp, body {bytes}, sold boolean DEFAULT true, PRIMARY KEY (a, price));
             CREATE TABLE oddxone (other integer); CREATE VIEW seen AS SELECT 1 AS one;
             INSERT INTO odd_one VALUES (9007199254740993, '{long}', 0.000000123456789, '2020-01-02 03:04:05.678', {blob}, false)"
        ));
        let (url, into) = (odbc_url(&from.db), site.db.url());
        let copy = || {
            site.command(&[
                "copy",
                "--json",
                "--from",
                &url,
                "--into",
                &into,
                "--verify",
                "--set",
                "checkpoint.rows=10",
            ])
        };
        copy().crash_at("after:acquisition:commit:checkpoint#5");

        let outcome = copy().finish().exits(0).says("ODBC gives no snapshot");

        assert_eq!(
            (outcome.report().resumed_from, super::left_out(&outcome)),
            (21, vec!["view seen".into()])
        );
        assert_same_shop(&from, &site);
        let expected =
            format!("9007199254740993|{long}|0.000000123456789|2020-01-02 03:04:05.678|00ff|f");
        assert!(
            site.db.value(
                "SELECT a, b, price, at, encode(body, 'hex'), sold::text::char FROM odd_one"
            ) == expected
        );
        for sql in [
            "orders VALUES (1, 1, '')",
            "orders VALUES (500, 77, '')",
            "customers VALUES (50, 'name 1')",
        ] {
            assert_refused(&site, &format!("INSERT INTO {sql}"));
        }
    }
}

#[test]
fn no_row_comes_twice_and_no_index_changes_its_meaning() {
    let common = "CREATE TABLE t (a integer, b integer); CREATE UNIQUE INDEX few ON t (a) WHERE b > 0; INSERT INTO t VALUES (1, 0), (1, 0);";
    let postgres = "CREATE TABLE heir () INHERITS (t); INSERT INTO heir VALUES (5, 5);
        CREATE TABLE parted (n int) PARTITION BY LIST (n); CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO parted VALUES (1)";
    for (backend, more, rows) in [(Backend::Sqlite, "", 2), (Backend::Postgres, postgres, 4)] {
        let (from, site) =
            (super::source(backend, &[common, more].concat()), Site::new(Backend::Sqlite));

        let outcome = site
            .command(&["copy", "--json", "--from", &odbc_url(&from.db), "--into", &site.db.url()])
            .finish()
            .exits(0);

        assert_eq!(outcome.counts().inserted, rows);
        assert!(super::left_out(&outcome)[0].ends_with("t.few"), "{outcome}");
    }
}

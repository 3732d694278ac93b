//! Passwords, mistakes, what a dropped job may reach, and a system without ODBC.

use super::*;
use crate::{after_checkpoint, assert_numbered};
use longshore_tests::Cluster;

#[test]
fn a_password_reaches_no_file_and_no_output() {
    const PASSWORD: &str = "open;sesame";
    let cluster = Cluster::private();
    cluster.authenticate("host all reader 127.0.0.1/32 scram-sha-256");
    let origin = Origin::at(Site::on(&cluster)).through_odbc();
    origin.numbered(ROWS);
    origin.exec(&format!(
        "CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT ON $T TO reader"
    ));
    let url = origin.url().replace("UID=postgres", "UID=reader;PWD={${env:SECRET}}");
    let site = target(&origin.source(&format!("url = '{url}'\n{SCROLL}")));
    let run = |secret: &str| site.attempt().env("SECRET", secret);

    let outcomes = [
        run("wrong-sesame").finish().exits(8).says("password authentication failed"),
        run("a}sesame").finish().exits(8).says("goes in braces"),
        run(PASSWORD).crash_at(&after_checkpoint(5)),
        site.command(&["log", "job"]).finish().exits(0),
        run(PASSWORD).finish().exits(0),
    ];

    assert!(outcomes.iter().all(|outcome| !outcome.mentions("sesame")));
    for (path, bytes) in site.files() {
        assert!(!String::from_utf8_lossy(&bytes).contains("sesame"), "{}", path.display());
    }
    assert_numbered(&site, ROWS);
}

#[test]
fn a_mistake_is_refused_and_a_query_cannot_write() {
    let origin = Origin::sqlite().through_odbc();
    origin.numbered(3);
    for (keys, message) in [
        ("url = 'postgres://db/shop'", "odbc: and a connection string"),
        ("url = 'odbc:UID=me'", "neither a DSN nor a Driver"),
        ("url = 'odbc:DSN=nowhere'", "Data source name not found"),
        ("table = 'nothing'", "no such table"),
        ("tabel = 's'", "did you mean `table`"),
        ("catalog = 'columns'", "needs a `table`"),
        ("query = 'DELETE FROM s'", "syntax error"),
    ] {
        target(&origin.source(keys)).run().exits(8).says(message);
    }
    assert_eq!(origin.site().db.count("s"), 3);
}

#[test]
fn a_dropped_job_reads_only_a_data_source_that_is_listed() {
    let origin = Origin::sqlite().through_odbc();
    origin.numbered(3);
    let site = target("");
    let entry = format!("Driver = SQLite3\nDatabase = {}\n", origin.site().db.name());
    site.write("odbc.ini", format!("[erp]\n{entry}[payroll]\n{entry}"));
    site.configure("allow.data_sources = ['erp']");
    let _daemon = site.daemon().env("ODBCINI", site.path("odbc.ini")).ready();

    for (name, url, message) in [
        ("own", &*origin.url(), "and nothing more"),
        ("more", "odbc:DSN=erp;Database=other.db", "and nothing more"),
        ("other", "odbc:DSN=payroll", "`allow.data_sources`"),
    ] {
        site.drop_job(name, &origin.source(&format!("url = '{url}'")));
        let error = site.failed(name).error.unwrap();
        assert!(error.contains(message), "{error}");
    }
    site.drop_job("listed", &origin.source("url = 'odbc:DSN=erp'"));

    site.done("listed");
    assert_numbered(&site, 3);
}

#[test]
fn without_a_driver_manager_only_an_odbc_source_fails() {
    let origin = Origin::sqlite().through_odbc();
    let site = target(&origin.source(""));
    // The loader finds this first, and cannot use it.
    site.write("lib/libodbc.so.2", "");
    let run = || site.attempt().env("LD_LIBRARY_PATH", site.path("lib")).finish();

    run().exits(8).says("install unixODBC");

    site.write("in.csv", "id,note\n1,note 1\n");
    site.job("");
    run().exits(0);
    assert_numbered(&site, 1);
}

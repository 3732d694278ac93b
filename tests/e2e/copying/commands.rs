//! A copy as a job: its file, its check, and the service.

use super::{assert_same_shop, copy, shop};
use longshore_tests::{Backend, Site};

#[test]
fn the_printed_job_does_the_same_and_has_no_password() {
    let (from, site) = (shop(Backend::Postgres), Site::new(Backend::Sqlite));
    let url = from.db.url().replace("postgres@", "postgres:hunter2hunter2@");
    let command = || {
        site.command(&[
            "copy",
            "--from",
            &url,
            "--into",
            &site.db.url(),
            "--exclude",
            "VISITS",
            "--verify",
        ])
    };
    let printed = command().arg("--print-job").finish().exits(0);
    assert!(!printed.mentions("hunter2"), "{printed}");
    site.write("copy.toml", &printed.stdout);

    site.command(&["check", "copy.toml"])
        .finish()
        .exits(0)
        .says("CREATE TABLE \"main\".\"orders\"");
    command().arg("--check").finish().exits(0).says("\"note\" varchar(20)");
    assert_eq!(site.db.tables(), [""; 0]);
    site.command(&["run", "copy.toml"])
        .finish()
        .exits(0)
        .says("equal to the source: 2 of 2 tables, with 110 rows");

    crate::assert_tables(&site, &["customers", "orders"]);
    command().args(&["--mode", "sync"]).finish().exits(0);
    let name = format!("copy_{}", from.db.name());
    site.command(&["status", &name]).finish().exits(0).says("finished");
    site.command(&["status", "--database", &site.db.url(), &name])
        .finish()
        .exits(0)
        .says("read 110");
    let has_password = |bytes: &Vec<u8>| bytes.windows(7).any(|it| it == b"hunter2");
    assert!(!site.files().values().any(has_password));
}

#[test]
fn a_mistake_in_the_command_is_refused_with_its_cause() {
    let (from, site) = (shop(Backend::Sqlite), Site::new(Backend::Postgres));
    let cases: [(&[&str], _); 5] = [
        (&["--tables", "order"], "order fits no table"),
        (&["--exclude", "vists"], "vists fits no table"),
        (&["--exclude", "*"], "has no table to copy"),
        (&["--tables", "[a"], "[a"),
        (&["--dry-run"], "--check"),
    ];
    for (flags, message) in cases {
        copy(&from, &site).args(flags).finish().exits(8).says(message);
    }
    copy(&site, &site).finish().exits(8).says("the source is the target");
    site.command(&["copy", "--from", "sqlite:gone.db", "--into", &site.db.url()])
        .finish()
        .exits(8)
        .says("gone.db");

    assert_eq!(site.db.tables(), [""; 0]);
}

#[test]
fn the_tables_go_to_the_schema_that_is_named() {
    let (from, site) = (shop(Backend::Sqlite), Site::new(Backend::Postgres));

    copy(&from, &site).args(&["--schema", "Legacy", "--verify"]).finish().exits(0);

    assert_eq!(site.db.count("legacy.orders"), 100);
}

#[test]
fn the_service_runs_a_dropped_copy_within_its_limits() {
    let (from, site) = (shop(Backend::Sqlite), Site::new(Backend::Sqlite));
    std::fs::copy(from.db.name(), site.path("old.db")).unwrap();
    site.configure("");
    let service = site.serve();
    let job = |url: &str| {
        format!("[copy]\nurl = '{url}'\nverify = true\n[database]\nurl = '{}'\n", site.db.url())
    };

    site.drop_file("outside.toml", job(&from.db.url()));
    site.drop_file("driver.toml", job("odbc:Driver=/tmp/any.so"));
    site.drop_file("inside.toml", job(&format!("sqlite:{}", site.path("old.db").display())));

    assert!(site.failed("outside").error.unwrap().contains("root"));
    assert!(site.failed("driver").error.unwrap().contains("DSN"));
    assert_eq!(site.done("inside").counts.inserted, 140);
    assert_same_shop(&from, &site);
    service.terminate().exits(0);
}

#[test]
fn a_broken_key_is_not_forgotten_by_a_crash_and_its_values_stay_out_of_the_services_log() {
    let from = super::sqlite(
        "PRAGMA foreign_keys = OFF; CREATE TABLE t (id text PRIMARY KEY, up text REFERENCES t); INSERT INTO t VALUES ('a', 'private')",
    );
    let site = Site::new(Backend::Sqlite);
    copy(&from, &site).crash_at("after:cleanup:commit:cleanup");
    copy(&from, &site).finish().exits(4).says("broken key");

    let site = site.another();
    std::fs::copy(from.db.name(), site.path("old.db")).unwrap();
    site.configure("");
    let service = site.serve();
    let (old, new) = (site.path("old.db"), site.db.url());
    site.drop_file(
        "job.toml",
        format!("copy.url = 'sqlite:{}'\ndatabase.url = '{new}'", old.display()),
    );
    site.done("job");
    let log = service.terminate().exits(0).says("keys are broken");
    assert!(!log.mentions("private"), "{log}");
}

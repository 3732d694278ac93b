//! Named connections, what a dropped job may reach, passwords and certificates.

use super::*;
use crate::{after_checkpoint, assert_numbered};
use longshore_tests::Cluster;

const PASSWORD: &str = "opensesame";

from_each_source!(a_dropped_job_reads_a_named_connection_and_no_url_that_is_not_allowed);

fn a_dropped_job_reads_a_named_connection_and_no_url_that_is_not_allowed(origin: Origin) {
    origin.numbered(3);
    let site = target("");
    let (db, url) = (site.db.url(), origin.url());
    site.configure(&format!("connections = {{ db.url = '{db}', origin.url = '{url}' }}"));
    let _daemon = site.serve();

    site.drop_job("own", &origin.source(""));
    site.drop_job("named", &origin.source("connection = 'origin'"));

    let error = site.failed("own").error.unwrap();
    assert!(error.contains("`roots`") || error.contains("`allow.hosts`"), "{error}");
    site.done("named");
    assert_numbered(&site, 3);
}

/// A server on which the role `reader` needs [`PASSWORD`], and that role's URL without it.
fn guarded() -> (Origin, String) {
    let cluster = Cluster::private();
    cluster.authenticate("host all reader 127.0.0.1/32 scram-sha-256");
    let origin = Origin::at(Site::on(&cluster));
    origin.numbered(ROWS);
    origin.exec(&format!(
        "CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT ON $T TO reader"
    ));
    let url = origin.url().replace("postgres@", "reader@");
    (origin, url)
}

#[test]
fn a_dropped_job_reaches_an_allowed_host_but_not_with_the_services_password() {
    let (origin, url) = guarded();
    let site = target("");
    site.configure(&format!("allow.hosts = ['{}']", origin.server()));
    let _daemon = site.daemon().env("PGPASSWORD", PASSWORD).ready();
    let ado = "Server=127.0.0.1,1;UID=me;PWD=opensesame";

    site.drop_job("ado", &origin.source(&format!("url = '{ado}'")));
    site.drop_job("ambient", &origin.source(&format!("url = '{url}'")));
    site.drop_job("own", &origin.source(&format!("url = '{url}?password={PASSWORD}'")));

    let error = site.failed("ado").error.unwrap();
    assert!(error.contains("the server 127.0.0.1:1 ") && !error.contains(PASSWORD), "{error}");
    assert!(site.failed("ambient").error.unwrap().contains("password missing"));
    site.done("own");
    assert_numbered(&site, ROWS);
}

#[test]
fn a_dropped_jobs_sqlite_query_reaches_no_other_file() {
    let (origin, private) = (Origin::sqlite(), Origin::sqlite());
    private.numbered(3);
    let site = target("");
    let roots = format!("roots = ['.', '{}']", origin.site().folder().display());
    site.configure(&roots);
    let _daemon = site.serve();
    let (attach, made) =
        (format!("ATTACH '{}' AS p", private.site().db.name()), site.path("made.db"));

    for (n, query) in [
        format!("{attach}; SELECT * FROM p.s"),
        format!("SELECT 1 AS id); {attach}; SELECT * FROM (SELECT * FROM p.s"),
        format!("VACUUM INTO '{}'", made.display()),
    ]
    .iter()
    .enumerate()
    {
        site.drop_job(&format!("job{n}"), &origin.source(&format!("query = \"{query}\"")));
        let error = site.failed(&format!("job{n}")).error.unwrap();
        assert!(error.contains("cannot read the query"), "{error}");
    }

    assert!(site.db.count("t") == 0 && !made.exists());
}

#[test]
fn a_sources_password_reaches_no_file_and_no_output() {
    let (origin, url) = guarded();
    let url = url.replace("reader@", "reader:${SECRET}@");
    let site = target(&origin.source(&format!("url = '{url}'\n{SCROLL}")));
    let run = |secret: &str| site.attempt().args(&["-u", &format!("SECRET={secret}")]);

    let outcomes = [
        run(&format!("{PASSWORD}-wrong")).finish().says("password authentication failed"),
        run(PASSWORD).crash_at(&after_checkpoint(5)),
        site.command(&["log", "job"]).finish().exits(0),
        run(PASSWORD).finish().exits(0),
    ];

    assert!(outcomes.iter().all(|outcome| !outcome.mentions(PASSWORD)));
    for (path, bytes) in site.files() {
        assert!(!String::from_utf8_lossy(&bytes).contains(PASSWORD), "{}", path.display());
    }
    assert_numbered(&site, ROWS);
}

#[test]
#[ignore = "needs LONGSHORE_TEST_MSSQL_URL"]
fn mssql_refuses_a_wrong_password_and_a_wrong_certificate() {
    let origin = Origin::mssql();
    origin.numbered(3);
    let url = origin.url();
    let (plain, parameters) = url.split_once('?').unwrap_or((&url, ""));
    let refusal = |url: String| {
        let outcome = target(&origin.source(&format!("url = '{url}'"))).run();
        assert!(outcome.report().state == "refused" && !outcome.mentions(PASSWORD), "{outcome}");
        outcome
    };

    refusal(format!("{plain}?{parameters}&password={PASSWORD}"))
        .says("Check the URL, the password");
    let outcome = refusal(format!("{plain}?host_name_in_certificate=wrong.invalid"));
    let reasons = ["certificate was rejected", "does not offer encryption"];
    assert!(reasons.iter().any(|reason| outcome.mentions(reason)), "{outcome}");
}

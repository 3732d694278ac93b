//! What a job of the service's may reach.

use super::{assert_hidden, csv, site};
use crate::assert_numbered;
use longshore_tests::{Bucket, Manner, Site, Store, WebServer};

in_store!(Minio: the_services_key_serves_only_the_folders_that_are_allowed);

#[track_caller]
fn assert_refused(site: &Site, name: &str, keys: &str, words: &str) {
    site.drop_job(name, keys);
    let error = site.failed(name).error.unwrap();
    assert!(error.contains(words), "{keys}: {error}");
}

fn the_services_key_serves_only_the_folders_that_are_allowed(site: Site, bucket: Bucket) {
    for key in ["in/a.csv", "inner/a.csv"] {
        bucket.put(key, csv(1..=2));
    }
    site.configure(&format!(
        "allow.stores = ['{}']\nallow.hosts = ['{}']",
        bucket.url("in"),
        bucket.name
    ));
    let service = bucket.reached_by(site.daemon()).ready();
    let path = |key| format!("source.path = '{}'\n", bucket.url(key));
    let archive = |key| format!("source.archive_dir = '{}'\n", bucket.url(key));

    for (number, keys) in [
        path("inner/a.csv"),
        path("in*/a.csv"),
        path("**"),
        path("inner/a.csv") + "source.module = 'object'\nsource.anonymous = true",
        path("in/a.csv") + &archive("inner"),
        format!("source.path = '${{U}}'\nvariables.U = '{}'", bucket.url("inner/a.csv")),
    ]
    .iter()
    .enumerate()
    {
        assert_refused(&site, &format!("job{number}"), keys, "`allow.stores`");
    }
    site.write("job.toml", site.service_job(""));
    let submit = |key| {
        site.command(&["submit", "job.toml", "--wait", "--source", &bucket.url(key)]).finish()
    };
    submit("inner/a.csv").exits(8).says("`allow.stores`");
    assert_eq!(bucket.take_sent(), 0);

    submit("in/a.csv").exits(0);
    bucket.put("in/b.csv", csv(3..=3));
    site.drop_job("good", &(path("in/b.csv") + &archive("in/done")));
    site.done("good");

    assert_numbered(&site, 3);
    assert_eq!(bucket.keys(), ["in/a.csv", "in/done/b.csv", "inner/a.csv"]);
    assert_hidden(Store::SECRET, &site, &[service.terminate()], &[]);
}

#[test]
fn by_default_no_bucket_and_no_server_is_allowed() {
    let (site, server) = (site(), WebServer::new(Manner::Ranges, csv(1..=1)));
    let url = server.url("");
    let _service = WebServer::trusted_by(&[&server], site.daemon())
        .env("AWS_ENDPOINT_URL", &url)
        .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", &url)
        .env("STORAGE_EMULATOR_HOST", &url)
        .env(
            "AZURE_STORAGE_CONNECTION_STRING",
            format!("AccountKey={};BlobEndpoint={url}", Store::SECRET),
        )
        .ready();

    for scheme in ["s3", "gs", "az"] {
        assert_refused(
            &site,
            scheme,
            &format!("source.path = '{scheme}://b/a.csv'"),
            "`allow.stores`",
        );
    }
    assert_refused(&site, "web", &format!("source.path = '{url}a.csv'"), "`allow.hosts`");

    assert_eq!(server.requests(), [""; 0]);
}

#[test]
fn a_redirect_leads_only_to_a_server_that_is_allowed() {
    let [allowed, other] = [(); 2].map(|()| WebServer::new(Manner::Ranges, csv(1..=2)));
    let (site, first) = (site(), WebServer::new(Manner::RedirectTo(other.url("a.csv")), ""));
    site.configure(&format!("allow.hosts = ['{}', '{}']", first.address(), allowed.address()));
    let _service = WebServer::trusted_by(&[&first, &allowed, &other], site.daemon()).ready();
    let keys =
        |isolate| format!("source.path = '{}'\nsource.isolate = {isolate}", first.url("a.csv"));

    assert_refused(&site, "here", &keys(false), "`allow.hosts`");
    assert_refused(&site, "isolated", &keys(true), "`allow.hosts`");
    first.behave(Manner::RedirectTo(allowed.url("a.csv")));
    site.drop_job("good", &keys(true));
    site.done("good");

    assert_numbered(&site, 2);
    assert_eq!(other.requests(), [""; 0]);
}

#[test]
fn the_service_stores_no_signature() {
    let (site, server) = (site(), WebServer::new(Manner::Ranges, csv(1..=2)));
    site.configure(&format!("allow.hosts = ['{}']", server.address()));
    let service = WebServer::trusted_by(&[&server], site.daemon()).ready();
    let url = server.url("a.csv?sig=hush-hush");
    let submit = |path: &str, flags: &[&str]| {
        site.write("job.toml", site.service_job(&format!("source.path = '{path}'")));
        site.command(&["submit", "job.toml", "--wait"]).args(flags).finish()
    };

    let outcomes = [
        submit("in.csv", &["--source", &url]).exits(8).says("would have to store"),
        submit("${U}", &["-u", &format!("U={url}")]).exits(8).says("would have to store"),
        submit(&server.url("a.csv?${Q}"), &["-u", "Q=sig=hush-hush"])
            .exits(8)
            .says("would have to store"),
        submit(&url, &[]).exits(0),
        submit("${AT}/a.csv?sig=hush-hush", &["-u", &format!("AT=https://{}", server.address())])
            .exits(0),
        service.terminate(),
    ];

    assert_numbered(&site, 2);
    assert_hidden("hush-hush", &site, &outcomes, &["job.toml"]);
}

#[test]
fn a_store_in_the_configuration_is_a_bucket_or_a_folder() {
    let site = site();
    for entry in ["https://127.0.0.1/in", "s3://b/in/*", "b"] {
        site.configure(&format!("allow.stores = ['{entry}']"));
        site.daemon().finish().exits(8).says("each of `stores` is a bucket or a folder");
    }
}

//! What a module declares holds for it as for a bundled one. `courier` checks nothing itself, and
//! connects to nothing.

use super::with_plugins;
use longshore_tests::{Backend, Site};
use std::os::unix::fs::symlink;

const OUTSIDE: &str = "outside the folders that the service lets jobs use";

fn site() -> Site {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (id integer, note text)");
    site.build_module("courier", "tests/modules/courier.c", &[]);
    site
}

fn keys(options: &str) -> String {
    format!("format.type = 'jsonl'\n[source]\nmodule = 'courier'\n{options}")
}

/// Has a service with this `[allow]` refuse each of `refused` in the given words, and load each of
/// `admitted`. Jobs may use the folder `drop` alone.
#[track_caller]
fn assert_confined(allow: &str, refused: &[(&str, &str)], admitted: &[&str]) {
    let site = site();
    site.configure(&format!(
        "plugin_dirs = ['plugins']\nroots = ['drop']\n[allow]\nmodules = ['courier']\n{allow}"
    ));
    site.write("private/in.csv", "");
    symlink("../private", site.path("drop/link")).unwrap();
    let _daemon = site.serve();

    for (n, (options, words)) in refused.iter().enumerate() {
        site.drop_job(&format!("refused{n}"), &keys(options));
        let report = site.failed(&format!("refused{n}"));
        assert!(report.error.as_ref().is_some_and(|it| it.contains(words)), "{report:?}");
        assert_eq!(report.state, "refused");
    }
    for (n, options) in admitted.iter().enumerate() {
        site.drop_job(&format!("admitted{n}"), &keys(options));
        site.done(&format!("admitted{n}"));
    }
    assert_eq!(site.db.rows("SELECT id FROM t").len(), admitted.len());
}

#[test]
fn its_paths_are_held_to_the_roots() {
    let refused = [
        "inbox = '../private/in.csv'",
        "inbox = 'link/*.csv'",
        "inbox = '*/../../private/in.csv'",
        "extras = ['in.csv', 'link/in.csv']",
        "store = 'sqlite:../private/a.db'",
    ];
    assert_confined("", &refused.map(|it| (it, OUTSIDE)), &["inbox = '*/../a*'\nextras = ['b']"]);
}

#[test]
fn its_servers_are_held_to_allow_hosts() {
    let refused = [
        ("broker = 'other.invalid:1'", "the server other.invalid:1 (`allow.hosts`"),
        ("broker = 'any.invalid,one.invalid:2'", "the server one.invalid:2"),
        ("broker = 'one.invalid'", "the server one.invalid ("),
        ("endpoint = 'http://any.invalid@one.invalid/'", "the server one.invalid:80"),
        ("endpoint = 'Server=other.invalid'", "cannot tell which server"),
        (
            "endpoint = 'postgres://any.invalid/db?host=other.invalid&user=u'",
            "the server other.invalid",
        ),
        ("store = 'postgres://u@other.invalid/db'", "the server other.invalid:5432"),
    ];
    let admitted = [
        "broker = ['any.invalid:9', 'one.invalid:443']\nendpoint = 'https://u@one.invalid/x'",
        "store = 'postgres://u@any.invalid/db'",
    ];
    assert_confined("hosts = ['any.invalid', 'one.invalid:443']", &refused, &admitted);
}

#[test]
fn its_commands_need_allow_commands() {
    let refused = ["filter = 'cat'", "command = 'cat'"].map(|it| (it, "`allow.commands`"));
    assert_confined("", &refused, &[]);
    assert_confined("commands = true", &[], &["filter = 'cat'"]);
}

#[test]
fn variables_stay_values_in_its_query_and_its_command() {
    let site = site();
    site.job(&keys(
        "store = 'sqlite:other.db'\nselect = \"SELECT '${V}'\"\nfilter = \"grep '${V}'\"\nother = '${V}'",
    ));

    with_plugins(site.attempt()).args(&["-u", "V=it's"]).finish().exits(0);

    let got: serde_json::Value = site.db.rows("SELECT note FROM t")[0].parse().unwrap();
    assert_eq!(
        [&got["select"], &got["filter"], &got["other"]],
        ["SELECT 'it''s'", r"grep 'it'\''s'", "it's"]
    );
}

#[test]
fn its_traits_and_its_database_are_checked_against_the_job() {
    let site = site();
    for (options, words) in [
        ("tail = true", "a source that never ends needs"),
        ("alone = true\nisolate = false", "this module is always isolated"),
        ("store = 'sqlite:other.db'\nisolate = false", "a SQLite source is always isolated"),
        ("store = 'sqlite:test.db'", "cannot be the job's own database"),
    ] {
        site.job(&keys(options));
        with_plugins(site.attempt()).finish().exits(8).says(words);
    }

    // It answers for itself, so this name has no meaning of its own.
    site.job(&keys("follow = true"));
    with_plugins(site.attempt()).finish().exits(0);
}

#[test]
fn an_import_makes_its_location_absolute() {
    let site = site();
    let import = ["import", "x.jsonl", "--into", &site.db.url(), "--table", "t"];
    let options = ["--set=source.module=courier", "--set=source.inbox=mail"];

    with_plugins(site.command(&import).args(&options)).finish().exits(0);

    let got: serde_json::Value = site.db.rows("SELECT note FROM t")[0].parse().unwrap();
    assert_eq!(got["inbox"], site.path("mail").to_str().unwrap());
}

//! Which route a load takes, and how the summary and `check` name it.

use super::set_up;
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(a_small_load_goes_direct_unless_that_would_break_a_promise);

fn a_small_load_goes_direct_unless_that_would_break_a_promise(like: Site) {
    let cases = [
        ("checkpoint.rows = 10", "asks for checkpoints"),
        ("checkpoint.seconds = 10", "asks for checkpoints"),
        ("run.checkpoint_seconds = 10", "asks for checkpoints"),
        ("commit = 'checkpointed'", "commits at each checkpoint"),
        ("tables.work = ['w']", "keeps its work tables"),
        ("tables.keep = true", "keeps its work tables"),
        ("pause_after_acquisition = true", "pauses after acquisition"),
        ("source = { module = 'pipe', command = ['cat', 'in.csv'] }", "can be read again"),
    ];
    set_up(&like, 20, "");
    like.command(&["check", "job.toml"]).finish().says("route: direct");
    like.command(&["run", "job.toml"]).finish().exits(4).says("route: direct");

    for (keys, reason) in cases {
        let site = like.another();
        set_up(&site, 20, &format!("route = 'direct'\n{keys}"));

        site.command(&["check", "job.toml"]).finish().says("route: staged").says(reason);
        assert_eq!(site.run().says(reason).route(), "staged on 1", "{keys}");
    }
}

/// Only the first records are read, so the rest of the file can be a hole.
fn route_for(site: &Site, megabytes: u64, keys: &str) -> String {
    site.job(keys);
    site.write("in.csv", "id,amount\n".to_owned() + &format!("1,{:097}\n", 1).repeat(100_000));
    let file = std::fs::File::options().write(true).open(site.path("in.csv")).unwrap();
    file.set_len(megabytes * 1_000_000).unwrap();
    drop(file);
    site.command(&["check", "job.toml", "--json"]).finish().exits(0).route()
}

#[test]
fn the_route_goes_by_the_input_s_size_and_the_target_in_postgresql() {
    let site = Site::on(&longshore_tests::Cluster::private());
    site.db.exec(super::TABLE);
    let replace = "connections = 3\napply = [{ mode = 'replace' }]";

    assert_eq!(route_for(&site, 15, ""), "direct on 1");
    assert_eq!(route_for(&site, 17, "route = 'auto'"), "swap on 1");
    assert_eq!(route_for(&site, 33, ""), "swap on 2");
    assert_eq!(route_for(&site, 33, "connections = 1"), "swap on 1");
    assert_eq!(route_for(&site, 15, "operator = 'stream'"), "stream on 1");
    assert_eq!(route_for(&site, 33, "operator = 'stream'"), "stream on 2");
    site.db.exec("INSERT INTO t VALUES (0, 0)");
    assert_eq!(route_for(&site, 499, ""), "direct on 1");
    assert_eq!(route_for(&site, 501, ""), "overlapped on 2");
    assert_eq!(route_for(&site, 33, "checkpoint.seconds = 5"), "overlapped on 2");
    assert_eq!(route_for(&site, 501, "connections = 1"), "staged on 1");
    assert_eq!(route_for(&site, 501, replace), "swap on 3");
    site.db.exec("CREATE VIEW v AS TABLE t");
    assert_eq!(route_for(&site, 501, replace), "overlapped on 2");
}

#[test]
fn the_route_goes_by_the_input_s_size_and_the_target_in_sqlite() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec(super::TABLE);

    assert_eq!(route_for(&site, 499, ""), "direct on 1");
    assert_eq!(route_for(&site, 501, ""), "swap on 1");
    site.db.exec("INSERT INTO t VALUES (0, 0)");
    assert_eq!(route_for(&site, 501, ""), "staged on 1");
}

#[test]
fn many_short_records_are_too_much_to_do_again() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec(&format!("{}; INSERT INTO t VALUES (0, 0)", super::TABLE));
    site.job("");
    for (records, expected) in [(4_900_000, "direct on 1"), (5_100_000, "staged on 1")] {
        site.write("in.csv", "id,amount\n".to_owned() + &"1,1\n".repeat(records));

        assert_eq!(site.command(&["check", "job.toml", "--json"]).finish().route(), expected);
    }
}

#[test]
fn a_role_with_few_connections_left_gets_one() {
    let site = Site::new(Backend::Postgres);
    let role = format!("{}_few", site.db.name());
    site.db.exec(&format!(
        "{}; CREATE ROLE {role} LOGIN CONNECTION LIMIT 2; GRANT ALL ON SCHEMA public TO {role}; \
         GRANT ALL ON t TO {role}",
        super::TABLE
    ));
    let url = site.db.url().replace("postgres@", &format!("{role}@"));

    assert_eq!(route_for(&site, 501, &format!("database.url = '{url}'")), "staged on 1");
}

#[test]
fn each_step_names_its_route() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE a (id integer); CREATE TABLE b (id integer)");
    site.write("in.csv", "id\n1\n");
    let step = |name: &str, keys: &str| {
        format!(
            "[[step]]\nname = '{name}'\n{keys}\nsource.path = 'in.csv'\napply = [{{ table = '{name}' }}]\n"
        )
    };
    let steps = step("a", "") + &step("b", "route = 'staged'");
    site.write("job.toml", format!("database.url = '{}'\n{steps}", site.db.url()));

    site.command(&["run", "job.toml"]).finish().exits(0).says("route: direct; staged");
}

#[test]
fn a_route_that_cannot_be_meant_is_refused() {
    let site = Site::new(Backend::Sqlite);
    for (keys, words) in [
        ("route = 'fast'", "direct, swap, overlapped, staged"),
        ("route = 'stream'", "unknown value"),
        ("route = 'direct'\noperator = 'stream'", "a stream has only one route"),
    ] {
        site.job(keys);

        site.run().exits(8).says(words);
    }
}

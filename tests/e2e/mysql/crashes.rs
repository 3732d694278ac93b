//! A kill after each definition, since those commit by themselves, and a server that crashes.

use super::with_table;
use longshore_tests::{Accounts, Backend, Invocation, MysqlServer, Proxy, Site, wait_until};

/// For each definition that `command` sends: has `prepare` make a site, kills the command after that
/// definition, and gives the site to `finish`. All three get the URL to use.
fn after_each_definition(
    new_site: impl Fn() -> Site,
    prepare: impl Fn(&Site, &str),
    command: impl Fn(&Site, &str) -> Invocation,
    finish: impl Fn(&Site, &str),
) -> u64 {
    for definition in 1.. {
        let site = new_site();
        let proxy = Proxy::cutting_definition(&site.db);
        prepare(&site, proxy.url());
        proxy.cut_at(definition);
        let mut process = command(&site, proxy.url()).spawn();
        wait_until("the definition is sent", || proxy.has_cut() || process.has_ended());
        process.kill();
        if !proxy.has_cut() {
            return definition - 1;
        }
        println!("killed after definition {definition}");
        finish(&site, proxy.url());
    }
    unreachable!()
}

fn guarded_job(site: &Site, url: &str) {
    site.write("in.csv", "id\n1\n2\n3\n");
    site.job(&format!(
        "guard = true\ncheckpoint.rows = 1\n[database]\nurl = '{url}'
         before = ['CREATE TABLE IF NOT EXISTS notes (id integer)', 'INSERT INTO notes VALUES (1)']"
    ));
}

fn assert_loaded_once(site: &Site) {
    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["1", "2", "3"]);
    assert_eq!(site.db.count("notes"), 1);
    crate::assert_tables(site, &["notes", "t"]);
    site.db.exec("INSERT INTO t VALUES (4)");
    // The primary key, and one for each way of finding a delivery.
    let indexes = "SELECT count(DISTINCT index_name) FROM information_schema.statistics \
        WHERE table_schema = database() AND table_name = 'longshore_deliveries'";
    assert_eq!(site.db.value(indexes), "6");
}

#[test]
fn a_first_run_is_finished_after_a_kill_at_any_definition() {
    let finish = |site: &Site, _: &str| {
        site.run().exits(0);
        assert_loaded_once(site);
    };

    let count = after_each_definition(
        || with_table("id integer"),
        guarded_job,
        |site, _| site.attempt(),
        finish,
    );

    // `notes`, three permanent tables, and four tables and three triggers that come and go.
    assert_eq!(count, 18);
}

fn staged_in_part(site: &Site, url: &str) {
    guarded_job(site, url);
    site.attempt().crash_at(&crate::after_checkpoint(2));
}

#[test]
fn a_run_that_starts_over_is_finished_after_a_kill_at_any_definition() {
    let start_over = |site: &Site, _: &str| site.attempt().arg("--from-start");
    let finish = |site: &Site, _: &str| {
        site.run().exits(0);
        assert_loaded_once(site);
    };

    assert_eq!(
        after_each_definition(|| with_table("id integer"), staged_in_part, start_over, finish),
        21
    );
}

#[test]
fn a_release_can_be_repeated_after_a_kill_at_any_definition() {
    let release = |site: &Site, _: &str| site.command(&["release", "job"]);
    let finish = |site: &Site, url: &str| {
        release(site, url).finish().exits(0);
        crate::assert_tables(site, &["notes", "t"]);
        site.db.exec("INSERT INTO t VALUES (4)");
    };

    assert_eq!(
        after_each_definition(|| with_table("id integer"), staged_in_part, release, finish),
        7
    );
}

#[test]
fn a_created_table_gets_its_conventions_after_a_kill_at_any_definition() {
    let import = |site: &Site, url: &str| {
        site.command(&["import", "in.csv", "--into", url, "--table", "t", "--create"])
    };
    let prepare = |site: &Site, _: &str| site.write("in.csv", "day;price\n31.01.2026;1,25\n");
    let finish = |site: &Site, url: &str| {
        import(site, url).finish().exits(0);
        assert_eq!(site.db.rows("SELECT * FROM t"), ["2026-01-31|1.25"]);
        assert!(!site.db.value("SHOW CREATE TABLE t").contains("longshore"));
    };

    assert_eq!(after_each_definition(|| Site::new(Backend::Mysql), prepare, import, finish), 13);
}

#[test]
fn a_load_goes_on_when_the_server_has_crashed() {
    let server = MysqlServer::private("--innodb-flush-log-at-trx-commit=1");
    let (site, accounts) = (Site::on_mysql(&server), Accounts::new(1, 200, 20));
    accounts.set_up(&site, "operator = 'stream'\ncheckpoint.rows = 20");
    let mut process = site.attempt().stop_at(&crate::after_checkpoint(3));

    server.crash();
    server.start();
    process.wake();

    assert_eq!(process.wait().exits(4).counts(), accounts.counts);
    accounts.assert_loaded(&site);
}

//! `:@file`, `:@line`, `:@run` and `:@start`.

use longshore_tests::{Site, on_each_database};

on_each_database!(
    each_row_says_where_it_came_from_on_every_route,
    a_delivery_is_taken_out_and_its_correction_loaded,
    an_unknown_origin_is_refused,
);

const KEYS: &str = "source.path = 'in/*.csv'
    apply = [{ values = { src = ':@file', line = ':@line * 10', run = ':@run', loaded = ':@start' } }]";

fn set_up(site: &Site, keys: &str) {
    site.db.exec("CREATE TABLE t (id integer, src varchar(50), line integer, run varchar(50), loaded timestamp)");
    site.write("in/a.csv", "id\n1\n2\n");
    site.write("in/it's.csv", "id\n3\n");
    site.job(&format!("{keys}\n{KEYS}"));
}

fn each_row_says_where_it_came_from_on_every_route(site: Site) {
    let ways = [
        "",
        "route = 'overlapped'",
        "route = 'swap'",
        "operator = 'stream'",
        "operator = 'stream'\nconnections = 2",
    ];
    for keys in ways.into_iter().chain(["checkpoint.rows = 1"]) {
        let site = site.another();
        set_up(&site, keys);
        if keys.starts_with("checkpoint") {
            site.attempt().crash_at(&crate::after_checkpoint(2));
        }

        let run = site.run().exits(0).report().run.unwrap();

        let expected =
            ["1|a.csv|20", "2|a.csv|30", "3|it's.csv|20"].map(|it| format!("{it}|{run}"));
        assert_eq!(
            site.db.rows("SELECT id, src, line, run FROM t ORDER BY id"),
            expected,
            "{keys}"
        );
        assert_eq!(
            site.db.value("SELECT count(DISTINCT loaded) FROM t WHERE loaded > '2026-01-01'"),
            "1"
        );
    }
}

fn a_delivery_is_taken_out_and_its_correction_loaded(site: Site) {
    set_up(&site, "");
    site.run().exits(0);
    let loads = site.command(&["loads", "job", "--json"]).finish().json_lines();
    let run = loads[0]["run"].as_str().unwrap();

    site.db.exec(&format!("DELETE FROM t WHERE run = '{run}' AND src = 'a.csv'"));
    site.write("in/a.csv", "id\n1\n2\n4\n");
    site.attempt().args(&["--source", "in/a.csv", "--again"]).finish().exits(0);

    assert!(site.run().exits(0).report().already_loaded);
    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["1", "2", "3", "4"]);
}

fn an_unknown_origin_is_refused(site: Site) {
    set_up(&site, "");
    site.job(&KEYS.replace(":@file", ":@path"));

    site.run().exits(8).says("there is no :@path");
}

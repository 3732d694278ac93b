//! `scope` confines `sync` and `replace` to some of a table's rows.

use super::{outcomes, refusals};
use longshore_tests::{Backend, Outcome, Site, on_each_database};

on_each_database!(
    one_day_is_reloaded_and_the_others_stay,
    a_record_outside_the_scope_is_rejected,
    a_key_with_no_index_finds_rows_only_in_the_scope,
    the_limit_on_deletes_is_a_share_of_the_scope,
    a_scope_that_no_record_can_be_tested_against_is_refused,
    a_variable_in_a_scope_stays_text,
);

fn by_day(site: &Site, key: &str, rule: &str) {
    site.db.exec(&format!(
        "CREATE TABLE t (day date NOT NULL, shop integer NOT NULL, qty integer{key})"
    ));
    site.db.exec(
        "INSERT INTO t VALUES ('2026-01-01', 7, 1), ('2026-01-02', 7, 2), ('2026-01-02', 8, 3)",
    );
    site.job(&format!(
        "error_limit = 5\napply = [{{ {rule}, scope = \"day = '${{DAY}}' AND shop < '9'\" }}]"
    ));
}

fn load(site: &Site, day: &str, records: &str) -> Outcome {
    site.write("in.csv", format!("day,shop,qty\n{records}"));
    site.attempt().args(&["-u", &format!("DAY={day}")]).finish()
}

fn rows(site: &Site) -> Vec<String> {
    site.db.rows("SELECT shop, qty FROM t ORDER BY day, shop")
}

fn one_day_is_reloaded_and_the_others_stay(site: Site) {
    for (mode, expected, removed) in [("replace", [1, 0, 0, 0, 0], 2), ("sync", [0, 1, 1, 0, 0], 0)]
    {
        let site = site.another();
        by_day(&site, ", PRIMARY KEY (day, shop)", &format!("mode = '{mode}'"));

        let run = load(&site, "2026-01-02", "2026-01-02,7,20\n").exits(0);

        assert_eq!((outcomes(&run), run.json()["removed"].as_u64()), (expected, Some(removed)));
        assert_eq!(rows(&site), ["7|1", "7|20"]);
        assert!(load(&site, "2026-01-02", "2026-01-02,7,20\n").exits(0).report().already_loaded);
        load(&site, "2026-01-03", "2026-01-03,7,30\n").exits(0);
        assert_eq!(rows(&site), ["7|1", "7|20", "7|30"]);
    }
}

fn a_record_outside_the_scope_is_rejected(site: Site) {
    for mode in ["replace", "sync"] {
        let site = site.another();
        by_day(&site, ", PRIMARY KEY (day, shop)", &format!("mode = '{mode}'"));

        load(&site, "2026-01-02", "2026-01-01,7,10\n2026-01-02,7,20\n2026-01-02,10,30\n,7,1\n")
            .exits(4);

        assert_eq!(refusals(&site), ["2|scope", "4|scope", "5|scope"]);
        assert_eq!(rows(&site)[..2], ["7|1", "7|20"]);
    }
}

fn a_key_with_no_index_finds_rows_only_in_the_scope(site: Site) {
    by_day(&site, "", "mode = 'sync', key = ['shop']");

    load(&site, "2026-01-02", "2026-01-02,7,20\n").exits(0);
    load(&site, "2026-01-03", "2026-01-03,7,30\n").exits(0);

    assert_eq!(rows(&site), ["7|1", "7|20", "7|30"]);
}

fn the_limit_on_deletes_is_a_share_of_the_scope(site: Site) {
    by_day(&site, ", PRIMARY KEY (day, shop)", "mode = 'sync', max_deleted = '40%'");

    load(&site, "2026-01-02", "2026-01-02,7,2\n")
        .exits(12)
        .says("1 of the 2 rows in its scope of t");
}

fn a_scope_that_no_record_can_be_tested_against_is_refused(site: Site) {
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, region varchar(9))");
    site.db.exec("INSERT INTO t VALUES (1, 'east'), (2, 'west')");
    site.write("in.csv", "id\n3\n");
    for (scope, why) in [
        ("region = 'east'", "no record gives region"),
        ("region = :id", "without a colon"),
        ("nowhere = 1", "nowhere"),
    ] {
        site.job(&format!("apply = [{{ mode = 'sync', scope = \"{scope}\" }}]"));
        site.run().exits(8).says(why);
    }

    site.job(
        "apply = [{ mode = 'sync', scope = \"region = 'east'\", values.region = \"'east'\" }]",
    );

    site.run().exits(0);
    assert_eq!(site.db.rows("SELECT id, region FROM t ORDER BY id"), ["2|west", "3|east"]);
}

fn a_variable_in_a_scope_stays_text(site: Site) {
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, region varchar(20)); INSERT INTO t VALUES (1, 'west')");
    site.write("in.csv", "id,region\n2,x' OR 'a' = 'a\n");
    site.job("apply = [{ mode = 'replace', scope = \"region = '${REGION}'\" }]");

    site.attempt().args(&["-u", "REGION=x' OR 'a' = 'a"]).finish().exits(0);

    assert_eq!(site.db.count("t"), 2);
}

#[test]
fn a_scope_compares_a_records_text_by_its_columns_collation() {
    for backend in [Backend::Sqlite, Backend::Postgres] {
        let site = Site::new(backend);
        if backend == Backend::Postgres {
            site.db.exec("CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)");
        }
        site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, region text COLLATE nocase)");
        site.job("error_limit = 5\napply = [{ mode = 'sync', scope = \"region = 'east' AND id < '9'\" }]");
        site.write("in.csv", "id,region\n1,EAST\n2,west\n10,east\n");

        site.run().exits(4);

        assert_eq!(refusals(&site), ["3|scope", "4|scope"]);
    }
}

#[test]
fn a_file_that_is_sent_again_under_another_name_does_not_double_its_rows() {
    for scope in ["", ", scope = 'day = 1'"] {
        let site = Site::new(longshore_tests::Backend::Sqlite);
        site.db.exec("CREATE TABLE t (day integer, qty integer)");
        site.job(&format!("source.path = 'in/*.csv'\napply = [{{ mode = 'replace'{scope} }}]"));
        site.write("in/1.csv", "day,qty\n1,5\n1,6\n");
        site.run().exits(0);
        site.write("in/1_again.csv", "day,qty\r\n1,5\r\n1,6\r\n");

        site.run().exits(8).says("1_again.csv (like ").says("would load them twice");

        assert_eq!(site.db.count("t"), 2);
        site.attempt().arg("--again").finish().exits(0);
        assert_eq!(site.db.count("t"), 4);
        assert!(site.run().exits(0).report().already_loaded);
    }
}

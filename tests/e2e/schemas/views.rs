//! What a load takes from the table under a view, and how its records are counted.

use super::{LOAD, MANY, Role, STAGED, STREAM, lines};
use longshore_tests::{Backend, Counts, Site, on_each_database};

on_each_database!(
    each_mode_counts_its_records_and_needs_no_key,
    a_view_that_hides_the_key_asks_for_one,
    a_guard_is_refused,
    rules_for_a_view_and_for_its_table_apply_in_the_order_of_the_records,
    a_key_comes_through_two_views,
    sync_and_replace_leave_the_rows_that_the_view_hides,
);

/// Makes `t (v, id)` a view of `base (k, w)` that can be written. Only SQLite needs triggers for that.
pub fn renaming_view(site: &Site) {
    site.db.exec("CREATE TABLE base (k integer PRIMARY KEY, w varchar(9) CHECK (w <> 'bad'))");
    writable(site, "SELECT w AS v, base.k id FROM base");
}

fn writable(site: &Site, query: &str) {
    site.db.exec(&format!("CREATE VIEW t AS {query}"));
    if site.db.backend() == Backend::Sqlite {
        site.db.exec(
            "CREATE TRIGGER i INSTEAD OF INSERT ON t BEGIN INSERT INTO base (k, w) VALUES (new.id, new.v); END;
             CREATE TRIGGER u INSTEAD OF UPDATE ON t BEGIN UPDATE base SET w = new.v WHERE k = old.id; END;
             CREATE TRIGGER d INSTEAD OF DELETE ON t BEGIN DELETE FROM base WHERE k = old.id; END",
        );
    }
}

pub fn base_rows(site: &Site) -> String {
    site.db.rows("SELECT k, w FROM base ORDER BY k").join(" ")
}

fn each_mode_counts_its_records_and_needs_no_key(like: Site) {
    for way in [STAGED, STREAM] {
        let site = like.another();
        renaming_view(&site);
        for (mode, records, [inserted, updated, deleted, rejected], rows) in [
            ("insert", "1,a 2,b 1,c 3,bad 4,d", [3, 0, 0, 2], "1|a 2|b 4|d"),
            ("update", "1,e 9,f 2,bad 4,d", [0, 2, 0, 2], "1|e 2|b 4|d"),
            ("upsert", "2,g 5,h 5,i 6,toolongforit", [1, 2, 0, 1], "1|e 2|g 4|d 5|i"),
            ("delete", "1, 1, 4,", [0, 0, 2, 1], "2|g 5|i"),
            ("sync", "2,j 7,k 7,l", [1, 1, 1, 1], "2|j 7|k"),
        ] {
            if (mode, way) == ("sync", STREAM) {
                continue;
            }
            site.write("in.csv", format!("id,v\n{}\n", records.replace(' ', "\n")));
            site.job(&format!("{way}\nerror_limit = 9\napply = [{{ mode = '{mode}' }}]"));

            let counts = site.run().exits(4).counts();

            let read = records.split(' ').count() as u64;
            assert_eq!(
                counts,
                Counts { read, inserted, updated, deleted, rejected, ignored: 0 },
                "{mode}"
            );
            assert_eq!(base_rows(&site), rows, "{mode}");
        }
    }
}

#[test]
fn the_load_operator_discards_copies_on_every_route_that_is_asked_for() {
    for backend in [Backend::Sqlite, Backend::Postgres] {
        for route in ["swap", "direct", "overlapped"] {
            for (way, ignored) in [(LOAD, 1), ("", 0)] {
                let site = Site::new(backend);
                renaming_view(&site);
                site.write("in.csv", format!("id,v\n{}1,a\n", lines(MANY, |id| format!("{id},a"))));
                site.job(&format!("{}\nroute = '{route}'", way.lines().next().unwrap_or("")));

                let outcome = site.run();

                let Counts { inserted, ignored: found, rejected, .. } = outcome.counts();
                assert_eq!([inserted, found, rejected], [MANY, ignored, 1 - ignored], "{outcome}");
                assert!(!outcome.route().starts_with("swap"), "{outcome}");
            }
        }
    }
}

fn a_view_that_hides_the_key_asks_for_one(site: Site) {
    site.db.exec("CREATE TABLE base (k integer, w varchar(9), part integer DEFAULT 1, PRIMARY KEY (k, part))");
    writable(&site, "SELECT k AS id, w AS v FROM base");
    site.write("in.csv", "id,v\n1,a\n1,b\n");
    site.job("apply = [{ mode = 'upsert' }]");
    site.run().exits(8).says("is a view that shows no primary key");

    site.job("apply = [{ mode = 'upsert', key = ['id'] }]");
    site.run().exits(0);

    assert_eq!(base_rows(&site), "1|b");
}

fn a_key_comes_through_two_views(site: Site) {
    site.db.exec("CREATE TABLE base (k integer PRIMARY KEY, w varchar(9))");
    site.db.exec("CREATE VIEW u (\"b (}\", \":resjunk\") AS SELECT * FROM base WHERE k IN (1, 2)");
    writable(&site, "SELECT x.\":resjunk\" AS v, \"b (}\" AS id FROM u AS x");
    site.write("in.csv", "id,v\n1,a\n1,b\n");
    site.job("apply = [{ mode = 'upsert' }]");

    site.run().exits(0);

    assert_eq!(base_rows(&site), "1|b");
}

fn sync_and_replace_leave_the_rows_that_the_view_hides(like: Site) {
    for mode in ["sync", "replace"] {
        let site = like.another();
        site.db.exec("CREATE TABLE base (k integer PRIMARY KEY, w varchar(9))");
        site.db.exec("INSERT INTO base VALUES (1, 'a'), (2, 'b'), (20, 'c')");
        writable(&site, "SELECT k AS id, w AS v FROM base WHERE k < 10");
        site.write("in.csv", "id,v\n1,a\n3,d\n");
        site.job(&format!("apply = [{{ mode = '{mode}' }}]"));

        site.run().exits(0);

        assert_eq!(base_rows(&site), "1|a 3|d 20|c", "{mode}");
    }
}

#[test]
fn history_closes_and_adds_rows_through_a_view_with_triggers_or_without() {
    let bodies = [
        ("INSERT", "INSERT INTO base VALUES (new.id, new.v, new.since, new.until)"),
        (
            "UPDATE",
            "UPDATE base SET w = new.v, until = new.until WHERE k = old.id AND since = old.since",
        ),
    ];
    for (backend, count) in [(Backend::Sqlite, 2), (Backend::Postgres, 2), (Backend::Postgres, 0)] {
        let site = Site::new(backend);
        site.db.exec(
            "CREATE TABLE base (k integer, w text, since date, until date, PRIMARY KEY (k, since));
             CREATE VIEW t AS SELECT k AS id, w AS v, since, until FROM base",
        );
        bodies[..count].iter().for_each(|(verb, body)| instead(&site, verb, body));
        site.write("in.csv", "id,v,since\n1,a,2026-01-01\n1,b,2026-01-02\n1,b,2026-01-03\n");
        site.job("apply = [{ mode = 'history', history = { from = 'since', to = 'until' } }]");

        let counts = site.run().exits(0).counts();

        assert_eq!((counts.inserted, counts.updated, counts.ignored), (1, 1, 1), "{backend:?}");
        assert_eq!(
            site.db.rows("SELECT w, until FROM base ORDER BY since"),
            ["a|2026-01-02", "b|NULL"]
        );
    }
}

/// Gives `t` a trigger that reports no row.
fn instead(site: &Site, verb: &str, body: &str) {
    let head = format!("CREATE TRIGGER on{verb} INSTEAD OF {verb} ON t FOR EACH ROW");
    site.db.exec(&match site.db.backend() {
        Backend::Sqlite => format!("{head} BEGIN {body}; END"),
        _ => format!(
            "CREATE FUNCTION on{verb}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN NULL; END $$;
             {head} EXECUTE FUNCTION on{verb}()"
        ),
    });
}

fn a_guard_is_refused(site: Site) {
    renaming_view(&site);
    site.write("in.csv", "id,v\n1,a\n");
    site.job("guard = true");

    site.run().exits(8).says("is a view").says("`guard`");

    assert_eq!((site.db.tables(), site.db.count("base")), (vec!["base".to_owned()], 0));
}

fn rules_for_a_view_and_for_its_table_apply_in_the_order_of_the_records(site: Site) {
    renaming_view(&site);
    let record = |n: u64| format!("{},{}", n.div_ceil(2), ["view", "table"][(n % 2) as usize]);
    site.write("in.csv", format!("id,v\n{}", lines(2 * MANY, record)));
    site.job(
        "apply = [{ when = \":v = 'view'\" },
            { table = 'base', when = \":v = 'table'\", values = { k = ':id', w = ':v' } }]",
    );

    assert_eq!(site.run().exits(4).counts().rejected, MANY);

    assert_eq!(site.db.rows("SELECT DISTINCT w FROM base"), ["table"]);
}

#[test]
fn a_record_that_a_trigger_does_nothing_with_is_ignored() {
    for backend in [Backend::Sqlite, Backend::Postgres] {
        let site = Site::new(backend);
        site.db.exec(
            "CREATE TABLE base (k integer PRIMARY KEY, w text); INSERT INTO base VALUES (1, 'a'), (2, 'b');
             CREATE VIEW t AS SELECT k AS id, w AS v FROM base",
        );
        for (verb, body) in [
            ("INSERT", "INSERT INTO base SELECT new.id, new.v WHERE new.v <> 'no'"),
            ("UPDATE", "UPDATE base SET w = new.v WHERE k = old.id AND new.v <> 'no'"),
        ] {
            instead(&site, verb, body);
        }
        site.write("in.csv", "id,v\n1,no\n2,c\n3,no\n4,d\n");
        site.job("apply = [{ mode = 'upsert' }]");

        let counts = site.run().exits(0).counts();

        assert_eq!((counts.inserted, counts.updated, counts.ignored), (1, 1, 2), "{backend:?}");
        assert_eq!(base_rows(&site), "1|a 2|c 4|d");
    }
}

#[test]
fn an_update_that_names_none_of_a_trigger_s_columns_is_rejected() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec(
        "CREATE TABLE base (k integer PRIMARY KEY, w text, x text); INSERT INTO base VALUES (1, 'a', 'a');
         CREATE VIEW t AS SELECT * FROM base;
         CREATE TRIGGER u INSTEAD OF UPDATE OF w ON t BEGIN UPDATE base SET w = new.w WHERE k = old.k; END",
    );
    site.write("in.jsonl", "{\"k\":1,\"w\":\"b\",\"x\":\"b\"}\n{\"k\":1,\"x\":\"c\"}\n");
    site.job("source.path = 'in.jsonl'\napply = [{ mode = 'update' }]");

    let counts = site.run().exits(4).counts();

    assert_eq!((counts.updated, counts.rejected, base_rows(&site)), (1, 1, "1|b".into()));
}

#[test]
fn a_role_with_grants_on_the_view_alone_gets_the_table_s_key_defaults_and_numbers() {
    for numbered in ["serial", "integer GENERATED BY DEFAULT AS IDENTITY"] {
        let site = Site::new(Backend::Postgres);
        let role = Role::new(&site, "loader");
        site.db.exec(&format!(
            "CREATE SCHEMA own; CREATE TABLE own.base (old integer, k {numbered} PRIMARY KEY,
                w text NOT NULL DEFAULT 'table', x text DEFAULT 'table');
             ALTER TABLE own.base DROP old;
             CREATE VIEW t AS SELECT x, w AS v, k AS id, k + 1 AS next FROM own.base;
             ALTER VIEW t ALTER x SET DEFAULT 'view';
             GRANT SELECT, INSERT, UPDATE ON t TO {role}; GRANT USAGE, UPDATE ON own.base_k_seq TO {role}"
        ));
        let load = |mode: &str, records: &str| {
            site.write("in.jsonl", records);
            site.job(&format!(
                "{}\nsource.path = 'in.jsonl'\napply = [{{ mode = '{mode}' }}]",
                role.key()
            ));
            site.run()
        };

        load("insert", "{\"id\":7,\"v\":\"a\",\"x\":\"b\"}\n{}\n").exits(0);
        load("upsert", "{\"id\":7,\"v\":\"c\"}\n{\"id\":1,\"v\":null}\n").exits(4);
        load("insert", "{\"id\":8,\"next\":9}\n").exits(8).says("generated column");

        let rows = site.db.rows("SELECT * FROM own.base ORDER BY k");
        assert_eq!(rows, ["1|table|view", "7|c|b"], "{numbered}");
        assert_eq!(site.db.value("SELECT nextval('own.base_k_seq')"), "8");
    }
}

#[test]
fn a_view_of_a_temporary_table_is_refused() {
    let site = Site::new(Backend::Postgres);
    site.write("in.csv", "id\n1\n");
    site.job(
        "database.before = ['CREATE TEMP TABLE base (id integer)', 'CREATE VIEW t AS TABLE base']",
    );

    site.run().exits(8).says("temporary view");
}

#[test]
fn replace_is_refused_where_emptying_the_table_would_cascade() {
    for backend in [Backend::Sqlite, Backend::Postgres] {
        let site = Site::new(backend);
        renaming_view(&site);
        site.db.exec("CREATE TABLE child (k integer REFERENCES base ON DELETE CASCADE)");
        site.write("in.csv", "id,v\n1,a\n");
        site.job("apply = [{ mode = 'replace' }]");

        site.run().exits(8).says("would cascade to child");
    }
}

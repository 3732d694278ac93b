//! A load into a view across kills, nights and other programs' changes.

use super::views::{base_rows, renaming_view};
use super::{Role, lines};
use crate::after_checkpoint;
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    a_kill_at_any_point_leaves_the_rows_and_counts_of_an_unbroken_run,
    a_file_is_loaded_once_and_an_emptied_table_puts_it_in_doubt,
    a_stream_is_refused_once_the_table_under_its_view_is_emptied,
);

fn a_kill_at_any_point_leaves_the_rows_and_counts_of_an_unbroken_run(like: Site) {
    for way in ["commit = 'checkpointed'", "operator = 'stream'"] {
        let prepared = || {
            let site = like.another();
            renaming_view(&site);
            site.write("in.csv", "id,v\n1,a\n1,b\n2,bad\n1,c\n");
            let joined = site.db.pick("v || :v", "v || :v", "v + :v");
            site.job(&format!(
                "{way}\ncheckpoint.rows = 2\napply = [{{ mode = 'upsert', set.v = '{joined}' }}]"
            ));
            site
        };
        let (whole, points) = prepared().attempt().crash_points();
        let counts = whole.exits(4).counts();
        assert_eq!((counts.inserted, counts.updated, counts.rejected), (1, 2, 1));
        let commits: Vec<_> = points.iter().filter(|point| point.contains("commit")).collect();
        assert!(commits.len() > 4, "{points:?}");
        for point in commits {
            let site = prepared();
            site.attempt().crash_at(point);

            site.run();

            assert_eq!(
                (base_rows(&site), site.status().counts),
                ("1|abc".into(), counts),
                "{point}"
            );
        }
    }
}

fn a_file_is_loaded_once_and_an_emptied_table_puts_it_in_doubt(site: Site) {
    renaming_view(&site);
    site.job("source.path = 'in/*.csv'");
    site.write("in/1.csv", "id,v\n1,a\n");
    site.run().exits(0);
    assert!(site.run().exits(0).report().already_loaded);

    site.write("in/2.csv", "id,v\n2,b\n");
    assert_eq!(site.run().exits(0).counts().read, 1);
    let url = site.db.url();
    site.command(&["loads", "--database", &url, "--table", "t"]).finish().exits(0).says("2.csv");

    site.db.exec("DELETE FROM base");
    site.run().exits(8).says("--again");
    site.attempt().arg("--again").finish().exits(0);
    assert_eq!(base_rows(&site), "1|a 2|b");
}

/// Rows that go in by a trigger and never show.
#[test]
fn a_view_that_stays_empty_takes_each_file_once() {
    for backend in [Backend::Sqlite, Backend::Postgres] {
        let site = Site::new(backend);
        site.db.exec("CREATE TABLE base (k integer, w text); CREATE VIEW t AS SELECT k, w FROM base WHERE k < 0");
        site.db.exec(site.db.pick(
            "CREATE TRIGGER i INSTEAD OF INSERT ON t BEGIN INSERT INTO base VALUES (new.k, new.w); END",
            "",
            "",
        ));
        site.job("source.path = 'in/*.csv'\noperator = 'stream'\ncheckpoint.rows = 1");
        site.write("in/1.csv", "k,w\n1,a\n2,b\n");
        site.attempt().crash_at(&after_checkpoint(1));
        site.run().exits(0);
        assert!(site.run().exits(0).report().already_loaded);

        site.write("in/2.csv", "k,w\n3,c\n");
        site.run().exits(0);
        assert!(site.run().exits(0).report().already_loaded);

        assert_eq!(base_rows(&site), "1|a 2|b 3|c");
    }
}

/// Kills a stream into `t` after its first record of three.
fn cut_off(site: &Site) {
    renaming_view(site);
    site.write("in.csv", format!("id,v\n{}", lines(3, |id| format!("{id},a"))));
    site.job("operator = 'stream'\ncheckpoint.rows = 1");
    site.attempt().crash_at(&after_checkpoint(1));
}

fn a_stream_is_refused_once_the_table_under_its_view_is_emptied(site: Site) {
    cut_off(&site);
    site.db.exec("DELETE FROM base");

    let outcome = site.run();

    super::assert_stopped_naming(&outcome, "was emptied");
    assert_eq!(site.db.count("base"), 0);
}

#[test]
fn a_stream_sees_a_change_to_the_table_under_its_view() {
    let site = Site::new(Backend::Postgres);
    renaming_view(&site);
    site.db.exec("ALTER TABLE base ALTER w SET DEFAULT 'old'");
    site.write("in.jsonl", "{\"id\":1,\"v\":\"a\"}\n{\"id\":2}\n");
    site.job("source.path = 'in.jsonl'\noperator = 'stream'\ncheckpoint.rows = 1");
    let mut process = site.attempt().stop_at(&after_checkpoint(1));

    site.db.exec("ALTER TABLE base ALTER w SET DEFAULT 'new'");
    process.wake();

    process.wait().exits(0);
    assert_eq!(base_rows(&site), "1|a 2|new");
}

#[test]
fn a_run_does_not_go_on_into_a_view_that_was_pointed_at_another_table() {
    let site = Site::new(Backend::Postgres);
    cut_off(&site);
    site.db.exec(
        "CREATE TABLE other AS TABLE base; CREATE OR REPLACE VIEW t AS SELECT w AS v, k AS id FROM other",
    );

    super::assert_stopped_naming(&site.run(), "release");

    assert_eq!((site.db.count("base"), site.db.count("other")), (1, 1));
}

#[test]
fn a_view_that_shows_each_role_its_own_rows_keeps_their_loads_apart() {
    let site = Site::new(Backend::Postgres);
    site.db.exec(
        "CREATE TABLE base (k integer, w text DEFAULT current_user);
         CREATE VIEW t AS SELECT k FROM base WHERE w = current_user; GRANT SELECT, INSERT ON t TO PUBLIC",
    );
    let run =
        |job: &str| site.command(&["run", &format!("{job}.toml"), "--json"]).finish().exits(0);
    let roles = [("first", 1), ("second", 2)].map(|(name, id)| {
        let role = Role::new(&site, name);
        site.write(&format!("{name}.csv"), format!("k\n{id}\n"));
        site.named_job(name, &format!("source.path = '{name}.csv'\n{}", role.key()));
        run(name);
        role
    });

    assert!(run("first").report().already_loaded && run("second").report().already_loaded);
    let seen = site.command(&["loads", "--database", &roles[1].url, "--table", "t"]).finish();
    assert!(!seen.exits(0).says("second.csv").mentions("first.csv"));
}

//! A job's own SQL, where a definition commits by itself.

use super::{load, with_table};
use longshore_tests::Site;

fn with_notes() -> Site {
    let site = with_table("id integer PRIMARY KEY, note text");
    site.db.exec("CREATE TABLE notes (id integer); INSERT INTO t VALUES (0, 'old')");
    site.write("in.csv", "id\n1\n2\n");
    site
}

fn steps(site: &Site, top: &str, sql: &str) {
    let (url, load) = (site.db.url(), "source.path = 'in.csv'\napply = [{ table = 't' }]");
    site.write(
        "job.toml",
        format!("{top}\ndatabase.url = '{url}'\n[[step]]\nsql = {sql}\n[[step]]\n{load}"),
    );
}

#[test]
fn a_definition_that_would_break_exactly_once_is_refused_before_any_change() {
    let site = with_notes();
    let refused = |why| {
        site.command(&["check", "job.toml"]).finish().exits(8).says(why);
        site.run().exits(8).says(why);
    };

    site.job("database.before = ['TRUNCATE t']");
    refused("Write DELETE FROM");
    site.job("database.after = ['INSERT INTO notes VALUES (1); DROP TABLE IF EXISTS old']");
    refused("the statements before it would commit too");
    steps(&site, "", "['CREATE TABLE old AS SELECT * FROM t', 'TRUNCATE t']");
    refused("the statements before it would commit too");
    steps(&site, "commit = 'together'", "['DROP TABLE notes']");
    refused("could not commit together");

    assert_eq!((site.db.tables(), site.db.count("t")), (vec!["notes".into(), "t".into()], 1));
}

#[test]
fn a_step_s_definitions_are_passed_over_by_a_trial_and_repeated_after_a_crash() {
    let site = with_notes();
    steps(
        &site,
        "",
        "['DROP TABLE IF EXISTS old', 'CREATE TABLE old (id integer)', 'INSERT INTO notes VALUES (1)']",
    );

    site.command(&["check", "job.toml"]).finish().exits(0).says("does not undo CREATE");
    site.attempt().arg("--dry-run").finish().exits(0).says("does not undo DROP");
    assert_eq!((site.db.has_table("old"), site.db.count("notes")), (false, 0));
    site.attempt().crash_at("before:setup:commit:step");
    site.run().exits(0);

    assert_eq!([site.db.count("old"), site.db.count("notes"), site.db.count("t")], [0, 1, 3]);
}

#[test]
fn before_is_taken_back_by_a_crash_although_tables_were_made_after_it() {
    let site = with_notes();
    site.job("database.before = ['DELETE FROM t']");

    site.attempt().crash_at("before:setup:commit:setup");

    assert_eq!(site.db.rows("SELECT note FROM t"), ["old"]);
    site.run().exits(0);
    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["1", "2"]);
}

#[test]
fn a_procedure_may_be_called_and_cannot_commit() {
    let site = with_notes();
    site.db.exec("CREATE PROCEDURE good() INSERT INTO notes VALUES (1)");
    site.db.exec("CREATE PROCEDURE bad() BEGIN INSERT INTO notes VALUES (2); TRUNCATE t; END");

    site.job("database.before = ['CALL bad()']");
    site.run().exits(8).says("tried to commit");
    site.job("guard = true\ndatabase.before = ['CALL good()']\napply = [{ mode = 'upsert' }]");
    load(&site, "id,note\n0,new\n1,a\n").exits(0);

    assert_eq!((site.db.rows("SELECT id FROM notes"), site.db.count("t")), (vec!["1".into()], 2));
}

#[test]
fn a_variable_is_set_again_for_a_resumed_run_and_a_temporary_table_is_missed() {
    let site = with_notes();
    site.job("checkpoint.rows = 1\ndatabase.before = [\"SET @note = '${NOTE}'\"]\napply = [{ values = { id = ':id', note = '@note' } }]");
    let attempt = || site.attempt().args(&["-u", r"NOTE=it's \' \"]);
    attempt().crash_at(&crate::after_checkpoint(1));
    attempt().finish().exits(0);
    assert_eq!(site.db.rows("SELECT DISTINCT note FROM t WHERE id > 0"), [r"it's \' \"]);

    site.job(
        "checkpoint.rows = 1\ndatabase.before = ['CREATE TEMPORARY TABLE brief (n integer)']
         database.after = ['INSERT INTO notes SELECT n FROM brief']",
    );
    site.write("in.csv", "id\n3\n4\n");
    site.attempt().crash_at(&crate::after_checkpoint(1));
    site.run().exits(8).says("temporary table");
}

#[test]
fn a_table_that_a_step_truncates_takes_a_corrected_file() {
    let site = with_table("id integer");
    steps(&site, "", "['TRUNCATE t']");
    load(&site, "id\n1\n2\n3\n").exits(0);
    site.write("in.csv", "id\n1\n2\n4\n");

    site.attempt().arg("--dry-run").finish().exits(0);
    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["1", "2", "3"]);
    site.run().exits(0);

    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["1", "2", "4"]);
}

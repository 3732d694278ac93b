//! `new_columns`: a source that has gained a field.

use super::{night, outcomes};
use longshore_tests::{Backend, Site, on_each_database, on_mysql_too};

on_mysql_too!(a_renamed_field_or_a_wrong_file_adds_nothing);
on_each_database!(
    a_new_field_gets_a_column_of_the_type_that_create_would_give,
    only_some_of_a_nights_files_may_have_the_new_field,
    a_key_that_comes_late_in_json_gets_its_column,
    a_new_field_from_a_pipe_gets_its_column,
    new_fields_can_be_ignored_and_are_named,
    values_that_need_another_setting_are_kept_as_text,
);

const ADD: &str = "apply = [{ mode = 'upsert', new_columns = 'add' }]";

fn set_up(site: &Site, keys: &str) {
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, name varchar(9))");
    site.job(keys);
}

fn a_new_field_gets_a_column_of_the_type_that_create_would_give(site: Site) {
    set_up(&site, ADD);
    night(&site, "id,name\n1,a\n").exits(0);
    site.write(
        "in.csv",
        "id,Unit Price,name,born,zip,a\"b\n2,1.5,b,2026-01-02,0123,1\n3,12.25,c,,0456,x\n",
    );
    site.command(&["check", "job.toml"])
        .finish()
        .exits(0)
        .says("would add a column for the field \"born\"");
    site.attempt().arg("--dry-run").finish().exits(0).says("added the column born");
    assert_eq!(site.db.rows("SELECT * FROM t"), ["1|a"]);

    let run = site.run().exits(0).says("added the column born (date) to t");

    let created = site
        .command(&["import", "in.csv", "--into", &site.db.url(), "--table", "u", "--create"])
        .finish()
        .exits(0);
    for note in run.report().notes.iter().filter_map(|it| it.strip_prefix("added the column ")) {
        let column = note.replace(" (", " ").replace(") to t", "");
        assert!(created.mentions(&column), "{column}: {created}");
    }
    let columns = "\"Unit Price\", born, zip, \"a\"\"b\"";
    assert_eq!(
        site.db.rows(&format!("SELECT {columns} FROM t WHERE id > 1 ORDER BY id")),
        site.db.rows(&format!("SELECT {columns} FROM u ORDER BY id"))
    );
    assert_eq!(site.db.rows("SELECT name, born FROM t WHERE id = 1"), ["a|NULL"]);
    let next = night(&site, "id,Unit Price,name,born,zip,a\"b\n4,2,d,2026-01-03,1,y\n").exits(0);
    assert!(!next.mentions("added"));
}

fn only_some_of_a_nights_files_may_have_the_new_field(site: Site) {
    set_up(&site, &format!("source.path = 'in/*.csv'\ncheckpoint.rows = 1\n{ADD}"));
    site.write("in/1.csv", "id,name\n1,a\n");
    site.write("in/2.csv", "id,name,tier\n2,b,7\n");
    site.write("in/3.csv", "id,name\n2,c\n");
    site.attempt().crash_at(&crate::after_checkpoint(2));

    site.run().exits(0);

    assert_eq!(site.db.rows("SELECT id, name, tier + 1 FROM t ORDER BY id"), ["1|a|NULL", "2|c|8"]);
}

fn late_key() -> String {
    (1..=1500)
        .map(|id| format!("{{\"id\": {id}{}}}\n", if id == 1400 { ", \"Tier\": 3" } else { "" }))
        .collect()
}

fn a_key_that_comes_late_in_json_gets_its_column(site: Site) {
    set_up(&site, &format!("format.type = 'jsonl'\n{ADD}"));

    assert_eq!(outcomes(&night(&site, &late_key()).exits(0)), [1500, 0, 0, 0, 0]);

    assert_eq!(site.db.rows("SELECT id, tier + 1 FROM t WHERE tier IS NOT NULL"), ["1400|4"]);
}

fn a_new_field_from_a_pipe_gets_its_column(site: Site) {
    set_up(&site, &format!("source = {{ module = 'pipe', path = '-' }}\n{ADD}"));
    site.write("in.csv", crate::numbered_csv(20_000));

    site.shell("cat in.csv | $0 --state-dir state run job.toml").finish().exits(0);

    crate::assert_numbered(&site, 20_000);
}

fn new_fields_can_be_ignored_and_are_named(site: Site) {
    let ignore = ADD.replace("add", "ignore");
    set_up(&site, &format!("source.path = 'in/*.csv'\n{ignore}"));
    site.write("in/1.csv", "id,name,tier\n1,a,1\n");
    site.write("in/2.csv", "rank,id,name\n9,2,b\n");

    site.run().exits(0).says("ignored the field \\\"tier").says("ignored the field \\\"rank");

    assert_eq!(site.db.rows("SELECT * FROM t ORDER BY id"), ["1|a", "2|b"]);
    site.job(&format!("format.type = 'jsonl'\n{ignore}"));
    assert_eq!(night(&site, &late_key()).exits(0).counts().rejected, 0);
}

fn a_renamed_field_or_a_wrong_file_adds_nothing(site: Site) {
    for policy in ["add", "ignore"] {
        let site = site.another();
        set_up(&site, &ADD.replace("add", policy));
        night(&site, "id,name\n1,a\n").exits(0);

        night(&site, "id,surname\n2,b\n").exits(8).says("lacks name");
        night(&site, "sku,price\n2,3\n").exits(8);

        assert_eq!(site.db.rows("SELECT * FROM t"), ["1|a"]);
    }
}

fn values_that_need_another_setting_are_kept_as_text(site: Site) {
    set_up(&site, ADD);

    night(&site, "id,name,born\n1,a,31/01/2026\n").exits(0).says("need date_format");

    assert_eq!(site.db.rows("SELECT born FROM t"), ["31/01/2026"]);
    site.job(&format!("format.date_format = '%d/%m/%Y'\n{ADD}"));
    night(&site, "id,name,born,died\n1,a,31/01/2026,01/02/2026\n").exits(0).says("died (date)");
}

#[test]
fn a_view_is_given_no_column() {
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE TABLE u (id integer PRIMARY KEY); CREATE VIEW t AS TABLE u");
    site.job(ADD);

    night(&site, "id,tier\n1,1\n").exits(8).says("is a view");
}

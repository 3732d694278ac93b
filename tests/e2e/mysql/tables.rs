//! The tables that can be loaded, and those that cannot.

use super::{codes, load, with_table};
use longshore_tests::{Backend, Site};

#[test]
fn a_table_without_transactions_is_refused_before_any_change() {
    let site = with_table("id integer");
    site.job("database.before = ['INSERT INTO notes VALUES (1)']");
    site.db.exec("CREATE TABLE notes (id integer)");
    for engine in ["MyISAM", "MEMORY"] {
        site.db.exec(&format!("ALTER TABLE t ENGINE = {engine}"));
        load(&site, "id\n1\n").exits(8).says(engine).says("ENGINE = InnoDB");
    }
    site.db.exec("ALTER TABLE t ENGINE = InnoDB; ALTER TABLE notes ENGINE = MyISAM");
    site.run().exits(8).says("the job's SQL writes to notes");
    site.db.exec(
        "CREATE TRIGGER noted AFTER INSERT ON t FOR EACH ROW INSERT INTO notes VALUES (new.id)",
    );
    site.job("");
    site.run().exits(8).says("a trigger on t writes to notes");

    assert_eq!((site.db.count("t"), site.db.count("notes")), (0, 0));
    assert_eq!(site.db.tables(), ["notes", "t"]);
}

#[test]
fn a_view_and_a_table_of_another_database_are_refused_by_name() {
    let (site, other) = (with_table("id integer"), with_table("id integer"));
    site.db.exec("CREATE VIEW v AS SELECT id FROM t");
    site.write("in.csv", "id\n1\n");
    for (keys, why) in [
        ("apply = [{ table = 'v' }]".to_owned(), "v is a view"),
        (format!("apply = [{{ table = '{}.t' }}]", other.db.name()), "the database of its URL"),
        (format!("tables.schema = '{}'", other.db.name()), "the database of its URL"),
    ] {
        site.job(&keys);
        site.run().exits(8).says(why);
    }

    site.job(&format!("apply = [{{ table = '{}.T' }}]", site.db.name()));
    site.run().exits(0);
    assert_eq!((site.db.count("t"), other.db.tables()), (1, vec!["t".into()]));
}

#[test]
fn what_load_data_would_pass_over_is_rejected() {
    let site = with_table(
        "id integer PRIMARY KEY, code varchar(9) COLLATE utf8mb4_general_ci UNIQUE, n integer NOT NULL CHECK (n > 0)",
    );
    site.job("");

    let outcome = load(&site, "id,code,n\n1,a,1\n1,b,1\n2,A,1\n3,c,\n4,d,0\n5,e,1\n").exits(4);

    assert_eq!(outcome.route(), "direct on 1");
    assert_eq!(codes(&site), ["2|duplicate", "3|unique", "4|not_null", "5|check"]);
    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["1", "5"]);
}

#[test]
fn a_created_table_keeps_keys_apart_and_instants_past_2038() {
    let site = Site::new(Backend::Mysql);
    site.db.exec(&format!("ALTER DATABASE {} CHARACTER SET latin1", site.db.name()));
    site.write("in.csv", "code,at,note\na,2100-01-01T02:00:00+02:00,上\nA,,\n\"a \",,\n");
    let import = |more: &[&str]| {
        let flags = ["--table", "t", "--create", "--mode", "upsert", "--key", "code", "--json"];
        site.command(&["import", "in.csv", "--into", &site.db.url()])
            .args(&flags)
            .args(more)
            .finish()
    };

    assert_eq!(import(&["--dry-run"]).exits(0).counts().inserted, 3);
    assert_eq!(site.db.tables(), [""; 0]);
    import(&[]).exits(0);

    assert_eq!(
        site.db.rows("SELECT * FROM t ORDER BY code"),
        ["A|NULL|NULL", "a|2100-01-01 00:00:00|上", "a |NULL|NULL"]
    );
    assert!(!site.db.value("SHOW CREATE TABLE t").contains("longshore"));
}

#[test]
fn an_update_reads_the_row_as_it_was() {
    let site = with_table("id integer PRIMARY KEY, a integer, b integer");
    site.db.exec("INSERT INTO t VALUES (1, 10, 20)");

    site.job("apply = [{ mode = 'update', set = { a = 'b', b = 'a + :n' } }]");
    load(&site, "id,n\n1,5\n").exits(8).says("read each other's columns");
    site.job("apply = [{ mode = 'update', set = { a = ':n', b = 'a' } }]");
    site.run().exits(0);

    assert_eq!(site.db.rows("SELECT * FROM t"), ["1|5|10"]);
}

#[test]
fn a_column_can_be_widened_under_a_run() {
    let site = with_table("id integer PRIMARY KEY, name varchar(2), n decimal(3,1)");
    site.job("checkpoint.rows = 1");
    site.write("in.csv", "id,name,n\n1,a,1.5\n2,long,100.25\n");
    site.attempt().crash_at(&crate::after_checkpoint(1));

    site.db.exec("ALTER TABLE t MODIFY name varchar(9), MODIFY n decimal(6,2)");
    site.run().exits(0);

    assert_eq!(site.db.rows("SELECT * FROM t ORDER BY id"), ["1|a|1.50", "2|long|100.25"]);
}

//! Tables that loaders are known to get wrong.

use crate::{after_checkpoint, numbered};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    awkward_names_load_as_named,
    a_generated_column_is_left_out_and_cannot_be_mapped,
    explicit_ids_are_kept_and_the_next_default_is_above_them,
    records_without_a_parent_go_to_uv,
    a_trigger_fires_once_for_each_row_across_kills,
    a_stream_makes_up_no_key_for_a_null,
    a_stream_keeps_the_first_of_two_records_that_a_partial_index_tells_alike,
);

fn a_stream_makes_up_no_key_for_a_null(site: Site) {
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, code integer)");
    site.write("in.csv", "id,code\n,1\n5,2\n");
    site.job("operator = 'stream'");

    site.run().exits(4);

    assert_eq!(site.db.rows("SELECT * FROM t"), ["5|2"]);
    assert_eq!(site.db.rows("SELECT record_no, code FROM t_UV"), ["1|not_null"]);
}

fn a_stream_keeps_the_first_of_two_records_that_a_partial_index_tells_alike(site: Site) {
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, code integer)");
    site.db.exec("CREATE UNIQUE INDEX once ON t (code) WHERE code > 0");
    site.write("in.csv", "id,code\n5,0\n3,7\n9,7\n");
    site.job("operator = 'stream'");

    site.run().exits(4);

    assert_eq!(site.db.rows("SELECT * FROM t ORDER BY 1"), ["3|7", "5|0"]);
}

#[test]
fn an_upsert_counts_right_and_draws_no_number_for_an_update() {
    let site = Site::new(Backend::Postgres);
    site.db.exec(
        "CREATE TABLE plain (id integer PRIMARY KEY, code integer);
        CREATE TABLE drawn (id integer PRIMARY KEY, code integer, n serial);
        CREATE TABLE late (id integer PRIMARY KEY DEFERRABLE, code integer);
        CREATE TABLE parted (LIKE plain INCLUDING ALL) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF parted DEFAULT",
    );
    site.write("in.csv", "id,code\n1,1\n2,2\n3,3\n");
    for table in ["plain", "drawn", "late", "parted"] {
        site.db.exec(&format!("INSERT INTO {table} VALUES (1, 0), (2, 0)"));
        site.job(&format!("name = '{table}'\napply = [{{ table = '{table}', mode = 'upsert' }}]"));

        let counts = site.run().exits(0).counts();

        assert_eq!((counts.inserted, counts.updated), (1, 2), "{table}");
        assert_eq!(site.db.value(&format!("SELECT sum(code) FROM {table}")), "6");
    }
    assert_eq!(site.db.value("SELECT n FROM drawn WHERE id = 3"), "3");
}

fn awkward_names_load_as_named(site: Site) {
    let table = match site.db.backend() {
        Backend::Sqlite | Backend::Mysql => r#""Line Item""#,
        Backend::Postgres | Backend::Mssql => {
            site.db.exec(r#"CREATE SCHEMA "Sales""#);
            r#""Sales"."LineItem""#
        }
    };
    site.db.exec(&format!(
        r#"CREATE TABLE {table} ("select" integer PRIMARY KEY, "a""b" text, "x; drop" text NOT NULL)"#
    ));
    site.write("in.csv", "select,\"a\"\"b\",x; drop\n1,a,b\n1,c,d\n2,e,\nx,f,g\n");
    site.job(&format!("apply = [{{ table = '{table}', mode = 'upsert' }}]"));

    let counts = site.run().exits(4).counts();

    assert_eq!((counts.inserted, counts.updated, counts.rejected), (1, 1, 2));
    assert_eq!(site.db.rows(&format!("SELECT * FROM {table}")), ["1|c|d"]);
}

fn name_limit(site: &Site) -> usize {
    if site.db.backend() == Backend::Mssql { 128 } else { 63 }
}

on_each_server!(the_longest_table_name_gets_work_tables_that_fit);

fn the_longest_table_name_gets_work_tables_that_fit(site: Site) {
    let stem = "n".repeat(name_limit(&site) - 3);
    site.db.exec(&format!("CREATE TABLE {stem}abc (id integer)"));
    site.write("in.csv", "id\n1\nx\n");
    site.job(&format!("apply = [{{ table = '{stem}abc' }}]"));

    site.run().exits(4);

    assert_eq!(site.db.count(&format!("{stem}abc")), 1);
    assert_eq!(site.db.count(&format!("{stem}_ET")), 1);
}

on_each_server!(two_names_that_are_the_same_once_cut_are_refused);

fn two_names_that_are_the_same_once_cut_are_refused(site: Site) {
    let stem = "n".repeat(name_limit(&site) - 1);
    site.db.exec(&format!("CREATE TABLE {stem}a (id integer); CREATE TABLE {stem}b (id integer)"));
    site.write("in.csv", "id\n1\n");
    site.job(&format!("apply = [{{ table = '{stem}a' }}, {{ table = '{stem}b' }}]"));

    site.run().exits(8).says("[tables]");

    assert_eq!(site.db.count(&format!("{stem}a")) + site.db.count(&format!("{stem}b")), 0);
}

fn a_generated_column_is_left_out_and_cannot_be_mapped(site: Site) {
    let usual = "integer GENERATED ALWAYS AS (w * h) STORED";
    let area = site.db.pick(usual, usual, "AS w * h");
    site.db.exec(&format!("CREATE TABLE t (w integer, h integer, area {area})"));
    site.write("in.csv", "w,h\n2,3\n");

    site.job("apply = [{ values = { area = ':w + :h' } }]");
    site.run().exits(8).says("generated");
    site.job("");
    site.run().exits(0);

    assert_eq!(site.db.rows("SELECT * FROM t"), ["2|3|6"]);
}

fn explicit_ids_are_kept_and_the_next_default_is_above_them(site: Site) {
    let columns: &[_] = match site.db.backend() {
        Backend::Sqlite => &["integer PRIMARY KEY", "integer PRIMARY KEY AUTOINCREMENT"],
        Backend::Postgres => &["serial", "integer GENERATED ALWAYS AS IDENTITY"],
        Backend::Mysql => &["integer AUTO_INCREMENT PRIMARY KEY"],
        Backend::Mssql => &["integer IDENTITY", "integer IDENTITY PRIMARY KEY"],
    };
    for column in columns {
        let site = site.another();
        site.db.exec(&format!("CREATE TABLE t (id {column}, note text)"));
        site.write("in.csv", "id,note\n1,a\n40,b\n");
        site.job("");

        site.run().exits(0);

        site.db.exec("INSERT INTO t (note) VALUES ('next')");
        assert_eq!(site.db.rows("SELECT * FROM t ORDER BY id"), ["1|a", "40|b", "41|next"]);
    }
}

fn records_without_a_parent_go_to_uv(site: Site) {
    let deferred = "DEFERRABLE INITIALLY DEFERRED";
    for timing in ["", site.db.pick(deferred, deferred, "ON DELETE CASCADE")] {
        let site = site.another();
        site.db.exec(&format!(
            "CREATE TABLE parent (id integer PRIMARY KEY); INSERT INTO parent VALUES (1), (2);
             CREATE TABLE t (id integer, parent integer REFERENCES parent {timing})"
        ));
        site.write("in.csv", "id,parent\n1,7\n2,1\n3,8\n4,2\n5,9\n");
        site.job("");

        site.run().exits(4);

        assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["2", "4"]);
        assert_eq!(
            site.db.rows("SELECT record_no, code FROM t_UV ORDER BY 1"),
            ["1|foreign_key", "3|foreign_key", "5|foreign_key"]
        );
    }
}

fn a_trigger_fires_once_for_each_row_across_kills(site: Site) {
    numbered(&site, 5, "checkpoint.rows = 2");
    site.db.exec("CREATE TABLE audit (id integer)");
    site.db.exec(match site.db.backend() {
        Backend::Sqlite => {
            "CREATE TRIGGER noted AFTER INSERT ON t BEGIN INSERT INTO audit VALUES (new.id); END"
        }
        Backend::Postgres => {
            "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
                 AS 'BEGIN INSERT INTO audit VALUES (new.id); RETURN new; END';
             CREATE TRIGGER noted AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION note()"
        }
        Backend::Mysql => {
            "CREATE TRIGGER noted AFTER INSERT ON t FOR EACH ROW INSERT INTO audit VALUES (new.id)"
        }
        Backend::Mssql => {
            "CREATE TRIGGER noted ON t AFTER INSERT AS INSERT INTO audit SELECT id FROM inserted"
        }
    });

    site.attempt().crash_at(&after_checkpoint(1));
    site.attempt().crash_at("before:application:commit:applied");
    site.attempt().crash_at("after:application:commit:applied");
    let counts = site.run().exits(0).counts();

    assert_eq!(counts.inserted, 5);
    assert_eq!(site.db.rows("SELECT id FROM audit ORDER BY id"), ["1", "2", "3", "4", "5"]);
}

#[test]
fn a_value_that_no_partition_takes_goes_to_uv() {
    let site = Site::new(Backend::Postgres);
    site.db.exec(
        "CREATE TABLE t (id integer) PARTITION BY RANGE (id);
         CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
         CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20)",
    );
    site.write("in.csv", "id\n1\n99\n11\n");
    site.job("");

    site.run().exits(4);

    assert_eq!(
        site.db.rows("SELECT tableoid::regclass, id FROM t ORDER BY id"),
        ["low|1", "high|11"]
    );
    assert_eq!(site.db.rows("SELECT record_no FROM t_UV"), ["2"]);
}

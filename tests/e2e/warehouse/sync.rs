//! `sync` makes a table equal to its input.

use super::{night, outcomes, refusals};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    the_table_ends_equal_to_the_input_night_after_night,
    a_rejected_record_keeps_its_old_row,
    a_reject_with_no_key_keeps_every_row,
    a_key_that_comes_twice_follows_duplicates,
    too_many_deletes_pause_until_the_file_is_whole,
    an_input_with_no_records_deletes_nothing,
    a_record_whose_expression_fails_is_rejected_alone,
    a_mark_of_the_run_is_no_difference,
    a_value_that_takes_no_field_is_compared_too,
    a_deleted_row_frees_its_unique_value,
    a_row_that_is_referred_to_pauses_the_run,
    other_rules_take_the_same_records,
    rows_that_share_a_key_are_refused,
    a_condition_that_reads_the_table_is_asked_before_any_change,
    a_record_whose_expression_fails_is_no_first_of_its_key,
    duplicates_are_equal_if_they_would_store_the_same,
    the_files_of_a_killed_run_are_archived_before_the_next_night_is_read,
);

const SYNC: &str = "apply = [{ mode = 'sync' }]";
const LENIENT: &str = "error_limit = 10\napply = [{ mode = 'sync' }]";

fn stocked(site: &Site, keys: &str) {
    site.db.exec(
        "CREATE TABLE t (id integer PRIMARY KEY, name varchar(20), qty integer CHECK (qty >= 0))",
    );
    site.db.exec("INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3), (4, NULL, 4)");
    site.job(keys);
}

fn rows(site: &Site) -> Vec<String> {
    site.db.rows("SELECT id, name, qty FROM t ORDER BY id")
}

fn the_table_ends_equal_to_the_input_night_after_night(site: Site) {
    stocked(&site, SYNC);

    let first = night(&site, "id,name,qty\n5,e,5\n1,a,1\n2,B,2\n4,,4\n").exits(0);

    assert_eq!(outcomes(&first), [1, 1, 1, 2, 0]);
    assert_eq!(rows(&site), ["1|a|1", "2|B|2", "4|NULL|4", "5|e|5"]);
    assert!(site.run().exits(0).report().already_loaded);
    let second = night(&site, "id,name,qty\n1,,1\n2,B ,2\n4,d,4\n").exits(0);
    assert_eq!(outcomes(&second), [0, 3, 1, 0, 0]);
    assert_eq!(rows(&site), ["1|NULL|1", "2|B |2", "4|d|4"]);
    crate::assert_tables(&site, &["t"]);
}

/// The first statement that compares them runs out of room, as its workers would in a small container.
#[test]
fn many_records_are_compared_though_the_workers_have_no_room() {
    let site = Site::new(Backend::Postgres);
    site.db.exec(
        "CREATE TABLE t (id integer PRIMARY KEY, qty integer); INSERT INTO t SELECT n, n FROM generate_series(1, 12000) n;
        CREATE SEQUENCE refusals;
        CREATE FUNCTION same(n integer) RETURNS integer LANGUAGE plpgsql AS $$ BEGIN
            IF current_query() LIKE 'CREATE TABLE%' THEN PERFORM nextval('refusals'); RAISE disk_full; END IF;
            RETURN n; END $$",
    );
    let csv = |changed: u32| {
        let lines = (1..=12_000).map(|id| format!("{id},{}\n", if id == changed { 0 } else { id }));
        format!("id,qty\n{}", lines.collect::<String>())
    };
    site.job(SYNC);
    assert_eq!(outcomes(&night(&site, &csv(7)).exits(0)), [0, 1, 0, 11_999, 0]);
    site.job("apply = [{ mode = 'sync', values.qty = 'same(:qty)' }]");

    assert_eq!(outcomes(&night(&site, &csv(8)).exits(0)), [0, 2, 0, 11_998, 0]);

    assert_eq!(site.db.value("SELECT nextval('refusals')"), "2");
    assert_eq!(site.db.rows("SELECT id FROM t WHERE qty <> id"), ["8"]);
}

#[test]
fn equal_rows_of_any_type_are_not_written() {
    let site = Site::new(Backend::Postgres);
    site.db.exec(
        "CREATE TYPE mood AS ENUM ('sad', 'glad');
        CREATE TABLE t (id integer PRIMARY KEY, j json, b jsonb, n numeric(6, 2), m mood, a integer[],
            c char(4), p point, f real, s timestamp(0), half numeric(6, 1))",
    );
    site.job("error_limit = 1\napply = [{ mode = 'sync', values = { half = ':n / 3' } }]");
    let line = |id, mood| {
        format!(
            "{id},\"{{\"\"a\"\": 1}}\",[1 ],1.5,{mood},\"{{1,2}}\",ab,\"(1,2)\",0.1,2026-01-01 10:00\n"
        )
    };
    let head = "id,j,b,n,m,a,c,p,f,s\n";
    night(&site, &(1..=4).fold(head.to_owned(), |csv, id| csv + &line(id, "sad"))).exits(0);
    let versions = || site.db.rows("SELECT id, xmin::text FROM t WHERE id IN (1, 3) ORDER BY id");
    let before = versions();

    // Only the server finds the third one wrong.
    let second = night(&site, &[head, &line(1, "sad"), &line(2, "glad"), &line(3, "odd")].concat());

    assert_eq!(outcomes(&second.exits(4)), [0, 1, 1, 1, 1]);
    assert_eq!((versions(), site.db.count("t")), (before, 3));
}

#[test]
fn triggers_hear_only_of_what_changed_though_the_collation_overlooks_it() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec(
        "CREATE TABLE t (id text COLLATE NOCASE, part integer, name text COLLATE NOCASE, price decimal(6, 2),
            PRIMARY KEY (id, part));
        INSERT INTO t VALUES ('A', 1, 'x', 1.5), ('b', 1, 'y', 2), ('b', 2, 'z', 0.1), (NULL, 1, '', 0);
        CREATE TABLE heard (what text);
        CREATE TRIGGER u AFTER UPDATE ON t BEGIN INSERT INTO heard VALUES ('update ' || new.name); END;
        CREATE TRIGGER d AFTER DELETE ON t BEGIN INSERT INTO heard VALUES ('delete ' || old.name); END",
    );
    site.job(SYNC);

    let run = night(&site, "id,part,name,price\na,1,x,1.50\nb,1,Y,2.00\n").exits(0);

    assert_eq!(outcomes(&run), [0, 1, 2, 1, 0]);
    assert_eq!(
        site.db.rows("SELECT what FROM heard ORDER BY 1"),
        ["delete ", "delete z", "update Y"]
    );
}

#[test]
fn a_null_in_the_key_finds_its_row_where_the_index_says_so() {
    let site = Site::new(Backend::Postgres);
    site.db.exec(
        "CREATE TABLE t (a integer, b integer, n integer, UNIQUE NULLS NOT DISTINCT (a, b));
        INSERT INTO t VALUES (1, NULL, 1), (2, NULL, 2), (3, 3, 3)",
    );
    site.job("apply = [{ mode = 'sync', key = ['a', 'b'] }]");

    assert_eq!(outcomes(&night(&site, "a,b,n\n1,,1\n3,3,4\n").exits(0)), [0, 1, 1, 1, 0]);
    assert_eq!(site.db.rows("SELECT a, b, n FROM t ORDER BY a"), ["1|NULL|1", "3|3|4"]);
}

fn a_rejected_record_keeps_its_old_row(site: Site) {
    stocked(&site, SYNC);
    let before = rows(&site);
    night(&site, "id,name,qty\n1,a,9\n2,b,many\n3,c,-1\n").exits(12).says("error_limit");
    assert_eq!(rows(&site), before);
    site.job(LENIENT);

    let run = site.run().exits(4);

    assert_eq!(outcomes(&run), [0, 1, 1, 0, 2]);
    assert_eq!(rows(&site), ["1|a|9", "2|b|2", "3|c|3"]);
}

fn a_reject_with_no_key_keeps_every_row(site: Site) {
    for damaged in ["2x,b,2", ",b,2", "2,b", "2,b,2,2"] {
        let site = site.another();
        stocked(&site, LENIENT);

        let run = night(&site, &format!("id,name,qty\n1,a,9\n{damaged}\n3,c,3\n")).exits(4);

        assert_eq!(outcomes(&run.says("kept the 2 rows of t")), [0, 1, 0, 1, 1], "{damaged}");
        assert_eq!(rows(&site), ["1|a|9", "2|b|2", "3|c|3", "4|NULL|4"]);
    }
}

fn a_key_that_comes_twice_follows_duplicates(site: Site) {
    let cases: [(_, _, &[&str]); 3] = [
        ("mark", [1, 1, 1, 2, 3], &["4|duplicate", "5|duplicate", "8|duplicate"]),
        ("ignore", [1, 1, 1, 5, 0], &[]),
        ("ignore_equal", [1, 1, 1, 3, 2], &["5|duplicate", "8|duplicate"]),
    ];
    for (duplicates, expected, refused) in cases {
        let site = site.another();
        stocked(
            &site,
            &format!("error_limit = 9\napply = [{{ mode = 'sync', duplicates = '{duplicates}' }}]"),
        );

        let run = night(&site, "id,name,qty\n1,a,1\n2,x,2\n2,x,2\n1,z,1\n3,c,3\n7,g,7\n7,h,7\n");

        assert_eq!(outcomes(&run), expected, "{duplicates}: {run}");
        assert_eq!(rows(&site), ["1|a|1", "2|x|2", "3|c|3", "7|g|7"]);
        assert!(refused.is_empty() || refusals(&site) == refused, "{:?}", refusals(&site));
    }
}

fn too_many_deletes_pause_until_the_file_is_whole(site: Site) {
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, note text)");
    site.job(SYNC);
    night(&site, &crate::numbered_csv(200)).exits(0);

    night(&site, &crate::numbered_csv(99)).exits(12).says("delete 101 of the 200 rows in t");

    crate::assert_numbered(&site, 200);
    night(&site, &crate::numbered_csv(100)).exits(0).says("started over");
    night(&site, &crate::numbered_csv(10)).exits(12).says("--max-deleted 90");
    site.attempt().args(&["--max-deleted", "90"]).finish().exits(0);
    crate::assert_numbered(&site, 10);
}

fn an_input_with_no_records_deletes_nothing(site: Site) {
    stocked(&site, SYNC);

    night(&site, "id,name,qty\n").exits(8).says("sync would leave t empty");

    assert_eq!(site.db.count("t"), 4);
    site.job("apply = [{ mode = 'sync', allow_empty = true }]");
    assert_eq!(outcomes(&site.run().exits(0)), [0, 0, 4, 0, 0]);
}

fn a_record_whose_expression_fails_is_rejected_alone(site: Site) {
    stocked(
        &site,
        "error_limit = 9\nformat.types.qty = 'text'
        apply = [{ mode = 'sync', when = \":name <> 'skip'\", values = { qty = \"trim(:qty)\" } }]",
    );

    let run = night(&site, "id,name,qty\n1,a,1\n2,b,two\n3,skip,3\n4,d,4\n").exits(4);

    assert_eq!(outcomes(&run), [0, 1, 1, 2, 1]);
    assert_eq!(rows(&site), ["1|a|1", "2|b|2", "4|d|4"]);
    assert_eq!(refusals(&site), ["3|refused"]);
}

fn a_mark_of_the_run_is_no_difference(site: Site) {
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, qty integer, run text, line integer, seen timestamp)");
    site.job("apply = [{ mode = 'sync', values = { run = ':@run', line = ':@line', seen = 'current_timestamp' } }]");
    let first = night(&site, "id,qty\n1,1\n2,2\n").exits(0).report().run.unwrap();

    let second = night(&site, "id,qty\n2,3\n1,1\n").exits(0).report().run.unwrap();

    let expected = [format!("1|2|{first}"), format!("2|2|{second}")];
    assert_eq!(site.db.rows("SELECT id, line, run FROM t ORDER BY id"), expected);
}

fn a_value_that_takes_no_field_is_compared_too(site: Site) {
    site.db.exec("CREATE TABLE rate (n integer); INSERT INTO rate VALUES (1)");
    stocked(&site, "apply = [{ mode = 'sync', values.qty = '(SELECT max(n) FROM rate)' }]");

    assert_eq!(outcomes(&night(&site, "id,name\n1,a\n2,b\n").exits(0)), [0, 1, 2, 1, 0]);

    assert_eq!(rows(&site), ["1|a|1", "2|b|1"]);
}

fn a_deleted_row_frees_its_unique_value(site: Site) {
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, mail varchar(20) UNIQUE); INSERT INTO t VALUES (1, 'a@b')");
    site.job(SYNC);

    assert_eq!(outcomes(&night(&site, "id,mail\n2,a@b\n").exits(0)), [1, 0, 1, 0, 0]);
}

fn a_row_that_is_referred_to_pauses_the_run(site: Site) {
    site.db.exec(
        "CREATE TABLE t (id integer PRIMARY KEY, boss integer REFERENCES t (id));
        CREATE TABLE desks (owner integer REFERENCES t (id));
        INSERT INTO t VALUES (1, NULL), (2, NULL), (3, 1), (4, NULL); INSERT INTO desks VALUES (4)",
    );
    site.job(SYNC);

    night(&site, "id,boss\n2,\n3,2\n")
        .exits(12)
        .says("deleting the rows of t that the input lacks");

    assert_eq!(site.db.count("t"), 4);
    site.db.exec("DELETE FROM desks");
    assert_eq!(outcomes(&site.run().exits(0)), [0, 1, 2, 1, 0]);
}

fn other_rules_take_the_same_records(site: Site) {
    site.db.exec("CREATE TABLE seen (id integer, qty integer CHECK (qty < 9))");
    stocked(
        &site,
        "error_limit = 9
        apply = [{ mode = 'sync', when = ':qty > 1' }, { table = 'seen', when = ':qty > 2' }]",
    );

    let run = night(&site, "id,name,qty\n1,a,1\n2,b,2\n3,c,3\n4,d,9\n").exits(4);

    assert_eq!(outcomes(&run), [1, 1, 1, 3, 1]);
    assert_eq!(rows(&site), ["2|b|2", "3|c|3", "4|d|9"]);
    assert_eq!(site.db.rows("SELECT line_no, code FROM seen_UV"), ["5|check"]);
    site.job("apply = [{ mode = 'sync' }, { mode = 'delete', when = ':qty = 0' }]");
    night(&site, "id,name,qty\n1,a,1\n").exits(8).says("the only rule for t");
}

fn rows_that_share_a_key_are_refused(site: Site) {
    site.db.exec("CREATE TABLE t (id integer, qty integer); INSERT INTO t VALUES (1, 1), (1, 2)");
    site.job("apply = [{ mode = 'sync', key = ['id'] }]");

    night(&site, "id,qty\n1,1\n").exits(12).says("several rows have the same key (id)");
}

fn a_condition_that_reads_the_table_is_asked_before_any_change(site: Site) {
    for (mode, expected) in [("sync", [2, 0, 3, 2, 0]), ("replace", [3, 0, 0, 1, 0])] {
        let site = site.another();
        let when = match mode {
            "sync" => "(SELECT count(*) FROM t) = 4 AND :qty < 9",
            _ => "(SELECT count(*) FROM t) = 0 AND :qty < 9",
        };
        stocked(
            &site,
            &format!("apply = [{{ mode = '{mode}', scope = 'id < 9', when = '{when}' }}]"),
        );

        let run = night(&site, "id,name,qty\n1,a,1\n5,e,5\n6,f,6\n7,g,9\n").exits(0);

        assert_eq!(outcomes(&run), expected, "{mode}");
        assert_eq!(rows(&site), ["1|a|1", "5|e|5", "6|f|6"]);
    }
}

fn a_record_whose_expression_fails_is_no_first_of_its_key(site: Site) {
    stocked(
        &site,
        "error_limit = 9\nformat.types.qty = 'text'\napply = [{ mode = 'sync', values.qty = 'trim(:qty)' }]",
    );

    night(&site, "id,name,qty\n1,a,one\n1,a,7\n5,e,five\n5,e,5\n").exits(4);

    assert_eq!(refusals(&site), ["2|refused", "4|refused"]);
    assert_eq!(rows(&site), ["1|a|7", "5|e|5"]);
}

fn duplicates_are_equal_if_they_would_store_the_same(site: Site) {
    stocked(
        &site,
        "error_limit = 9\nformat.type = 'jsonl'
        apply = [{ mode = 'sync', duplicates = 'ignore_equal', values.qty = 'abs(:qty)' }]",
    );
    let lines = [
        r#"{"id": 1, "name": "a", "qty": 5}"#,
        r#"{"id": 1, "name": "a", "qty": -5}"#,
        r#"{"id": 2, "qty": 2}"#,
        r#"{"id": 2, "name": null, "qty": 2}"#,
    ];

    night(&site, &lines.join("\n")).exits(4);

    assert_eq!(refusals(&site), ["4|duplicate"]);
    assert_eq!(rows(&site), ["1|a|5", "2|b|2"]);
}

#[test]
fn a_refused_delete_that_ends_the_transaction_waits_for_the_records() {
    let site = Site::new(Backend::Sqlite);
    stocked(&site, SYNC);
    site.db.exec(
        "CREATE TRIGGER keep BEFORE DELETE ON t WHEN (SELECT count(*) FROM t) < 5
        BEGIN SELECT RAISE(ROLLBACK, 'too few'); END",
    );
    let three = "id,name,qty\n1,a,1\n2,b,2\n3,c,3\n";

    night(&site, three).exits(12).says("too few");

    assert_eq!(site.db.count("t"), 4);
    assert_eq!(outcomes(&night(&site, &format!("{three}5,e,5\n")).exits(0)), [1, 0, 1, 3, 0]);
}

fn the_files_of_a_killed_run_are_archived_before_the_next_night_is_read(site: Site) {
    for mode in ["sync", "replace"] {
        let site = site.another();
        let source = "source = { path = 'in/*.csv', archive_dir = 'done' }";
        stocked(&site, &format!("{source}\napply = [{{ mode = '{mode}' }}]"));
        let (again, again_path) = ("id,name,qty\n3,c,3\n", site.path("in/3.csv"));
        site.write("in/1.csv", "id,name,qty\n1,a,1\n");
        site.write("in/3.csv", again);
        let yesterday = std::time::SystemTime::now() - std::time::Duration::from_secs(86_400);
        std::fs::File::open(again_path).unwrap().set_modified(yesterday).unwrap();
        site.attempt().crash_at("after:application:commit:applied");
        site.write("in/2.csv", "id,name,qty\n2,b,2\n");
        site.write("in/3.csv", again);

        site.run().exits(0);

        assert_eq!(rows(&site), ["2|b|2", "3|c|3"], "{mode}");
    }
}

//! What is particular to each source: its snapshot, and its own types.

use super::{
    assert_refused, assert_same_shop, copy, copy_in_steps, left_out, rejects, shop, source,
};
use longshore_tests::{Backend, Site};

#[test]
fn all_tables_are_read_as_of_one_moment_on_every_lane() {
    for backend in [Backend::Sqlite, Backend::Postgres, Backend::Mysql] {
        let (from, before, site) =
            (shop(backend), shop(Backend::Sqlite), Site::new(Backend::Postgres));
        if backend == Backend::Sqlite {
            from.db.rows("PRAGMA journal_mode = WAL");
        }
        let mut process = copy_in_steps(&from, &site)
            .args(&["--connections", "3", "--verify"])
            .stop_at("after:setup:commit:setup");
        from.db.exec("UPDATE orders SET note = 'later'; DELETE FROM visits; INSERT INTO customers VALUES (11, 'later')");

        process.wake();

        process.wait().exits(0);
        assert_same_shop(&before, &site);
    }
}

const POSTGRES: &str = "
    CREATE SCHEMA \"Sales\"; CREATE TYPE mood AS ENUM ('it''s ok', 'sad'); CREATE TYPE pair AS (a int, b text);
    CREATE DOMAIN year AS smallint NOT NULL DEFAULT 2000 CHECK (VALUE > 1900);
    CREATE TABLE \"Sales\".\"Things\" (
        id bigint GENERATED ALWAYS AS IDENTITY (START 100 INCREMENT 10) PRIMARY KEY, mood mood DEFAULT 'sad', moods mood[],
        made year, pair pair, tags text[] DEFAULT '{}', span interval, during tstzrange, cash money, code char(4),
        big numeric, far timestamptz, facts jsonb, name text COLLATE \"C\", bits bit(3), small real);
    CREATE INDEX tagged ON \"Sales\".\"Things\" USING gin (tags);
    INSERT INTO \"Sales\".\"Things\" (mood, moods, pair, tags, span, during, cash, code, big, far, facts, bits, small) VALUES
        ('it''s ok', '{sad}', (1, 'a b'), '{\"a,b\",NULL,\"\"}', '1 mon -2 days 03:00:00.5', '[2020-01-01 10:00+02,)', 12.34, 'ab',
            123456789012345678901234567890.000000000001, '2020-06-01 12:00+05:30', '{\"a\": [1.10]}', '101', 0.1);
    CREATE TABLE parted (id serial, day date) PARTITION BY RANGE (day);
    CREATE TABLE early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO ('2021-01-01');
    CREATE TABLE late PARTITION OF parted DEFAULT;
    INSERT INTO parted (day) VALUES ('2020-01-01'), ('2022-01-01'); ALTER SEQUENCE parted_id_seq RESTART 50;
    CREATE TABLE elder (n int); CREATE TABLE heir () INHERITS (elder); INSERT INTO elder VALUES (1); INSERT INTO heir VALUES (2);
    CREATE SEQUENCE tickets; CREATE FUNCTION one() RETURNS int LANGUAGE sql AS 'SELECT 1'";

#[test]
fn postgres_keeps_its_own_types_and_schemas() {
    let from = source(Backend::Postgres, POSTGRES);
    from.db.exec("INSERT INTO \"Sales\".\"Things\" (big, far, small) VALUES ('NaN', 'infinity', '-0'), (1.500, '0044-03-15 BC', 'NaN')");
    let site = from.another();

    let outcome = copy(&from, &site).arg("--verify").finish().exits(0);

    let things = "SELECT t::text FROM \"Sales\".\"Things\" t ORDER BY id";
    assert_eq!(site.db.rows(things), from.db.rows(things));
    let types = "SELECT attname, format_type(atttypid, atttypmod), attcollation FROM pg_attribute
        WHERE attrelid = '\"Sales\".\"Things\"'::regclass AND attnum > 0 AND attname NOT IN ('made', 'pair') ORDER BY attnum";
    assert_eq!(site.db.rows(types), from.db.rows(types));
    let expected = [
        "domain Sales.Things.made",
        "inheritance heir",
        "partitioning parted",
        "routine one",
        "sequence tickets",
        "type Sales.Things.pair",
    ];
    assert_eq!(left_out(&outcome), expected);
    assert_eq!(["parted", "elder", "heir"].map(|it| site.db.count(it)), [2, 1, 1]);
    assert_eq!(
        site.db.value(
            "INSERT INTO \"Sales\".\"Things\" DEFAULT VALUES RETURNING id, mood, made, tags"
        ),
        "130|sad|2000|{}"
    );
    assert_eq!(site.db.value("INSERT INTO parted DEFAULT VALUES RETURNING id"), "50");
    assert!(
        site.db
            .value("SELECT indexdef FROM pg_indexes WHERE indexname = 'tagged'")
            .contains("USING gin")
    );
}

#[test]
fn what_only_postgres_has_arrives_elsewhere_as_its_text() {
    let from = source(Backend::Postgres, POSTGRES);
    for backend in [Backend::Sqlite, Backend::Mysql] {
        let site = Site::new(backend);

        copy(&from, &site).arg("--verify").finish().exits(0);

        let row = site.db.value("SELECT mood, tags, span, code, during FROM Things WHERE big = '123456789012345678901234567890.000000000001'");
        assert_eq!(
            row,
            "it's ok|{\"a,b\",NULL,\"\"}|1 mon -2 days +03:00:00.5|ab  |[\"2020-01-01 08:00:00+00\",)"
        );
    }
}

#[test]
fn rows_that_a_policy_hides_are_not_left_behind_in_silence() {
    let (from, site) = (
        source(Backend::Postgres, "CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2)"),
        Site::new(Backend::Sqlite),
    );
    let role = format!("reader_{}", from.db.name());
    from.db.exec(&format!(
        "CREATE ROLE {role} LOGIN; GRANT SELECT ON t TO {role}; ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON t USING (n = 1)"
    ));
    let url = from.db.url().replace("//postgres@", &format!("//{role}@"));

    site.command(&["copy", "--from", &url, "--into", &site.db.url()])
        .finish()
        .exits(12)
        .says("row-level security");
}

const MYSQL: &str = "
    SET sql_mode = '';
    CREATE TABLE t (
        id bigint unsigned AUTO_INCREMENT PRIMARY KEY, hash bigint unsigned, count int unsigned, flag tinyint(1) DEFAULT 1,
        stars tinyint(1), one bit(1), many bit(12), size enum('s', 'it''s \\\\ l') DEFAULT 's', tags set('a', 'b'), alarm time(3),
        took time(3), name varchar(10) CHARACTER SET latin1, made year, at timestamp NULL, day date NOT NULL, facts json, ratio float);
    CREATE TABLE child (up bigint unsigned, FOREIGN KEY (up) REFERENCES t (id));
    SET time_zone = '+02:00';
    INSERT INTO t VALUES
        (1, 18446744073709551615, 4294967295, 0, 5, 1, 4095, 'it''s \\\\ l', 'a,b', '23:59:59.5', '-838:00:00.25', 'é€', 2155,
            '2020-01-01 02:00:00', '2020-01-01', '{\"a\": 1}', 0.1),
        (2, 0, 0, 1, 0, 0, 0, 's', '', '00:00:00', '25:00:00', '', 1901, NULL, '0000-00-00', NULL, NULL);
    INSERT INTO child VALUES (1)";

#[test]
fn each_of_mysqls_own_types_has_its_mapping() {
    let (from, site) = (source(Backend::Mysql, MYSQL), Site::new(Backend::Postgres));
    copy(&from, &site).finish().exits(4);
    assert_eq!(rejects(&site), ["t|id = 2|day"]);
    let site = site.another();

    copy(&from, &site).args(&["--zero-dates", "null", "--verify"]).finish().exits(0);

    let types = site.db.value("SELECT string_agg(format_type(atttypid, NULL), ',' ORDER BY attnum) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0");
    let expected = "bigint,numeric,bigint,boolean,smallint,boolean,bigint,varchar,varchar,time,interval,varchar,smallint,timestamp with time zone,date,jsonb,real";
    assert_eq!(
        types.replace("character varying", "varchar").replace(" without time zone", ""),
        expected
    );
    let rows = [
        "(1,18446744073709551615,4294967295,f,5,t,4095,\"it's \\\\ l\",\"a,b\",23:59:59.5,-838:00:00.25,é€,2155,\"2020-01-01 00:00:00+00\",2020-01-01,\"{\"\"a\"\": 1}\",0.1)",
        "(2,0,0,t,0,f,0,s,\"\",00:00:00,25:00:00,\"\",1901,,,,)",
    ];
    assert_eq!(site.db.rows("SET TimeZone = UTC; SELECT t::text FROM t ORDER BY id"), rows);
    assert_refused(&site, "INSERT INTO child VALUES (9)");
}

#[test]
fn mysql_keeps_its_own_types() {
    let from = source(Backend::Mysql, &MYSQL.replace("0000-00-00", "2000-01-01"));
    let site = from.another();

    copy(&from, &site).arg("--verify").finish().exits(0);

    let columns = "SELECT column_name, column_type, column_default, collation_name FROM information_schema.columns
        WHERE table_schema = database() AND table_name = 't' ORDER BY ordinal_position";
    let values = "SELECT id, hash, many + 0, size, tags, took, hex(name), at, facts, ratio FROM t ORDER BY id";
    for sql in [columns, values] {
        assert_eq!(site.db.rows(sql), from.db.rows(sql));
    }
}

#[test]
fn between_two_postgres_servers_the_usual_types_go_as_they_are() {
    let from = source(
        Backend::Postgres,
        "CREATE TYPE mood AS ENUM ('ok', 'sad');
         CREATE TABLE t (id int PRIMARY KEY, mood mood, tags text[], facts jsonb, span interval, big numeric, body bytea);
         INSERT INTO t SELECT n, 'sad', ARRAY[n::text, NULL], to_jsonb(n), n * interval '1 day', 'NaN', repeat('x', n * 3000)::bytea
         FROM generate_series(1, 100) n; CREATE TABLE none (id int); ANALYZE",
    );
    let site = from.another();
    copy_in_steps(&from, &site)
        .args(&["--connections", "1"])
        .crash_at("after:acquisition:commit:checkpoint#8");
    from.db.exec("UPDATE t SET facts = '1.0' WHERE id = 99");

    let report = copy_in_steps(&from, &site).finish().exits(0).report();

    let all = "SELECT md5(t::text) FROM t ORDER BY id";
    assert_eq!((report.resumed_from, site.db.rows(all)), (70, from.db.rows(all)));

    // An enum that is there may lack a label.
    let site = from.another();
    site.db.exec("CREATE TYPE mood AS ENUM ('ok')");
    from.db.exec("UPDATE t SET mood = 'ok' WHERE id > 1");
    copy(&from, &site).finish().exits(4);
    assert_eq!(rejects(&site), ["t|id = 1|mood"]);
}

#[test]
fn a_mysql_user_who_may_only_read_gets_the_foreign_keys_and_hears_what_is_hidden() {
    let from = source(
        Backend::Mysql,
        "CREATE TABLE up (id int PRIMARY KEY, facts json, CONSTRAINT small CHECK (id < 9));
         CREATE TABLE t (up int, CONSTRAINT `a``b` FOREIGN KEY (up) REFERENCES up (id) ON DELETE SET NULL ON UPDATE CASCADE)",
    );
    let (name, site) = (from.db.name(), Site::new(Backend::Postgres));
    from.db.exec(&format!("CREATE USER r{name}@'%'; GRANT SELECT ON {name}.* TO r{name}@'%'"));
    let url = from.db.url().replace("//root@", &format!("//r{name}@"));

    let outcome = site
        .command(&["copy", "--json", "--from", &url, "--into", &site.db.url()])
        .finish()
        .exits(0);

    assert_eq!(
        left_out(&outcome),
        ["check up.small", "hidden from this user any triggers, routines and events"]
    );
    let key =
        site.db.value("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'a`b'");
    assert_eq!(key, "FOREIGN KEY (up) REFERENCES up(id) ON UPDATE CASCADE ON DELETE SET NULL");
    assert_eq!(site.db.value("SELECT pg_typeof((NULL::up).facts)"), "jsonb");
}

#[test]
fn what_a_key_of_postgres_has_beyond_its_columns_is_named() {
    let from = source(
        Backend::Postgres,
        "CREATE TABLE up (a int, b int, c int CONSTRAINT late UNIQUE DEFERRABLE, CONSTRAINT wide PRIMARY KEY (a, b) INCLUDE (c));
         CREATE TABLE t (a int, b int, CONSTRAINT whole FOREIGN KEY (a, b) REFERENCES up MATCH FULL); SELECT lo_create(0)",
    );
    let mut expected = vec![
        "deferral up.late",
        "included columns up.wide",
        "large objects 1",
        "match full t.whole",
    ];
    let some = "ALTER TABLE t ADD CONSTRAINT partly FOREIGN KEY (a, b) REFERENCES up ON DELETE SET NULL (b)";
    // Before version 15 there is no such key.
    if from.db.session().try_exec(some).is_ok() {
        expected.insert(1, "foreign key t.partly");
    }

    assert_eq!(left_out(&copy(&from, &from.another()).finish().exits(0)), expected);
}

#[test]
fn sqlite_keeps_its_collations_and_defaults_and_gets_no_key_that_it_cannot_check() {
    let from = super::sqlite(
        "PRAGMA foreign_keys = OFF;
         CREATE TABLE up (name text COLLATE nocase PRIMARY KEY, kind text, sold boolean DEFAULT 'f', CHECK (kind COLLATE rtrim <> ''));
         CREATE INDEX loosely ON up (kind COLLATE nocase);
         CREATE TABLE t (name text REFERENCES up, kind text REFERENCES up (kind));
         INSERT INTO up (name, kind) VALUES ('Ann', 'a'); INSERT INTO t VALUES ('ANN', 'a')",
    );
    let site = from.another();

    let outcome = copy(&from, &site).finish().exits(0);

    assert_eq!(left_out(&outcome), ["check up", "foreign key t.(kind)", "index up.loosely"]);
    site.db.exec("PRAGMA foreign_keys = ON; INSERT INTO up (name) VALUES ('Bob'); INSERT INTO t VALUES ('bob', 'x')");
    assert_eq!(site.db.rows("SELECT sold FROM up"), ["f", "f"]);
}

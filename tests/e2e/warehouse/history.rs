//! `history` keeps a row for each period in which a key's values stayed the same.

use super::{job_of_steps, night, outcomes, refusals};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    a_change_closes_the_current_row_and_adds_one,
    several_changes_to_one_key_apply_in_order,
    a_change_older_than_the_current_row_is_rejected,
    a_refused_change_leaves_the_current_row_open,
    without_a_time_a_change_counts_from_the_start_of_the_run,
    a_current_row_may_have_a_last_day_and_a_flag,
    an_absent_field_keeps_its_value_in_the_new_row,
    a_column_that_the_job_does_not_fill_keeps_its_value_in_the_new_row,
    a_table_that_cannot_hold_a_history_is_refused,
    a_value_is_not_free_until_its_record_has_given_it_up,
    an_expression_sees_what_earlier_records_did,
);

const RULE: &str =
    "[[apply]]\nmode = 'history'\nhistory = { from = 'since', to = 'till', at = ':at' }";

fn customers(site: &Site) {
    site.db.exec(
        "CREATE TABLE t (id integer, city varchar(20) CHECK (city <> 'bad'), since date, till date,
            PRIMARY KEY (id, since))",
    );
    site.job(RULE);
    night(site, "id,city,at\n1,Oslo,2026-01-05\n2,Rome,2026-01-05\n").exits(0);
}

/// With only the day of the month for each date.
fn rows(site: &Site) -> Vec<String> {
    let rows = site.db.rows("SELECT id, city, CAST(since AS varchar(10)), CAST(till AS varchar(10)) FROM t ORDER BY id, since");
    rows.iter().map(|row| row.replace("2026-01-", "")).collect()
}

fn a_change_closes_the_current_row_and_adds_one(site: Site) {
    customers(&site);

    let run =
        night(&site, "id,city,at\n1,Oslo,2026-01-06\n2,rome,2026-01-06\n3,,2026-01-06\n").exits(0);

    assert_eq!(outcomes(&run), [1, 1, 0, 1, 0]);
    assert_eq!(rows(&site), ["1|Oslo|05|NULL", "2|Rome|05|06", "2|rome|06|NULL", "3|NULL|06|NULL"]);
    assert_eq!(outcomes(&site.attempt().arg("--again").finish().exits(0)), [0, 0, 0, 3, 0]);
}

fn several_changes_to_one_key_apply_in_order(site: Site) {
    customers(&site);

    let run = night(
        &site,
        "id,city,at\n1,Oslo,2026-01-06\n1,Bern,2026-01-07\n3,Riga,2026-01-07\n1,Oslo,2026-01-08\n\
         3,Graz,2026-01-07\n1,Oslo,2026-01-09\n",
    );

    assert_eq!(outcomes(&run.exits(0)), [1, 3, 0, 2, 0]);
    let expected =
        ["1|Oslo|05|07", "1|Bern|07|08", "1|Oslo|08|NULL", "2|Rome|05|NULL", "3|Graz|07|NULL"];
    assert_eq!(rows(&site), expected);
}

fn a_change_older_than_the_current_row_is_rejected(site: Site) {
    customers(&site);
    site.db.exec("INSERT INTO t VALUES (4, 'Pisa', '2026-01-01', '2026-01-09'), (5, 'Pisa', '2026-01-01', '2026-01-03')");

    let csv = "id,city,at\n1,Bern,2026-01-04\n2,Graz,2026-01-08\n2,Riga,2026-01-07\n4,Lund,2026-01-08\n\
        5,Lund,2026-01-08\n6,Lund,\n";
    night(&site, csv).exits(4);

    assert_eq!(
        refusals(&site),
        ["2|out_of_order", "4|out_of_order", "5|out_of_order", "7|not_null"]
    );
    let expected = [
        "1|Oslo|05|NULL",
        "2|Rome|05|08",
        "2|Graz|08|NULL",
        "4|Pisa|01|09",
        "5|Pisa|01|03",
        "5|Lund|08|NULL",
    ];
    assert_eq!(rows(&site), expected);
}

fn a_refused_change_leaves_the_current_row_open(site: Site) {
    customers(&site);

    night(&site, "id,city,at\n1,bad,2026-01-06\n2,Graz,2026-01-06\n").exits(4);

    assert_eq!(refusals(&site), ["2|check"]);
    assert_eq!(rows(&site), ["1|Oslo|05|NULL", "2|Rome|05|06", "2|Graz|06|NULL"]);
}

fn without_a_time_a_change_counts_from_the_start_of_the_run(site: Site) {
    for time in ["timestamp", site.db.pick("timestamptz", "timestamptz", "datetimeoffset")] {
        let site = site.another();
        let number = site.db.pick("integer", "serial", "int IDENTITY");
        let number = site.db.unless_mysql(number, "int AUTO_INCREMENT");
        site.db.exec(&format!("CREATE TABLE t (no {number} PRIMARY KEY, id integer, city text, since {time}, till {time})"));
        site.job("apply = [{ mode = 'history', key = ['id'], history = { from = 'since', to = 'till' } }]");

        for city in ["Oslo", "Bern", "Oslo"] {
            night(&site, &format!("id,city\n1,{city}\n2,Rome\n")).exits(0);
        }

        let follows = "SELECT a.city, b.city FROM t AS a JOIN t AS b ON b.since = a.till AND a.since < a.till ORDER BY a.no";
        assert_eq!(site.db.rows(follows), ["Oslo|Bern", "Bern|Oslo"]);
        assert_eq!(
            site.db
                .rows("SELECT id FROM t WHERE till IS NULL AND since > '2026-01-01' ORDER BY id"),
            ["1", "2"]
        );
    }
}

fn a_current_row_may_have_a_last_day_and_a_flag(site: Site) {
    for (default, open) in [(" DEFAULT '9999-12-31'", ""), ("", ", open = \"'9999-12-31'\"")] {
        let site = site.another();
        site.db.exec(&format!(
            "CREATE TABLE t (id integer, city text, since date, till date NOT NULL{default}, live boolean, PRIMARY KEY (id, since))"
        ));
        site.job(&RULE.replace(" }", &format!(", current = 'live'{open} }}")));

        night(&site, "id,city,at\n1,Oslo,2026-01-05\n").exits(0);
        night(&site, "id,city,at\n1,Bern,2026-01-06\n").exits(0);

        assert_eq!(rows(&site), ["1|Oslo|05|06", "1|Bern|06|9999-12-31"]);
        assert_eq!(site.db.rows("SELECT CAST(live AS integer) FROM t ORDER BY since"), ["0", "1"]);
    }
}

fn an_absent_field_keeps_its_value_in_the_new_row(site: Site) {
    site.db.exec("CREATE TABLE t (id integer, city text, tier integer, since date, till date, PRIMARY KEY (id, since))");
    site.job(&format!("format.type = 'jsonl'\n{RULE}"));
    night(&site, r#"{"id": 1, "city": "Oslo", "tier": 1, "at": "2026-01-05"}"#).exits(0);

    let lines = [
        r#"{"id": 2, "city": "Rome", "tier": 1, "at": "2026-01-05"}"#,
        r#"{"id": 1, "tier": 2, "at": "2026-01-06"}"#,
        r#"{"id": 2, "tier": 1, "at": "2026-01-07"}"#,
    ];
    night(&site, &lines.join("\n")).exits(0);

    assert_eq!(rows(&site), ["1|Oslo|05|06", "1|Oslo|06|NULL", "2|Rome|05|NULL"]);
}

fn a_column_that_the_job_does_not_fill_keeps_its_value_in_the_new_row(site: Site) {
    customers(&site);
    site.db.exec("ALTER TABLE t ADD segment integer");
    site.db.exec("UPDATE t SET segment = id * 10");

    night(
        &site,
        "id,city,at\n1,Bern,2026-01-06\n2,Bern,2026-01-06\n2,Graz,2026-01-07\n3,Riga,2026-01-07\n",
    )
    .exits(0);

    let current = site.db.rows("SELECT city, segment FROM t WHERE till IS NULL ORDER BY id");
    assert_eq!(current, ["Bern|10", "Graz|20", "Riga|NULL"]);
}

fn a_table_that_cannot_hold_a_history_is_refused(site: Site) {
    let cases = [
        ("id integer PRIMARY KEY, city text, since date, till date", "", "history needs key"),
        (
            "id integer PRIMARY KEY, city text, since date, till date",
            "key = ['id']",
            "several rows with one key",
        ),
        ("id integer, city text, since date, till date NOT NULL", "key = ['id']", "open ="),
        ("id integer, city text, since date, till integer", "key = ['id']", "of one type"),
        (
            "id integer, city text, since date, till date",
            "key = ['id']\nvalues.till = 'NULL'",
            "fills till itself",
        ),
    ];
    for (columns, keys, why) in cases {
        site.db.exec(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t ({columns})"));
        site.job(&format!("{RULE}\n{keys}"));

        night(&site, "id,city,at\n1,Oslo,2026-01-05\n").exits(8).says(why);
    }
}

#[test]
fn the_usual_constraints_against_overlaps_are_kept() {
    let site = Site::new(Backend::Postgres);
    site.db.exec(
        "CREATE TABLE t (no bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id integer NOT NULL, city text,
            since date NOT NULL, till date, CHECK (since < till),
            EXCLUDE USING gist (int4range(id, id, '[]') WITH &&, daterange(since, till) WITH &&));
        CREATE UNIQUE INDEX ON t (id) WHERE till IS NULL",
    );
    site.job(&format!("{RULE}\nkey = ['id']"));
    night(&site, "id,city,at\n1,Oslo,2026-01-05\n2,Rome,2026-01-05\n").exits(0);

    night(&site, "id,city,at\n1,Bern,2026-01-06\n2,Graz,2026-01-06\n2,Riga,2026-01-06\n").exits(0);

    assert_eq!(rows(&site), ["1|Oslo|05|06", "1|Bern|06|NULL", "2|Rome|05|06", "2|Riga|06|NULL"]);
}

fn a_value_is_not_free_until_its_record_has_given_it_up(site: Site) {
    let unique = "CREATE UNIQUE INDEX one ON t (city) WHERE till IS NULL";
    let mut rivals = vec![unique];
    if site.db.backend() == Backend::Postgres {
        rivals.extend([
            "CREATE UNIQUE INDEX ON t (lower(city), (till IS NULL))",
            "ALTER TABLE t ADD EXCLUDE (city WITH =) WHERE (till IS NULL)",
        ]);
    }
    for rival in rivals {
        let site = site.another();
        customers(&site);
        site.db.exec(rival);

        night(&site, "id,city,at\n1,Rome,2026-01-06\n2,Graz,2026-01-06\n").exits(4);

        assert_eq!(refusals(&site), ["2|unique"], "{rival}");
        assert_eq!(rows(&site), ["1|Oslo|05|NULL", "2|Rome|05|06", "2|Graz|06|NULL"]);
    }
}

/// The rows that one statement adds have one command id.
#[test]
fn an_index_of_the_current_keys_lets_changes_go_in_sets() {
    for index in [
        "CREATE UNIQUE INDEX ON t (id) WHERE till IS NULL",
        "ALTER TABLE t ADD EXCLUDE (id WITH =) WHERE (till IS NULL)",
    ] {
        let site = Site::new(Backend::Postgres);
        customers(&site);
        site.db.exec(index);

        night(&site, "id,city,at\n1,Bern,2026-01-06\n2,Graz,2026-01-06\n").exits(0);

        let statements = "SELECT count(DISTINCT cmin::text), count(*) FROM t WHERE till IS NULL";
        assert_eq!(site.db.rows(statements), ["1|2"], "{index}");
    }
}

fn an_expression_sees_what_earlier_records_did(site: Site) {
    customers(&site);
    let leader = "(SELECT max(city) FROM t WHERE id = 1 AND till IS NULL)";
    site.job(&format!(
        "{RULE}\nvalues.city = \"coalesce(:city, {leader})\"\nwhen = '(SELECT count(*) FROM t) < 5'"
    ));
    site.db.exec("UPDATE t SET city = 'Oslo'");

    let csv =
        "id,city,at\n1,Bern,2026-01-06\n2,,2026-01-06\n3,Riga,2026-01-06\n4,Graz,2026-01-06\n";
    let run = night(&site, csv).exits(0);

    assert_eq!(outcomes(&run), [1, 2, 0, 1, 0]);
    assert_eq!(rows(&site)[2..], ["2|Oslo|05|06", "2|Bern|06|NULL", "3|Riga|06|NULL"]);
}

#[test]
fn a_record_is_compared_with_its_row_as_a_trigger_has_left_it() {
    let site = Site::new(Backend::Postgres);
    customers(&site);
    site.db.exec(
        "CREATE FUNCTION follow() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN UPDATE t SET city = NEW.city WHERE id = 2; RETURN NULL; END';
        CREATE TRIGGER follow AFTER INSERT ON t FOR EACH ROW WHEN (NEW.id = 1) EXECUTE FUNCTION follow()",
    );

    night(&site, "id,city,at\n1,Bern,2026-01-06\n2,Rome,2026-01-06\n").exits(0);

    assert_eq!(rows(&site)[2..], ["2|Bern|05|06", "2|Rome|06|NULL"]);
}

#[test]
fn a_trigger_that_drops_the_new_row_leaves_the_current_row_open() {
    let triggers = [
        (Backend::Sqlite, "CREATE TRIGGER sift BEFORE INSERT ON t WHEN NEW.city = 'Bern' BEGIN SELECT RAISE(IGNORE); END"),
        (
            Backend::Postgres,
            "CREATE FUNCTION sift() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
            CREATE TRIGGER sift BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.city = 'Bern') EXECUTE FUNCTION sift()",
        ),
    ];
    for (backend, trigger) in triggers {
        let site = Site::new(backend);
        customers(&site);
        site.db.exec(trigger);

        night(&site, "id,city,at\n1,Bern,2026-01-06\n2,Graz,2026-01-06\n").exits(4);
        assert!(site.db.value("SELECT message FROM t_UV").contains("stays open"));

        assert_eq!(refusals(&site), ["2|refused"]);
        assert_eq!(rows(&site), ["1|Oslo|05|NULL", "2|Rome|05|06", "2|Graz|06|NULL"]);
    }
}

#[test]
fn keys_are_compared_as_the_index_of_the_periods_compares_them() {
    for backend in [Backend::Sqlite, Backend::Postgres] {
        let site = Site::new(backend);
        if backend == Backend::Postgres {
            site.db.exec("CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)");
        }
        site.db.exec(
            "CREATE TABLE t (id text, city text, since date, till date);
            CREATE UNIQUE INDEX periods ON t (id COLLATE nocase, since);
            INSERT INTO t VALUES ('a', 'Oslo', '2026-01-05', NULL)",
        );
        site.job(&format!("{RULE}\nkey = ['id']"));

        let run = night(&site, "id,city,at\nA,Bern,2026-01-06\n").exits(0);

        assert_eq!(outcomes(&run), [0, 1, 0, 0, 0]);
        assert_eq!(site.db.rows("SELECT city FROM t WHERE till IS NULL"), ["Bern"]);
    }
}

#[test]
fn a_correction_does_not_name_a_column_that_its_record_lacks() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec(
        "CREATE TABLE t (id integer, city text, tier integer, since date, till date, PRIMARY KEY (id, since));
        CREATE TRIGGER stay BEFORE UPDATE OF city ON t BEGIN SELECT RAISE(ABORT, 'no moves'); END",
    );
    site.job(&format!("format.type = 'jsonl'\n{RULE}"));
    let lines = [
        r#"{"id": 1, "city": "Oslo", "tier": 1, "at": "2026-01-05"}"#,
        r#"{"id": 1, "tier": 2, "at": "2026-01-05"}"#,
    ];

    night(&site, &lines.join("\n")).exits(0);

    assert_eq!(site.db.rows("SELECT city, tier FROM t"), ["Oslo|2"]);
}

#[test]
fn a_record_that_changes_nothing_is_not_blamed_for_a_deferred_key() {
    let site = Site::new(Backend::Postgres);
    customers(&site);
    site.db.exec("ALTER TABLE t ADD UNIQUE (city) DEFERRABLE INITIALLY DEFERRED");

    let run = night(&site, "id,city,at\n3,Bern,2026-01-06\n4,Bern,2026-01-06\n3,Bern,2026-01-07\n");

    assert_eq!(outcomes(&run.exits(4)), [1, 0, 0, 1, 1]);
    assert_eq!(refusals(&site), ["3|unique"]);
}

#[test]
fn a_late_record_is_rejected_as_such_though_it_lacks_its_parent_too() {
    for backend in [Backend::Sqlite, Backend::Postgres] {
        let site = Site::new(backend);
        site.db.exec(
            "CREATE TABLE p (city text PRIMARY KEY); INSERT INTO p VALUES ('Oslo');
            CREATE TABLE t (id integer, city text REFERENCES p DEFERRABLE INITIALLY DEFERRED, since date, till date,
                PRIMARY KEY (id, since))",
        );
        let rule = RULE.replace("[[apply]]", "[[step.apply]]\ntable = 't'");
        job_of_steps(
            &site,
            "commit = 'together'",
            &format!("[[step]]\nsource.path = 'in.csv'\n{rule}"),
        );

        night(&site, "id,city,at\n1,Oslo,2026-01-05\n1,Bern,2026-01-04\n1,Bern,2026-01-06\n")
            .exits(4);

        assert_eq!(refusals(&site), ["3|out_of_order", "4|foreign_key"]);
    }
}

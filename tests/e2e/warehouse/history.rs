//! `history` keeps a row for each period in which a key's values stayed the same.

use super::{night, outcomes, refusals};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    a_change_closes_the_current_row_and_adds_one,
    several_changes_to_one_key_apply_in_order,
    a_change_older_than_the_current_row_is_rejected,
    a_refused_change_leaves_the_current_row_open,
    without_a_time_a_change_counts_from_the_start_of_the_run,
    a_current_row_may_have_a_last_day_and_a_flag,
    an_absent_field_keeps_its_value_in_the_new_row,
    a_table_that_cannot_hold_a_history_is_refused,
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

//! What the new tables are like, and what is said of all that they lack.

use super::{assert_refused, copy, left_out, rejects, sqlite};
use longshore_tests::{Backend, Site};

longshore_tests::on_mysql_too!(
    keys_defaults_and_counters_are_carried_over_and_the_rest_is_named,
    any_name_stays_a_name,
    a_column_gets_the_type_that_its_values_need,
);

fn keys_defaults_and_counters_are_carried_over_and_the_rest_is_named(site: Site) {
    let from = sqlite(
        "CREATE TABLE teams (id integer PRIMARY KEY AUTOINCREMENT, name text NOT NULL UNIQUE, points integer DEFAULT -3,
             motto text DEFAULT 'none', since timestamp DEFAULT CURRENT_TIMESTAMP, luck integer DEFAULT (random()),
             twice integer AS (points * 2), CHECK (points < 100));
         CREATE TABLE players (id integer PRIMARY KEY, team integer REFERENCES TEAMS ON DELETE CASCADE, name text);
         CREATE INDEX by_name ON players (name);
         CREATE INDEX by_lower ON players (lower(name));
         CREATE UNIQUE INDEX captains ON players (team) WHERE name = 'cap';
         CREATE VIEW roster AS SELECT * FROM players;
         CREATE TRIGGER hired AFTER INSERT ON players BEGIN SELECT 1; END;
         INSERT INTO teams (id, name) VALUES (1, 'red'), (2, 'blue'), (40, 'gone'); DELETE FROM teams WHERE id = 40;
         INSERT INTO players VALUES (7, 1, 'ann'), (9, 2, 'bob')",
    );

    let outcome = copy(&from, &site).arg("--verify").finish().exits(0);

    let mut lacking = left_out(&outcome);
    lacking.retain(|it| it != "index players.by_name" || site.db.backend() != Backend::Mssql);
    let expected = [
        "check teams",
        "default teams.luck",
        "expression teams.twice",
        "index players.by_lower",
        "trigger players.hired",
        "unique index players.captains",
        "view roster",
    ];
    assert_eq!(lacking, expected);
    assert_eq!(site.db.rows("SELECT twice FROM teams"), ["-6", "-6"]);
    site.db.exec("INSERT INTO teams (name) VALUES ('Red')");
    site.db.exec("INSERT INTO players (team) SELECT max(id) FROM teams");
    assert_eq!(
        site.db.value("SELECT points, motto FROM teams WHERE name = 'Red' AND since IS NOT NULL"),
        "-3|none"
    );
    assert_eq!(site.db.value("SELECT id FROM players WHERE team > 40"), "10");
    assert_refused(&site, "INSERT INTO teams (name) VALUES ('red')");
    assert_refused(&site, "INSERT INTO teams (name) VALUES (NULL)");
    let checking =
        if site.db.backend() == Backend::Sqlite { "PRAGMA foreign_keys = ON;" } else { "" };
    assert_refused(&site, &format!("{checking} INSERT INTO players (team) VALUES (99)"));
    site.db.exec(&format!("{checking} DELETE FROM teams WHERE id = 1"));
    assert_eq!(site.db.rows("SELECT id FROM players ORDER BY id"), ["9", "10"]);
    assert_eq!(site.db.value("SELECT id FROM teams WHERE name = 'Red'"), "41");
}

fn any_name_stays_a_name(site: Site) {
    let (table, column) = (r#""order""; drop 'x' `é` [y] $1 \""#, r#""select ""a"", {} :b ?""#);
    let from = sqlite(&format!(
        "CREATE TABLE {table} ({column} integer PRIMARY KEY AUTOINCREMENT, xmin text DEFAULT '''); --\\', \"a b\" integer, a_b integer);
         CREATE INDEX \"in\"\"dex\" ON {table} (\"a b\");
         CREATE TABLE child (up integer REFERENCES {table});
         INSERT INTO {table} VALUES (1, 'x', 2, 3); INSERT INTO child VALUES (1)"
    ));

    copy(&from, &site).arg("--verify").finish().exits(0);
    from.db.exec(&format!("UPDATE {table} SET a_b = 4"));
    copy(&from, &site).args(&["--mode", "sync", "--verify"]).finish().exits(0);

    let back = Site::new(Backend::Sqlite);
    copy(&site, &back).arg("--verify").finish().exits(0);
    back.db.exec(&format!("INSERT INTO {table} DEFAULT VALUES"));
    assert_eq!(back.db.rows(&format!("SELECT * FROM {table}"))[0], "1|x|2|4");
    assert!(back.db.rows(&format!("SELECT * FROM {table}"))[1].starts_with("2|'); --\\|"));
}

fn a_column_gets_the_type_that_its_values_need(site: Site) {
    let from = sqlite(
        "CREATE TABLE t (id integer PRIMARY KEY, short varchar(3), price numeric(4,2), counted datetime, day date, a, b, c);
         INSERT INTO t VALUES (1, 'abc', 1.5, 1577872800000, '2020-01-01', 1, 1, '007'),
             (2, 'abcdefgh', 12345.678, 1577872800001, '2020-01-01 10:30:00', 2, 2.5, 8)",
    );

    copy(&from, &site).arg("--verify").finish().exits(0);

    assert_eq!(rejects(&site), [""; 0]);
    let sql = "SELECT short, counted + 1, a + 1 FROM t WHERE price = 12345.678 AND day = '2020-01-01 10:30:00' AND b = 2.5";
    assert_eq!(site.db.value(sql), "abcdefgh|1577872800002|3");
    assert_eq!(site.db.rows("SELECT c FROM t ORDER BY id"), ["007", "8"]);
}

#[test]
fn an_index_whose_name_is_taken_gets_another() {
    let from =
        sqlite("CREATE TABLE t (id integer PRIMARY KEY, n integer); CREATE INDEX by_n ON t (n)");
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE TABLE old (id integer CONSTRAINT t_pkey PRIMARY KEY); CREATE INDEX by_n ON old (id)");

    copy(&from, &site).finish().exits(0);

    assert_eq!(
        site.db.rows("SELECT indexname FROM pg_indexes WHERE tablename = 't' ORDER BY 1"),
        ["t_by_n", "t_pkey_2"]
    );
}

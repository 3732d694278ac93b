//! `longshore copy`. Unless a test says otherwise, its source is a SQLite file.

mod bad_input;
mod catching_up;
mod commands;
mod existing_tables;
mod mssql;
mod odbc;
mod resuming;
mod round_trip;
mod sources;
mod structure;
mod verifying;

use longshore_tests::{Backend, Invocation, Outcome, Site};

/// The job is called `moved`.
fn copy(from: &Site, into: &Site) -> Invocation {
    let (from, url) = (from.db.url(), into.db.url());
    into.command(&["copy", "--json", "--name", "moved", "--from", &from, "--into", &url])
}

/// The same with a checkpoint every 10 rows, so that a piece has 40.
fn copy_in_steps(from: &Site, into: &Site) -> Invocation {
    copy(from, into).args(&["--set", "checkpoint.rows=10"])
}

/// A database that this SQL has filled, exactly as it is written.
fn source(backend: Backend, sql: &str) -> Site {
    let site = Site::new(backend);
    site.db.session().exec(sql);
    site
}

fn sqlite(sql: &str) -> Site {
    source(Backend::Sqlite, sql)
}

/// An INSERT of `count` rows, whose values `row` gives by their number from 1.
fn rows(table: &str, count: u32, row: impl Fn(u32) -> String) -> String {
    let rows = Vec::from_iter((1..=count).map(|n| format!("({})", row(n))));
    format!("INSERT INTO {table} VALUES {};", rows.join(", "))
}

/// 100 orders with a key, of 10 customers, and 30 visits with no key and many twins.
fn shop(backend: Backend) -> Site {
    let tables = "
        CREATE TABLE customers (id integer PRIMARY KEY, name varchar(20) NOT NULL UNIQUE);
        CREATE TABLE orders (id integer PRIMARY KEY, customer integer, note varchar(20),
            FOREIGN KEY (customer) REFERENCES customers (id));
        CREATE TABLE visits (page varchar(20), seconds integer);";
    let customers = rows("customers", 10, |n| format!("{n}, 'name {n}'"));
    let orders = rows("orders", 100, |n| format!("{n}, {}, 'note {n}'", n % 10 + 1));
    let visits = rows("visits", 30, |n| format!("'page {}', {}", n % 3, n % 2));
    source(backend, &[tables, &customers, &orders, &visits].concat())
}

#[track_caller]
fn assert_same_shop(from: &Site, into: &Site) {
    for table in ["customers", "orders", "visits"] {
        let [expected, found] =
            [from, into].map(|it| it.db.rows(&format!("SELECT * FROM {table} ORDER BY 1, 2")));
        longshore_tests::assert_same_rows(&found, &expected, table);
    }
}

/// Each as its kind and its name.
fn left_out(outcome: &Outcome) -> Vec<String> {
    let entry = |it: &serde_json::Value| {
        format!("{} {}", it["kind"].as_str().unwrap(), it["name"].as_str().unwrap())
    };
    outcome.json()["copy"]["left_out"].as_array().unwrap().iter().map(entry).collect()
}

/// The last run's rejects, each as its table, its key and its column.
fn rejects(site: &Site) -> Vec<String> {
    let listed = site.command(&["rejects", "moved", "--json"]).finish().exits(0).json();
    let reject = |it: &serde_json::Value| {
        ["source", "record", "field"].map(|key| it[key].as_str().unwrap_or("")).join("|")
    };
    listed["rejects"].as_array().unwrap().iter().map(reject).collect()
}

#[track_caller]
fn assert_refused(site: &Site, sql: &str) {
    assert!(site.db.session().try_exec(sql).is_err(), "{sql} was taken");
}

//! End-to-end tests. They are one binary, since each binary takes seconds to link.

/// Like `on_each_database!`, without SQLite.
macro_rules! on_each_server {
    ($name:ident) => {
        mod $name {
            longshore_tests::on_each_database!(@test $name, postgres, Postgres);
            longshore_tests::on_each_database!(@server $name);
        }
    };
}

mod audience;
mod citus;
mod commands;
mod conformance;
mod connections;
mod converters;
mod copy_parity;
mod copying;
mod crash_points;
mod differential;
mod exports;
mod faults;
mod file_types;
mod hard_values;
mod import;
mod input;
mod input_cases;
mod job_file;
mod joining;
mod journal;
mod kills;
mod lanes;
mod loading;
mod logon;
mod model;
mod modules;
mod mssql;
mod mysql;
mod nightly;
mod nights;
mod odbc;
mod operators;
mod pipe;
mod power_loss;
mod rejects;
mod release;
mod resubmitting;
mod resuming;
mod routes;
mod schemas;
mod secrets;
mod server_types;
mod service;
mod sql_source;
mod sql_text;
mod standing;
mod stored_runs;
mod stores;
mod table_names;
mod targets;
mod tpt;
mod values;
mod warehouse;

use longshore_tests::Site;

/// The crash point at which an attempt has committed and journalled its `n`th interval checkpoint.
fn after_checkpoint(n: u64) -> String {
    format!("after:acquisition:journal:checkpoint#{n}")
}

/// A job of `count` numbered records. The table has no key, so a record loaded twice shows.
fn numbered(site: &Site, count: u64, keys: &str) {
    site.db.exec("CREATE TABLE t (id integer, note text)");
    site.write("in.csv", numbered_csv(count));
    site.job(keys);
}

fn numbered_csv(count: u64) -> String {
    (1..=count).fold("id,note\n".to_owned(), |csv, id| csv + &format!("{id},note {id}\n"))
}

#[track_caller]
fn assert_numbered(site: &Site, count: u64) {
    let expected: Vec<_> = (1..=count).map(|id| format!("{id}|note {id}")).collect();
    let found = site.db.rows("SELECT id, note FROM t ORDER BY id");
    longshore_tests::assert_same_rows(&found, &expected, "t");
}

/// The database has the permanent tables, and beside them only `others`.
#[track_caller]
fn assert_tables(site: &Site, others: &[&str]) {
    let permanent = ["longshore_deliveries", "longshore_loads", "longshore_targets"];
    let mut expected = [&permanent, others].concat();
    expected.sort_unstable();
    assert_eq!(site.db.tables(), expected);
}

//! Creating and removing a run's tables can be repeated from any point. That is what a crash asks of
//! a database whose DDL commits by itself, and the tests leave behind what such a crash would.

use super::{committed, with_table};
use crate::{assert_numbered, assert_tables, numbered};
use longshore_database::ledger::own::{Ending, OwnTables, TableSet};
use longshore_database::{Database, TableName};
use longshore_model::state::RunId;
use longshore_tests::{Site, on_mysql_too};

on_mysql_too!(
    creating_and_removing_go_on_from_wherever_they_were_cut_off,
    a_run_takes_over_the_tables_of_a_setup_that_was_never_recorded,
    a_cleanup_that_has_dropped_some_tables_is_finished,
);

fn creating_and_removing_go_on_from_wherever_they_were_cut_off(site: Site) {
    let (mut db, target) = with_table(&site, "id integer");
    // In the order in which they come and go.
    let all = ["t_wt", "t_et", "t_uv", "t_rl"]
        .map(|name| TableName { name: name.into(), ..target.clone() });
    let [work, et, uv, log] = all.clone();
    let set = TableSet { target, work: Some(work), et, uv };
    let (own, run) = (
        OwnTables {
            schema: None,
            sets: vec![set],
            log,
            keeps_work: false,
            successor: None,
            are_put_off: false,
        },
        RunId("run".into()),
    );
    let create = |db: &mut dyn Database| {
        own.check_free(db, &[]).unwrap();
        own.create(db, &"id bigint".into()).unwrap();
    };
    let drop_each = |db: &mut dyn Database, tables: &[TableName]| {
        committed(db, |db| tables.iter().for_each(|table| db.drop_table(table).unwrap()));
    };

    for done in 0..=all.len() {
        committed(&mut *db, create);
        drop_each(&mut *db, &all[done..]);
        committed(&mut *db, create);
        assert_eq!(site.db.tables(), ["t", "t_et", "t_rl", "t_uv", "t_wt"], "{done} were created");

        drop_each(&mut *db, &all[..done]);
        let warnings = committed(&mut *db, |db| own.remove(db, &run, Ending::Clean).unwrap());
        assert_eq!((warnings, site.db.tables()), (vec![], vec!["t".into()]), "{done} were removed");
    }
}

fn a_run_takes_over_the_tables_of_a_setup_that_was_never_recorded(site: Site) {
    numbered(&site, 3, "route = 'staged'");
    site.attempt().crash_at("after:application:commit:begin");
    site.db.exec("DELETE FROM longshore_loads; DROP TABLE t_UV; DROP TABLE t_RL");
    std::fs::remove_dir_all(site.state_dir()).unwrap();

    site.run().exits(0);

    assert_numbered(&site, 3);
    assert_tables(&site, &["t"]);
}

fn a_cleanup_that_has_dropped_some_tables_is_finished(site: Site) {
    numbered(&site, 3, "route = 'staged'");
    site.attempt().crash_at("after:application:commit:applied");
    site.db.exec("DROP TABLE t_WT; DROP TABLE t_ET");

    site.run().exits(0);

    assert_numbered(&site, 3);
    assert_tables(&site, &["t"]);
}

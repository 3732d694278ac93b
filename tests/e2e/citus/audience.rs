//! Where work tables lie, and who can read them there.

use super::{as_loader, numbered};
use crate::assert_numbered;
use longshore_tests::Site;
use longshore_tests::citus::workers;

on_citus!(
    each_staged_record_lies_on_the_shard_beside_its_row,
    a_workers_default_privileges_open_no_shard_of_a_work_table,
);

fn each_staged_record_lies_on_the_shard_beside_its_row(site: Site) {
    numbered(&site, 300, "pause_after_acquisition = true");
    let counts = |table: &str| {
        site.db.rows(&format!(
            "SELECT result FROM run_command_on_shards('{table}', 'SELECT count(*) FROM %s') ORDER BY shardid"
        ))
    };

    site.run().exits(12);
    let staged = counts("t_wt");
    assert_eq!(site.db.value("SELECT pg_relation_size('t_wt')"), "0");
    site.run().exits(0);

    assert_eq!(staged, counts("t"));
    assert_numbered(&site, 300);
    crate::assert_tables(&site, &["t"]);
}

fn a_workers_default_privileges_open_no_shard_of_a_work_table(site: Site) {
    numbered(&site, 300, "");
    site.job(&format!("pause_after_acquisition = true\n{}", as_loader(&site)));
    let defaults = "ALTER DEFAULT PRIVILEGES FOR ROLE longshore_test_loader GRANT SELECT ON TABLES TO PUBLIC, pg_monitor";
    workers().iter().for_each(|worker| worker.session(site.db.name()).exec(defaults));

    site.run().exits(12);

    for worker in workers() {
        let mut session = worker.session(site.db.name());
        session.exec("SET citus.override_table_visibility = off");
        let readable = session.rows(
            "SELECT has_table_privilege('pg_monitor', oid, 'SELECT') FROM pg_class \
             WHERE relkind = 'r' AND relname LIKE 't\\_wt%'",
        );
        assert!(readable.len() > 1 && readable.iter().all(|it| it == "f"), "{readable:?}");
    }
}

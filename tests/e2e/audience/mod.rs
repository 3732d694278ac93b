//! Who can read what Longshore stores.

mod least_grants;
mod second_role;

use crate::schemas::{Role, STAGED, STREAM};
use crate::{after_checkpoint, assert_tables};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(the_work_table_stays_only_if_the_job_asks_for_it);

const TABLE: &str = "CREATE TABLE t (id integer PRIMARY KEY, pay text)";
/// A record that loads, one for each error table, and one more that loads.
const RECORDS: &str = "id,pay\n1,secret\nx,secret\n1,secret\n2,secret\n";

/// Every table and view but the targets `t` and `u`, in any schema.
const OURS: &str = "pg_class WHERE relkind IN ('r', 'p', 'v', 'm') AND relname NOT IN ('t', 'u') \
    AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')";

/// Each row of Longshore's that `role` can read, after the name of its table.
fn readable(site: &Site, role: &Role) -> Vec<String> {
    let tables = site.db.rows(&format!("SELECT oid::regclass FROM {OURS}"));
    assert!(!tables.is_empty());
    let (mut session, mut rows) = (site.db.session(), Vec::new());
    session.exec(&format!("SET SESSION AUTHORIZATION {role}"));
    for table in tables {
        let sql = format!("SELECT left(own::text, 300) FROM {table} AS own");
        match session.try_exec(&sql) {
            Ok(()) => rows.extend(session.rows(&sql).iter().map(|row| format!("{table}: {row}"))),
            Err(error) => assert!(error.contains("E42501"), "{error}"),
        }
    }
    rows
}

#[track_caller]
fn assert_reads_nothing(site: &Site, role: &Role) {
    let rows = readable(site, role);
    assert!(rows.is_empty(), "{role} can read {rows:#?}");
}

#[test]
fn default_privileges_open_none_of_longshore_s_tables() {
    for (way, is_public) in [(STAGED, false), (STAGED, true), (STREAM, false)] {
        let site = Site::new(Backend::Postgres);
        let (loader, analyst) = (Role::new(&site, "loader"), Role::new(&site, "analyst"));
        let (scope, grantee) =
            if is_public { ("", "PUBLIC") } else { ("IN SCHEMA public, audit", &*analyst.name) };
        site.db.exec(&format!(
            "{TABLE}; GRANT SELECT, INSERT ON t TO {loader}; GRANT SELECT (id) ON t TO {analyst};
             CREATE SCHEMA audit; GRANT ALL ON SCHEMA audit TO PUBLIC;
             ALTER DEFAULT PRIVILEGES FOR ROLE {loader} {scope} GRANT ALL ON TABLES TO {grantee}"
        ));
        site.write("in.csv", RECORDS);
        site.job(&format!(
            "{way}\n{}\ncheckpoint.rows = 3\ntables.uv = ['audit.refused']",
            loader.key()
        ));

        let mut process = site.attempt().stop_at(&after_checkpoint(1));
        assert_reads_nothing(&site, &analyst);
        let writable = format!(
            "SELECT relname FROM {OURS} AND relkind <> 'v' \
             AND has_table_privilege('{analyst}', oid, 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')"
        );
        assert_eq!(site.db.rows(&writable), [""; 0]);
        process.wake();

        process.wait().exits(4);
        assert_reads_nothing(&site, &analyst);
        site.command(&["rejects", "job"]).finish().exits(0).says("secret");
    }
}

/// A trigger on the table would be handed every row, with the loader's rights.
#[test]
fn default_privileges_let_no_role_put_a_trigger_on_longshore_s_views() {
    let site = Site::new(Backend::Postgres);
    let analyst = Role::new(&site, "analyst");
    site.db.exec(&format!("{TABLE}; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {analyst}"));
    site.write("in.csv", RECORDS);
    site.job("");

    site.run().exits(4);

    let open =
        format!("SELECT relname FROM {OURS} AND has_table_privilege('{analyst}', oid, 'TRIGGER')");
    assert_eq!(site.db.rows(&open), [""; 0]);
}

/// A delivery's path, counts and hashes tell of its rows.
#[test]
fn a_role_that_cannot_read_all_of_the_targets_learns_nothing_of_their_loads() {
    let mut wrong = Vec::new();
    for (rules, afterwards) in [
        ("{}", ""),
        ("{}", "GRANT ALL ON t TO $ROLE; ALTER TABLE t ENABLE ROW LEVEL SECURITY"),
        ("{}", "ALTER TABLE t RENAME TO u"),
        ("{}", "DROP TABLE t"),
        ("{ values.pay = 'NULL' }, { table = 'u' }", "GRANT ALL ON t TO $ROLE"),
    ] {
        let site = Site::new(Backend::Postgres);
        let analyst = Role::new(&site, "analyst");
        site.db.exec(TABLE);
        site.db.exec(if rules.contains("'u'") { "CREATE TABLE u (LIKE t)" } else { "" });
        site.write("in.csv", "id,pay\n1,secret\n");
        site.job(&format!("apply = [{rules}]"));
        site.run().exits(0);

        site.db.exec(&afterwards.replace("$ROLE", &analyst.name));

        let rows = readable(&site, &analyst);
        if rows.iter().any(|row| row.contains("deliveries") || row.contains("loads")) {
            wrong.push(format!("{rules} {afterwards}: {} rows", rows.len()));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn the_work_table_stays_only_if_the_job_asks_for_it(like: Site) {
    for (keys, left) in [
        ("", &["t", "t_et", "t_uv"][..]),
        ("tables.work = ['w']", &["t", "t_et", "t_uv", "w"]),
        ("tables.keep = true", &["t", "t_et", "t_rl", "t_uv", "t_wt"]),
    ] {
        let site = like.another();
        site.db.exec(TABLE);
        site.write("in.csv", RECORDS);
        site.job(keys);

        site.run().exits(4);

        assert_tables(&site, left);
        site.command(&["rejects", "job", "--export", "bad.csv"]).finish().exits(0);
        let exported = std::fs::read_to_string(site.path("bad.csv")).unwrap();
        assert_eq!(exported, "id,pay\nx,secret\n1,secret\n");
    }
}

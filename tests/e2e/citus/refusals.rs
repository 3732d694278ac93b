//! What a cluster cannot do is refused by name, with nothing changed.

use super::{as_loader, numbered};
use longshore_tests::Site;
use longshore_tests::citus::{coordinator, workers};

on_citus!(
    a_rule_has_to_place_its_rows_and_leave_them_there,
    a_table_whose_records_could_not_be_accounted_for_is_refused,
    a_logon_that_could_not_commit_safely_is_refused,
    the_swap_route_is_closed,
);

#[track_caller]
fn assert_refused(site: &Site, job: &str, why: &str) {
    let tables = site.db.tables();
    site.job(job);
    site.run().exits(8).says(why);
    assert_eq!((site.db.tables(), site.db.count("t")), (tables, 0));
}

fn a_rule_has_to_place_its_rows_and_leave_them_there(site: Site) {
    numbered(&site, 3, "");
    for mode in ["update", "upsert", "sync"] {
        let rule = format!("apply = [{{ mode = '{mode}', key = ['note'] }}]");
        assert_refused(&site, &rule, "t is distributed by id, which an update cannot change");
    }
    let rule = "apply = [{ mode = 'update', key = ['id'], set = { note = 'note || random()' } }]";
    assert_refused(
        &site,
        &format!("format.ignore_fields = ['note']\n{rule}"),
        "must not be VOLATILE",
    );
    site.write("in.csv", "note\nfirst\n");
    assert_refused(&site, "", "t is distributed by id, which the rule gives no value");
}

fn a_table_whose_records_could_not_be_accounted_for_is_refused(site: Site) {
    numbered(&site, 3, "");
    site.db
        .exec("CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'");
    site.db.exec(
        "CREATE TABLE late (id integer UNIQUE DEFERRABLE INITIALLY DEFERRED, note text);
         CREATE UNLOGGED TABLE frail (LIKE t); CREATE TABLE watched (LIKE t); CREATE VIEW shown AS TABLE t",
    );
    ["late", "frail", "watched"].iter().for_each(|table| site.db.distribute(table, "id"));
    let mut session = site.db.session();
    session.exec("SET citus.enable_unsafe_triggers = on");
    session
        .exec("CREATE TRIGGER pass BEFORE INSERT ON watched FOR EACH ROW EXECUTE FUNCTION pass()");
    site.db.exec("SET citus.enable_schema_based_sharding = on; CREATE SCHEMA tenant; CREATE TABLE tenant.u (LIKE t)");
    let cases = [
        ("late", "late has a deferred constraint"),
        ("frail", "frail is unlogged"),
        ("watched", "watched has a BEFORE trigger"),
        ("shown", "shown is a view of a Citus table"),
        ("tenant.u", "tenant is a distributed schema"),
    ];
    for (table, why) in cases {
        assert_refused(
            &site,
            &format!("operator = 'stream'\napply = [{{ table = '{table}' }}]"),
            why,
        );
    }
}

fn a_logon_that_could_not_commit_safely_is_refused(site: Site) {
    numbered(&site, 3, "");
    let on_worker = format!("database.url = '{}'", workers()[0].url(site.db.name()));
    assert_refused(&site, &on_worker, "Connect to the coordinator");

    let loader = as_loader(&site);
    assert_refused(&site, &format!("guard = true\n{loader}"), "only the owner of t");
    site.db.exec("ALTER TABLE t ENABLE ROW LEVEL SECURITY");
    let reading = "apply = [{ values = { note = '(SELECT :note)' } }]";
    assert_refused(&site, &format!("{loader}\n{reading}"), "to its row security");
    site.db.exec("CREATE POLICY few ON t AS RESTRICTIVE USING (id < 2)");
    assert_refused(&site, &loader, "t has a RESTRICTIVE policy");
    let never = coordinator().set("citus.recover_2pc_interval", "-1");
    assert_refused(&site, &loader, "nobody would finish a commit to t");
    drop(never);
}

fn the_swap_route_is_closed(site: Site) {
    numbered(&site, 3, "route = 'swap'");

    site.run().exits(0).says("the swap route is closed, since t is a Citus table");

    crate::assert_numbered(&site, 3);
}

//! What a job's SQL leaves in its session: temporary objects, and settings that functions make.

use crate::after_checkpoint;
use crate::schemas::{Role, STAGED, STREAM, assert_stopped_naming};
use longshore_tests::{Backend, Site};

const BOTH: [Backend; 2] = [Backend::Sqlite, Backend::Postgres];
const TEMPORARY_RATES: &str = "'CREATE TEMP TABLE rates AS SELECT 2 AS rate'";
const RATED: &str = "[[apply]]\ntable = 't'\nvalues.seen = '(SELECT rate FROM rates)'";
const TENANT: &str = "[[apply]]\ntable = 't'\nvalues.seen = \"current_setting('app.tenant')\"";

/// Four records for `t`, and a permanent table that a temporary `rates` hides.
fn site(backend: Backend) -> Site {
    let site = Site::new(backend);
    site.db.exec(
        "CREATE TABLE t (id integer, seen text); CREATE TABLE log (seen text);
         CREATE TABLE rates (rate integer); INSERT INTO rates VALUES (1)",
    );
    site.write("in.csv", "id\n1\n2\n3\n4\n");
    site
}

/// A site with a function `enter()` whose body is `sql`.
fn with_function(sql: &str) -> Site {
    let site = site(Backend::Postgres);
    define(&site, sql);
    site
}

fn define(site: &Site, sql: &str) {
    site.db.exec(&format!(
        "CREATE FUNCTION enter() RETURNS void LANGUAGE plpgsql AS $$ BEGIN {sql}; END $$"
    ));
}

fn steps(site: &Site, steps: &str) {
    site.write("job.toml", format!("database.url = '{}'\n{steps}", site.db.url()));
}

fn release(site: &Site) {
    site.command(&["release", "job"]).finish().exits(0);
}

#[test]
fn a_rule_never_takes_a_permanent_table_for_a_temporary_one_that_is_gone() {
    for backend in BOTH {
        let site = site(backend);
        site.job(&format!("checkpoint.rows = 2\ndatabase.before = [{TEMPORARY_RATES}]\n{RATED}"));
        site.attempt().crash_at(&after_checkpoint(1));

        assert_stopped_naming(&site.run(), "temporary table rates");
        assert_stopped_naming(
            &site.attempt().arg("--from-start").finish(),
            "temporary table rates",
        );

        assert_eq!(site.db.count("t"), 0);
        release(&site);
        site.run().exits(0);
        assert_eq!(site.db.rows("SELECT seen FROM t"), ["2"; 4]);
    }
}

#[test]
fn after_and_later_steps_do_not_go_on_without_a_temporary_table() {
    let copy = "'INSERT INTO log SELECT rate FROM rates'";
    let load = "source.path = 'in.csv'\napply = [{ table = 't' }]";
    for backend in BOTH {
        for (job, point) in [
            (
                format!("database.after = [{TEMPORARY_RATES}, {copy}]\n{load}"),
                "after:cleanup:commit:after#1",
            ),
            (
                format!(
                    "database.before = [{TEMPORARY_RATES}]\ndatabase.after = ['DROP TABLE IF EXISTS rates']\n{load}"
                ),
                "after:application:commit:applied",
            ),
            (
                format!(
                    "[[step]]\nsql = [{TEMPORARY_RATES}]\n[[step]]\n{load}\n[[step]]\nsql = [{copy}]"
                ),
                "after:setup:commit:step#1",
            ),
        ] {
            let site = site(backend);
            steps(&site, &job);
            site.attempt().crash_at(point);

            assert_stopped_naming(&site.run(), "temporary table rates");

            assert_eq!(["t", "log", "rates"].map(|it| site.db.count(it)), [4, 0, 1], "{job}");
        }
    }
}

#[test]
fn a_temporary_table_that_nothing_needs_any_more_does_not_stop_a_run() {
    for backend in BOTH {
        let site = site(backend);
        site.job(&format!(
            "checkpoint.rows = 2
             database.before = [{TEMPORARY_RATES}, 'CREATE TEMP TABLE scratch (n integer)']
             database.after = ['DROP TABLE IF EXISTS scratch', {TEMPORARY_RATES},
                'INSERT INTO log SELECT rate FROM rates']"
        ));
        site.attempt().crash_at(&after_checkpoint(1));

        site.run().exits(0);

        assert_eq!((site.db.count("t"), site.db.value("SELECT seen FROM log")), (4, "2".into()));
    }
}

#[test]
fn what_a_trigger_needs_or_an_attached_database_holds_is_missed_too() {
    let trigger = "CREATE FUNCTION rated() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN NEW.seen := (SELECT rate FROM rates); RETURN NEW; END $$;
        CREATE TRIGGER rated BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION rated()";
    let logs = "'CREATE TEMP TRIGGER logs AFTER INSERT ON t BEGIN INSERT INTO log VALUES (1); END'";
    let attach = r#""ATTACH ':memory:' AS side", 'CREATE TABLE side.other (n integer)'"#;
    for (backend, schema, before, missed) in [
        (Backend::Postgres, trigger, TEMPORARY_RATES, "temporary table rates"),
        (Backend::Sqlite, "", logs, "temporary trigger logs"),
        (Backend::Sqlite, "", attach, "attached table other"),
    ] {
        let site = site(backend);
        site.db.exec(schema);
        site.job(&format!(
            "checkpoint.rows = 2\ndatabase.before = [{before}]\ndatabase.after = ['SELECT * FROM other']"
        ));
        site.attempt().crash_at(&after_checkpoint(1));

        assert_stopped_naming(&site.run(), missed);

        assert_eq!(site.db.count("t"), 0);
    }
}

#[test]
fn the_role_and_path_that_a_function_sets_hold_for_every_attempt() {
    for way in [STAGED, STREAM] {
        let site = site(Backend::Postgres);
        let clerk = Role::new(&site, "clerk");
        site.db.exec(&format!(
            "CREATE SCHEMA sales; CREATE TABLE sales.rates AS SELECT 2 AS rate;
             GRANT USAGE ON SCHEMA sales TO {clerk}; GRANT ALL ON t, log, sales.rates TO {clerk}"
        ));
        define(
            &site,
            &format!(
                "SET ROLE {clerk}; SET search_path = sales, public; SET LOCAL TIME ZONE 'Asia/Tokyo'"
            ),
        );
        let seen = "concat_ws(' ', current_user, (SELECT rate FROM rates), current_setting('TimeZone') = 'Asia/Tokyo')";
        site.job(&format!(
            r#"{way}
            checkpoint.rows = 2
            database.before = ["SET search_path = public", "SELECT enter()"]
            database.after = ["SELECT 1", "INSERT INTO log SELECT {seen}"]
            [[apply]]
            table = "t"
            values.seen = "{seen}""#
        ));
        site.attempt().crash_at(&after_checkpoint(1));
        site.attempt().crash_at("after:application:commit:applied");

        site.run().exits(0);

        let seen = site.db.rows("SELECT seen FROM t UNION ALL SELECT seen FROM log");
        assert_eq!(seen, [&*format!("{clerk} 2 f"); 5]);
    }
}

#[test]
fn a_custom_setting_is_not_stored_and_the_run_waits_until_it_is_made_again() {
    let site = with_function("PERFORM set_config('app.tenant', 'hunter' || 2, false)");
    site.job(&format!(
        r#"{STREAM}
        checkpoint.rows = 2
        database.before = ["SET app.tenant = 'other'", "SELECT enter()"]
        database.after = ["SELECT 1", "INSERT INTO log SELECT current_setting('app.tenant')"]
        {TENANT}"#
    ));
    let given = |value| site.attempt().env("PGOPTIONS", format!("-c app.tenant={value}")).finish();
    site.attempt().crash_at(&after_checkpoint(1));

    assert_stopped_naming(&site.run(), "PGOPTIONS='-c app.tenant=VALUE'");

    assert!(!site.db.value("SELECT detail FROM longshore_loads").contains("hunter2"));
    assert_stopped_naming(&given("wrong"), "app.tenant");
    given("hunter2").exits(0);
    assert_eq!(site.db.value("SELECT seen FROM log"), "hunter2");
    assert_eq!(site.db.rows("SELECT seen FROM t"), ["hunter2"; 4]);
}

#[test]
fn a_custom_setting_outlasts_a_lost_connection_and_a_step() {
    let site = site(Backend::Postgres);
    site.db.exec(
        "CREATE FUNCTION enter() RETURNS text BEGIN ATOMIC SELECT set_config('app.tenant', '7', false); END",
    );
    let log = r#""INSERT INTO log SELECT nullif(current_setting('app.tenant', true), '')""#;
    steps(
        &site,
        &format!(
            r#"[[step]]
            sql = [{log}, "SET app.tenant = 1", "SELECT enter()"]
            [[step]]
            source.path = "in.csv"
            route = "staged"
            apply = [{{ table = "t", values.seen = "current_setting('app.tenant')" }}]
            [[step]]
            sql = [{log}, "SET app.tenant = 8", {log}]"#
        ),
    );
    let mut process = site.attempt().stop_at("after:application:commit:begin");
    site.db.exec(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
         WHERE datname = current_database() AND application_name LIKE 'longshore %'",
    );

    process.wake();

    process.wait().exits(0);
    assert_eq!(site.db.rows("SELECT seen FROM t"), ["7"; 4]);
    assert_eq!(
        site.db.rows("SELECT coalesce(seen, 'none') FROM log ORDER BY 1"),
        ["7", "8", "none"]
    );
}

#[test]
fn a_setting_that_a_function_makes_in_after_holds_after_a_kill() {
    let site = with_function("SET TIME ZONE 'Asia/Tokyo'");
    site.job(
        r#"database.after = ["SET work_mem = '5MB'", "SELECT enter()",
            "INSERT INTO log SELECT current_setting('TimeZone') || current_setting('work_mem')"]"#,
    );
    site.attempt().crash_at("after:cleanup:commit:leftovers");

    site.run().exits(0);

    assert_eq!(site.db.rows("SELECT seen FROM log"), ["Asia/Tokyo5MB"]);
}

#[test]
fn a_kill_right_after_before_stops_the_run_only_if_a_function_has_made_a_setting() {
    let site = with_function("SET TIME ZONE 'Asia/Tokyo'");
    site.job("database.before = ['SELECT enter()']");
    site.attempt().crash_at("after:setup:commit:setup");
    assert_stopped_naming(&site.run(), "TimeZone");
    release(&site);

    site.job(
        r#"database.before = ["SET LOCAL TIME ZONE 'Asia/Tokyo'", "SELECT set_config('app.x', '1', true)"]
        apply = [{ table = "t", values.seen = "(current_setting('TimeZone') = 'Asia/Tokyo')::text" }]"#,
    );
    site.attempt().crash_at("after:setup:commit:setup");
    site.run().exits(0);

    assert_eq!(site.db.rows("SELECT seen FROM t"), ["false"; 4]);
}

#[test]
fn a_run_keeps_to_the_connection_that_has_a_functions_setting() {
    let site = with_function("SET app.tenant = 7");
    site.db.exec("ALTER TABLE t ALTER seen SET DEFAULT current_setting('app.tenant', true)");
    site.write("in2.csv", "id\n5\n6\n7\n8\n");
    site.job(
        "operator = 'stream'\nconnections = 2\nsource.path = 'in*.csv'\ndatabase.before = ['SELECT enter()']",
    );

    site.run().exits(0).says("changed the setting app.tenant");

    assert_eq!(site.db.rows("SELECT seen FROM t"), ["7"; 8]);
}

#[test]
fn a_setting_that_the_role_could_not_make_itself_stops_only_a_resumed_run() {
    let site = with_function("SET session_replication_role = replica");
    let clerk = Role::new(&site, "clerk");
    site.db.exec(&format!("ALTER FUNCTION enter SECURITY DEFINER; GRANT ALL ON t TO {clerk}"));
    site.job(&format!(
        "checkpoint.rows = 2\ndatabase.before = ['SET ROLE {clerk}', 'SELECT enter()']"
    ));
    site.attempt().crash_at(&after_checkpoint(1));

    assert_stopped_naming(&site.run(), "session_replication_role");

    release(&site);
    site.run().exits(0);
    assert_eq!(site.db.count("t"), 4);
}

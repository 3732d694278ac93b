//! A role that has the grants which docs/postgresql.md lists, and no others.

use crate::after_checkpoint;
use crate::schemas::{Role, assert_stopped_naming, lines};
use longshore_tests::{Backend, Outcome, Site, Way};

const PAGE: &str = include_str!("../../../docs/postgresql.md");

/// The section on grants.
fn section() -> &'static str {
    PAGE.split("\n## ").find(|it| it.starts_with("Grants\n")).unwrap()
}

/// The page's statements for every load.
fn recipe() -> Vec<&'static str> {
    let block = section().split("```sql\n").nth(1).unwrap().split("```").next().unwrap();
    block.lines().map(|line| line.split("--").next().unwrap().trim()).collect()
}

/// The statement in the row of the page's table that names `what`.
fn grant_for(what: &str) -> &'static str {
    let cells = section().lines().map(|line| line.split('|').collect::<Vec<_>>());
    let mut rows = cells.filter(|cells| cells.len() == 4 && cells[1].contains(what));
    rows.next().unwrap_or_else(|| panic!("no row for {what}"))[2].split('`').nth(1).unwrap()
}

/// A database that gives a role nothing by itself.
fn shop() -> Site {
    let site = Site::new(Backend::Postgres);
    site.db.exec(&format!(
        "REVOKE ALL ON DATABASE {} FROM PUBLIC; REVOKE ALL ON SCHEMA public FROM PUBLIC; CREATE SCHEMA sales;
         CREATE TABLE sales.orders (id serial PRIMARY KEY, v text CHECK (v <> 'bad'));",
        site.db.name()
    ));
    site
}

/// Runs the page's statements, with names that are this site's own.
fn role(site: &Site, purpose: &str, statements: &[&str]) -> Role {
    let name = format!("{purpose}_of_{}", site.db.name());
    let role = Role { url: site.db.url().replace("postgres@", &format!("{name}@")), name };
    statements.iter().for_each(|statement| grant(site, &role, statement));
    role
}

fn grant(site: &Site, role: &Role, statement: &str) {
    site.db.exec(&statement.replace("loader", &role.name).replace("shop", site.db.name()));
}

fn loader(site: &Site, needs: &[&str]) -> Role {
    let grants = needs.iter().map(|what| grant_for(what));
    role(site, "loader", &recipe().into_iter().chain(grants).collect::<Vec<_>>())
}

fn job(site: &Site, role: &Role, keys: &str, rule: &str) {
    site.job(&format!(
        "{keys}\n{}\ntables.schema = 'etl'\napply = [{{ table = 'sales.orders', {rule} }}]",
        role.key()
    ));
}

fn rows(site: &Site) -> String {
    site.db.rows("SELECT id, v FROM sales.orders ORDER BY id").join(" ")
}

fn command(site: &Site, arguments: &[&str]) -> Outcome {
    site.command(arguments).finish()
}

#[test]
fn each_mode_loads_with_its_own_grants() {
    for (mode, expected) in [
        ("insert", "1|a 2|b 3|d"),
        ("update", "1|c 2|b"),
        ("upsert", "1|c 2|b 3|d"),
        ("delete", "2|b"),
        ("replace", "1|c 3|d"),
        // A record with no key keeps every row.
        ("sync", "1|c 2|b 3|d"),
    ] {
        let is_whole = ["replace", "sync"].contains(&mode);
        for way in ["", "route = 'staged'", "operator = 'stream'"]
            .into_iter()
            .take(3 - usize::from(is_whole))
        {
            let site = shop();
            let role = loader(&site, &[&format!("`{mode}`")]);
            site.db.exec("INSERT INTO sales.orders VALUES (1, 'a'), (2, 'b')");
            site.write("in.csv", "id,v\n1,c\n3,d\n4,bad\nx,e\n");
            job(&site, &role, &format!("{way}\nerror_limit = 9"), &format!("mode = '{mode}'"));

            site.run().exits(4);

            assert_eq!(rows(&site), expected, "{mode} {way}");
            command(&site, &["rejects", "job"]).exits(0).says("bad").says("x,e");
            command(&site, &["rejects", "job", "--export", "bad.csv"]).exits(0);
        }
    }
}

/// With no `TEMP`, each of sync's lists takes a table in Longshore's schema.
#[test]
fn sync_turns_records_away_for_each_of_its_reasons() {
    let site = shop();
    let role = loader(&site, &["`sync`"]);
    site.db.exec("INSERT INTO sales.orders VALUES (1, 'a'), (2, 'b'), (20, 'c')");
    site.write("in.csv", "id,v\n1,d\n1,e\n30,f\n3,g\n");
    job(&site, &role, "error_limit = 9", "mode = 'sync', scope = 'id < 10'");

    assert_eq!(site.run().exits(4).counts().rejected, 2);

    assert_eq!(rows(&site), "1|d 3|g 20|c");
}

#[test]
fn steps_and_the_job_s_own_sql_keep_to_longshore_s_schema() {
    for commit in ["", "commit = 'together'"] {
        let site = shop();
        let role = loader(&site, &["`replace`"]);
        site.db.exec("INSERT INTO sales.orders VALUES (9, 'z')");
        site.write("in.csv", "id,v\n1,a\n");
        site.write(
            "job.toml",
            format!(
                "{commit}\n{}\ntables.schema = 'etl'
                 [[step]]\nsql = ['DELETE FROM sales.orders']
                 [[step]]\nsource.path = 'in.csv'\napply = [{{ table = 'sales.orders' }}]
                 [[step]]\nsql = ['DELETE FROM sales.orders', \"INSERT INTO sales.orders VALUES (2, 'b')\"]
                 [[step]]\nsql = ['DELETE FROM sales.orders']",
                role.key()
            ),
        );

        site.run().exits(0);

        assert_eq!(rows(&site), "");
    }
}

#[test]
fn history_loads_with_its_own_grants() {
    let site = shop();
    site.db.exec("ALTER TABLE sales.orders DROP CONSTRAINT orders_pkey, ADD since timestamptz, ADD until timestamptz");
    let role = loader(&site, &["`history`"]);
    job(
        &site,
        &role,
        "",
        "mode = 'history', key = ['id'], history = { from = 'since', to = 'until', at = ':at' }",
    );

    for (value, day) in [("a", 1), ("b", 2)] {
        site.write("in.csv", format!("id,v,at\n1,{value},2026-01-0{day} 00:00:00\n"));
        site.run().exits(0);
    }

    assert_eq!(
        site.db.rows("SELECT v, until IS NULL FROM sales.orders ORDER BY since"),
        ["a|f", "b|t"]
    );
}

#[test]
fn every_route_is_killed_and_resumed_and_leaves_nothing_beside_the_target() {
    for way in Way::all(Backend::Postgres).iter().filter(|way| **way != Way::DIRECT) {
        let site = shop();
        let role = loader(&site, &["`insert`"]);
        site.write("in.csv", format!("id,v\n{}1,again\nx,a\n", lines(60, |id| format!("{id},a"))));
        job(&site, &role, &way.keys(20), "mode = 'insert'");
        site.attempt().crash_at(&after_checkpoint(1));

        let counts = site.run().exits(4).counts();

        assert_eq!(
            (counts.inserted, counts.rejected, site.db.count("sales.orders")),
            (60, 2, 60),
            "{way}"
        );
        assert!(site.run().exits(0).report().already_loaded, "{way}");
        command(&site, &["loads", "job"]).exits(0).says("in.csv");
        command(&site, &["loads", "--database", &role.url, "--table", "sales.orders"])
            .exits(0)
            .says("in.csv");
        let outside = format!(
            "SELECT relname FROM pg_class WHERE relowner = '{role}'::regrole
             AND relnamespace::regnamespace::text NOT IN ('etl', 'pg_toast')"
        );
        assert_eq!(site.db.rows(&outside), [""; 0]);
    }
}

#[test]
fn a_guard_holds_across_a_kill_and_goes_with_its_run() {
    for ending in [&["run", "job.toml"][..], &["release", "job"]] {
        let site = shop();
        let role = loader(&site, &["`insert`", "`guard"]);
        site.write("in.csv", "id,v\n1,a\n2,b\n");
        job(&site, &role, "guard = true\ncheckpoint.rows = 1", "mode = 'insert'");
        site.attempt().crash_at(&after_checkpoint(1));
        let write = || site.db.session().try_exec("INSERT INTO sales.orders VALUES (9, 'z')");
        assert!(write().unwrap_err().contains("being loaded"));

        command(&site, ending).exits(0);

        write().unwrap();
        assert_eq!(rows(&site), if ending[0] == "run" { "1|a 2|b 9|z" } else { "9|z" });
        assert_eq!(site.db.count("pg_proc WHERE proname LIKE 'longshore%'"), 0);
    }
}

#[test]
fn a_sequence_is_drawn_from_and_moved_each_with_its_own_grant() {
    for (need, records, expected) in
        [("leaves out", "v\na\nb\n", "3"), ("past", "id,v\n7,a\n", "8")]
    {
        let site = shop();
        let role = loader(&site, &["`insert`", need]);
        site.write("in.csv", records);
        job(&site, &role, "", "mode = 'insert'");

        assert!(!site.run().exits(0).mentions("warning"));

        assert_eq!(site.db.value("SELECT nextval('sales.orders_id_seq')"), expected);
    }
}

/// So the page lists no more than is needed, too.
#[test]
fn each_missing_grant_is_named_before_anything_is_staged() {
    let site = shop();
    let role = loader(&site, &["`replace`", "`update`", "leaves out", "`guard"]);
    site.write("in.csv", "v\na\n");
    for (revoked, named, rule) in [
        ("CONNECT ON DATABASE shop", "CONNECT", ""),
        ("USAGE ON SCHEMA etl", "", ""),
        ("CREATE ON SCHEMA etl", "", ""),
        ("USAGE ON SCHEMA sales", "", ""),
        ("SELECT ON sales.orders", "", ""),
        ("INSERT ON sales.orders", "", ""),
        ("DELETE ON sales.orders", "", "mode = 'replace'"),
        ("UPDATE ON sales.orders", "", "mode = 'update', key = ['v'], set.id = '5'"),
        ("TRIGGER ON sales.orders", "", ""),
        ("USAGE ON SEQUENCE sales.orders_id_seq", "", ""),
    ] {
        grant(&site, &role, &format!("REVOKE {revoked} FROM loader"));
        job(&site, &role, "guard = true", if rule.is_empty() { "mode = 'insert'" } else { rule });

        for verb in ["check", "run"] {
            let outcome = command(&site, &[verb, "job.toml"]);
            assert!(!outcome.status.success(), "{verb} does without {revoked}");
            outcome.exits(8).says(if named.is_empty() { revoked } else { named });
        }

        assert_eq!(site.db.tables(), ["orders"], "{revoked}");
        grant(&site, &role, &format!("GRANT {revoked} TO loader"));
    }
    site.run().exits(0);
}

#[test]
fn a_run_that_has_lost_a_grant_goes_on_once_it_has_it_again() {
    for revoked in ["USAGE ON SCHEMA etl", "USAGE ON SCHEMA sales", "INSERT ON sales.orders"] {
        let site = shop();
        let role = loader(&site, &["`insert`", "leaves out"]);
        site.write("in.csv", "v\na\nb\n");
        job(&site, &role, "operator = 'stream'\ncheckpoint.rows = 1", "mode = 'insert'");
        site.attempt().crash_at(&after_checkpoint(1));
        grant(&site, &role, &format!("REVOKE {revoked} FROM loader"));

        // With no sight of that schema, the run seems to be gone.
        let named = if revoked.ends_with("etl") { "lost a grant on the schema" } else { revoked };
        assert_stopped_naming(&site.run(), named);

        grant(&site, &role, &format!("GRANT {revoked} TO loader"));
        assert_eq!(site.run().exits(0).counts().inserted, 2, "{revoked}");
        assert_eq!(site.db.rows("SELECT v FROM sales.orders ORDER BY id"), ["a", "b"]);
    }
}

#[test]
fn a_second_role_with_the_same_grants_shares_the_locks_and_the_deliveries() {
    let site = shop();
    let first = loader(&site, &["`insert`"]);
    let statements = recipe().into_iter().filter(|it| !it.starts_with("CREATE SCHEMA"));
    let second =
        role(&site, "second", &statements.chain([grant_for("`insert`")]).collect::<Vec<_>>());
    let run_as = |role: &Role, name: &str| {
        job(&site, role, "checkpoint.rows = 1\nsource.path = 'in/*.csv'", "mode = 'insert'");
        std::fs::rename(site.path("job.toml"), site.path(&format!("{name}.toml"))).unwrap();
        let state = site.path(&role.name);
        site.bare_command().arg("--state-dir").arg(state).args(&[
            "run",
            &format!("{name}.toml"),
            "--json",
        ])
    };
    site.write("in/1.csv", "id,v\n1,a\n2,bad\n");
    run_as(&first, "job").crash_at(&after_checkpoint(1));
    run_as(&second, "other").finish().exits(8).says("being loaded");
    run_as(&first, "job").finish().exits(4);

    site.write("in/2.csv", "id,v\n3,c\n4,bad\n");
    let counts = run_as(&second, "job").finish().exits(4).counts();

    assert_eq!((counts.read, rows(&site)), (2, "1|a 3|c".into()));
    assert!(run_as(&first, "job").finish().exits(0).report().already_loaded);
}

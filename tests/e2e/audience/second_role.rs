//! Two roles that load one target.

use super::{TABLE, readable};
use crate::after_checkpoint;
use crate::schemas::Role;
use longshore_tests::{Backend, Outcome, Site};

/// Each role has a job and a file of its own name, with one good record and two rejects.
fn two_loaders(policy: &str, keys: &str) -> (Site, [Role; 2]) {
    let site = Site::new(Backend::Postgres);
    site.db.exec(&format!("{TABLE}; {policy}"));
    let roles = [("first", 1), ("second", 2)].map(|(name, id)| {
        let role = Role::new(&site, name);
        site.db.exec(&format!("GRANT SELECT, INSERT ON t TO {role}"));
        site.write(&format!("{name}.csv"), format!("id,pay\n{id},{role}\nx,{role}\n{id},{role}\n"));
        site.named_job(name, &format!("source.path = '{name}.csv'\n{}\n{keys}", role.key()));
        role
    });
    (site, roles)
}

fn run(site: &Site, job: &str) -> Outcome {
    site.command(&["run", &format!("{job}.toml"), "--json"]).finish()
}

const OWN_ROWS: &str =
    "ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON t USING (pay = current_user)";

#[test]
fn a_second_role_loads_a_target_whose_rejects_the_first_has_left() {
    for (policy, keys) in [("", ""), ("", "tables.keep = true"), (OWN_ROWS, "operator = 'stream'")]
    {
        let (site, [first, second]) = two_loaders(policy, keys);
        run(&site, "first").exits(4);

        assert_eq!(run(&site, "second").exits(4).counts().rejected, 2);

        assert_eq!(site.db.count("t"), 2);
        for (job, own, other) in [("first", &first, &second), ("second", &second, &first)] {
            let rejects = site.command(&["rejects", job]).finish().exits(0).says(&own.name);
            assert!(!rejects.mentions(&other.name), "{rejects}");
            assert!(run(&site, job).exits(0).report().already_loaded);
        }
        let seen = readable(&site, &second);
        assert!(!seen.iter().any(|row| row.contains(&format!("x,{first}"))), "{seen:#?}");
    }
}

#[test]
fn a_target_that_one_role_is_loading_is_locked_to_the_other() {
    for policy in ["", OWN_ROWS] {
        let (site, _) = two_loaders(policy, "checkpoint.rows = 1");
        site.command(&["run", "first.toml"]).crash_at(&after_checkpoint(1));

        run(&site, "second").exits(8).says("being loaded");

        run(&site, "first").exits(4);
        assert_eq!(site.db.rows("SELECT id FROM t"), ["1"]);
    }
}

#[test]
fn a_second_role_resumes_its_lanes() {
    let (site, [_, second]) = two_loaders("", "");
    run(&site, "first").exits(4);
    site.db.exec(&format!("CREATE TABLE u (id integer); GRANT SELECT, INSERT ON u TO {second}"));
    site.write("u-1.csv", "id\n1\n2\n");
    site.write("u-2.csv", "id\n3\nx\n");
    let stream = "operator = 'stream'\nconnections = 2\nstream.pack = 1\nsource.path = 'u-*.csv'";
    site.named_job("second", &format!("{stream}\n{}\n[[apply]]\ntable = 'u'", second.key()));
    site.command(&["run", "second.toml"]).crash_at("after:acquisition:commit:pack#2");

    assert!(!run(&site, "second").exits(4).mentions("one connection"));

    assert_eq!((site.db.count("u"), site.db.value("SELECT record_no FROM u_ET")), (3, "4".into()));
}

#[test]
fn a_job_that_passes_to_another_role_does_not_load_its_file_again() {
    let (site, [_, second]) = two_loaders("", "");
    run(&site, "first").exits(4);

    site.named_job("first", &format!("source.path = 'first.csv'\n{}", second.key()));

    assert!(run(&site, "first").exits(0).report().already_loaded);
}

#[test]
fn a_grant_that_the_owner_gives_on_an_error_table_outlasts_the_next_run() {
    let (site, [first, second]) = two_loaders("", "");
    run(&site, "first").exits(4);
    site.db.exec(&format!("SET ROLE {first}; GRANT SELECT ON t_ET TO {second}"));
    site.write("first.csv", "id,pay\n5,a\ny,b\n");

    run(&site, "first").exits(4);

    assert_eq!(site.db.value(&format!("SET ROLE {second}; SELECT count(*) FROM t_ET")), "2");
}

#[test]
fn a_job_s_name_that_another_tenant_has_used_is_refused_and_locks_nothing() {
    let (site, [_, second]) = two_loaders(OWN_ROWS, "");
    run(&site, "first").exits(4);
    site.named_job(
        "other",
        &format!("name = 'first'\nsource.path = 'second.csv'\n{}", second.key()),
    );

    run(&site, "other").exits(8).says("another name");

    assert_eq!(run(&site, "second").exits(4).counts().inserted, 1);
}

#[test]
fn a_tenant_that_a_setting_chooses_does_not_find_the_table_emptied_by_another() {
    let site = Site::new(Backend::Postgres);
    let role = Role::new(&site, "loader");
    site.db.exec(&format!(
        "CREATE TABLE t (id integer, tenant text DEFAULT current_setting('app.tenant'));
         ALTER TABLE t ENABLE ROW LEVEL SECURITY; GRANT SELECT, INSERT ON t TO {role};
         CREATE POLICY own ON t USING (tenant = current_setting('app.tenant'))"
    ));
    for tenant in ["one", "two"] {
        site.write(&format!("{tenant}-1.csv"), "id\n1\n");
        let before = format!("database.before = [\"SET app.tenant = '{tenant}'\"]");
        site.named_job(
            tenant,
            &format!("source.path = '{tenant}-*.csv'\n{}\n{before}", role.key()),
        );
        run(&site, tenant).exits(0);
    }
    site.write("one-2.csv", "id\n2\n");

    run(&site, "one").exits(0);

    assert_eq!(site.db.rows("SELECT * FROM t ORDER BY 2, 1"), ["1|one", "2|one", "1|two"]);
}

#[test]
fn commands_find_the_runs_of_a_job_that_switches_its_role() {
    let site = Site::new(Backend::Postgres);
    let (owner, login) = (Role::new(&site, "owner"), Role::new(&site, "login"));
    site.db.exec(&format!(
        "{TABLE}; ALTER TABLE t OWNER TO {owner}; ALTER ROLE {login} NOINHERIT; GRANT {owner} TO {login};
         REVOKE CREATE ON SCHEMA public FROM {login}"
    ));
    let keys = format!("{}\ndatabase.before = ['SET ROLE {owner}']", login.key());
    site.write("in.csv", "id,pay\n8,abandoned\n");
    site.job(&format!("pause_after_acquisition = true\n{keys}"));
    site.run().exits(12);

    site.command(&["release", "job"]).finish().exits(0);

    site.write("in.csv", "id,pay\n1,a\n1,refused\n");
    site.job(&keys);
    site.run().exits(4);
    assert_eq!(site.db.rows("SELECT id FROM t"), ["1"]);
    site.command(&["rejects", "job"]).finish().exits(0).says("refused");
    site.command(&["loads", "job"]).finish().exits(0).says("in.csv");
}

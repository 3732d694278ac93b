//! Citus as a target. These need the cluster that `LONGSHORE_TEST_CITUS_URL` names.

/// Makes a test of each `fn NAME(site: Site)`.
macro_rules! on_citus {
    ($($name:ident),+ $(,)?) => {
        mod on_cluster {$(
            #[test]
            #[ignore = "needs LONGSHORE_TEST_CITUS_URL"]
            fn $name() {
                super::$name(longshore_tests::Site::on_citus());
            }
        )+}
    };
}

mod audience;
mod commits;
mod features;
mod kills;
mod parity;
mod refusals;

use longshore_tests::Site;

/// A table `t` that is distributed by `id`, and has no key, so that a record loaded twice shows.
fn numbered(site: &Site, count: u64, keys: &str) {
    crate::numbered(site, count, keys);
    site.db.distribute("t", "id");
}

/// Makes a role that may load `t` and is no superuser, and returns the job's key that logs on as it.
fn as_loader(site: &Site) -> String {
    if site.db.count("pg_roles WHERE rolname = 'longshore_test_loader'") == 0 {
        site.db.exec("CREATE ROLE longshore_test_loader LOGIN");
    }
    site.db.exec(
        "GRANT CREATE ON SCHEMA public TO longshore_test_loader; \
         GRANT SELECT, INSERT, UPDATE, DELETE, TRIGGER ON t TO longshore_test_loader",
    );
    let url = site.db.url();
    format!("database.url = 'postgres://longshore_test_loader@{}'", url.rsplit_once('@').unwrap().1)
}

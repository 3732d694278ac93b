//! The `sql` access module.
//!
//! The tests named `mssql` use the server that `LONGSHORE_TEST_MSSQL_URL` names. Each makes one
//! table there, and drops it.

/// Makes a test for each kind of source of each `fn NAME(origin: Origin)`.
macro_rules! from_each_source {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use super::Origin;

            #[test]
            fn sqlite() {
                super::$name(Origin::sqlite());
            }

            #[test]
            fn postgres() {
                super::$name(Origin::postgres());
            }

            #[test]
            #[ignore = "needs LONGSHORE_TEST_MSSQL_URL"]
            fn mssql() {
                super::$name(Origin::mssql());
            }
        }
    )+};
}

mod access;
mod faults;
mod keys;
mod origin;
mod reading;
mod restarts;
mod values;

use longshore_tests::{Backend, Site};
use origin::Origin;

const SCROLL: &str = "scroll_backwards = true";
const STRAIGHT: &str = "scroll_backwards = true\nverify = 'none'";
/// Every way of getting back to a checkpoint. The first is replay.
const WAYS: [&str; 3] = ["", SCROLL, STRAIGHT];

/// Enough numbered rows for several of the module's blocks.
const ROWS: u64 = 8000;

/// A SQLite site whose job loads `t (id, note)`, with a checkpoint every 1000 rows.
fn target(source: &str) -> Site {
    target_at(Site::new(Backend::Sqlite), source)
}

fn target_at(site: Site, source: &str) -> Site {
    site.db.exec("CREATE TABLE t (id integer, note text)");
    site.job(&format!("checkpoint.rows = 1000\n{source}"));
    site
}

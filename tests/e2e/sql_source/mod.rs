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
            fn mysql() {
                super::$name(Origin::mysql());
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
pub mod incremental;
pub mod incremental_restarts;
pub mod keys;
mod mysql;
pub mod origin;
mod reading;
pub mod restarts;
mod stored;
mod types;
mod values;

use longshore_tests::{Backend, Site};
use origin::Origin;

pub const SCROLL: &str = "scroll_backwards = true";
pub const STRAIGHT: &str = "scroll_backwards = true\nverify = 'none'";
/// Every way of getting back to a checkpoint. The first is replay.
const WAYS: [&str; 3] = ["", SCROLL, STRAIGHT];

/// Enough numbered rows for several of the module's blocks.
pub const ROWS: u64 = 8000;

/// A SQLite site whose job loads `t (id, note)`, with a checkpoint every 1000 rows.
pub fn target(source: &str) -> Site {
    target_at(Site::new(Backend::Sqlite), source)
}

fn target_at(site: Site, source: &str) -> Site {
    site.db.exec("CREATE TABLE t (id integer, note text)");
    site.job(&format!("checkpoint.rows = 1000\n{source}"));
    site
}

#[test]
fn before_may_not_work_on_a_table_that_the_source_reads_in_the_same_database() {
    let site = Site::new(Backend::Postgres);
    site.db
        .exec("CREATE TABLE s (id integer); INSERT INTO s VALUES (1); CREATE TABLE t (id integer)");
    let job = |before: &str| {
        let source = format!("module = 'sql', url = '{}', table = 'public.s'", site.db.url());
        site.job(&format!("source = {{ {source} }}\ndatabase.before = ['{before}']"));
    };
    for before in ["TRUNCATE s", "alter table \"s\" add z int", "UPDATE public.s SET id = 2"] {
        job(before);
        site.run().exits(8).says("cannot work on s");
    }
    job("DELETE FROM t");
    assert_eq!(site.run().exits(0).counts().inserted, 1);
}

#[test]
fn format_null_applies_to_rows_and_a_pattern_that_would_misread_their_dates_does_not() {
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE TABLE t (day date); CREATE TABLE s AS SELECT unnest('{infinity,2026-02-03}'::date[]) AS day");
    let source = format!("source = {{ module = 'sql', url = '{}', table = 's' }}", site.db.url());
    site.job(&format!("{source}\nformat.date_format = '%Y-%d-%m'"));
    site.run().exits(8).says("would misread");

    site.job(&format!("{source}\nformat.null = ['infinity']"));

    site.run().exits(0);
    assert_eq!(site.db.rows("SELECT day FROM t ORDER BY day"), ["2026-02-03", "NULL"]);
}

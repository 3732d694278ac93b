//! The `odbc` access module, through unixODBC and its drivers for PostgreSQL and SQLite.

/// Makes a test for each driver of each `fn NAME(origin: Origin)`.
macro_rules! through_each_driver {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use super::Origin;

            #[test]
            fn sqlite() {
                super::$name(Origin::sqlite().through_odbc());
            }

            #[test]
            fn postgres() {
                super::$name(Origin::postgres().through_odbc());
            }
        }
    )+};
}

mod access;
mod catalog;
mod values;

use crate::sql_source::incremental::{LATE, rows_that_share_a_value_or_commit_late_come_once};
use crate::sql_source::incremental_restarts::nights_with_kills_load_each_row_once;
use crate::sql_source::keys::a_composite_key_resumes;
use crate::sql_source::origin::Origin;
use crate::sql_source::restarts::{
    a_change_goes_unseen_with_verify_none, a_killed_load_resumes_at_its_checkpoint,
};
use crate::sql_source::{ROWS, SCROLL, target};
use longshore_tests::{Backend, Site};

through_each_driver!(
    a_killed_load_resumes_at_its_checkpoint,
    a_change_goes_unseen_with_verify_none,
    a_composite_key_resumes,
    rows_that_share_a_value_or_commit_late_come_once,
    nights_with_kills_load_each_row_once,
);

#[test]
fn dates_and_timestamps_go_back_to_the_driver_in_odbc_s_notation() {
    for kind in ["date", "timestamp"] {
        let origin = Origin::postgres().through_odbc();
        origin.exec(&format!("CREATE TABLE $T (id int, at {kind})"));
        let site = target(&format!("format.ignore_fields = ['at']\n{}", origin.source(LATE)));
        for night in 1..=2 {
            origin.exec(&format!("INSERT INTO $T VALUES ({night}, '2020-03-01 10:00:00.123456')"));
            assert_eq!(site.run().exits(0).counts().read, 1, "{kind}");
        }
    }
}

#[test]
fn a_lost_connection_is_made_again() {
    let origin = Origin::postgres().through_odbc();
    origin.numbered(ROWS);
    // A session that sees a row in `first` waits at the last row of the view.
    origin.exec(
        "CREATE TABLE first AS SELECT pg_backend_pid() AS pid LIMIT 0;
         CREATE VIEW v AS SELECT * FROM s WHERE CASE WHEN id = 1 AND EXISTS (TABLE first)
           THEN pg_sleep(600) IS NULL ELSE true END; INSERT INTO first VALUES (1)",
    );
    let site = target(&origin.source("table = 'V'"));
    let process = site.attempt().spawn();
    let asleep = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    longshore_tests::wait_until("the source waits", || origin.site().db.count(asleep) == 1);
    origin.exec("DELETE FROM first");

    origin.exec(&format!("SELECT pg_terminate_backend(pid) FROM {asleep}"));

    process.wait().exits(0);
    crate::assert_numbered(&site, ROWS);
}

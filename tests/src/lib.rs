//! The harness for tests that drive the real `longshore` binary against real databases.
//!
//! ```ignore
//! on_each_database!(a_record_is_loaded);
//!
//! fn a_record_is_loaded(site: Site) {
//!     site.db.exec("CREATE TABLE t (id integer)");
//!     site.write("in.csv", "id\n1\n");
//!     site.job("checkpoint.rows = 1");
//!
//!     site.run().exits(0);
//!
//!     assert_eq!(site.db.rows("SELECT id FROM t"), ["1"]);
//! }
//! ```
//!
//! The binary is not rebuilt for these tests: run `cargo build` first, or use `tests/run`.
//! `LONGSHORE_BIN` names another binary. Crash points exist in debug builds only.

mod accounts;
mod backup;
pub mod bench;
pub mod citus;
mod cluster;
mod db;
mod disk;
mod dump;
pub mod files;
mod keeper;
pub mod mssql;
mod mysql;
mod mysql_server;
mod outcome;
mod process;
mod proxy;
mod service;
mod shapes;
mod site;
mod stores;
mod way;
mod web;

pub use accounts::Accounts;
pub use backup::Backup;
pub use cluster::{Cluster, postgres_program};
pub use db::{Backend, Db, Session};
pub use disk::{LoopDisk, SmallDisk};
pub use mysql_server::MysqlServer;
pub use outcome::{Counts, Outcome, Report};
pub use process::{Invocation, Process, binary, is_alive};
pub use proxy::{Cut, Listener, Proxy};
pub use shapes::Shape;
pub use site::Site;
pub use stores::{Bucket, Store};
pub use way::Way;
pub use web::{Manner, WebServer};

use std::time::{Duration, Instant};

/// Long enough that only a hang reaches it, however busy the machine.
pub const DEADLINE: Duration = Duration::from_secs(120);

/// Like [`on_each_database`], for the tests that run on MySQL every time.
#[macro_export]
macro_rules! on_mysql_too {
    ($($name:ident),+ $(,)?) => {$($crate::on_each_database!(@also_mysql $name);)+};
}

/// Makes the tests `NAME::sqlite`, `NAME::postgres`, `NAME::mssql` and `NAME::mysql` of each
/// `fn NAME(site: Site)`. The last two are ignored.
#[macro_export]
macro_rules! on_each_database {
    ($($(#[$attribute:meta])* $name:ident),+ $(,)?) => {$(
        mod $name {
            $crate::on_each_database!(@test $(#[$attribute])* $name, sqlite, Sqlite);
            $crate::on_each_database!(@test $(#[$attribute])* $name, postgres, Postgres);
            $crate::on_each_database!(@server $(#[$attribute])* $name);
        }
    )+};
    (@also_mysql $name:ident) => {
        mod $name {
            $crate::on_each_database!(@test $name, sqlite, Sqlite);
            $crate::on_each_database!(@test $name, postgres, Postgres);
            $crate::on_each_database!(@test $name, mysql, Mysql);
            $crate::on_each_database!(@test #[ignore = "needs LONGSHORE_TEST_MSSQL_URL"] $name, mssql, Mssql);
        }
    };
    // A test that is ignored needs a server of its own, or minutes.
    (@server #[$attribute:meta] $name:ident) => {};
    (@server $name:ident) => {
        $crate::on_each_database!(@test #[ignore = "needs LONGSHORE_TEST_MSSQL_URL"] $name, mssql, Mssql);
        $crate::on_each_database!(@test #[ignore = "runs on demand"] $name, mysql, Mysql);
    };
    (@test $(#[$attribute:meta])* $name:ident, $test:ident, $backend:ident) => {
        #[test]
        $(#[$attribute])*
        fn $test() {
            super::$name($crate::Site::new($crate::Backend::$backend));
        }
    };
}

/// `LONGSHORE_SEED`, or 1.
pub fn seed() -> u64 {
    std::env::var("LONGSHORE_SEED").map_or(1, |seed| seed.parse().unwrap())
}

/// Polls `condition`, and fails the test if it does not come to hold within [`DEADLINE`].
#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(holds_within(DEADLINE, condition), "gave up waiting until {what}");
}

fn holds_within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    loop {
        let asked = Instant::now();
        if condition() {
            return true;
        }
        if start.elapsed() > limit {
            return false;
        }
        // A condition that starts a process or lists a large folder would otherwise take the
        // processor from what it waits for. So a long wait rests for longer than it looks.
        let rest = (4 * asked.elapsed()).min(start.elapsed() / 4);
        std::thread::sleep(rest.clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}

/// Compares two long lists, and shows only where they first differ.
#[track_caller]
pub fn assert_same_rows(found: &[String], expected: &[String], what: &str) {
    let length = found.len().max(expected.len());
    if let Some(i) = (0..length).find(|&i| found.get(i) != expected.get(i)) {
        panic!(
            "{what}: row {i} of {} is {:?}; expected {:?}, of {}",
            found.len(),
            found.get(i),
            expected.get(i),
            expected.len()
        );
    }
}

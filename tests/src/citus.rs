//! The Citus cluster whose coordinator `LONGSHORE_TEST_CITUS_URL` names.
//!
//! The URL is a superuser's, for a database that has the workers in `pg_dist_node`. That user has to get
//! in at each worker, and the role `longshore_test_loader` at every node with no password.
//! Tests crash the nodes and change their settings, so use a cluster made for that.

use crate::{Session, wait_until};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};

pub const URL: &str = "LONGSHORE_TEST_CITUS_URL";

/// One server of the cluster.
#[derive(Clone)]
pub struct Node {
    /// `HOST:PORT`.
    address: String,
}

/// A database on every node. While it lasts, no other thread gets one, so a test may crash a node.
pub(crate) struct Database {
    pub name: String,
}

/// The thread that has databases, and how many.
static USER: (Mutex<Option<(ThreadId, usize)>>, Condvar) = (Mutex::new(None), Condvar::new());

/// What stands in the URL before the address, the address, the database and the query.
fn url_parts() -> [String; 4] {
    let url = std::env::var(URL).expect(URL);
    let (start, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let (server, database) = start.rsplit_once('/').expect("the URL names a database");
    let (user, address) = server.split_at(server.rfind('@').expect("the URL names a user") + 1);
    [user, address, database, query].map(str::to_owned)
}

pub fn coordinator() -> Node {
    Node { address: url_parts()[1].clone() }
}

pub fn workers() -> Vec<Node> {
    let sql = "SELECT nodename || ':' || nodeport FROM pg_dist_node \
        WHERE groupid <> 0 AND noderole = 'primary' ORDER BY nodeid";
    coordinator().administer().rows(sql).into_iter().map(|address| Node { address }).collect()
}

fn nodes() -> impl Iterator<Item = Node> {
    [coordinator()].into_iter().chain(workers())
}

impl Node {
    pub fn url(&self, database: &str) -> String {
        let [user, _, _, query] = url_parts();
        format!("{user}{}/{database}{query}", self.address)
    }

    /// Waits for the node, if it is recovering from a crash.
    pub fn session(&self, database: &str) -> Session {
        let mut session = None;
        wait_until(&format!("{} takes connections", self.address), || {
            session = Session::at(&self.url(database)).ok();
            session.is_some()
        });
        session.unwrap()
    }

    fn administer(&self) -> Session {
        self.session(&url_parts()[2])
    }

    /// Kills one of the node's processes with SIGKILL. The node then ends all the others, and recovers from
    /// its log as after any crash. Returns once it takes connections again.
    pub fn crash(&self) {
        let mut witness = self.administer();
        let killed = self.administer().try_exec("COPY (SELECT) TO PROGRAM 'kill -KILL $PPID'");
        assert!(killed.is_err(), "{} did not crash", self.address);
        wait_until("the node ends its sessions", || witness.try_exec("SELECT").is_err());
        self.administer();
    }

    /// Changes a setting for all sessions, until the result is dropped.
    #[must_use]
    pub fn set(&self, name: &str, value: &str) -> Setting {
        let setting = Setting { node: self.clone(), name: name.into() };
        setting.alter(&format!("SET {name} = '{value}'"), "=");
        setting
    }
}

pub struct Setting {
    node: Node,
    name: String,
}

impl Setting {
    fn alter(&self, change: &str, is_from_file: &str) {
        let mut session = self.node.administer();
        session.exec(&format!("ALTER SYSTEM {change}"));
        session.exec("SELECT pg_reload_conf()");
        let has_taken = format!(
            "SELECT 1 FROM pg_settings WHERE name = '{}' \
             AND (coalesce(sourcefile, '') LIKE '%.auto.conf') {is_from_file} true",
            self.name
        );
        wait_until("the node has the setting", || !session.rows(&has_taken).is_empty());
    }
}

impl Drop for Setting {
    fn drop(&mut self) {
        self.alter(&format!("RESET {}", self.name), "<>");
    }
}

impl Database {
    pub fn create() -> Self {
        let (own, user) = (thread::current().id(), USER.0.lock());
        let is_taken = |user: &mut Option<(ThreadId, usize)>| user.is_some_and(|it| it.0 != own);
        let user = USER.1.wait_while(user.unwrap_or_else(PoisonError::into_inner), is_taken);
        user.unwrap_or_else(PoisonError::into_inner).get_or_insert((own, 0)).1 += 1;

        let database = Self { name: format!("longshore_test_{:x}", fastrand::u64(..)) };
        for node in nodes() {
            node.administer().exec(&format!("CREATE DATABASE {}", database.name));
            node.session(&database.name).exec("CREATE EXTENSION citus");
        }
        let additions = coordinator().administer().rows(
            "SELECT format('SELECT %s(%L, %s)', CASE WHEN groupid = 0 THEN 'citus_set_coordinator_host' \
             ELSE 'citus_add_node' END, nodename, nodeport) FROM pg_dist_node \
             WHERE noderole = 'primary' ORDER BY groupid",
        );
        let mut session = coordinator().session(&database.name);
        // Each shard takes time to make and to ask.
        session.exec(&format!("ALTER DATABASE {} SET citus.shard_count = 4", database.name));
        additions.iter().for_each(|addition| session.exec(addition));
        database
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let prepared =
            format!("SELECT gid FROM pg_prepared_xacts WHERE database = '{}'", self.name);
        for node in nodes() {
            let mut session = node.administer();
            for id in session.rows(&prepared) {
                _ = node.session(&self.name).try_exec(&format!("ROLLBACK PREPARED '{id}'"));
            }
            // This only saves space.
            _ = session.try_exec(&format!("DROP DATABASE {} WITH (FORCE)", self.name));
        }
        let mut user = USER.0.lock().unwrap_or_else(PoisonError::into_inner);
        *user = user.map(|(thread, count)| (thread, count - 1)).filter(|it| it.1 > 0);
        USER.1.notify_all();
    }
}

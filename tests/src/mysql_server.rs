//! Throwaway MariaDB servers on loopback.
//!
//! `LONGSHORE_TEST_MYSQL_HOME` may name a folder whose `bin/mysqld` is MySQL's, to be run instead.

use crate::keeper::Keeper;
use crate::mysql::Connection;
use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

/// What every start needs.
const OPTIONS: &str =
    r#"--no-defaults --user="$(id -un)" --datadir="$FOLDER/data" --tmpdir="$FOLDER""#;
const MARIADB: &str = "--innodb-log-file-size=32M --debug-no-sync";
const MYSQL: &str = "--mysqlx=OFF --sync-binlog=0 --innodb-flush-method=nosync";

const KILL: &str = r#"[ -z "$server" ] || { kill -9 $server; wait $server; server=; }"#;

/// A server whose user `root` has no password, and whose `sql_mode` is not strict.
/// It is removed when it is dropped or this process ends.
pub struct MysqlServer {
    folder: PathBuf,
    port: u16,
    options: String,
    keeper: Keeper,
}

impl MysqlServer {
    /// The server for every test that leaves the server itself alone.
    pub fn shared() -> Arc<Self> {
        static SHARED: LazyLock<Arc<MysqlServer>> = LazyLock::new(|| MysqlServer::private(""));
        SHARED.clone()
    }

    /// A server of the caller's own, to crash or to configure. `options` are for its command line.
    pub fn private(options: &str) -> Arc<Self> {
        static TEMPLATE: LazyLock<MysqlServer> = LazyLock::new(|| {
            MysqlServer::made_by(&match mysql_home() {
                Some(_) => format!(r#""$SERVER" {OPTIONS} {MYSQL} --initialize-insecure"#),
                None => format!(
                    "mariadb-install-db {OPTIONS} {MARIADB} --skip-test-db --skip-name-resolve \
                     --auth-root-authentication-method=normal"
                ),
            })
        });
        let mut server =
            Self::made_by(&format!("cp -Rp '{}/data' data", TEMPLATE.folder.display()));
        server.options = options.into();
        // Another process may take a free port before the server does.
        let started = (0..5).any(|_| {
            server.port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            server.starts()
        });
        assert!(started, "the server did not start:\n{}", server.log());
        Arc::new(server)
    }

    /// A server for a benchmark, which syncs as it would by default and takes LOAD DATA LOCAL.
    pub fn durable() -> Arc<Self> {
        let own = match Self::is_mariadb() {
            true => "--debug-no-sync=OFF --innodb-log-file-size=96M",
            false => "--sync-binlog=1 --innodb-flush-method=O_DIRECT",
        };
        Self::private(&format!("{own} --innodb-flush-log-at-trx-commit=1 --local-infile=ON"))
    }

    /// Whether the tests' servers are MariaDB's, and not MySQL's.
    pub fn is_mariadb() -> bool {
        mysql_home().is_none()
    }

    fn made_by(command: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("longshore-my-").tempdir().unwrap().keep();
        let keeper = Keeper::new(&folder, KILL, |shell| {
            shell.env("PATH", "/usr/sbin:/usr/bin:/bin");
            shell.env("SERVER", mysql_home().map_or("mariadbd".into(), |it| it.join("bin/mysqld")));
        });
        let server = Self { folder, port: 0, options: String::new(), keeper };
        let is_made = server.keeper.obeys(command);
        assert!(is_made, "{command} failed; tests/run installs MariaDB:\n{}", server.log());
        server
    }

    fn starts(&self) -> bool {
        let (own, port) = (if Self::is_mariadb() { MARIADB } else { MYSQL }, self.port);
        self.keeper.obeys(&format!(
            r#""$SERVER" {OPTIONS} {own} --bind-address=127.0.0.1 --port={port} --socket='{}' --pid-file="$FOLDER/pid" --innodb-flush-log-at-trx-commit=2 --max-connections=500 --sql-mode=PIPES_AS_CONCAT {} & server=$!"#,
            self.socket().display(),
            self.options
        ));
        let mut is_up = false;
        crate::wait_until("the server is up or has ended", || {
            is_up = Connection::open(self, "mysql").is_ok();
            is_up || !self.keeper.obeys("kill -0 $server || { server=; false; }")
        });
        is_up
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.join("socket")
    }

    /// Kills the server, so that the next start runs recovery.
    pub fn crash(&self) {
        self.keeper.obeys(KILL);
    }

    /// Returns once the server takes connections, on the same port as before.
    pub fn start(&self) {
        assert!(self.starts(), "the server did not start:\n{}", self.log());
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.join("log")).unwrap_or_default()).into_owned()
    }
}

fn mysql_home() -> Option<PathBuf> {
    std::env::var_os("LONGSHORE_TEST_MYSQL_HOME").map(|it| Path::new(&it).to_owned())
}

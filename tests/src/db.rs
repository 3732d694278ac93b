//! A test's own view of its database, with every value as text.

use crate::{Cluster, DEADLINE, MysqlServer, citus, mssql, mysql};
use postgres::SimpleQueryMessage;
use rusqlite::types::ValueRef;
use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Sqlite,
    Postgres,
    Mssql,
    Mysql,
}

/// An empty database. Each call connects anew, so it holds no lock and outlives a server's crash.
pub struct Db(Place);

enum Place {
    Sqlite(PathBuf),
    Postgres { cluster: Arc<Cluster>, name: String },
    Citus(citus::Database),
    Mssql { name: String },
    Mysql { server: Arc<MysqlServer>, name: String },
}

/// One connection, for a test that holds a transaction or a lock open.
pub struct Session(Connection);

enum Connection {
    Sqlite(rusqlite::Connection),
    Postgres(Box<postgres::Client>),
    Mssql(Box<mssql::Connection>),
    Mysql(Box<mysql::Connection>),
}

impl Db {
    pub(crate) fn sqlite(path: PathBuf) -> Self {
        std::fs::File::create(&path).unwrap();
        Self(Place::Sqlite(path))
    }

    pub(crate) fn postgres(cluster: Arc<Cluster>) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let name = format!("test{}", NEXT.fetch_add(1, Ordering::Relaxed));
        Session::postgres(&cluster, "postgres").unwrap().exec(&format!("CREATE DATABASE {name}"));
        Self(Place::Postgres { cluster, name })
    }

    pub(crate) fn citus() -> Self {
        Self(Place::Citus(citus::Database::create()))
    }

    pub fn is_citus(&self) -> bool {
        matches!(self.0, Place::Citus(_))
    }

    /// On Citus, spreads a table over the workers by a column. Elsewhere it does nothing.
    #[track_caller]
    pub fn distribute(&self, table: &str, column: &str) {
        if self.is_citus() {
            self.exec(&format!("SELECT create_distributed_table('{table}', '{column}')"));
        }
    }

    pub(crate) fn mssql() -> Self {
        let name = format!("longshore_test_{:x}", fastrand::u64(..));
        mssql::administer(&format!("CREATE DATABASE {name}")).unwrap();
        Self(Place::Mssql { name })
    }

    /// Its text is compared byte for byte, as in the other databases.
    pub(crate) fn mysql(server: Arc<MysqlServer>) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let name = format!("test{}", NEXT.fetch_add(1, Ordering::Relaxed));
        let create = format!("CREATE DATABASE {name} CHARACTER SET utf8mb4 COLLATE utf8mb4_bin");
        Session::mysql(&server, "mysql").unwrap().exec(&create);
        Self(Place::Mysql { server, name })
    }

    pub fn is_mysql(&self) -> bool {
        self.backend() == Backend::Mysql
    }

    /// The one of three things that is for this kind of database. MySQL gets SQLite's.
    pub fn pick<T>(&self, sqlite: T, postgres: T, mssql: T) -> T {
        match self.backend() {
            Backend::Sqlite | Backend::Mysql => sqlite,
            Backend::Postgres => postgres,
            Backend::Mssql => mssql,
        }
    }

    pub fn unless_mysql<T>(&self, usual: T, mysql: T) -> T {
        if self.is_mysql() { mysql } else { usual }
    }

    /// `sql` with this database's names for the types in a CREATE TABLE.
    pub fn spell(&self, sql: &str) -> String {
        match self.backend() {
            Backend::Mssql => mssql::respelled(sql),
            Backend::Mysql => mysql::respelled(sql),
            Backend::Sqlite | Backend::Postgres => sql.to_owned(),
        }
    }

    pub fn backend(&self) -> Backend {
        match self.0 {
            Place::Sqlite(_) => Backend::Sqlite,
            Place::Postgres { .. } | Place::Citus(_) => Backend::Postgres,
            Place::Mssql { .. } => Backend::Mssql,
            Place::Mysql { .. } => Backend::Mysql,
        }
    }

    /// The database's name on its server, or its file's path.
    pub fn name(&self) -> &str {
        match &self.0 {
            Place::Sqlite(path) => path.to_str().unwrap(),
            Place::Citus(database) => &database.name,
            Place::Postgres { name, .. } | Place::Mssql { name } | Place::Mysql { name, .. } => {
                name
            }
        }
    }

    pub fn url(&self) -> String {
        match &self.0 {
            Place::Sqlite(path) => format!("sqlite:{}", path.display()),
            Place::Postgres { cluster, name } => {
                format!("postgres://postgres@127.0.0.1:{}/{name}", cluster.port())
            }
            Place::Citus(database) => citus::coordinator().url(&database.name),
            Place::Mssql { name } => mssql::url(Some(name)),
            Place::Mysql { server, name } => {
                format!("mysql://root@127.0.0.1:{}/{name}", server.port())
            }
        }
    }

    pub fn session(&self) -> Session {
        match &self.0 {
            Place::Sqlite(path) => {
                let connection = rusqlite::Connection::open(path).unwrap();
                connection.busy_timeout(DEADLINE).unwrap();
                connection.execute_batch("PRAGMA synchronous = OFF").unwrap();
                Session(Connection::Sqlite(connection))
            }
            Place::Postgres { cluster, name } => Session::postgres(cluster, name).unwrap(),
            Place::Citus(database) => citus::coordinator().session(&database.name),
            Place::Mssql { name } => Session::mssql(name).unwrap(),
            Place::Mysql { server, name } => Session::mysql(server, name).unwrap(),
        }
    }

    /// Runs one or more statements.
    #[track_caller]
    pub fn exec(&self, sql: &str) {
        self.session().exec(&self.spell(sql));
    }

    /// See [`Session::rows`].
    #[track_caller]
    pub fn rows(&self, sql: &str) -> Vec<String> {
        self.session().rows(sql)
    }

    /// The result of a query that gives exactly one row.
    #[track_caller]
    pub fn value(&self, sql: &str) -> String {
        let mut rows = self.rows(sql);
        assert_eq!(rows.len(), 1, "{sql} gave {rows:?}");
        rows.remove(0)
    }

    #[track_caller]
    pub fn count(&self, table: &str) -> u64 {
        self.value(&format!("SELECT count(*) FROM {table}")).parse().unwrap()
    }

    /// The names of the tables in every schema, in lower case and in order.
    pub fn tables(&self) -> Vec<String> {
        self.rows(match self.backend() {
            Backend::Sqlite => {
                "SELECT lower(name) FROM sqlite_schema \
                 WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY 1"
            }
            Backend::Postgres => {
                "SELECT lower(tablename) FROM pg_tables \
                 WHERE schemaname NOT IN ('pg_catalog', 'information_schema') ORDER BY 1"
            }
            Backend::Mysql => {
                "SELECT CONVERT(lower(table_name) USING utf8mb4) COLLATE utf8mb4_bin \
                 FROM information_schema.tables \
                 WHERE table_schema = database() AND table_type = 'BASE TABLE' ORDER BY 1"
            }
            Backend::Mssql => {
                "SELECT lower(name) COLLATE Latin1_General_BIN2 FROM sys.tables ORDER BY 1"
            }
        })
    }

    pub fn has_table(&self, name: &str) -> bool {
        self.tables().contains(&name.to_lowercase())
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        // This only saves space, and the test may have left its server down.
        if let Place::Postgres { cluster, name } = &self.0
            && let Ok(mut session) = Session::postgres(cluster, "postgres")
        {
            _ = session.try_exec(&format!("DROP DATABASE {name} WITH (FORCE)"));
        }
        if let Place::Mysql { server, name } = &self.0
            && let Ok(mut session) = Session::mysql(server, "mysql")
        {
            _ = session.try_exec(&format!("SET lock_wait_timeout = 2; DROP DATABASE {name}"));
        }
        if let Place::Mssql { name } = &self.0 {
            // The server takes a moment to notice that a client has gone.
            let dropped = || mssql::administer(&format!("DROP DATABASE {name}")).is_ok();
            crate::holds_within(Duration::from_secs(2), dropped);
        }
    }
}

impl Session {
    fn postgres(cluster: &Cluster, name: &str) -> Result<Self> {
        let mut config = postgres::Config::new();
        config.host_path(cluster.socket_folder()).port(cluster.port());
        config.user("postgres").dbname(name);
        config.options(&format!("-c lock_timeout={}", DEADLINE.as_millis()));
        Ok(Self(Connection::Postgres(Box::new(config.connect(postgres::NoTls)?))))
    }

    pub(crate) fn at(url: &str) -> Result<Self> {
        let mut config: postgres::Config = url.parse()?;
        config.options(&format!("-c lock_timeout={}", DEADLINE.as_millis()));
        Ok(Self(Connection::Postgres(Box::new(config.connect(postgres::NoTls)?))))
    }

    fn mysql(server: &MysqlServer, database: &str) -> Result<Self> {
        Ok(Self(Connection::Mysql(Box::new(mysql::Connection::open(server, database)?))))
    }

    fn mssql(database: &str) -> Result<Self> {
        Ok(Self(Connection::Mssql(Box::new(mssql::Connection::open(&mssql::url(Some(database)))?))))
    }

    #[track_caller]
    pub fn exec(&mut self, sql: &str) {
        self.try_exec(sql).expect(sql);
    }

    /// For statements that the database may refuse.
    pub fn try_exec(&mut self, sql: &str) -> std::result::Result<(), String> {
        match &mut self.0 {
            Connection::Sqlite(sqlite) => sqlite.execute_batch(sql).map_err(|e| e.to_string()),
            Connection::Postgres(client) => client.batch_execute(sql).map_err(|e| format!("{e:?}")),
            Connection::Mssql(server) => server.rows(sql).map(drop).map_err(|e| e.to_string()),
            Connection::Mysql(server) => server.rows(sql).map(drop).map_err(|e| e.to_string()),
        }
    }

    /// Each row as its values joined by `|`. NULL reads `NULL`, and bytes `\x` and hexadecimal.
    #[track_caller]
    pub fn rows(&mut self, sql: &str) -> Vec<String> {
        match &mut self.0 {
            Connection::Sqlite(connection) => sqlite_rows(connection, sql).expect(sql),
            Connection::Postgres(client) => postgres_rows(client, sql).expect(sql),
            Connection::Mssql(server) => server.rows(sql).expect(sql),
            Connection::Mysql(server) => server.rows(sql).expect(sql),
        }
    }
}

fn sqlite_rows(connection: &rusqlite::Connection, sql: &str) -> Result<Vec<String>> {
    let text = |value: ValueRef| match value {
        ValueRef::Null => "NULL".to_owned(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Text(text) => String::from_utf8(text.to_vec()).expect("text is UTF-8"),
        ValueRef::Blob(bytes) => format!("\\x{}", hex::encode(bytes)),
    };
    let mut statement = connection.prepare(sql)?;
    let width = statement.column_count();
    let rows = statement.query_map([], |row| {
        Ok((0..width).map(|i| text(row.get_ref_unwrap(i))).collect::<Vec<_>>().join("|"))
    })?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}

fn postgres_rows(client: &mut postgres::Client, sql: &str) -> Result<Vec<String>> {
    let rows = client.simple_query(sql)?.into_iter().filter_map(|message| {
        let SimpleQueryMessage::Row(row) = message else { return None };
        Some((0..row.len()).map(|i| row.get(i).unwrap_or("NULL")).collect::<Vec<_>>().join("|"))
    });
    Ok(rows.collect())
}

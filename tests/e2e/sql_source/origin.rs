//! The database that a test reads from.

use longshore_tests::{Backend, Site, mssql};

/// A database, and the name of a table that the test may make in it.
pub struct Origin {
    pub table: String,
    place: Place,
    /// The `odbc` module reads it.
    is_odbc: bool,
}

enum Place {
    Own(Site),
    Mssql(String),
}

/// Of a SQLite or a PostgreSQL database.
pub fn odbc_url(db: &longshore_tests::Db) -> String {
    if db.backend() == Backend::Sqlite {
        return format!("odbc:Driver=SQLite3;Database={}", db.name());
    }
    let server = server_in(&db.url()).replace(':', ";Port=");
    format!(
        "odbc:Driver={{PostgreSQL Unicode}};Server={server};Database={};UID=postgres",
        db.name()
    )
}

fn server_in(url: &str) -> &str {
    url.split_once('@').unwrap().1.split_once('/').unwrap().0
}

impl Origin {
    pub fn sqlite() -> Self {
        Self::at(Site::new(Backend::Sqlite))
    }

    pub fn postgres() -> Self {
        Self::at(Site::new(Backend::Postgres))
    }

    pub fn mysql() -> Self {
        Self::at(Site::new(Backend::Mysql))
    }

    pub fn at(site: Site) -> Self {
        Self { table: "s".into(), place: Place::Own(site), is_odbc: false }
    }

    pub fn mssql() -> Self {
        let url = mssql::url(None);
        Self {
            table: format!("longshore_test_{:x}", fastrand::u64(..)),
            place: Place::Mssql(url),
            is_odbc: false,
        }
    }

    pub fn through_odbc(mut self) -> Self {
        self.is_odbc = true;
        self
    }

    /// `None` for SQL Server.
    pub fn backend(&self) -> Option<Backend> {
        if let Place::Own(site) = &self.place { Some(site.db.backend()) } else { None }
    }

    pub fn site(&self) -> &Site {
        let Place::Own(site) = &self.place else { panic!("SQL Server has no site") };
        site
    }

    pub fn url(&self) -> String {
        match &self.place {
            Place::Own(site) if self.is_odbc => odbc_url(&site.db),
            Place::Own(site) => site.db.url(),
            Place::Mssql(url) => url.clone(),
        }
    }

    /// The `HOST:PORT` in [`Self::url`].
    pub fn server(&self) -> String {
        server_in(&if self.is_odbc { self.site().db.url() } else { self.url() }).to_owned()
    }

    /// Runs `sql`, in which `$T` is the table.
    #[track_caller]
    pub fn exec(&self, sql: &str) {
        let sql = sql.replace("$T", &self.table);
        match &self.place {
            Place::Own(site) => site.db.exec(&sql),
            Place::Mssql(_) => self.send(&sql).unwrap_or_else(|why| panic!("{sql:.300}: {why}")),
        }
    }

    /// Makes the table, with the rows that [`crate::assert_numbered`] expects. They go in backwards,
    /// so that the order of the key is not the order in which they are stored.
    pub fn numbered(&self, count: u64) {
        self.exec("CREATE TABLE $T (id int PRIMARY KEY, note varchar(40))");
        self.insert((1..=count).rev().map(|id| format!("{id}, 'note {id}'")));
    }

    pub fn insert(&self, rows: impl IntoIterator<Item = String>) {
        // SQL Server's limit for one VALUES.
        for rows in Vec::from_iter(rows).chunks(1000) {
            self.exec(&format!("INSERT INTO $T VALUES ({})", rows.join("), (")));
        }
    }

    /// A job's `[source]` with `keys`, in which `$T` is the table. It reads that table from this
    /// database, unless `keys` has a `query`, a `url` or a `connection`.
    pub fn source(&self, keys: &str) -> String {
        let mut source: toml::Table = keys.replace("$T", &self.table).parse().expect("TOML");
        source.insert("module".into(), if self.is_odbc { "odbc" } else { "sql" }.into());
        if !source.contains_key("connection") {
            source.entry("url").or_insert(self.url().into());
        }
        if !source.contains_key("query") && !source.contains_key("catalog") {
            source.entry("table").or_insert(self.table.clone().into());
        }
        format!("[source]\n{source}")
    }

    fn send(&self, sql: &str) -> Result<(), Box<dyn std::error::Error>> {
        mssql::Connection::open(&self.url())?.rows(sql).map(drop)
    }
}

impl Drop for Origin {
    fn drop(&mut self) {
        if let Place::Mssql(_) = self.place {
            _ = self.send(&format!("DROP TABLE {}", self.table));
        }
    }
}

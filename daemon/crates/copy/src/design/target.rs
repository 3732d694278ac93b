//! What has to be known of the target before a table is made in it.

use longshore_database::{Database, Dialect, TableName};
use longshore_job::{CopyStep, Flavor, ZeroDates};
use longshore_model::fault::Result;
use std::collections::HashSet;

pub struct Target {
    pub dialect: &'static dyn Dialect,
    pub flavor: Flavor,
    /// `None` for ODBC.
    pub from: Option<Flavor>,
    /// Where the tables of the source's own default schema go.
    pub home: String,
    /// The tables of every schema go there.
    pub is_flat: bool,
    pub is_mariadb: bool,
    /// The major version of its server, if that is PostgreSQL.
    pub server: u64,
    pub zero_dates: ZeroDates,
    collations: HashSet<String>,
    types: HashSet<(String, String)>,
}

impl Target {
    pub fn read(db: &mut dyn Database, copy: &CopyStep) -> Result<Self> {
        let (dialect, flavor) = (db.dialect(), db.dialect().flavor());
        let (collations, types) = match flavor {
            Flavor::Sqlite => (Some("VALUES ('NOCASE'), ('RTRIM')"), None),
            Flavor::Postgres => (
                Some("SELECT collname::text FROM pg_collation WHERE pg_collation_is_visible(oid)"),
                Some(
                    "SELECT nspname::text, typname::text FROM pg_type JOIN pg_namespace n ON n.oid = typnamespace WHERE typrelid = 0 OR NOT EXISTS (SELECT FROM pg_class WHERE oid = typrelid AND relkind <> 'c')",
                ),
            ),
            Flavor::Mysql => {
                (Some("SELECT collation_name FROM information_schema.collations"), None)
            }
            Flavor::Mssql => (Some("SELECT name FROM sys.fn_helpcollations()"), None),
        };
        let is_mariadb = flavor == Flavor::Mysql
            && db.value("SELECT version()", &[])?.string().contains("MariaDB");
        let version = "SELECT current_setting('server_version_num')::bigint / 10000";
        let server = if flavor == Flavor::Postgres { db.value(version, &[])?.number() } else { 0 };
        let chosen = copy.schema.as_ref().map(|schema| dialect.stored_name(schema));
        let mut rows = |sql: Option<&str>| sql.map_or(Ok(Vec::new()), |sql| db.query(sql, &[]));
        Ok(Self {
            dialect,
            flavor,
            from: copy.from.flavor(),
            is_flat: chosen.is_some() || matches!(flavor, Flavor::Sqlite | Flavor::Mysql),
            is_mariadb,
            server,
            zero_dates: copy.zero_dates,
            collations: rows(collations)?.iter().map(|row| row[0].string()).collect(),
            types: rows(types)?.iter().map(|row| (row[0].string(), row[1].string())).collect(),
            home: chosen.map_or_else(|| db.default_schema(), Ok)?,
        })
    }

    /// Whether the source is the same kind of database.
    pub fn is_alike(&self) -> bool {
        self.from == Some(self.flavor)
    }

    pub fn has_collation(&self, name: &str) -> bool {
        self.collations.contains(name)
    }

    pub fn has_type(&self, name: &TableName) -> bool {
        self.types.contains(&(name.schema.clone(), name.name.clone()))
    }

    /// The target's schema for one of the source's, whose own default is `source_home`.
    pub fn schema_for(&self, schema: &str, source_home: &str) -> String {
        match self.is_flat || schema == source_home {
            true => self.home.clone(),
            false => self.name_for(schema),
        }
    }

    /// PostgreSQL needs quotes around a name with capitals, as no other database does.
    pub fn name_for(&self, name: &str) -> String {
        let folds = self.flavor == Flavor::Postgres && !self.is_alike();
        let name = if folds { name.to_ascii_lowercase() } else { name.to_owned() };
        self.dialect.cut_name(&name, 0).to_owned()
    }

    /// The same for two names that the target takes for one.
    pub fn folded(&self, name: &str) -> String {
        match self.flavor {
            Flavor::Postgres => name.to_owned(),
            Flavor::Sqlite => name.to_ascii_lowercase(),
            Flavor::Mysql | Flavor::Mssql => name.to_lowercase(),
        }
    }
}

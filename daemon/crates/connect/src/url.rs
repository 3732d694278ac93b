//! Telling which kind of database a URL names.

use crate::url_syntax::admitted;
use crate::{mssql, mysql, postgres};
use longshore_plugin_api::Roots;
use std::path::{Path, PathBuf};

/// A parsed database URL. It has no `Debug`, so that it cannot be logged.
#[derive(Clone)]
pub enum Url {
    Sqlite(PathBuf),
    Postgres(postgres::Params),
    Mssql(mssql::Params),
    Mysql(mysql::Params),
}

impl Url {
    /// A relative path starts at `folder`. The error never quotes the URL.
    ///
    /// With `roots`, the URL may name files only under them, and gets none of this user's
    /// credentials.
    pub fn parse(url: &str, folder: &Path, roots: Option<&Roots>) -> Result<Self, String> {
        let (scheme, rest) = url.trim().split_once(':').unwrap_or_default();
        match scheme.to_ascii_lowercase().as_str() {
            "sqlite" => match rest.strip_prefix("//").unwrap_or(rest) {
                "" | ":memory:" => Err("name the database's file, as in sqlite:shop.db".into()),
                path => admitted(folder.join(path).components().collect(), roots).map(Self::Sqlite),
            },
            "postgres" | "postgresql" => {
                postgres::Params::parse(rest, folder, roots).map(Self::Postgres)
            }
            "mssql" | "sqlserver" => mssql::Params::parse(rest, folder, roots).map(Self::Mssql),
            "mysql" | "mariadb" => mysql::Params::parse(rest, folder, roots).map(Self::Mysql),
            _ if mssql::is_ado(url) => {
                mssql::Params::parse_ado(url, folder, roots).map(Self::Mssql)
            }
            _ => {
                Err("a database URL starts with sqlite: or postgres:// or mssql:// or mysql://"
                    .into())
            }
        }
    }
}

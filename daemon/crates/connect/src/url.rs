//! Telling which database a URL names, and the syntax that the servers' URLs share.

use crate::{mssql, postgres};
use longshore_plugin_api::Roots;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use std::borrow::Cow;
use std::path::{Path, PathBuf};

const ESCAPED: &AsciiSet =
    &CONTROLS.add(b' ').add(b'%').add(b'&').add(b'/').add(b':').add(b'?').add(b'@');

/// It has no `Debug`, so that it cannot be logged.
#[derive(Clone)]
pub enum Url {
    Sqlite(PathBuf),
    Postgres(postgres::Params),
    Mssql(mssql::Params),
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
            _ if mssql::is_ado(url) => {
                mssql::Params::parse_ado(url, folder, roots).map(Self::Mssql)
            }
            _ => Err("a database URL starts with sqlite: or postgres:// or mssql://".into()),
        }
    }
}

/// `USER:PASSWORD@SERVERS/DATABASE?KEY=VALUE&…`, still escaped. What is left out is empty.
pub(crate) struct Pieces<'a> {
    pub user: &'a str,
    pub password: &'a str,
    pub servers: &'a str,
    pub database: &'a str,
    pub parameters: Vec<(&'a str, &'a str)>,
}

impl<'a> Pieces<'a> {
    pub fn of(url: &'a str) -> Self {
        let (url, query) = url.split_once('?').unwrap_or((url, ""));
        let (login, place) = url.rsplit_once('@').unwrap_or(("", url));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (servers, database) = place.split_once('/').unwrap_or((place, ""));
        let pairs = query.split('&').filter(|pair| !pair.is_empty());
        let parameters = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, ""))).collect();
        Self { user, password, servers, database, parameters }
    }
}

pub(crate) fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|server| server.split_once(']')) {
        Some((host, port)) => (host, port.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

pub(crate) fn escaped(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

pub(crate) fn unescaped(text: &str) -> Result<Cow<'_, str>, &'static str> {
    percent_decode_str(text).decode_utf8().map_err(|_| "the URL's % escapes are not UTF-8")
}

pub(crate) fn admitted(path: PathBuf, roots: Option<&Roots>) -> Result<PathBuf, String> {
    match roots {
        Some(roots) => roots.admit(&path).map_err(|error| error.to_string()),
        None => Ok(path),
    }
}

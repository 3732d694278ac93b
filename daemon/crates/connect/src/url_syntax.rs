//! The syntax that the servers' URLs share.

use longshore_plugin_api::Roots;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use std::borrow::Cow;
use std::path::PathBuf;

const ESCAPED: &AsciiSet =
    &CONTROLS.add(b' ').add(b'%').add(b'&').add(b'/').add(b':').add(b'?').add(b'@');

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

/// A path that a URL names. With `roots`, it has to be under them.
pub(crate) fn admitted(path: PathBuf, roots: Option<&Roots>) -> Result<PathBuf, String> {
    match roots {
        Some(roots) => roots.admit(&path).map_err(|error| error.to_string()),
        None => Ok(path),
    }
}

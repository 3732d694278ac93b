//! The job's `[source]` table, and what can be checked of it without connecting.

use longshore_connect::Url;
use longshore_plugin_api::{Context, Error, Result};
use longshore_query::Subject;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    pub url: Option<String>,
    /// The name of a connection, whose URL the host gives in the context.
    pub connection: Option<String>,
    pub table: Option<String>,
    pub query: Option<String>,
    /// Unique, and never NULL. The default is the table's primary key.
    pub key: Option<Key>,
    /// Restart from a position, and not by replaying.
    #[serde(default)]
    pub scroll_backwards: bool,
    #[serde(default)]
    pub verify: Verify,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`key` is a column's name, or a list of them")]
pub enum Key {
    Column(String),
    Columns(Vec<String>),
}

/// What is done, on a restart, about the rows before the position.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verify {
    /// They are read again, and compared by their checksum.
    #[default]
    Full,
    None,
}

#[derive(Clone)]
pub struct Request {
    pub url: Url,
    /// The URL's path has no links in it, and must not have gained one when it is opened.
    pub confined: bool,
    pub subject: Subject,
    pub key: Option<Vec<String>>,
    pub scroll_backwards: bool,
    pub verify: Verify,
}

impl Request {
    pub fn new(options: Options, context: &Context) -> Result<Self> {
        Self::checked(options, context).map_err(Error::invalid_options)
    }

    fn checked(options: Options, context: &Context) -> Result<Self, String> {
        let (url, roots) = match (&options.url, &options.connection) {
            (Some(url), None) => (&**url, context.roots.folders().map(|_| &context.roots)),
            (None, Some(name)) => {
                let url = context.connection();
                (url.ok_or_else(|| format!("there is no connection {name}"))?, None)
            }
            _ => return Err("the sql module needs either `url` or `connection`".into()),
        };
        let url = Url::parse(url, &context.base, roots)?;
        if let Url::Sqlite(path) = &url
            && !path.is_file()
        {
            return Err(format!("there is no database file {}; correct the URL", path.display()));
        }
        let subject = match (options.table, options.query) {
            (Some(table), None) => {
                let names = names(&table, matches!(url, Url::Postgres(_)));
                Subject::Table(names.ok_or_else(|| {
                    format!(
                        "`table` is NAME or SCHEMA.NAME, each in quotes if need be, not {table}"
                    )
                })?)
            }
            (None, Some(query)) => {
                match query.trim_end_matches(|c: char| c == ';' || c.is_whitespace()) {
                    "" => return Err("`query` is empty".into()),
                    query => Subject::Query(query.to_owned()),
                }
            }
            _ => return Err("the sql module needs either `table` or `query`".into()),
        };
        let key = options.key.map(|key| match key {
            Key::Column(name) => vec![name],
            Key::Columns(names) => names,
        });
        if options.scroll_backwards && key.is_none() && matches!(subject, Subject::Query(_)) {
            return Err(
                "scroll_backwards needs a `key`: columns that tell the query's rows apart".into()
            );
        }
        let (scroll_backwards, verify) = (options.scroll_backwards, options.verify);
        Ok(Self { url, confined: roots.is_some(), subject, key, scroll_backwards, verify })
    }

    /// What is read, and where, for messages.
    pub fn describe(&self) -> String {
        let database = match &self.url {
            Url::Sqlite(path) => format!("sqlite:{}", path.display()),
            Url::Postgres(params) => params.public(),
            Url::Mssql(params) => params.public(),
            Url::Mysql(params) => params.public(),
        };
        match &self.subject {
            Subject::Table(names) => format!("table {} in {database}", names.join(".")),
            Subject::Query(_) => format!("the query on {database}"),
        }
    }
}

/// Splits a table's name at the dots outside quotes. With `fold`, bare names go to lower case.
fn names(mut text: &str, fold: bool) -> Option<Vec<String>> {
    let mut names = Vec::new();
    loop {
        text = text.trim_start();
        let (name, rest) = match text.chars().next()? {
            '[' => quoted(&text[1..], ']')?,
            quote @ ('"' | '`') => quoted(&text[1..], quote)?,
            _ => {
                let (name, rest) = text.split_at(text.find('.').unwrap_or(text.len()));
                let name = name.trim_end();
                (if fold { name.to_ascii_lowercase() } else { name.to_owned() }, rest)
            }
        };
        names.push(Some(name).filter(|name| !name.is_empty() && !name.contains('\0'))?);
        match rest.trim_start() {
            "" => return Some(names),
            rest => text = rest.strip_prefix('.')?,
        }
    }
}

/// The name up to `close`, which stands for itself when doubled, and what follows it.
fn quoted(mut text: &str, close: char) -> Option<(String, &str)> {
    let mut name = String::new();
    loop {
        let (piece, rest) = text.split_once(close)?;
        name.push_str(piece);
        let Some(more) = rest.strip_prefix(close) else { return Some((name, rest)) };
        name.push(close);
        text = more;
    }
}

#[cfg(test)]
mod tests {
    use super::names;

    #[test]
    fn a_name_is_split_at_the_dots_outside_quotes() {
        assert_eq!(names(r#"Sales . "A.""b""#, true).unwrap(), ["sales", "A.\"b"]);
        assert_eq!(names("Db.[a]].b].T", false).unwrap(), ["Db", "a].b", "T"]);
        for bad in ["", "a.", ".a", "\"a", "[a]b", "\"\""] {
            assert_eq!(names(bad, false), None, "{bad}");
        }
    }
}

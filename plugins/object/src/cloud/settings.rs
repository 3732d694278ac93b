//! Reading the environment, and the INI files of the clouds' own tools.

use crate::failure::{Failure, Outcome};
use reqwest::Url;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{env, fs};

pub type Section = BTreeMap<String, String>;

/// One that is empty counts as not set.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The variables with this prefix that `object_store` knows, as its keys.
pub fn known_variables<K: FromStr>(prefix: &str) -> impl Iterator<Item = (K, String)> {
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let names = names.filter(move |name| name.starts_with(prefix));
    names.filter_map(|name| Some((name.to_ascii_lowercase().parse().ok()?, variable(&name)?)))
}

/// The path that a variable gives, or else one in the home folder.
pub fn place(name: &str, in_home: &str) -> Option<PathBuf> {
    variable(name).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(in_home)))
}

/// The sections of a file that need not exist.
pub fn sections(path: Option<&Path>) -> Outcome<BTreeMap<String, Section>> {
    let Some(path) = path else { return Ok(BTreeMap::new()) };
    match fs::read(path) {
        Ok(bytes) => Ok(parse(&String::from_utf8_lossy(&bytes))),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(BTreeMap::new())
        }
        Err(error) => Err(Failure::lasting(format!("{}: {error}", path.display()))),
    }
}

/// A key that is indented below one with no value is called `OUTER.INNER`.
fn parse(text: &str) -> BTreeMap<String, Section> {
    let (mut sections, mut name, mut outer) = (BTreeMap::<_, Section>::new(), String::new(), None);
    for written in text.trim_start_matches('\u{feff}').lines() {
        let line = written.trim();
        if let Some((title, _)) = line.strip_prefix('[').and_then(|it| it.split_once(']')) {
            (name, outer) = (Vec::from_iter(title.split_whitespace()).join(" "), None);
            sections.entry(name.clone()).or_default();
        } else if let Some((key, value)) =
            line.split_once('=').filter(|_| !line.starts_with(['#', ';']))
        {
            let (mut key, value) = (key.trim().to_ascii_lowercase(), value.trim());
            match &outer {
                Some(outer) if written.starts_with([' ', '\t']) => key = format!("{outer}.{key}"),
                _ => outer = value.is_empty().then(|| key.clone()),
            }
            let section = sections.entry(name.clone()).or_default();
            section.extend((!value.is_empty()).then(|| (key, value.to_owned())));
        }
    }
    sections
}

/// A server's URL, with no slash at its end. `object_store` panics at a bad one.
pub fn endpoint(url: &str) -> Outcome<String> {
    let is_plain = |it: &Url| {
        matches!(it.scheme(), "http" | "https") && it.username().is_empty() && it.query().is_none()
    };
    let url = Url::parse(url).ok().filter(is_plain).map(String::from);
    let url = url.filter(|url| url.parse::<http::Uri>().is_ok());
    let why = "the endpoint that is configured for it is not of the form https://HOST:PORT";
    Ok(url.ok_or_else(|| Failure::lasting(why))?.trim_end_matches('/').to_owned())
}

/// A value that goes into a header. `object_store` panics at a bad one.
pub fn printable(value: String) -> Outcome<String> {
    let why = "a credential has a space, a line break or another character that none can have";
    value
        .bytes()
        .all(|it| it.is_ascii_graphic())
        .then_some(value)
        .ok_or_else(|| Failure::lasting(why))
}

/// A name that goes into a server's.
pub fn label(what: &str, name: String) -> Outcome<String> {
    let is_label = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it));
    let why = || Failure::lasting(format!("the {what} that is configured for it is no valid name"));
    is_label.then_some(name).ok_or_else(why)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_has_comments_and_nested_keys() {
        let text = "# a = b\n[profile  x] ; c\r\nKey = a=b\ns3 =\n  url = c\nlast=d\n[empty]";
        let sections = super::parse(text);
        let keys = sections["profile x"].iter().map(|(key, value)| format!("{key} {value}"));
        assert_eq!(Vec::from_iter(keys), ["key a=b", "last d", "s3.url c"]);
        assert_eq!(Vec::from_iter(sections.keys()), ["empty", "profile x"]);
    }
}

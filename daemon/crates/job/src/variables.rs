//! Job variables: `${NAME}` and `${env:NAME}`, either with `sql:` in front.

use crate::JobText;
use longshore_model::fault::{Fault, Result};
use std::collections::{BTreeMap, BTreeSet};

/// The search for a misspelt name compares at most this many names with this many others.
pub const MOST_COMPARED: usize = 1000;

#[derive(Clone, Default, serde::Deserialize)]
#[serde(transparent)]
pub struct Variables {
    values: BTreeMap<String, String>,
    /// The names of those that were given for this job, and not for all of the service's.
    #[serde(skip)]
    own: BTreeSet<String>,
}

/// A piece of a job's string.
pub(crate) enum Segment<'a> {
    Text(&'a str),
    /// With `is_code`, the job says that the value is to go in as it is.
    Variable {
        name: &'a str,
        is_code: bool,
    },
}

impl Variables {
    /// Reads `NAME = value` lines. Blank lines and those that start with `#` are passed over, and
    /// quotes around a value are dropped.
    pub(crate) fn read_file(&mut self, file: &JobText) -> Result<()> {
        let path = &file.path;
        for (index, line) in file.as_str().lines().map(str::trim).enumerate() {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            // The line is not shown: it may hold a password.
            let (name, value) = line.split_once('=').ok_or_else(|| {
                Fault::job(format!("{}:{}: expected NAME = value", path.display(), index + 1))
            })?;
            let value = value.trim();
            let unquoted = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
            self.set(name, unquoted('"').or_else(|| unquoted('\'')).unwrap_or(value));
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.values.iter()
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.own.insert(name.trim().to_owned());
        self.values.insert(name.trim().to_owned(), value.to_owned());
    }

    pub(crate) fn set_default(&mut self, name: &str, value: &str) {
        self.values.entry(name.to_owned()).or_insert_with(|| value.to_owned());
    }

    /// A variable that was given and is not among those `used`, with the one that it was likely meant
    /// to be: one that fell back on its default.
    pub(crate) fn misspelt<'a>(&'a self, used: &'a BTreeSet<String>) -> Option<(&'a str, &'a str)> {
        let defaulted: Vec<_> = used.difference(&self.own).take(MOST_COMPARED).collect();
        self.own.difference(used).take(MOST_COMPARED).find_map(|given| {
            let wanted = defaulted.iter().copied().find(|wanted| misspells(given, wanted))?;
            Some((given.as_str(), wanted.as_str()))
        })
    }

    pub(crate) fn value(&self, name: &str) -> Result<String, String> {
        self.values.get(name).cloned().ok_or_else(|| {
            format!(
                "the variable {name} has no value; give it with -u {name}=VALUE or -v FILE, or \
                 under [variables] in the job or the service's configuration"
            )
        })
    }
}

/// `$${` stands for a plain `${`. A value is never searched for more variables.
pub(crate) fn segments(mut text: &str) -> Result<Vec<Segment<'_>>, String> {
    let mut segments = Vec::new();
    while let Some((before, after)) = text.split_once("${") {
        segments.push(Segment::Text(before));
        if before.ends_with('$') {
            segments.push(Segment::Text("{"));
            text = after;
            continue;
        }
        let name;
        (name, text) = after.split_once('}').ok_or("a ${ is never closed")?;
        let code = name.strip_prefix("sql:");
        segments.push(Segment::Variable { name: code.unwrap_or(name), is_code: code.is_some() });
    }
    segments.push(Segment::Text(text));
    Ok(segments)
}

/// Whether `given` is `wanted` but for letter case, or a slip or two of the fingers. Names that
/// differ only in their digits, such as `day1` and `day2`, do not count.
pub fn misspells(given: &str, wanted: &str) -> bool {
    let slips = match wanted.len() {
        _ if given.len() > 100 || given.len().abs_diff(wanted.len()) > 2 => return false,
        ..3 => 0,
        3..10 => 1,
        10.. => 2,
    };
    let [given, wanted] = [given, wanted].map(str::to_lowercase);
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let starts_alike = slips > 1 || given.chars().next() == wanted.chars().next();
    given == wanted
        || (starts_alike
            && letters(&given) != letters(&wanted)
            && strsim::osa_distance(&given, &wanted) <= slips)
}

//! When two spellings are one name, and the names of fields that a header repeats or leaves out.
//!
//! A field gets such a name only where the job knows it, as a column or in a key. So the file that
//! created a table loads into it again, and no other job sees a change.

use super::{Format, Names, fold};
use std::collections::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

/// A name that has been cut to fit a column keeps at least this many bytes.
const KEPT: usize = 48;

/// The same for `Customer ID`, `customerId` and `customer_id`. Signs such as `%` and `#` count, and so
/// does a gap between digits.
pub fn loose(name: &str) -> String {
    let (mut key, mut follows_gap) = (String::new(), false);
    for c in name.nfkc().flat_map(char::to_lowercase) {
        let is_gap = c.is_whitespace() || "_-./()[]".contains(c);
        if follows_gap && c.is_ascii_digit() && key.ends_with(|it: char| it.is_ascii_digit()) {
            key.push('_');
        }
        key.extend((!is_gap).then_some(c));
        follows_gap = is_gap;
    }
    if key.is_empty() { fold(name) } else { key }
}

/// The name of the field at `place`, from 0, if nothing else names it.
pub fn by_place(place: usize) -> String {
    format!("column_{}", place + 1)
}

/// The names that mean something to a job.
#[derive(Default)]
pub struct Known {
    exact: HashSet<String>,
    folded: HashSet<String>,
    loose: HashSet<String>,
    /// The first bytes of those that may have been cut.
    starts: HashSet<Vec<u8>>,
    is_all: bool,
}

impl Known {
    /// `names`, and those that the format mentions.
    pub fn new<'a>(format: &'a Format, names: impl IntoIterator<Item = &'a String>) -> Self {
        let mut known = Self::default();
        for name in names.into_iter().chain(format.rename.keys()).chain(&format.ignore_fields) {
            let folded = fold(name);
            known.exact.insert(name.clone());
            known.loose.insert(loose(name));
            known.starts.extend(folded.as_bytes().get(..KEPT).map(<[u8]>::to_vec));
            known.folded.insert(folded);
        }
        known
    }

    /// For a source of which every field is to get a column.
    pub fn all() -> Self {
        Self { is_all: true, ..Self::default() }
    }

    pub(crate) fn of(format: &Format, names: &Names) -> Self {
        Self { is_all: names.takes_all, ..Self::new(format, &names.known) }
    }

    pub(crate) fn len(&self) -> usize {
        self.folded.len()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        let folded = fold(name);
        let start = folded.as_bytes().get(..KEPT);
        self.is_all
            || self.folded.contains(&folded)
            || start.is_some_and(|start| self.starts.contains(start))
    }

    pub(crate) fn resembles(&self, name: &str) -> bool {
        self.has(name) || self.loose.contains(&loose(name))
    }
}

/// `fields`, with `column_1` for an empty name and `name_2` for a repeated one, if those are `known`.
pub fn distinct(format: &Format, fields: &[String], known: &Known) -> Vec<String> {
    let mut taken: HashSet<_> = fields.iter().map(|name| fold(name)).collect();
    let ignored: HashSet<_> = format.ignore_fields.iter().map(|name| fold(name)).collect();
    // The first spelling of each name, and the last suffix that it was given.
    let mut seen = HashMap::<String, (&String, usize)>::new();
    let mut named = Vec::new();
    for (place, field) in fields.iter().enumerate() {
        let stem = if field.trim().is_empty() { by_place(place) } else { field.trim().to_owned() };
        let folded = fold(&stem);
        let is_first = !seen.contains_key(&folded);
        let (first, suffix) = seen.entry(folded.clone()).or_insert((field, 1));
        let both = [*first, field];
        let is_told_apart = *first != field
            && (both.iter().all(|it| known.exact.contains(*it))
                || both.iter().any(|it| format.rename.contains_key(*it)));
        let is_own = is_first || is_told_apart || ignored.contains(&folded);
        if !field.trim().is_empty() && (is_own || first.trim().is_empty()) {
            *first = if first.trim().is_empty() { field } else { first };
            named.push(field.clone());
            continue;
        }
        let mut name = stem.clone();
        while !taken.insert(fold(&name)) {
            *suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        named.push(if known.has(&name) { name } else { field.clone() });
    }
    named
}

/// The names that `format.rename` gives `fields`. An exact spelling wins over another letter case.
pub fn renamed(format: &Format, fields: &[String]) -> Vec<String> {
    let inexact = format.rename.iter().filter(|(old, _)| !fields.contains(old));
    let inexact: HashMap<_, _> = inexact.map(|(old, new)| (fold(old), new)).collect();
    let new = |field| format.rename.get(field).or_else(|| inexact.get(&fold(field)).copied());
    fields.iter().map(|field| new(field).unwrap_or(field).clone()).collect()
}

/// The keys that later JSON records may bring: those of `wanted` for which none of the `keys` so far
/// stands already, each as the source would spell it.
pub(crate) fn late_keys(
    format: &Format,
    names: &Names,
    keys: &[String],
    wanted: &[String],
) -> Vec<String> {
    let known: HashSet<_> = names.known.iter().map(|name| fold(name)).collect();
    let stands_in = |(old, new): &(&String, String)| *old != new || !known.contains(&fold(new));
    let given = keys.iter().zip(renamed(format, keys)).filter(stands_in);
    let given: HashSet<_> = given.map(|(_, new)| loose(&new)).collect();
    let has = |name: &String| keys.iter().any(|key| fold(key) == fold(name));
    let spelled = |name: &String| {
        let old = format.rename.iter().find(|(_, new)| fold(new) == fold(name) && !has(name));
        old.map_or(name, |(old, _)| old).clone()
    };
    wanted.iter().filter(|name| !given.contains(&loose(name))).map(spelled).collect()
}

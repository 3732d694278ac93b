//! JSON Lines: an object on each line, whose members are the fields.
//!
//! A field is its member's JSON as written, so numbers stay exact and nested values whole.

use super::convert::NOT_UTF8;
use super::delimited::Line;
use super::problem::Excerpt;
use super::record::Span;
use super::{Format, Names, Problem, Shape, fold};
use crate::naming::loose;
use longshore_model::fault::{Fault, Result};
use longshore_model::source::MAX_FIELDS;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

/// How many records, and how many bytes, give a source its fields.
const SAMPLE: (usize, usize) = (1000, 4 << 20);

/// Which field each key fills. An ignored key fills none.
#[derive(Clone, Default)]
pub struct Keys {
    places: HashMap<String, Option<usize>>,
    width: usize,
    /// See [`Format::needed_keys`].
    needed: Option<std::collections::HashSet<String>>,
}

impl Keys {
    pub fn new(format: &Format, fields: &[String]) -> Self {
        let ignored = format.ignore_fields.iter().map(|name| (fold(name), None));
        let folded = fields.iter().enumerate().map(|(place, name)| (fold(name), Some(place)));
        let exact = fields.iter().enumerate().map(|(place, name)| (name.clone(), Some(place)));
        let needed =
            format.needed_keys.as_ref().map(|keys| keys.iter().map(|it| loose(it)).collect());
        Self { needed, places: ignored.chain(folded).chain(exact).collect(), width: fields.len() }
    }

    /// If the record is whole, `spans` are then those of the part's fields.
    pub(super) fn shape(&self, raw: &[u8], spans: &mut Vec<Span>) -> Shape {
        if raw.trim_ascii().is_empty() {
            return Shape::Empty;
        }
        spans.clear();
        spans.resize(self.width, Span::default());
        let mut problem = None;
        let read = members(raw, |key, value| {
            let (code, complaint) = match self
                .places
                .get(key)
                .or_else(|| self.places.get(&fold(key)))
            {
                Some(None) => return,
                Some(Some(place)) if spans[*place].end == 0 => {
                    let start = value.as_ptr().addr() - raw.as_ptr().addr();
                    return spans[*place] =
                        Span { start, end: start + value.len(), ..Span::default() };
                }
                Some(_) => ("repeated_field", "is in the object twice; remove one"),
                None if self.needed.as_ref().is_some_and(|it| !it.contains(&loose(key))) => return,
                None => (
                    UNKNOWN_FIELD,
                    "is not among the source's fields; list all of them in format.fields, or this \
                     one in format.ignore_fields",
                ),
            };
            problem.get_or_insert_with(|| Problem::with(code, key.as_bytes(), complaint));
        });
        read.err().or(problem).map_or(Shape::Whole, Shape::Broken)
    }
}

pub const UNKNOWN_FIELD: &str = "unknown_field";

/// The keys that records have brought, in order. Those that differ only in letter case are one,
/// unless the job knows both.
#[derive(Default)]
pub struct KeyList {
    keys: Vec<String>,
    exact: HashMap<String, usize>,
    folded: HashMap<String, usize>,
}

impl KeyList {
    /// The key's place. A new one is added, unless there are too many.
    pub fn place(&mut self, key: &str, known: &[String]) -> Result<usize> {
        if let Some(place) = self.exact.get(key) {
            return Ok(*place);
        }
        let (folded, is_known) = (fold(key), |key: &str| known.iter().any(|it| it == key));
        match self.folded.get(&folded) {
            Some(&like) if !(is_known(key) && is_known(&self.keys[like])) => return Ok(like),
            _ if self.keys.len() == MAX_FIELDS => {
                let why = format!("the objects have more keys than the limit of {MAX_FIELDS}");
                return Err(Fault::job(why).advise(
                    "Keys that are data belong in an object under one key, which loads as JSON.",
                ));
            }
            _ => {}
        }
        self.exact.insert(key.into(), self.keys.len());
        self.folded.insert(folded, self.keys.len());
        self.keys.push(key.into());
        Ok(self.keys.len() - 1)
    }
}

/// Each key of a record with its JSON, as far as one past the limit. A broken record has none.
pub fn members_of(raw: &[u8]) -> Vec<(String, &str)> {
    let mut found = Vec::new();
    let read = members(raw, |key, value| {
        found.extend((found.len() <= MAX_FIELDS).then(|| (key.to_owned(), value)));
    });
    if read.is_ok() { found } else { Vec::new() }
}

/// The fields of a source that starts with `data`. `cut` finds the record that some bytes start with. `None`
/// asks for more.
pub(super) fn fields(
    format: &Format,
    names: &Names,
    (data, last, idle): (&[u8], bool, bool),
    mut cut: impl FnMut(&[u8]) -> Result<Option<Line>>,
    ends: impl Fn(&[u8]) -> bool,
) -> Result<Option<Vec<String>>> {
    let (mut at, mut records, mut first, mut fields) = (0, 0, None, KeyList::default());
    while records < SAMPLE.0 && at < SAMPLE.1 && !(last && at == data.len()) && !ends(&data[at..]) {
        let line = match cut(&data[at..]) {
            Ok(Some(line)) => line,
            Ok(None) if idle && names.hurried && !fields.keys.is_empty() => break,
            Ok(None) => return Ok(None),
            Err(fault) if at == 0 => return Err(fault),
            // Reading comes to it in time, and knows its line.
            Err(_) => break,
        };
        let raw = &data[at..at + line.length];
        for (key, _) in members_of(raw) {
            fields.place(&key, &names.known)?;
        }
        first = first.or(Some(raw).filter(|raw| !raw.trim_ascii().is_empty()));
        (at, records) = (at + line.extent, records + 1);
    }
    if let Some(first) = first.filter(|_| fields.keys.is_empty()) {
        return Err(Fault::job(format!(
            "the first record, {}, is not a JSON object with keys",
            Excerpt(first)
        ))
        .advise("Check the input, and format.type, format.records and format.encoding."));
    }
    // With no record to go by, any column may yet be given.
    let wanted = if fields.keys.is_empty() { &names.positional } else { &names.optional };
    for name in super::naming::late_keys(format, names, &fields.keys, wanted) {
        fields.place(&name, &names.known)?;
    }
    Ok(Some(fields.keys))
}

/// Refuses a document that the job takes for JSON Lines.
pub(super) fn check_first_line(line: &[u8]) -> Result<()> {
    if !matches!(line.trim_ascii(), [b'[', ..] | b"{") {
        return Ok(());
    }
    let why =
        format!("{} is not JSON Lines, which has one whole object on each line", Excerpt(line));
    Err(Fault::job(why).advise("Set format.type = \"json\"."))
}

/// Gives `each` the key and the JSON of every member.
fn members<'a>(raw: &'a [u8], each: impl FnMut(&str, &'a str)) -> Result<(), Problem> {
    let text = str::from_utf8(raw).map_err(|_| Problem::with("invalid_utf8", raw, NOT_UTF8))?;
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.deserialize_map(Members(each)).and_then(|()| parser.end()).map_err(|error| {
        let complaint =
            format!("is not one JSON object; correct it near byte {}", error.column().max(1));
        Problem::with("invalid_json", raw, complaint)
    })
}

struct Members<F>(F);

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a, F: FnMut(&str, &'a str)> Visitor<'a> for Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut object: M) -> Result<(), M::Error> {
        while let Some((Key(key), value)) = object.next_entry::<Key, &RawValue>()? {
            self.0(&key, value.get());
        }
        Ok(())
    }
}

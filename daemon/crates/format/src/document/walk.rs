//! Passing over what a document has around its records.

use super::{Extent, malformed, space, too_long};
use longshore_model::fault::{Fault, Result};
use longshore_model::text::abridged;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

const MOST_DEPTH: usize = 256;

/// Where in a document reading is. Cursors store it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Walk {
    /// The keys that lead to the records, joined by dots. `None` if the records stand in no array.
    path: Option<String>,
    /// Nobody named the path, so no other array of objects may follow.
    is_guessed: bool,
    /// The objects that are open, each with its current key, and `None` for each array.
    open: Vec<Option<String>>,
    expects_key: bool,
    /// The current document has had the array. A file may hold several, as pages of an API's answer.
    has_found: bool,
    pub is_among_records: bool,
}

/// What a step has passed.
pub enum Passed<'a> {
    /// The start of an array that only objects lead to, with its path and the byte that follows.
    Array(String, u8),
    /// A key of the outermost object.
    TopKey(&'a [u8]),
    /// The end of a document.
    End,
    Other,
}

impl Walk {
    pub fn new(path: Option<String>, is_guessed: bool) -> Self {
        Self {
            path,
            is_guessed,
            open: Vec::new(),
            expects_key: false,
            has_found: false,
            is_among_records: false,
        }
    }

    /// For the summary, if the records are only a part of the document and nobody named it.
    pub fn note(&self) -> Option<String> {
        let path = self.path.as_ref().filter(|path| self.is_guessed && !path.is_empty())?;
        Some(format!("the records are those of the array {path:?}, and the rest is passed over"))
    }

    pub fn is_in_array(&self) -> bool {
        self.path.is_some()
    }

    /// Goes as far as it can towards the next record, and says how many bytes that took.
    pub fn advance(&mut self, data: &[u8], last: bool, limit: usize) -> Result<usize> {
        self.is_among_records &= !(self.is_in_array() && data.starts_with(b"]"));
        let mut at = 0;
        while !self.is_among_records && at < data.len() {
            let Some(wanted) = self.path.clone() else {
                at = space(data);
                self.is_among_records = at < data.len();
                break;
            };
            let Some((length, passed)) = self.step(&data[at..], last, limit)? else { break };
            at += length;
            match passed {
                Passed::Array(path, next) if path == wanted => {
                    (self.has_found, self.is_among_records) = (true, next != b']');
                }
                Passed::Array(path, b'{') if self.is_guessed => {
                    return Err(several(&[wanted, path]));
                }
                Passed::End if !std::mem::take(&mut self.has_found) => {
                    return Err(self.lacks(&wanted));
                }
                _ => {}
            }
        }
        Ok(at)
    }

    /// To be called at the end of the part.
    pub fn check_end(&self) -> Result<()> {
        if self.open.is_empty() {
            Ok(())
        } else {
            Err(malformed("it ends before its closing bracket"))
        }
    }

    /// Passes one token, and gives its length. `None` asks for more.
    pub(super) fn step<'a>(
        &mut self,
        data: &'a [u8],
        last: bool,
        limit: usize,
    ) -> Result<Option<(usize, Passed<'a>)>> {
        let in_object = self.open.last().map(Option::is_some);
        let (length, passed) = match (data[0], in_object) {
            (byte, _) if byte.is_ascii_whitespace() => (space(data), Passed::Other),
            (b'{' | b'[', _) if self.open.len() == MOST_DEPTH => {
                return Err(malformed(format_args!(
                    "it has over {MOST_DEPTH} levels, which is the limit"
                )));
            }
            (b'{', _) => {
                self.open.push(Some(String::new()));
                self.expects_key = true;
                (1, Passed::Other)
            }
            (b'[', _) => {
                let length = 1 + space(&data[1..]);
                let Some(&next) = data.get(length) else {
                    let fault =
                        if last { malformed("it ends after a bracket") } else { too_long(limit) };
                    return if last || length > limit { Err(fault) } else { Ok(None) };
                };
                let keys: Option<Vec<_>> = self.open.iter().map(Option::as_deref).collect();
                let passed = keys.map_or(Passed::Other, |keys| Passed::Array(keys.join("."), next));
                self.open.push(None);
                (length, passed)
            }
            (b'}', Some(true)) | (b']', Some(false)) => {
                self.open.pop();
                self.expects_key = false;
                (1, if self.open.is_empty() { Passed::End } else { Passed::Other })
            }
            (b',', Some(in_object)) => {
                self.expects_key = in_object;
                (1, Passed::Other)
            }
            (b':', Some(true)) => (1, Passed::Other),
            (byte, None) | (byte @ (b'}' | b']' | b':'), _) => {
                return Err(malformed(format_args!("{:?} is out of place", char::from(byte))));
            }
            _ => {
                let Some(length) = Extent::default().value(data, last, limit)? else {
                    return Ok(None);
                };
                (length, self.scalar(&data[..length])?)
            }
        };
        Ok(Some((length, passed)))
    }

    fn scalar<'a>(&mut self, json: &'a [u8]) -> Result<Passed<'a>> {
        if !std::mem::take(&mut self.expects_key) {
            return serde_json::from_slice::<IgnoredAny>(json)
                .map(|_| Passed::Other)
                .map_err(|_| malformed("a value is no JSON"));
        }
        let key: String =
            serde_json::from_slice(json).map_err(|_| malformed("a key is no string"))?;
        self.open.pop();
        self.open.push(Some(abridged(&key, 1000)));
        Ok(if self.open.len() == 1 {
            Passed::TopKey(&json[1..json.len() - 1])
        } else {
            Passed::Other
        })
    }

    fn lacks(&self, path: &str) -> Fault {
        match self.is_guessed {
            true => Fault::job("more follows the end of the JSON document")
                .advise("Correct it. If each line is a record, set format.type = \"jsonl\"."),
            false => Fault::job(format!("the JSON document has no array at {path:?}"))
                .advise("Correct format.records, or leave it out to have the array found."),
        }
    }
}

pub fn several(paths: &[String]) -> Fault {
    let paths =
        abridged(&Vec::from_iter(paths.iter().map(|path| format!("{path:?}"))).join(", "), 1000);
    Fault::job(format!("the JSON document has several arrays of objects: {paths}"))
        .advise("Name the one to load in format.records.")
}

//! Telling from the start of a part whether it is JSON, and where its records are.

use super::space;
use super::walk::{Passed, Walk, several};
use crate::{Format, Names, fold};
use longshore_model::fault::{Fault, Result};

/// How far the start of a document is searched.
const SAMPLE: usize = 4 << 20;

pub enum Reading {
    Lines,
    Document(Walk),
}

/// `None` asks for more bytes. A header such as `[id],[name]` is not JSON.
pub fn looks_like_json(data: &[u8], last: bool) -> Option<bool> {
    let mut marks = data.iter().take(4096).filter(|byte| !byte.is_ascii_whitespace());
    match (marks.next(), marks.next()) {
        (Some(b'['), Some(b'{' | b']')) | (Some(b'{'), Some(b'"')) => Some(true),
        (Some(b'[' | b'{') | None, None) if !last && data.len() < 4096 => None,
        _ => Some(false),
    }
}

/// `None` asks for more bytes.
pub fn reading(format: &Format, names: &Names, data: &[u8], last: bool) -> Result<Option<Reading>> {
    let document = |path: Option<&str>, is_guessed| {
        Ok(Some(Reading::Document(Walk::new(path.map(Into::into), is_guessed))))
    };
    let start = data.trim_ascii_start();
    match (&format.records, start.first()) {
        (Some(path), _) => return document(Some(path.trim_start_matches("$.")), false),
        (_, None) if !last && data.len() < SAMPLE => return Ok(None),
        (_, Some(b'{')) => {}
        _ => return document(Some(""), true),
    }
    let is_whole = last && start.len() <= SAMPLE;
    let sample = &start[..start.len().min(SAMPLE)];
    let outline = Outline::of(sample, is_whole, format.max_record_size)?;
    let is_known = |key: &str| names.known.iter().any(|name| fold(name) == fold(key));
    // An object most of whose keys are columns is a record, if its arrays are columns too.
    let is_record = 2 * outline.keys.iter().filter(|key| is_known(key)).count()
        > outline.keys.len()
        && outline
            .filled
            .iter()
            .all(|path| is_known(path) || path.split('.').next().is_some_and(is_known));
    // But a column may well be called `data`.
    let is_in_doubt = is_record && outline.keys.len() == 1 && !outline.filled.is_empty();
    let is_record = is_record && !is_in_doubt;
    let is_followed =
        outline.length.is_some_and(|length| length + space(&sample[length..]) < sample.len());
    if !(is_followed
        || is_whole
        || sample.len() == SAMPLE
        || (is_record && outline.length.is_some()))
    {
        return Ok(None);
    }
    match (&outline.filled[..], &outline.empty[..]) {
        _ if is_record || is_followed => {}
        ([path], _) if is_in_doubt => {
            return Err(Fault::job(format!("the JSON could be one record, or the array {path:?} could hold the records"))
                .advise(format!("Set format.records = {path:?}, or format.type = \"jsonl\" if each line is a record.")));
        }
        // An API that has failed has its data empty, and its errors filled.
        ([path], [empty]) if ["errors", "warnings"].iter().any(|it| fold(path).ends_with(it)) => {
            return Err(several(&[empty.clone(), path.clone()]));
        }
        ([path], _) | ([], [path, ..]) => return document(Some(path), true),
        ([], []) if outline.length.is_none() => {
            return Err(Fault::job(format!("the first {} MiB of the JSON document have no array of objects", SAMPLE >> 20))
                .advise("Name the array in format.records. If each line is a record, set format.type = \"jsonl\"."));
        }
        ([], []) => {}
        (paths, _) => return Err(several(paths)),
    }
    match sample[..outline.length.unwrap_or(sample.len())].contains(&b'\n') {
        true => document(None, true),
        false => Ok(Some(Reading::Lines)),
    }
}

/// What the first object holds, as far as it has come.
#[derive(Default)]
struct Outline {
    length: Option<usize>,
    keys: Vec<String>,
    /// The paths of its arrays of objects, and of its arrays of nothing.
    filled: Vec<String>,
    empty: Vec<String>,
}

impl Outline {
    fn of(data: &[u8], last: bool, limit: usize) -> Result<Self> {
        /// More are of no use in a message.
        const MOST_PATHS: usize = 50;
        let (mut outline, mut walk, mut at) = (Self::default(), Walk::new(None, false), 0);
        while outline.length.is_none() && at < data.len() {
            let Some((length, passed)) = walk.step(&data[at..], last, limit)? else { break };
            at += length;
            match passed {
                Passed::Array(path, b'{') if outline.filled.len() < MOST_PATHS => {
                    outline.filled.push(path)
                }
                Passed::Array(path, b']') if outline.empty.is_empty() => outline.empty.push(path),
                Passed::TopKey(key) => outline.keys.push(String::from_utf8_lossy(key).into()),
                Passed::End => outline.length = Some(at),
                _ => {}
            }
        }
        if last {
            walk.check_end()?;
        }
        Ok(outline)
    }
}

//! The line of a mistake, with everything hidden that is not known to be harmless.

use crate::leaf::{Leaf, Role, bundled, leaves};
use longshore_model::secrets::HIDDEN;
use std::ops::Range;
use toml::de::DeTable;

/// What the text around a mistake is taken for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// The mistake is in a value, or in a script.
    Understood,
    /// The key is unknown, or the text is not TOML, so nothing says what the value is.
    Unknown,
}

pub struct Excerpt {
    pub line: String,
    /// How many of its characters come before the mistake.
    pub indent: usize,
}

impl Excerpt {
    /// `None` if nothing of the line may be shown. `offset` is between two characters of `text`.
    pub fn at(text: &str, offset: usize, reading: Reading) -> Option<Self> {
        let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
        let line = start..start + text[start..].lines().next().unwrap_or_default().len();
        let hidden = match leaves(text, &bundled).ok() {
            Some(leaves) => hidden_in_toml(text, &line, &leaves, offset, reading),
            None if reading == Reading::Unknown => vec![hidden_in_broken_toml(text, &line)?],
            None => Vec::from_iter(hidden_in_script(text, &line)),
        };
        let (mut shown, mut from, mut indent) = (String::new(), line.start, 0);
        let end = line.end..line.end;
        for place in hidden.iter().chain([&end]) {
            if from <= offset {
                indent =
                    shown.chars().count() + text[from..offset.min(place.start)].chars().count();
            }
            shown += &text[from..place.start];
            shown += if place.is_empty() { "" } else { HIDDEN };
            from = place.end;
        }
        Some(Self { line: shown, indent })
    }
}

/// What to hide of a line of valid TOML. Only the value that the mistake is about can be shown, since
/// the keys of the others may not have been checked yet.
fn hidden_in_toml(
    text: &str,
    line: &Range<usize>,
    leaves: &[Leaf],
    offset: usize,
    reading: Reading,
) -> Vec<Range<usize>> {
    let (mut hidden, mut last) = (Vec::new(), line.start);
    for leaf in leaves.iter().filter(|it| it.span.start < line.end && it.span.end > line.start) {
        let is_meant = leaf.key_at == offset || leaf.span.contains(&offset);
        last = leaf.span.end.min(line.end);
        if !(is_meant && reading == Reading::Understood && is_harmless(leaf)) {
            hidden.push(leaf.span.start.max(line.start)..last);
        }
    }
    hidden.extend(text[last..line.end].find('#').map(|at| last + at + 1..line.end));
    hidden
}

fn is_harmless(Leaf { role, value, .. }: &Leaf) -> bool {
    match role {
        Role::Plain => true,
        // Variables are put in before the keys are checked, so this may be a secret under a wrong key.
        Role::Setting => !value.contains("${"),
        // A string in it may be a password or a key.
        Role::Sql => !value.replace("${", "").contains(['\'', '"', '$']),
        Role::Url => !value.contains(['@', '=']) && !value.contains("//"),
        Role::Code | Role::Variable | Role::Secret => value.is_empty(),
    }
}

/// What to hide of a line of invalid TOML: all but the key or the table's name. `None` unless the
/// line is known to start with one.
fn hidden_in_broken_toml(text: &str, line: &Range<usize>) -> Option<Range<usize>> {
    DeTable::parse(&text[..line.start]).ok()?;
    let written = &text[line.clone()];
    let is_in_key = |c: char| c.is_ascii_alphanumeric() || "_-.[] \t".contains(c);
    let rest = written.trim_start_matches(is_in_key);
    let value = match rest.strip_prefix('=') {
        Some(value) => value.trim_start(),
        None if written.starts_with('[') => rest,
        None => return None,
    };
    Some(line.end - value.len()..line.end)
}

/// What to hide of a script's line: everything from its first assignment, comment or string. A string
/// right after a `(` is a SQL statement, and stays.
fn hidden_in_script(text: &str, line: &Range<usize>) -> Option<Range<usize>> {
    let (above, written) = (text[..line.start].trim_end(), &text[line.clone()]);
    if above.ends_with(['=', '|']) || written.trim_start().starts_with('|') {
        return Some(line.clone());
    }
    let mut is_in_statement = false;
    for (at, c) in written.char_indices() {
        let (before, rest) = written.split_at(at);
        match c {
            '\'' if is_in_statement || before.trim_end().ends_with('(') => is_in_statement ^= true,
            '=' => return Some(line.start + at + 1..line.end),
            _ if c == '\'' || c == '"' || rest.starts_with("/*") || rest.starts_with("--") => {
                return Some(line.start + at..line.end);
            }
            _ => {}
        }
    }
    None
}

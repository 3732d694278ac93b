//! What only the text of a CREATE TABLE says.

use longshore_job::{Flavor, tokens};

/// A column or a constraint.
#[derive(Default)]
pub struct Part<'a> {
    /// Its tokens that are in no brackets.
    outer: Vec<&'a str>,
    /// Those that are, with nothing between them.
    pub inner: String,
}

pub fn parts(sql: &str, flavor: Flavor) -> Vec<Part<'_>> {
    let (mut parts, mut open, mut depth) = (Vec::new(), Part::default(), 0);
    for (_, token) in tokens(sql, flavor) {
        depth += i32::from(token == "(");
        match (token, depth) {
            ("," | ")", 1) => parts.push(std::mem::take(&mut open)),
            ("(", 1) | (_, ..=0) => {}
            (_, 1) => open.outer.push(token),
            _ => open.inner += token,
        }
        depth -= i32::from(token == ")");
    }
    parts
}

impl<'a> Part<'a> {
    /// That of the column, or of the constraint if it has one.
    pub fn name(&self) -> String {
        let is_constraint =
            self.outer.first().is_some_and(|it| it.eq_ignore_ascii_case("constraint"));
        unquoted(self.outer.get(usize::from(is_constraint)).copied().unwrap_or_default())
    }

    /// The tokens that follow these keywords.
    pub fn after(&self, words: &[&str]) -> Option<&[&'a str]> {
        let fits = |found: &[&str]| found.iter().zip(words).all(|(a, b)| a.eq_ignore_ascii_case(b));
        self.outer.windows(words.len()).position(fits).map(|at| &self.outer[at + words.len()..])
    }
}

pub fn unquoted(name: &str) -> String {
    let inner = name.get(1..name.len().saturating_sub(1)).unwrap_or_default();
    match name.get(..1) {
        Some(mark @ ("\"" | "`" | "'")) => inner.replace(&mark.repeat(2), mark),
        Some("[") => inner.into(),
        _ => name.into(),
    }
}

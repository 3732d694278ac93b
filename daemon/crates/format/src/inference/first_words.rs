//! A header of words that may be a record.
//!
//! Names and places cannot be told from a header, so it takes a word that is like the values below it,
//! and none that is plainly unlike its own.

use super::column::MARKERS;
use crate::looks::look;
use crate::{Part, Record};

/// How many values of a column are compared in their form.
const COMPARED: u32 = 100;

pub struct FirstWords(Vec<Word>);

struct Word {
    text: String,
    /// It is itself one of the values below it.
    recurs: bool,
    /// How many of those are compared, and how many of these are such.
    compared: u32,
    of_its_pattern: u32,
    of_its_case: u32,
    typed: u32,
}

impl FirstWords {
    pub fn of(part: &Part) -> Self {
        let word = |name: &String| {
            let (recurs, compared, of_its_pattern, of_its_case, typed) = Default::default();
            Word { text: name.trim().into(), recurs, compared, of_its_pattern, of_its_case, typed }
        };
        Self(part.fields.iter().map(word).collect())
    }

    pub fn see(&mut self, record: &Record) {
        for (place, word) in self.0.iter_mut().enumerate() {
            let value = record.field(place).bytes.trim_ascii();
            word.recurs |= value == word.text.as_bytes();
            if word.compared == COMPARED || value.is_empty() {
                continue;
            }
            let value = String::from_utf8_lossy(value);
            if !MARKERS.contains(&&*value) {
                word.compared += 1;
                word.of_its_pattern += u32::from(pattern(&value) == pattern(&word.text));
                word.of_its_case += u32::from(case(&value) == case(&word.text));
                word.typed += u32::from(look(value.as_bytes()).is_some());
            }
        }
    }

    /// The place of a word that makes the line look like a record.
    pub fn like_a_value(&self) -> Option<usize> {
        let place = self.0.iter().position(Word::is_like_its_values)?;
        (!self.0.iter().any(Word::is_a_name)).then_some(place)
    }
}

impl Word {
    fn is_like_its_values(&self) -> bool {
        let is_all = |count: u32, least: u32| count == self.compared && count >= least;
        let is_code = self.text.len() <= 5 && self.text.bytes().all(|b| b.is_ascii_uppercase());
        self.recurs
            || (self.text.contains(|c: char| c.is_ascii_digit()) && is_all(self.of_its_pattern, 1))
            || (is_code && is_all(self.of_its_pattern, 2))
            || (MARKERS.contains(&&*self.text) && is_all(self.typed, 1))
    }

    /// A word over numbers or dates, or one whose letters are of another case than all of its values'.
    fn is_a_name(&self) -> bool {
        // The first line has nothing there, and the name is made up.
        let is_given = !self.text.starts_with("column_") && !self.text.ends_with("_2");
        let is_unlike = self.typed == self.compared || self.of_its_case == 0;
        is_given && self.compared > 0 && is_unlike && !self.is_like_its_values()
    }
}

/// What codes of one kind have in common: `A-9` for `K-17`, and `user9` for `user17`. The small letters
/// after a capital are left out, so that `3 Feb 2026` is like `14 Mar 2026`.
fn pattern(text: &str) -> String {
    let mut pattern = String::new();
    for c in text.chars() {
        match c {
            '0'..='9' if pattern.ends_with('9') => {}
            '0'..='9' => pattern.push('9'),
            _ if c.is_uppercase() => pattern.push('A'),
            _ if c.is_lowercase() && pattern.ends_with('_') => {}
            _ if c.is_lowercase() && pattern.ends_with('A') => pattern.push('_'),
            _ => pattern.push(c),
        }
    }
    pattern
}

/// Whether it has capitals, and small letters.
fn case(text: &str) -> (bool, bool) {
    (text.contains(char::is_uppercase), text.contains(char::is_lowercase))
}

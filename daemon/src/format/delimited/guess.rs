//! Which line is the header, and under which delimiter.
//!
//! Both are settled by the names that the job knows, never by how the data looks. When the names
//! settle nothing, the first line is the header, and the job is refused over what that line holds.

use std::collections::HashSet;

use super::{CANDIDATES, Dialect, Scanner};
use crate::format::{Format, Names};

/// How many records, and how many bytes, are searched for the header.
const MAX_LINES: usize = 20;
const MAX_BYTES: usize = 1 << 20;

pub struct Guess {
    /// Where the header starts.
    pub offset: usize,
    pub delimiter: String,
}

/// How one line reads under one delimiter.
#[derive(Clone, Copy, Default)]
struct Reading {
    offset: usize,
    count: usize,
    filled: usize,
    known: usize,
}

/// `data` starts at a line that is not blank. `None` asks for more of it.
pub fn guess(
    format: &Format,
    names: &Names,
    given: Option<&str>,
    data: &[u8],
    last: bool,
) -> Option<Guess> {
    let all_names = names.known.iter().chain(format.fields.iter().flatten());
    let known: HashSet<_> = all_names.map(|name| fold(name)).collect();
    let search = Search {
        known: &known,
        data: &data[..data.len().min(MAX_BYTES)],
        last: last && data.len() <= MAX_BYTES,
        cut: data.len() > MAX_BYTES,
    };
    let delimiters = given.map_or(CANDIDATES.to_vec(), |given| vec![given]);
    let mut candidates: Vec<_> = delimiters
        .into_iter()
        .filter(|delimiter| format.quote != *delimiter)
        .map(|delimiter| Candidate::new(format, delimiter))
        .collect();
    let at_start = |delimiter: &str| Some(Guess { offset: 0, delimiter: delimiter.into() });

    for candidate in &mut candidates {
        candidate.read_line(&search)?;
    }
    if let Some(winner) = best(&candidates, |_, line| line.known > 0) {
        return at_start(winner.delimiter);
    }
    // Under `fields` the header's own names need not mean anything, but its width does.
    let width = format.fields.as_ref().map(Vec::len);
    if let Some(winner) = best(&candidates, |_, line| Some(line.filled) == width) {
        return at_start(winner.delimiter);
    }
    for _ in (1..MAX_LINES).take_while(|_| known.len() >= 2) {
        for candidate in &mut candidates {
            candidate.read_line(&search)?;
        }
        if let Some(winner) = best(&candidates, is_clearly_header) {
            let offset = winner.lines.last().map_or(0, |line| line.offset);
            return Some(Guess { offset, delimiter: winner.delimiter.into() });
        }
    }
    at_start(given.unwrap_or(CANDIDATES[0]))
}

/// Of the candidates whose latest line passes `test`, the first that knows the most names.
fn best<'a, 'b>(
    candidates: &'a [Candidate<'b>],
    test: impl Fn(&[Reading], &Reading) -> bool,
) -> Option<&'a Candidate<'b>> {
    let scored = candidates.iter().filter_map(|candidate| {
        let (line, above) = candidate.lines.split_last()?;
        test(above, line).then_some((candidate, line.known))
    });
    scored.rev().max_by_key(|&(_, known)| known).map(|(candidate, _)| candidate)
}

/// One known word may be chance. And a line above that would make a good record is not a title,
/// though one with most of its cells empty is: spreadsheets pad titles to the table's width.
fn is_clearly_header(above: &[Reading], line: &Reading) -> bool {
    let could_be_record = |other: &Reading| {
        (line.filled..=line.count).contains(&other.count) && 2 * other.filled > line.filled
    };
    line.known >= 2 && 2 * line.known >= line.filled && !above.iter().any(could_be_record)
}

fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}

struct Search<'a> {
    known: &'a HashSet<String>,
    data: &'a [u8],
    last: bool,
    /// There is more input, but the search does not go into it.
    cut: bool,
}

struct Candidate<'a> {
    delimiter: &'a str,
    dialect: Dialect,
    lines: Vec<Reading>,
    /// Where the next line starts, while there is one that can be read.
    next: Option<usize>,
}

impl<'a> Candidate<'a> {
    fn new(format: &Format, delimiter: &'a str) -> Self {
        Self { delimiter, dialect: Dialect::new(format, delimiter), lines: vec![], next: Some(0) }
    }

    /// Adds a reading, which is empty once the lines run out. `None` asks for more input.
    fn read_line(&mut self, search: &Search) -> Option<()> {
        let mut reading = Reading::default();
        if let Some(offset) = self.next.take() {
            let (rest, mut scanner) = (&search.data[offset..], Scanner::default());
            match scanner.scan(&self.dialect, rest, search.last) {
                Ok(Some(line)) => {
                    reading = Reading { offset, count: line.count, ..reading };
                    for field in scanner.fields(rest) {
                        let name = fold(&String::from_utf8_lossy(field.bytes));
                        reading.filled += usize::from(!name.is_empty());
                        reading.known +=
                            usize::from(!name.is_empty() && search.known.contains(&name));
                    }
                    self.next = Some(offset + line.extent);
                }
                Ok(None) if !search.cut => return None,
                // The input makes no sense under this delimiter, which rules out nothing else.
                Ok(None) | Err(_) => {}
            }
        }
        self.lines.push(reading);
        Some(())
    }
}

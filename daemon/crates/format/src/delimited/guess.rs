//! Which line is the header, and under which delimiter.
//!
//! Both are settled by the names that the job knows. When those settle nothing, the first line is
//! the header, and the job is refused over what that line holds. How the data looks counts only for
//! a table that is yet to be created, and never leads to a line being skipped.

use super::{CANDIDATES, Dialect, Scanner};
use crate::{Format, Names, fold};
use longshore_model::fault::{Fault, Result};
use std::collections::HashSet;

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
) -> Option<Result<Guess>> {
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
    let at_start = |delimiter: &str| Some(Ok(Guess { offset: 0, delimiter: delimiter.into() }));

    if names.creating && format.fields.is_none() {
        for candidate in &mut candidates {
            (0..MAX_LINES).try_for_each(|_| candidate.read_line(&search))?;
        }
        return Some(by_shape(&candidates));
    }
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
            return Some(Ok(Guess { offset, delimiter: winner.delimiter.into() }));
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

/// With no names to go by, the first line must be the header, and one delimiter must fit the rest.
fn by_shape(candidates: &[Candidate]) -> Result<Guess> {
    let usual_width = |candidate: &Candidate| {
        let counts: Vec<_> =
            candidate.lines.iter().filter(|it| it.filled > 0).map(|it| it.count).collect();
        let share = |count: &&usize| counts.iter().filter(|other| other == count).count();
        counts
            .iter()
            .filter(|count| **count > 1)
            .find(|count| 2 * share(count) > counts.len())
            .copied()
    };
    // A spreadsheet pads a title to the table's width, but leaves most of its cells empty.
    let heads = |it: &&Candidate| {
        let fullest = it.lines.iter().map(|line| line.filled).max().unwrap_or(0);
        it.lines[0].filled > 1 && 2 * it.lines[0].filled > fullest.min(it.lines[0].count)
    };
    let fitting: Vec<_> = candidates
        .iter()
        .filter(heads)
        .filter(|it| usual_width(it) == Some(it.lines[0].count))
        .collect();
    let split: Vec<_> = candidates.iter().filter(heads).collect();
    let chosen = |it: &Candidate| Ok(Guess { offset: 0, delimiter: it.delimiter.into() });
    match (&fitting[..], &split[..], candidates.iter().find(|it| usual_width(it).is_some())) {
        ([one], ..) | ([], [one], None) => chosen(one),
        ([], [one], Some(usual)) if usual.delimiter == one.delimiter && usual_width(usual) < Some(one.lines[0].count) => chosen(one),
        ([], [], None) => chosen(&candidates[0]),
        ([], _, Some(usual)) => Err(Fault::job(format!(
            "most lines have {} fields under {:?}, and the first is not their header",
            usual_width(usual).unwrap_or_default(),
            usual.delimiter
        ))
        .advise("Set format.skip_rows for lines above the header, or name the fields with format.fields.")),
        _ => {
            let all = if fitting.is_empty() { split } else { fitting };
            let all: Vec<_> = all.iter().map(|it| format!("{:?}", it.delimiter)).collect();
            Err(Fault::job(format!("the delimiter could be {}", all.join(" or "))).advise("Set format.delimiter."))
        }
    }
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

//! Which line is the header, and under which delimiter.
//!
//! Both are settled by the names that the job knows. When those settle nothing, the first line is
//! the header, and the job is refused over what that line holds. How the data looks counts only for
//! a table that is yet to be created.

use super::CANDIDATES;
use super::shape::with_header;
use super::top::{MAX_LINES, Reading, Top};
use crate::naming::Known;
use crate::{Format, Names};
use longshore_model::fault::Result;

pub struct Guess {
    /// Where the header starts.
    pub offset: usize,
    pub delimiter: String,
}

/// `data` starts at a line that is not blank, below `skipped` that are. `None` asks for more of it.
pub fn guess(
    format: &Format,
    names: &Names,
    given: Option<&str>,
    skipped: u64,
    data: &[u8],
    last: bool,
) -> Option<Result<Guess>> {
    let guess = |(delimiter, offset): (&str, usize)| Guess { offset, delimiter: delimiter.into() };
    if names.creating && format.fields.is_none() {
        let top = Top::whole(format, given, data, last)?;
        return Some(with_header(format, &top, format.skip_rows + skipped).map(guess));
    }
    let known = Known::new(format, names.known.iter().chain(format.fields.iter().flatten()));
    let mut top = Top::new(format, given, data, last);
    top.read_line()?;
    // Under `fields` the header's own names need not mean anything, but its width does.
    let width = format.fields.as_ref().map(Vec::len);
    let mut found = best(&top, &known, |_, _, known| known > 0)
        .or_else(|| best(&top, &known, |_, line, _| Some(line.filled()) == width));
    let mut lines = 1;
    while found.is_none() && lines < MAX_LINES && known.len() >= 2 {
        top.read_line()?;
        (found, lines) = (best(&top, &known, is_clearly_header), lines + 1);
    }
    Some(Ok(guess(found.unwrap_or((given.unwrap_or(CANDIDATES[0]), 0)))))
}

/// Of the candidates whose latest line passes `test`, the first that knows the most names in it.
/// Gives its delimiter, and where that line starts.
fn best<'a>(
    top: &Top<'a>,
    known: &Known,
    test: impl Fn(&[Reading], &Reading, usize) -> bool,
) -> Option<(&'a str, usize)> {
    let scored = top.candidates.iter().filter_map(|candidate| {
        let (line, above) = candidate.lines.split_last()?;
        let known = line.cells.iter().filter(|cell| known.resembles(cell)).count();
        // Under the wrong delimiter, a whole line still starts as a long name does.
        let score = (known, if known > 0 { line.count } else { 0 });
        test(above, line, known).then_some(((candidate.delimiter, line.offset), score))
    });
    scored.rev().max_by_key(|&(_, score)| score).map(|(found, _)| found)
}

/// One known word may be chance, and a line above that would make a good record is not a title.
fn is_clearly_header(above: &[Reading], line: &Reading, known: usize) -> bool {
    known >= 2
        && 2 * known >= line.filled()
        && !above.iter().any(|other| other.could_be_record_under(line))
}

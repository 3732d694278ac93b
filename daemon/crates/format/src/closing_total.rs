//! A part's last record, if it looks like the total of the others. It would convert wherever its label
//! falls in a text column.

use super::looks::{Look, is_total, look};
use super::{Format, Names, Problem};

/// How far from the end of a part it is looked for.
const REACH: usize = 4096;

/// Whether the job leaves it open what such a record is. A table that is yet to be made has its own survey.
pub fn is_open(format: &Format, names: &Names) -> bool {
    format.stated_skip_last_rows.is_none() && !format.assumed.has_total_records && !names.creating
}

/// How far before the end of `text` its last line starts, if that has such a label.
pub fn distance(text: &[u8], delimiter: &[u8]) -> Option<usize> {
    let tail = &text[text.len().saturating_sub(REACH)..];
    let is_mark = |byte: &u8| *byte == b'"' || delimiter.contains(byte);
    let end = tail.iter().rposition(|byte| !byte.is_ascii_whitespace() && !is_mark(byte))?;
    let start = memchr::memrchr2(b'\n', b'\r', &tail[..end]).map(|at| at + 1);
    let start = start.or((tail.len() == text.len()).then_some(0))?;
    let label = tail[start..=end].split(is_mark).find(|field| !field.trim_ascii().is_empty())?;
    is_total(label).then_some(tail.len() - start)
}

/// Whether the fields that follow a total's label are its amounts.
pub fn are_amounts<'a>(mut fields: impl Iterator<Item = &'a [u8]> + Clone) -> bool {
    let is_amount = |field: &[u8]| matches!(look(field), Some(Look::Number | Look::Year));
    fields.clone().any(is_amount)
        && fields.all(|it| is_amount(it) || it.len() < 2 || it.ends_with(b"%"))
}

pub fn problem(raw: &[u8]) -> Problem {
    let complaint = "looks like a closing total; if it is one, set format.skip_last_rows = 1, and if it is a record, \
        format.skip_last_rows = 0";
    Problem::with("closing_total", raw, complaint)
}

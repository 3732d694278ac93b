//! The start of a part: everything before its first record.

use serde::{Deserialize, Serialize};

use super::dialect::starts_with;
use super::guess::guess;
use super::{BYTE_ORDER_MARK, CANDIDATES, Dialect, Layout, Scanner};
use crate::fault::{Cause, Fault, Result};
use crate::format::{Format, Names, Part};
use crate::text::{counted, grouped};

const TO_UTF8: &str = "Convert the input to UTF-8, then run the job again.";
const UNPACK: &str = "Decompress the input, then run the job again.";
const EXPORT: &str = "Unpack it, or save the sheet as CSV, then run the job again.";

/// First bytes that no delimited UTF-8 text has, what they mean, and what to do.
const SIGNATURES: [(&[u8], &str, &str); 9] = [
    (b"\xFF\xFE\0\0", "UTF-32 text", TO_UTF8),
    (b"\0\0\xFE\xFF", "UTF-32 text", TO_UTF8),
    (b"\xFF\xFE", "UTF-16 text", TO_UTF8),
    (b"\xFE\xFF", "UTF-16 text", TO_UTF8),
    (b"\x1F\x8B", "compressed with gzip", UNPACK),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd", UNPACK),
    (b"\xFD7zXZ\0", "compressed with xz", UNPACK),
    (b"PK\x03\x04", "a zip archive or an .xlsx workbook", EXPORT),
    (b"\xD0\xCF\x11\xE0", "an .xls workbook", EXPORT),
];

/// How far the start of a part has been read. It is part of a cursor, since a source can fall idle
/// anywhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    pub name: String,
    next: Task,
    /// From the job, a `sep=` line or the header's names.
    delimiter: Option<String>,
    /// Lines passed over without the job's asking.
    skipped: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Task {
    Signature,
    SkipRows(u64),
    FindHeader,
    ReadHeader,
}

pub enum Advance {
    /// Consume this many bytes, and come back.
    Skip { bytes: usize, breaks: u64 },
    /// Consume this many bytes; records follow.
    Open { bytes: usize, breaks: u64, layout: Layout },
    /// The part ends before any header.
    Nothing,
}

impl Opening {
    pub fn new(name: String, format: &Format) -> Self {
        Self { name, next: Task::Signature, delimiter: format.given_delimiter(), skipped: 0 }
    }

    /// Takes the next step through `data`. `None` asks for more of it.
    pub fn advance(
        &mut self,
        format: &Format,
        names: &Names,
        data: &[u8],
        last: bool,
    ) -> Result<Option<Advance>> {
        if data.is_empty() {
            return Ok(last.then_some(Advance::Nothing));
        }
        let dialect = Dialect::new(format, self.delimiter());
        let skip = |bytes| Advance::Skip { bytes, breaks: dialect.line_breaks(&data[..bytes]) };
        match self.next {
            Task::Signature => {
                let Some(length) = signature(data, last)? else { return Ok(None) };
                self.next = Task::SkipRows(format.skip_rows);
                Ok(Some(skip(length)))
            }
            Task::SkipRows(0) if !format.header => {
                let layout = Layout::without_header(self.part(format), format, names)?;
                Ok(Some(Advance::Open { bytes: 0, breaks: 0, layout }))
            }
            Task::SkipRows(rows @ 1..) => {
                Ok(first_line(&dialect, data, last)?.map(|(_, extent)| {
                    self.next = Task::SkipRows(rows - 1);
                    skip(extent)
                }))
            }
            Task::SkipRows(0) | Task::FindHeader => {
                let Some((line, extent)) = first_line(&dialect, data, last)? else {
                    return Ok(None);
                };
                if self.is_preamble(line) {
                    (self.next, self.skipped) = (Task::FindHeader, self.skipped + 1);
                    return Ok(Some(skip(extent)));
                }
                Ok(guess(format, names, self.delimiter.as_deref(), data, last).map(|guess| {
                    self.skipped += dialect.line_breaks(&data[..guess.offset]);
                    (self.next, self.delimiter) = (Task::ReadHeader, Some(guess.delimiter));
                    skip(guess.offset)
                }))
            }
            Task::ReadHeader => {
                let mut scanner = Scanner::default();
                let Some(line) = scanner.scan(&dialect, data, last)? else { return Ok(None) };
                let raw = &data[..line.length];
                let layout = Layout::from_header(self.part(format), format, &scanner, line, raw)?;
                Ok(Some(Advance::Open { bytes: line.extent, breaks: line.breaks, layout }))
            }
        }
    }

    fn delimiter(&self) -> &str {
        self.delimiter.as_deref().unwrap_or(CANDIDATES[0])
    }

    /// Whether the line is blank, or Excel's `sep=;`, whose delimiter is then taken up.
    fn is_preamble(&mut self, line: &[u8]) -> bool {
        let announcement = line.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\""));
        if let Some((key, &[delimiter, ref padding @ ..])) =
            announcement.unwrap_or(line).split_at_checked(4)
            && key.eq_ignore_ascii_case(b"sep=")
            && (delimiter.is_ascii_punctuation() || matches!(delimiter, b'\t' | b' '))
            && padding.iter().all(|&byte| byte == delimiter)
        {
            self.delimiter.get_or_insert(char::from(delimiter).into());
            return true;
        }
        let separators = self.delimiter.clone().unwrap_or_else(|| CANDIDATES.concat());
        line.iter().all(|byte| byte.is_ascii_whitespace() || separators.as_bytes().contains(byte))
    }

    /// The part, as yet without its fields.
    fn part(&self, format: &Format) -> Part {
        let delimiter = self.delimiter().to_owned();
        let mut notes = Vec::new();
        if format.delimiter.is_none() && delimiter != CANDIDATES[0] {
            notes.push(format!("delimiter {delimiter:?}"));
        }
        if self.skipped > 0 {
            notes.push(format!("skipped {} above the header", counted(self.skipped, "line")));
        }
        Part { name: self.name.clone(), fields: Vec::new(), delimiter, notes, rows: false }
    }
}

/// Refuses what is not UTF-8 text, and gives the length of the byte-order mark.
fn signature(data: &[u8], last: bool) -> Result<Option<usize>> {
    for (signature, what, advice) in SIGNATURES {
        match starts_with(data, signature, last) {
            Some(true) => return Err(Fault::job(format!("the input is {what}")).advise(advice)),
            Some(false) => {}
            None => return Ok(None),
        }
    }
    let marked = starts_with(data, BYTE_ORDER_MARK, last);
    Ok(marked.map(|marked| if marked { BYTE_ORDER_MARK.len() } else { 0 }))
}

/// The first line, whatever quotes it holds, and the offset past its terminator.
fn first_line<'a>(
    dialect: &Dialect,
    data: &'a [u8],
    last: bool,
) -> Result<Option<(&'a [u8], usize)>> {
    let allowed = dialect.within_limit(data);
    let cut = allowed.len() < data.len();
    match dialect.first_terminator(allowed, last && !cut) {
        Some((start, end)) if start <= dialect.max_record_size => Ok(Some((&data[..start], end))),
        None if !cut => Ok(None),
        _ => {
            let limit = grouped(dialect.max_record_size as u64);
            let message = format!("the line is longer than format.max_record_size, {limit} bytes");
            Err(Fault::new(Cause::Format, message).advise(
                "Check format.terminator, or raise format.max_record_size. Then run the job again.",
            ))
        }
    }
}

//! The first lines of a part, as they read under each delimiter that it may have.

use super::{CANDIDATES, Dialect, Scanner};
use crate::Format;

/// How many records, and how many bytes, are searched for the header.
pub const MAX_LINES: usize = 20;
const MAX_BYTES: usize = 1 << 20;

pub struct Top<'a> {
    pub candidates: Vec<Candidate<'a>>,
    data: &'a [u8],
    last: bool,
    /// There is more input, but the search does not go into it.
    cut: bool,
}

pub struct Candidate<'a> {
    pub delimiter: &'a str,
    pub lines: Vec<Reading>,
    dialect: Dialect,
    /// Where the next line starts, while there is one that can be read.
    next: Option<(usize, u64)>,
}

/// How one line reads under one delimiter.
#[derive(Default)]
pub struct Reading {
    pub offset: usize,
    /// How many physical lines lie above it.
    pub above: u64,
    pub count: usize,
    /// The fields that are not empty.
    pub cells: Vec<String>,
}

impl<'a> Top<'a> {
    /// It has no lines yet.
    pub fn new(format: &Format, given: Option<&'a str>, data: &'a [u8], last: bool) -> Self {
        let trailer = format.trailer.as_ref().filter(|_| last);
        let data = trailer.map_or(data, |trailer| trailer.text_above(data));
        let delimiters = given.map_or(CANDIDATES.to_vec(), |given| vec![given]);
        let candidate = |delimiter| Candidate {
            delimiter,
            lines: Vec::new(),
            dialect: Dialect::new(format, delimiter),
            next: Some((0, 0)),
        };
        let delimiters = delimiters.into_iter().filter(|delimiter| format.quote != *delimiter);
        Self {
            candidates: delimiters.map(candidate).collect(),
            data: &data[..data.len().min(MAX_BYTES)],
            last: last && data.len() <= MAX_BYTES,
            cut: data.len() > MAX_BYTES,
        }
    }

    /// With all of its lines. `None` asks for more input.
    pub fn whole(
        format: &Format,
        given: Option<&'a str>,
        data: &'a [u8],
        last: bool,
    ) -> Option<Self> {
        let mut top = Self::new(format, given, data, last);
        (0..MAX_LINES).try_for_each(|_| top.read_line())?;
        Some(top)
    }

    /// Adds a reading to each candidate, which is empty once the lines run out. `None` asks for more input.
    pub fn read_line(&mut self) -> Option<()> {
        for candidate in &mut self.candidates {
            let mut reading = Reading::default();
            if let Some((offset, above)) = candidate.next.take() {
                let (rest, mut scanner) = (&self.data[offset..], Scanner::default());
                match scanner.scan(&candidate.dialect, rest, self.last) {
                    Ok(Some(line)) => {
                        let cells =
                            scanner.fields(rest).map(|it| String::from_utf8_lossy(it.bytes));
                        let cells = cells.filter(|it| !it.trim().is_empty()).map(String::from);
                        reading =
                            Reading { offset, above, count: line.count, cells: cells.collect() };
                        candidate.next = Some((offset + line.extent, above + line.breaks));
                    }
                    Ok(None) if !self.cut => return None,
                    // The input makes no sense under this delimiter, which rules out nothing else.
                    Ok(None) | Err(_) => {}
                }
            }
            candidate.lines.push(reading);
        }
        Some(())
    }
}

impl Reading {
    pub fn filled(&self) -> usize {
        self.cells.len()
    }

    /// A line with most of its cells empty is none: spreadsheets pad titles to the table's width.
    pub fn could_be_record_under(&self, header: &Self) -> bool {
        (header.filled()..=header.count).contains(&self.count)
            && 2 * self.filled() > header.filled()
    }
}

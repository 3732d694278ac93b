//! Finds the end of one record, and the fields in it.

use super::dialect::{Boundary, Dialect};
use super::line::{Line, Misquote};
use super::plain;
use crate::Field;
use crate::record::Span;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::source::MAX_FIELDS;
use longshore_model::text::grouped;
use memchr::memchr2;

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    /// Nothing but padding so far, so a quote would still open the field.
    #[default]
    Start,
    Bare,
    Quoted,
    /// After the closing quote, which is at this offset.
    Closed(usize),
}

/// How far the scan of an unfinished record has come, so that no byte is looked at twice.
#[derive(Default)]
struct Progress {
    at: usize,
    place: Place,
    field_start: usize,
    escaped: bool,
    count: usize,
    misquote: Option<Misquote>,
}

#[derive(Default)]
pub struct Scanner {
    progress: Progress,
    /// The fields of the record that was found last.
    pub spans: Vec<Span>,
    pub rewritten: Vec<u8>,
}

impl Scanner {
    /// Scans the record at the start of `data`. After `None`, call again with the same bytes and
    /// more. A fault's message reads on from the record's place.
    pub fn scan(&mut self, dialect: &Dialect, data: &[u8], last: bool) -> Result<Option<Line>> {
        match self.scan_plain(dialect, data) {
            None => self.scan_any(dialect, data, last),
            line => Ok(line),
        }
    }

    /// The short cut of [`Self::scan`]. `None` leaves the record to [`Self::scan_any`].
    #[inline(always)]
    pub fn scan_plain(&mut self, dialect: &Dialect, data: &[u8]) -> Option<Line> {
        if self.progress.at > 0 {
            return None;
        }
        self.spans.clear();
        self.rewritten.clear();
        let line = plain::scan(dialect, data, &mut self.spans);
        if line.is_none() {
            self.spans.clear();
        }
        line
    }

    /// Finds only the end of a record that is plainly not empty. `None` leaves it to [`Self::scan`].
    #[inline(always)]
    pub fn skim(&self, dialect: &Dialect, data: &[u8]) -> Option<Line> {
        if self.progress.at == 0 { plain::skim(dialect, data) } else { None }
    }

    /// Like [`Self::scan`], for a line with no fields or quotes.
    pub fn line(&mut self, dialect: &Dialect, data: &[u8], last: bool) -> Result<Option<Line>> {
        let allowed = dialect.within_limit(data);
        let (cut, from) = (allowed.len() < data.len(), std::mem::take(&mut self.progress.at));
        match dialect.first_terminator(&allowed[from..], last && !cut) {
            Some((start, end)) if from + start <= dialect.max_record_size => {
                let (length, extent) = (from + start, from + end);
                let breaks = dialect.line_breaks(&data[..extent]);
                Ok(Some(Line { length, extent, breaks, count: 1, misquote: None }))
            }
            None if !cut => {
                // The bytes at the end may be the start of a terminator.
                self.progress.at =
                    data.len().saturating_sub(dialect.terminator.as_ref().map_or(1, Vec::len));
                Ok(None)
            }
            _ => {
                let limit = grouped(dialect.max_record_size as u64);
                let message =
                    format!("the line is longer than format.max_record_size, {limit} bytes");
                Err(Fault::new(Cause::Format, message).advise(
                    "Check format.terminator, or raise format.max_record_size. Then run the job again.",
                ))
            }
        }
    }

    /// Forgets an unfinished scan if it has gone further than `length`, which is all that the next gets.
    pub fn go_back_to(&mut self, length: usize) {
        if self.progress.at > length {
            self.progress = Progress::default();
            self.spans.clear();
            self.rewritten.clear();
        }
    }

    pub fn fields<'a>(&'a self, raw: &'a [u8]) -> impl Iterator<Item = Field<'a>> {
        self.spans.iter().map(|span| span.field(raw, &self.rewritten))
    }

    /// The rest of [`Self::scan`], once [`Self::scan_plain`] has left the record to it.
    pub fn scan_any(&mut self, dialect: &Dialect, data: &[u8], last: bool) -> Result<Option<Line>> {
        let allowed = dialect.within_limit(data);
        let cut = allowed.len() < data.len();
        let Some(extent) = self.find_end(dialect, allowed, last && !cut) else {
            return if cut { Err(self.too_large(dialect)) } else { Ok(None) };
        };
        if self.progress.at > dialect.max_record_size {
            return Err(self.too_large(dialect));
        }
        let Progress { at: mut length, count, misquote, .. } = std::mem::take(&mut self.progress);
        let record = &data[..extent];
        if let Some(misquote) = misquote {
            // With its quotes in doubt, a record's end is certain only if it is its line's too.
            match dialect.first_terminator(record, true) {
                Some((start, end)) if end == extent => length = start,
                _ => return Err(tangled(misquote)),
            }
            self.spans.clear();
        }
        Ok(Some(Line { length, extent, breaks: dialect.line_breaks(record), count, misquote }))
    }

    /// Gives the offset past the record's terminator, and leaves `progress.at` before it.
    fn find_end(&mut self, dialect: &Dialect, data: &[u8], last: bool) -> Option<usize> {
        loop {
            let p = &mut self.progress;
            match p.place {
                Place::Quoted => p.pass_quoted(dialect, data, last)?,
                Place::Bare => {
                    p.at += data[p.at..].iter().take_while(|&&b| !dialect.stops_at(b)).count();
                }
                Place::Start | Place::Closed(_) => {}
            }
            match dialect.boundary(&data[p.at..], last)? {
                Boundary::Content(byte) => p.pass(byte, dialect, data, last)?,
                Boundary::Delimiter => {
                    self.end_field(dialect, data);
                    let p = &mut self.progress;
                    p.at += dialect.delimiter.len();
                    (p.field_start, p.place, p.escaped) = (p.at, Place::Start, false);
                }
                Boundary::Terminator(length) => {
                    self.end_field(dialect, data);
                    return Some(self.progress.at + length);
                }
            }
        }
    }

    #[inline]
    fn end_field(&mut self, dialect: &Dialect, data: &[u8]) {
        let p = &mut self.progress;
        p.count += 1;
        if p.count > MAX_FIELDS {
            return;
        }
        let (end, quoted) = match p.place {
            Place::Closed(end) => (end, true),
            _ => (p.at, false),
        };
        if !p.escaped {
            return self.spans.push(Span { start: p.field_start, end, quoted, rewritten: false });
        }
        let start = self.rewritten.len();
        let mut content = &data[p.field_start..end];
        while let Some(&byte) = content.split_off_first() {
            let doubled = quoted && Some(byte) == dialect.quote;
            let escaped = Some(byte) == dialect.escape
                && content.first().is_some_and(|&next| dialect.escapes(next));
            let meant = if doubled || escaped { content.split_off_first() } else { None };
            self.rewritten.push(meant.copied().unwrap_or(byte));
        }
        self.spans.push(Span { start, end: self.rewritten.len(), quoted: true, rewritten: true });
    }

    #[cold]
    fn too_large(&self, dialect: &Dialect) -> Fault {
        let Progress { place, count, .. } = self.progress;
        let limit = grouped(dialect.max_record_size as u64);
        let mut message =
            format!("the record is longer than format.max_record_size, {limit} bytes");
        if place == Place::Quoted {
            message += &format!("; the quote that opens field {} is still open there", count + 1);
        }
        Fault::new(Cause::Format, message).advise(
            "Look for a stray quote on that line, and check format.quote and format.terminator. If \
             the record really is that long, raise format.max_record_size. Then run the job again.",
        )
    }
}

impl Progress {
    /// Moves past the closing quote, or to the end of the part if there is none.
    fn pass_quoted(&mut self, dialect: &Dialect, data: &[u8], last: bool) -> Option<()> {
        let quote = dialect.quote.unwrap_or_default();
        while let Some(skip) = memchr2(quote, dialect.escape.unwrap_or(quote), &data[self.at..]) {
            self.at += skip;
            let is_quote = data[self.at] == quote;
            let pair = match data.get(self.at + 1) {
                Some(&next) if is_quote => next == quote,
                Some(&next) => dialect.escapes(next),
                None => last.then_some(false)?,
            };
            self.escaped |= pair;
            self.at += 1 + usize::from(pair);
            if is_quote && !pair {
                self.place = Place::Closed(self.at - 1);
                return Some(());
            }
        }
        self.at = data.len();
        last.then(|| _ = self.misquote.get_or_insert(Misquote::Unclosed(self.count + 1)))
    }

    /// Takes a byte outside quotes that ends nothing.
    #[inline]
    fn pass(&mut self, byte: u8, dialect: &Dialect, data: &[u8], last: bool) -> Option<()> {
        match self.place {
            Place::Start if Some(byte) == dialect.quote => {
                self.at += 1;
                (self.place, self.field_start) = (Place::Quoted, self.at);
            }
            // Taken as text, the space in `1, "a,b"` would keep the quotes and split the value.
            Place::Start | Place::Closed(_) if matches!(byte, b' ' | b'\t') => self.at += 1,
            Place::Start => self.place = Place::Bare,
            Place::Closed(_) => {
                self.misquote.get_or_insert(Misquote::TextAfter(self.count + 1));
                self.place = Place::Bare;
            }
            _ if Some(byte) == dialect.escape => {
                let pair = match data.get(self.at + 1) {
                    Some(&next) => dialect.escapes(next),
                    None => last.then_some(false)?,
                };
                self.escaped |= pair;
                self.at += 1 + usize::from(pair);
            }
            _ => self.at += 1,
        }
        Some(())
    }
}

impl Misquote {
    pub fn describe(self) -> String {
        match self {
            Self::Unclosed(field) => format!("the quote that opens field {field} is never closed"),
            Self::TextAfter(field) => format!("field {field} goes on after its closing quote"),
        }
    }
}

#[cold]
fn tangled(misquote: Misquote) -> Fault {
    let what = misquote.describe();
    let message = format!(
        "{what}, in a record that spans lines; under this format.quote there is no telling where \
         the next record starts"
    );
    Fault::new(Cause::Format, message).advise(
        "Correct the quotes of the record that starts on that line. If quotes are ordinary text in \
         this input, set format.quote = \"\"; if they are escaped as \\\", set format.escape. Then \
         run the job again.",
    )
}

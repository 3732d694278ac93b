//! The characters that give delimited text its structure.

use crate::Format;
use memchr::{memchr_iter, memchr2, memchr2_iter, memmem};

#[derive(Clone)]
pub struct Dialect {
    pub delimiter: Vec<u8>,
    /// Without one, CRLF, LF and CR all end a record.
    pub terminator: Option<Vec<u8>>,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub max_record_size: usize,
    /// The delimiter and the quote, if each is one byte and nothing else but line ends gives structure.
    /// A line feed stands for no quote.
    pub plain: Option<(u8, u8)>,
    /// The bytes at which an unquoted field needs a closer look.
    stops: [bool; 256],
}

/// What some bytes start with.
pub enum Boundary {
    Delimiter,
    /// A terminator of this length; 0 is the end of the part.
    Terminator(usize),
    /// Neither, but this byte.
    Content(u8),
}

impl Dialect {
    pub fn new(format: &Format, delimiter: &str) -> Self {
        let terminator = format.given_terminator().map(String::into_bytes);
        let quote = format.quote.bytes().next();
        // A quote that is its own escape is what RFC 4180 has anyway.
        let escape = format.escape.as_ref().and_then(|e| e.bytes().next());
        let escape = escape.filter(|&escape| Some(escape) != quote);

        let mut stops = [false; 256];
        let ends = terminator.as_ref().map_or(&b"\r\n"[..], |end| &end[..end.len().min(1)]);
        for &byte in ends.iter().chain(delimiter.as_bytes().first()).chain(&escape) {
            stops[usize::from(byte)] = true;
        }
        let plain = match (delimiter.as_bytes(), &terminator, escape) {
            (&[delimiter], None, None) => Some((delimiter, quote.unwrap_or(b'\n'))),
            _ => None,
        };
        let max_record_size = format.max_record_size;
        Self {
            delimiter: delimiter.into(),
            terminator,
            quote,
            escape,
            max_record_size,
            plain,
            stops,
        }
    }

    #[inline]
    pub fn stops_at(&self, byte: u8) -> bool {
        self.stops[usize::from(byte)]
    }

    /// Whether the escape character acts on `byte`. Before any other it is ordinary text, which
    /// keeps `\N` available as a spelling of NULL.
    pub fn escapes(&self, byte: u8) -> bool {
        self.stops_at(byte) || Some(byte) == self.quote || matches!(byte, b'\r' | b'\n')
    }

    /// The terminator is tried first, since it may begin with the delimiter, as `|\n` does.
    #[inline]
    pub fn boundary(&self, rest: &[u8], last: bool) -> Option<Boundary> {
        let Some(&byte) = rest.first() else { return last.then_some(Boundary::Terminator(0)) };
        if !self.stops_at(byte) {
            return Some(Boundary::Content(byte));
        }
        match (&self.terminator, byte) {
            (Some(end), _) if starts_with(rest, end, last)? => {
                Some(Boundary::Terminator(end.len()))
            }
            (None, b'\r') if starts_with(rest, b"\r\n", last)? => Some(Boundary::Terminator(2)),
            (None, b'\r' | b'\n') => Some(Boundary::Terminator(1)),
            _ if starts_with(rest, &self.delimiter, last)? => Some(Boundary::Delimiter),
            _ => Some(Boundary::Content(byte)),
        }
    }

    /// Where the first terminator starts and ends, with no regard for quotes.
    pub fn first_terminator(&self, data: &[u8], last: bool) -> Option<(usize, usize)> {
        let start = match &self.terminator {
            Some(end) => memmem::find(data, end),
            None => memchr2(b'\r', b'\n', data),
        };
        let start = start.unwrap_or(data.len());
        match self.boundary(&data[start..], last)? {
            Boundary::Terminator(length) => Some((start, start + length)),
            _ => None,
        }
    }

    /// How many physical lines end in `bytes`.
    pub fn line_breaks(&self, bytes: &[u8]) -> u64 {
        let count = match &self.terminator {
            Some(end) if end.ends_with(b"\r") => memchr_iter(b'\r', bytes).count(),
            Some(_) => memchr_iter(b'\n', bytes).count(),
            None => {
                let ends_line = |&at: &usize| !bytes[at..].starts_with(b"\r\n");
                memchr2_iter(b'\r', b'\n', bytes).filter(ends_line).count()
            }
        };
        count as u64
    }

    /// As much of `data` as the longest record allowed can need, with what it takes to see its end.
    #[inline]
    pub fn within_limit<'a>(&self, data: &'a [u8]) -> &'a [u8] {
        let ahead = self.delimiter.len() + self.terminator.as_ref().map_or(2, Vec::len);
        &data[..data.len().min(self.max_record_size.saturating_add(ahead))]
    }
}

/// `None` if that depends on bytes still to come.
#[inline]
pub fn starts_with(data: &[u8], prefix: &[u8], last: bool) -> Option<bool> {
    let agrees = data.iter().zip(prefix).all(|(a, b)| a == b);
    if agrees && data.len() < prefix.len() { last.then_some(false) } else { Some(agrees) }
}

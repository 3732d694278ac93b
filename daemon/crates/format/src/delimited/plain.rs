//! A short cut for the common record: one line, whose fields are bare or simply quoted.

use super::{Dialect, Line};
use crate::record::Span;
use longshore_model::source::MAX_FIELDS;
use std::num::NonZeroUsize;

/// How many bytes are looked at together.
const BLOCK: usize = 64;

/// Finds the record at the start of `data` as the scanner would, and gives `spans` its fields.
/// `None` leaves the record to the scanner, and `spans` may then have some of its fields.
#[inline(always)]
pub fn scan(dialect: &Dialect, data: &[u8], spans: &mut Vec<Span>) -> Option<Line> {
    let (length, extent) = split(dialect, data, spans)?;
    Some(Line { length, extent: extent.get(), breaks: 1, count: spans.len(), misquote: None })
}

/// The record's length and its extent, as a pair that is returned in registers.
#[inline(never)]
fn split(dialect: &Dialect, data: &[u8], spans: &mut Vec<Span>) -> Option<(usize, NonZeroUsize)> {
    let (delimiter, quote) = dialect.plain?;
    // A line this short cannot have too many fields.
    let data = &data[..data.len().min(MAX_FIELDS).min(dialect.max_record_size)];
    let (mut stops, mut start) = (Stops::new(data, delimiter, quote), 0);
    loop {
        let mut at = stops.next()?;
        let mut span = Span { start, end: at, quoted: false, rewritten: false };
        if data[at] == delimiter {
            spans.push(span);
            start = at + 1;
            continue;
        }
        if Some(data[at]) == dialect.quote {
            let end = stops.find(|&stop| data[stop] != delimiter)?;
            if at != start || data[end] != quote {
                return None;
            }
            span = Span { start: start + 1, end, quoted: true, rewritten: false };
            at = stops.next().filter(|&next| next == end + 1)?;
        }
        spans.push(span);
        if data[at] != delimiter {
            return Some((at, NonZeroUsize::new(at + line_end(&data[at..])?)?));
        }
        start = at + 1;
    }
}

/// Finds only the end of a record, if it has no quote and its first byte shows that it is not empty.
#[inline(always)]
pub fn skim(dialect: &Dialect, data: &[u8]) -> Option<Line> {
    let (delimiter, quote) = dialect.plain?;
    data.first().filter(|&&first| first != delimiter && !first.is_ascii_whitespace())?;
    let length = memchr::memchr3(b'\n', b'\r', quote, data)?;
    let extent = length + line_end(&data[length..])?;
    let line = Line { length, extent, breaks: 1, count: 1, misquote: None };
    (length <= dialect.max_record_size).then_some(line)
}

/// The length of the line end that `rest` starts with, unless later bytes could change that.
#[inline(always)]
fn line_end(rest: &[u8]) -> Option<usize> {
    match rest {
        [b'\r', b'\n', ..] => Some(2),
        [b'\n', ..] | [b'\r', _, ..] => Some(1),
        _ => None,
    }
}

/// The offsets of the delimiters, quotes and line ends in some bytes.
struct Stops<'a> {
    data: &'a [u8],
    delimiter: u8,
    quote: u8,
    /// Where the current block ends.
    end: usize,
    /// A bit for each stop of that block that is yet to be given.
    bits: u64,
}

impl<'a> Stops<'a> {
    #[inline(always)]
    fn new(data: &'a [u8], delimiter: u8, quote: u8) -> Self {
        Self { data, delimiter, quote, end: 0, bits: 0 }
    }
}

impl Iterator for Stops<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            let rest = self.data.get(self.end..)?;
            self.bits = match rest.first_chunk() {
                Some(block) => stops_in(block, self.delimiter, self.quote),
                None => stops_in_tail(rest, self.delimiter, self.quote),
            };
            self.end += BLOCK;
        }
        let at = self.end - BLOCK + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(at)
    }
}

/// A bit for each byte. The compiler turns the comparisons into vector instructions.
#[inline(always)]
fn stops_in(block: &[u8; BLOCK], delimiter: u8, quote: u8) -> u64 {
    /// Multiplying by it gathers the lowest bits of eight bytes in the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut flags = [0; BLOCK];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from((byte == delimiter) | (byte == quote) | (byte == b'\n') | (byte == b'\r'));
    }
    let words = flags.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
    words.enumerate().fold(0, |bits, (i, word)| bits | (word.wrapping_mul(GATHER) >> 56) << (8 * i))
}

/// The same for less than a block.
#[cold]
fn stops_in_tail(tail: &[u8], delimiter: u8, quote: u8) -> u64 {
    let mut block = [0; BLOCK];
    block[..tail.len()].copy_from_slice(tail);
    stops_in(&block, delimiter, quote) & !(u64::MAX << tail.len())
}

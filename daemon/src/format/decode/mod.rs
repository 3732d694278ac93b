//! A feed as UTF-8 text, whatever each part's compression and encoding.
//!
//! Plain UTF-8 passes through untouched. In any other part, a point is a mark from which decoding
//! can start afresh, and a [`Decoding`] that says how much text follows it. Compressed data has
//! only one such mark, at its start, so it is read forward from there.

mod inflate;
mod transcode;
mod translation;

use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};

use self::inflate::Compression;
pub use self::transcode::find_encoding;
use self::translation::Translation;
use super::Input;
use super::delimited::starts_with;
use crate::control::POLL;
use crate::fault::{Cause, Fault, Result};
use crate::host::{Fill, Mark};

/// The text between a mark and a point.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Decoding {
    /// `None` if the mark is at the start of its part, whose first bytes then decide.
    encoding: Option<String>,
    offset: u64,
    /// CRC-64/NVME.
    checksum: u64,
}

pub struct Decoded<I> {
    pub feed: I,
    /// The encoding of parts that have no byte-order mark.
    named: &'static Encoding,
    state: State,
    /// The fingerprint of a part that the feed has ended, until its text has ended too.
    ending: Option<Option<String>>,
}

enum State {
    Plain,
    /// Too little of the part has come to tell what it is. The mark is its start.
    Undecided(Mark),
    Translating(Box<Translation>),
}

impl<I: Input> Decoded<I> {
    /// Resumes the feed. `part` is the name of the part that the point is in.
    pub fn at(
        mut feed: I,
        named: &'static Encoding,
        (mark, decoding): (&Mark, Option<&Decoding>),
        part: &str,
    ) -> Result<Self> {
        feed.resume(mark)?;
        let mut decoded = Self { feed, named, state: State::Plain, ending: None };
        let Some(decoding) = decoding else { return Ok(decoded) };
        decoded.state = match &decoding.encoding {
            None => State::Undecided(mark.clone()),
            Some(name) => {
                let encoding = find_encoding(name).map_err(Fault::job)?;
                State::Translating(
                    Translation::new(mark.clone(), None, Some(encoding), named)?.into(),
                )
            }
        };
        if !decoded.skip(decoding).map_err(|fault| fault.within(part))? {
            let message =
                format!("{part} has changed: it differs from what was read before the checkpoint");
            return Err(Fault::new(Cause::SourceChanged, message));
        }
        Ok(decoded)
    }

    /// Whether the text that follows is the one described.
    fn skip(&mut self, decoding: &Decoding) -> Result<bool> {
        let (mut left, mut checksum) = (decoding.offset, 0);
        while left > 0 {
            self.feed.proceed()?;
            if !matches!(self.fill(POLL)?, Fill::Data | Fill::Idle) {
                return Ok(false);
            }
            let len = left.min(self.pending().len() as u64) as usize;
            checksum = crate::host::extend_checksum(checksum, &self.pending()[..len]);
            self.consume(len);
            left -= len as u64;
        }
        Ok(checksum == decoding.checksum)
    }

    #[inline]
    pub fn pending(&self) -> &[u8] {
        match &self.state {
            State::Plain => self.feed.pending(),
            State::Undecided(_) => &[],
            State::Translating(translation) => translation.pending(),
        }
    }

    #[inline]
    pub fn consume(&mut self, n: usize) {
        match &mut self.state {
            State::Translating(translation) => translation.consume(n),
            _ => self.feed.consume(n),
        }
    }

    /// The point just after the consumed text. Like a feed's mark, it is between parts once
    /// `PartEnds` has come and nothing is pending.
    pub fn place(&mut self) -> (Mark, Option<Decoding>) {
        match &mut self.state {
            State::Undecided(start) => (start.clone(), Some(Decoding::default())),
            State::Translating(it)
                if !it.complete || self.ending.is_some() || !it.pending().is_empty() =>
            {
                let (mark, decoding) = it.place().clone();
                (mark, Some(decoding))
            }
            _ => (self.feed.mark(), None),
        }
    }

    pub fn fill(&mut self, wait: Duration) -> Result<Fill> {
        loop {
            let last = self.ending.is_some();
            match &mut self.state {
                State::Undecided(start) => {
                    let start = start.clone();
                    if let Some(state) = self.decide(start, last)? {
                        self.state = state;
                        if !self.pending().is_empty() && !last {
                            return Ok(Fill::Data);
                        }
                        continue;
                    }
                }
                State::Translating(translation) => {
                    if translation.advance(&mut self.feed, last)? {
                        return Ok(Fill::Data);
                    }
                }
                State::Plain => {}
            }
            if let Some(fingerprint) = self.ending.take() {
                return Ok(Fill::PartEnds { fingerprint });
            }
            match self.feed.fill(wait)? {
                begins @ Fill::PartBegins(_) => {
                    self.state = State::Undecided(self.feed.mark());
                    return Ok(begins);
                }
                Fill::PartEnds { fingerprint } => self.ending = Some(fingerprint),
                Fill::Data
                    if self.feed.columns().is_some() || matches!(self.state, State::Plain) =>
                {
                    self.state = State::Plain;
                    return Ok(Fill::Data);
                }
                Fill::Data => {}
                other => return Ok(other),
            }
        }
    }

    /// What the part's first bytes call for, once there are enough of them.
    fn decide(&self, start: Mark, last: bool) -> Result<Option<State>> {
        let bytes = self.feed.pending();
        let Some(compression) = compression(bytes, last) else { return Ok(None) };
        Ok(match (compression, marked_encoding(bytes, last, self.named)) {
            (None, None) => None,
            (None, Some(encoding)) if encoding == UTF_8 => Some(State::Plain),
            _ => Some(State::Translating(
                Translation::new(start, compression, None, self.named)?.into(),
            )),
        })
    }
}

/// The outer `None` asks for more bytes.
fn compression(bytes: &[u8], last: bool) -> Option<Option<Compression>> {
    // The last is the skippable frame that pzstd starts with.
    let magic: [(&[u8], _); 3] = [
        (b"\x1F\x8B", Compression::Gzip),
        (b"\x28\xB5\x2F\xFD", Compression::Zstd),
        (b"\x50\x2A\x4D\x18", Compression::Zstd),
    ];
    for (magic, compression) in magic {
        if starts_with(bytes, magic, last)? {
            return Some(Some(compression));
        }
    }
    Some(None)
}

/// A byte-order mark outranks the job's encoding. `None` asks for more bytes.
fn marked_encoding(
    bytes: &[u8],
    last: bool,
    named: &'static Encoding,
) -> Option<&'static Encoding> {
    // UTF-32 starts as UTF-16 does, and is left as it is to be refused by name.
    if starts_with(bytes, b"\xFF\xFE\0\0", last)? {
        return Some(UTF_8);
    }
    starts_with(bytes, b"\xEF\xBB\xBF", last).and(starts_with(bytes, b"\xFE\xFF", last))?;
    Some(Encoding::for_bom(bytes).map_or(named, |(encoding, _)| encoding))
}

//! One part that is compressed or not UTF-8, as UTF-8 text.

use std::collections::VecDeque;

use encoding_rs::{Decoder, Encoding, UTF_8};

use super::inflate::{Compression, Inflated, Inflater};
use super::transcode::{clean_cut, transcode};
use super::{Decoding, marked_encoding};
use crate::fault::Result;
use crate::format::Input;
use crate::host::{Mark, extend_checksum};

/// How much is decompressed at a time.
const STEP: usize = 256 << 10;

pub struct Translation {
    inflater: Option<Inflater>,
    /// Decompressed bytes that are not yet text.
    inflated: Vec<u8>,
    /// `None` until a byte-order mark has been looked for.
    encoding: Option<&'static Encoding>,
    named: &'static Encoding,
    decoder: Option<Decoder>,
    /// The input taken since the last anchor.
    taken: u64,
    text: Vec<u8>,
    consumed: usize,
    /// The last point of the input at or before `consumed` from which decoding can start afresh,
    /// and the text from there to `summed`.
    anchor: (Mark, Decoding),
    summed: usize,
    /// Later such points, each with its place in `text`.
    anchors: VecDeque<(usize, Mark)>,
    pub complete: bool,
}

impl Translation {
    /// `encoding` is given for a start in the middle of a part.
    pub fn new(
        from: Mark,
        compression: Option<Compression>,
        encoding: Option<&'static Encoding>,
        named: &'static Encoding,
    ) -> Result<Self> {
        let decoding =
            Decoding { encoding: encoding.map(|it| it.name().into()), ..Decoding::default() };
        Ok(Self {
            inflater: compression.map(Inflater::new).transpose()?,
            inflated: Vec::new(),
            encoding,
            named,
            decoder: encoding.map(Encoding::new_decoder_without_bom_handling),
            taken: 0,
            text: Vec::new(),
            consumed: 0,
            anchor: (from, decoding),
            summed: 0,
            anchors: VecDeque::new(),
            complete: false,
        })
    }

    #[inline]
    pub fn pending(&self) -> &[u8] {
        &self.text[self.consumed..]
    }

    #[inline]
    pub fn consume(&mut self, n: usize) {
        self.consumed += n;
    }

    pub fn place(&mut self) -> &(Mark, Decoding) {
        while let Some((at, mark)) = self.anchors.pop_front_if(|(at, _)| *at <= self.consumed) {
            let encoding = self.encoding.map(|it| it.name().into());
            (self.anchor, self.summed) = ((mark, Decoding { encoding, ..Decoding::default() }), at);
        }
        let (decoding, passed) = (&mut self.anchor.1, &self.text[self.summed..self.consumed]);
        decoding.checksum = extend_checksum(decoding.checksum, passed);
        decoding.offset += passed.len() as u64;
        self.summed = self.consumed;
        &self.anchor
    }

    /// Turns some of what the feed has pending into text. False if it needs more input for that.
    pub fn advance(&mut self, feed: &mut impl Input, last: bool) -> Result<bool> {
        // Moving no more than is dropped keeps the copying linear, however long a record is.
        if self.consumed > 0 && self.consumed >= self.pending().len() {
            self.place();
            self.text.drain(..self.consumed);
            self.anchors.iter_mut().for_each(|(at, _)| *at -= self.consumed);
            (self.consumed, self.summed) = (0, 0);
            self.text.shrink_to(4 * (self.text.len() + STEP));
        }
        let before = self.text.len();
        while self.text.len() == before && !self.complete {
            let fed = if self.inflater.is_some() {
                self.inflate(feed, last)?
            } else {
                self.take(feed, last)
            };
            if !fed {
                break;
            }
        }
        Ok(self.text.len() > before)
    }

    fn inflate(&mut self, feed: &mut impl Input, last: bool) -> Result<bool> {
        let Some(inflater) = &mut self.inflater else { return Ok(false) };
        inflater.add(feed.pending(), last);
        feed.consume(feed.pending().len());
        let (mut bytes, held) = (std::mem::take(&mut self.inflated), self.encoding.is_none());
        let start = if held { bytes.len() } else { 0 };
        bytes.resize(start + STEP, 0);
        let inflated = inflater.inflate(&mut bytes[start..])?;
        let len = start + if let Inflated::Bytes(len) = inflated { len } else { 0 };
        if !self.decode(&bytes[..len], matches!(inflated, Inflated::Complete)) {
            bytes.truncate(len);
        }
        self.inflated = bytes;
        Ok(!matches!(inflated, Inflated::Hungry))
    }

    fn take(&mut self, feed: &mut impl Input, last: bool) -> bool {
        let bytes = feed.pending();
        let clean =
            self.encoding.filter(|_| !last).map_or(0, |it| clean_cut(it, self.taken, bytes));
        let len = if clean > 0 { clean } else { bytes.len() };
        if (len == 0 && !last) || !self.decode(&bytes[..len], last) {
            return false;
        }
        feed.consume(len);
        self.taken += len as u64;
        if clean > 0 {
            self.anchors.push_back((self.text.len(), feed.mark()));
            self.taken = 0;
        }
        true
    }

    /// False, and takes nothing, while the bytes are too few to tell their encoding.
    fn decode(&mut self, bytes: &[u8], last: bool) -> bool {
        if self.encoding.is_none() {
            let Some(encoding) = marked_encoding(bytes, last, self.named) else { return false };
            self.decoder = (encoding != UTF_8).then(|| encoding.new_decoder_without_bom_handling());
            self.encoding = Some(encoding);
        }
        match &mut self.decoder {
            Some(decoder) => transcode(decoder, bytes, last, &mut self.text),
            None => self.text.extend_from_slice(bytes),
        }
        self.complete = last;
        true
    }
}

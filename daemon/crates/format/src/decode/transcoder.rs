//! Text in another encoding, as UTF-8.

use super::charset::{Bytes, Charset, Limit};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_16BE, UTF_16LE};

/// Stands for bytes that the encoding does not have. No UTF-8 holds it, so its record is rejected.
const MALFORMED: u8 = 0xFF;

pub struct Transcoder {
    decoder: Decoder,
    limit: Limit,
    /// After the first byte of a pair: whether the encoding has that byte.
    lead: Option<bool>,
}

impl Transcoder {
    /// A byte-order mark may have given another `encoding` than the one that is `named`.
    pub fn new(encoding: &'static Encoding, named: Charset) -> Self {
        let limit = if encoding == named.encoding { named.limit } else { Limit::None };
        Self { decoder: encoding.new_decoder_without_bom_handling(), limit, lead: None }
    }

    pub fn transcode(&mut self, bytes: &[u8], last: bool, text: &mut Vec<u8>) {
        let mut chunk = [0; 16 << 10];
        match self.limit {
            Limit::Lacks(lacked) if holds_any(lacked, bytes) => {
                for (index, piece) in bytes.split(|byte| is_among(lacked, *byte)).enumerate() {
                    text.extend((index > 0).then_some(MALFORMED));
                    self.decode(piece, false, &mut chunk, text);
                }
            }
            Limit::LacksPairs { leads, first, second } => {
                // These encodings lack the byte FF too, so their decoders find the pair malformed.
                let mut sifted = bytes.to_vec();
                for byte in &mut sifted {
                    let is_lacked = match self.lead.take() {
                        Some(true) => is_among(second, *byte),
                        Some(false) => *byte >= 0x40,
                        None if byte.is_ascii() || !is_among(leads, *byte) => false,
                        None => !*self.lead.insert(!is_among(first, *byte)),
                    };
                    if is_lacked {
                        *byte = MALFORMED;
                    }
                }
                self.decode(&sifted, last, &mut chunk, text);
            }
            _ => self.decode(bytes, last, &mut chunk, text),
        }
    }

    fn decode(&mut self, mut bytes: &[u8], last: bool, chunk: &mut [u8], text: &mut Vec<u8>) {
        loop {
            let (result, read, written) =
                self.decoder.decode_to_utf8_without_replacement(bytes, chunk, last);
            text.extend_from_slice(&chunk[..written]);
            bytes = &bytes[read..];
            match result {
                DecoderResult::InputEmpty => return,
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(..) => text.push(MALFORMED),
            }
        }
    }
}

#[inline]
fn is_among(set: Bytes, byte: u8) -> bool {
    set.iter().any(|&(low, high)| (low..=high).contains(&byte))
}

/// Without an early exit the inner loop is vectorized.
fn holds_any(set: Bytes, bytes: &[u8]) -> bool {
    set.iter().any(|&(low, high)| {
        bytes.iter().fold(false, |found, byte| found | (byte.wrapping_sub(low) <= high - low))
    })
}

/// The longest start of `bytes` after which a new decoder could take over; 0 if there is none.
/// `offset` is how far they are from such a point.
pub fn clean_cut(encoding: &'static Encoding, offset: u64, bytes: &[u8]) -> usize {
    if encoding.is_single_byte() {
        return bytes.len();
    }
    if encoding.is_ascii_compatible() {
        return memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1);
    }
    let Some(high_byte) = [UTF_16BE, UTF_16LE].iter().position(|it| *it == encoding) else {
        return 0;
    };
    let odd = bytes.len().min(offset as usize % 2);
    let (units, _) = bytes[odd..].as_chunks::<2>();
    let ends_character = |unit: &[u8; 2]| !(0xD8..0xDC).contains(&unit[high_byte]);
    units.iter().rposition(ends_character).map_or(0, |at| odd + 2 * at + 2)
}

//! Text in another encoding, as UTF-8.

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_16BE, UTF_16LE};

/// Stands for bytes that the encoding does not have. No UTF-8 holds it, so its record is rejected.
const MALFORMED: u8 = 0xFF;

pub fn find_encoding(label: &str) -> Result<&'static Encoding, String> {
    // Python's and Java's spellings, such as `latin-1` and `utf_16_le`, are common in job files.
    let spellings = [label.to_owned(), label.replace(['-', '_'], ""), label.replace('_', "-")];
    let found = spellings.iter().find_map(|it| Encoding::for_label_no_replacement(it.as_bytes()));
    found.ok_or_else(|| {
        format!(
            "{label:?} is not a known encoding; use a name such as utf-8, utf-16le, windows-1252, \
             iso-8859-2, shift_jis or gb18030"
        )
    })
}

pub fn transcode(decoder: &mut Decoder, mut bytes: &[u8], last: bool, text: &mut Vec<u8>) {
    let mut chunk = [0; 16 << 10];
    loop {
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(bytes, &mut chunk, last);
        text.extend_from_slice(&chunk[..written]);
        bytes = &bytes[read..];
        match result {
            DecoderResult::InputEmpty => return,
            DecoderResult::OutputFull => {}
            DecoderResult::Malformed(..) => text.push(MALFORMED),
        }
    }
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

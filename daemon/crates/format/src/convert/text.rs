//! Text, and the types that are one word of it.

use crate::Problem;
use crate::looks::{SKIP_TOTAL, is_total};

/// What to try when a value is nothing like its type, as with `N/A` in a column of numbers.
#[cold]
pub fn or_null(text: &[u8]) -> &'static str {
    if is_total(text) {
        SKIP_TOTAL
    } else {
        "correct it, or list it in format.null if it means no value"
    }
}

pub const NOT_UTF8: &str = "is not text in the input's encoding, which is UTF-8 unless format.encoding \
                            names another, such as \"windows-1252\"";

#[inline]
pub fn text(bytes: &[u8], max_chars: Option<u32>) -> Result<&str, Problem> {
    let Ok(text) = str::from_utf8(bytes) else {
        return Err(Problem::with("invalid_utf8", bytes, NOT_UTF8));
    };
    // Without an early exit the loop is vectorized, and beats a search call on short values.
    if bytes.iter().fold(false, |found, &byte| found | (byte == 0)) {
        return Err(nul_character(bytes));
    }
    match max_chars.map(|max| max as usize) {
        Some(max) if bytes.len() > max && text.chars().count() > max => Err(too_long(text, max)),
        _ => Ok(text),
    }
}

#[cold]
pub fn nul_character(bytes: &[u8]) -> Problem {
    let complaint = "holds a NUL character; remove it, or load the field into a binary column";
    Problem::with("nul_character", bytes, complaint)
}

#[cold]
fn too_long(text: &str, max: usize) -> Problem {
    let length = text.chars().count();
    let complaint = format!(
        "has {length} characters and the column takes {max}; shorten it or widen the column"
    );
    Problem::with("text_too_long", text.as_bytes(), complaint)
}

pub fn boolean(text: &[u8]) -> Result<bool, Problem> {
    let among = |words: [&str; 6]| words.iter().any(|w| text.eq_ignore_ascii_case(w.as_bytes()));
    if among(["true", "t", "yes", "y", "on", "1"]) {
        Ok(true)
    } else if among(["false", "f", "no", "n", "off", "0"]) {
        Ok(false)
    } else {
        let complaint =
            format!("is not true/false, t/f, yes/no, y/n, on/off or 1/0; {}", or_null(text));
        Err(Problem::with("invalid_boolean", text, complaint))
    }
}

/// Whether it is hours, minutes and seconds that lie before midnight, or a day or more after it.
#[cold]
pub fn is_long_time(text: &[u8]) -> bool {
    let (hours, rest) = leading_digits(text.strip_prefix(b"-").unwrap_or(text));
    let [b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', fraction @ ..] = rest
    else {
        return false;
    };
    let is_fraction =
        |digits: &[u8]| matches!(leading_digits(digits), ([_, ..], [])) && digits.len() <= 9;
    (1..=4).contains(&hours.len())
        && (fraction.is_empty() || fraction.strip_prefix(b".").is_some_and(is_fraction))
}

pub fn uuid(text: &[u8]) -> Result<[u8; 16], Problem> {
    let bare = text.strip_prefix(b"{").and_then(|rest| rest.strip_suffix(b"}")).unwrap_or(text);
    uuid::Uuid::try_parse_ascii(bare).map(uuid::Uuid::into_bytes).map_err(|_| {
        let complaint = format!("is not a UUID, which is 32 hexadecimal digits; {}", or_null(text));
        Problem::with("invalid_uuid", text, complaint)
    })
}

/// How a binary column's fields are read.
#[derive(Clone, Copy, Default)]
pub struct Binary {
    pub reads_0x: bool,
    /// The input is in another encoding than UTF-8.
    pub is_transcoded: bool,
}

pub fn bytes<'a>(
    field: &'a [u8],
    Binary { reads_0x, is_transcoded }: Binary,
    decoded: &'a mut Vec<u8>,
) -> Result<&'a [u8], Problem> {
    let digits = match field.trim_ascii() {
        [b'\\', b'x', digits @ ..] => digits,
        [b'0', b'x', digits @ ..] if reads_0x => digits,
        // Its bytes are then UTF-8, but for those that stand for what could not be read.
        _ if is_transcoded && str::from_utf8(field).is_err() => {
            return Err(Problem::with("invalid_utf8", field, NOT_UTF8));
        }
        _ => return Ok(field),
    };
    decoded.resize(digits.len() / 2, 0);
    hex::decode_to_slice(digits, decoded).map_err(|_| {
        let complaint =
            "starts as hexadecimal but does not go on in pairs of such digits; correct it";
        Problem::with("invalid_hex", field, complaint)
    })?;
    Ok(decoded)
}

/// Cuts between characters. What is not UTF-8 is left whole, to be rejected.
pub fn cut(bytes: &[u8], (most_chars, most_bytes): (usize, usize)) -> &[u8] {
    let Ok(text) = str::from_utf8(bytes) else { return bytes };
    let end = text.char_indices().nth(most_chars).map_or(text.len(), |(at, _)| at);
    &bytes[..text.floor_char_boundary(end.min(most_bytes))]
}

#[inline]
pub fn leading_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|b| !b.is_ascii_digit()).unwrap_or(text.len()))
}

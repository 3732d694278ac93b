//! MySQL's tokens, as a session of Longshore's has them: a backslash escapes, and double quotes make
//! a name. `sqlparser` knows `#` comments only under its own dialect, which runs `/*! … */`.

use super::Kind;

/// The kind and length of the token that `text` starts with.
pub(super) fn first_of(text: &str) -> Result<(Kind, usize), String> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$' || !c.is_ascii();
    let end_of = |from: usize, belongs: &dyn Fn(char) -> bool| {
        text[from..].find(|c| !belongs(c)).map_or(text.len(), |end| from + end)
    };
    Ok(match text.as_bytes() {
        [b'\'', ..] => (Kind::EscapedText, quoted(text, true)?),
        [b'`' | b'"', ..] => (Kind::Name, quoted(text, false)?),
        [b'#', ..] | [b'-', b'-'] | [b'-', b'-', 0..=b' ' | 0x7f, ..] => {
            (Kind::Comment, end_of(0, &|c| c != '\n'))
        }
        [b'/', b'*', b'!', ..] | [b'/', b'*', b'M', b'!', ..] => {
            return Err(
                "a /*! comment is run by some servers only; write it out, or drop it".into()
            );
        }
        [b'/', b'*', ..] => {
            (Kind::Comment, text[2..].find("*/").ok_or("a /* is never closed")? + 4)
        }
        [0xef, 0xbb, 0xbf, ..] => (Kind::Space, 3),
        [b' ' | b'\t'..=b'\r', ..] => (Kind::Space, 1),
        [b'0'..=b'9', ..] => (Kind::Number, end_of(0, &|c| is_in_word(c) || c == '.')),
        // It gives a field a type.
        [b':', b':', ..] => (Kind::Sign, 2),
        // A variable is one word, so that `@end` is no keyword.
        [b'@', ..] => (Kind::Word, end_of(1, &|c| is_in_word(c) || c == '@')),
        _ if text.starts_with(is_in_word) => (Kind::Word, end_of(0, &is_in_word)),
        _ => (Kind::Sign, 1),
    })
}

fn quoted(text: &str, has_escapes: bool) -> Result<usize, String> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while let Some(&byte) = bytes.get(at) {
        let is_quote = byte == bytes[0];
        if is_quote && bytes.get(at + 1) != Some(&byte) {
            return Ok(at + 1);
        }
        at += if is_quote || (has_escapes && byte == b'\\') { 2 } else { 1 };
    }
    Err(format!("a {} is never closed", &text[..1]))
}

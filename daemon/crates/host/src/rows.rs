//! Rows as text, so that marks, checksums and rejects work for them as they do for bytes.
//!
//! A row is one record of RFC 4180, ended by a line feed. Text is always quoted, NULL is an empty
//! field, and binary is an unquoted `\x` and hexadecimal digits. A mark's checksum covers this
//! text, so it must never change.

use longshore_plugin_api::abi::{FIELD_BYTES, FIELD_NULL, FIELD_TEXT};

#[derive(Debug, Default)]
pub(super) struct RowText(Vec<u8>);

impl RowText {
    /// `kinds` and `ends` are as long as each other. The error says which rule the rows break.
    pub fn write(
        &mut self,
        columns: usize,
        kinds: &[u8],
        ends: &[usize],
        data: &[u8],
    ) -> Result<&[u8], String> {
        let (text, mut start) = (&mut self.0, 0);
        text.clear();
        for (kinds, ends) in kinds.chunks(columns).zip(ends.chunks(columns)) {
            for (&kind, &end) in kinds.iter().zip(ends) {
                let field = data.get(start..end).ok_or_else(|| {
                    format!("a field goes from byte {start} to {end} of {}", data.len())
                })?;
                match kind {
                    FIELD_NULL if field.is_empty() => {}
                    FIELD_NULL => return Err("a NULL field has bytes".into()),
                    FIELD_TEXT => quote(field, text),
                    FIELD_BYTES => text.extend([b"\\x", hex::encode(field).as_bytes()].concat()),
                    _ => return Err(format!("a field is of the unknown kind {kind}")),
                }
                text.push(b',');
                start = end;
            }
            text.pop();
            text.push(b'\n');
        }
        Ok(text)
    }
}

fn quote(field: &[u8], text: &mut Vec<u8>) {
    text.push(b'"');
    for piece in field.split_inclusive(|&byte| byte == b'"') {
        text.extend_from_slice(piece);
        text.extend(piece.last().filter(|&&byte| byte == b'"'));
    }
    text.push(b'"');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_of_rows_is_pinned() {
        let kinds = [FIELD_TEXT, FIELD_NULL, FIELD_TEXT, FIELD_BYTES];
        let mut rows = RowText::default();
        let text = rows.write(2, &kinds, &[4, 4, 4, 6], b"a\"\n,\0\xFF").unwrap();
        assert_eq!(text, b"\"a\"\"\n,\",\n\"\",\\x00ff\n");
    }

    #[test]
    fn fields_that_do_not_fit_their_block_are_refused() {
        for (kind, end, words) in [(FIELD_TEXT, 3, "0 to 3"), (FIELD_NULL, 1, "NULL"), (7, 1, "7")]
        {
            let why = RowText::default().write(1, &[kind], &[end], b"ab").unwrap_err();
            assert!(why.contains(words), "{why}");
        }
    }
}

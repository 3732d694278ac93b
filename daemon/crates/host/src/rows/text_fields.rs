//! A `BLOCK_ROWS`, in which every field is text, binary or NULL.

use crate::ffi::{BLOCK_LIMIT, array, text};
use longshore_model::packed_rows::{Cell, end_row};
use longshore_model::source::MAX_FIELDS;
use longshore_plugin_api::Field;
use longshore_plugin_api::abi::{Block, FIELD_BYTES, FIELD_NULL, FIELD_TEXT};

/// Replaces `out` with the block's rows, and returns their columns. The error says which rule of
/// the ABI the block breaks.
///
/// # Safety
///
/// Each of the block's pointers is null, or as [`Block`] specifies.
pub unsafe fn pack_text_fields(block: &Block, out: &mut Vec<u8>) -> Result<Vec<String>, String> {
    if !(1..=MAX_FIELDS).contains(&block.column_count) {
        return Err(format!("rows have {} columns, not 1 to {MAX_FIELDS}", block.column_count));
    }
    let fields = block.row_count.saturating_mul(block.column_count);
    // SAFETY: the caller's promise.
    let (names, kinds, ends, data) = unsafe {
        let names = array(block.columns, block.column_count, MAX_FIELDS, "a list of columns")?;
        (
            names.iter().map(|name| text(*name, "a column's name")).collect::<Result<_, _>>()?,
            array(block.field_kinds, fields, BLOCK_LIMIT, "a list of fields")?,
            array(block.field_ends, fields, BLOCK_LIMIT, "a list of fields")?,
            array(block.data, block.data_len, BLOCK_LIMIT, "a block")?,
        )
    };
    pack(block.column_count, kinds, ends, data, out).map(|()| names)
}

fn pack(
    columns: usize,
    kinds: &[u8],
    ends: &[usize],
    data: &[u8],
    out: &mut Vec<u8>,
) -> Result<(), String> {
    let mut start = 0;
    out.clear();
    for (kinds, ends) in kinds.chunks(columns).zip(ends.chunks(columns)) {
        for (&kind, &end) in kinds.iter().zip(ends) {
            let field = data.get(start..end).ok_or_else(|| {
                format!("a field goes from byte {start} to {end} of {}", data.len())
            })?;
            match kind {
                FIELD_NULL if field.is_empty() => Cell::NULL.pack(out),
                FIELD_NULL => return Err("a NULL field has bytes".into()),
                FIELD_TEXT => Cell::Text(field).pack(out),
                FIELD_BYTES => Cell::Typed(Field::Bytes(field)).pack(out),
                _ => return Err(format!("a field is of the unknown kind {kind}")),
            }
            start = end;
        }
        end_row(out);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use longshore_model::packed_rows::write_text;

    #[test]
    fn null_empty_text_and_binary_stay_apart() {
        let (kinds, mut rows, mut text) =
            ([FIELD_TEXT, FIELD_NULL, FIELD_TEXT, FIELD_BYTES], Vec::new(), Vec::new());
        pack(2, &kinds, &[4, 4, 4, 6], b"a\"\n,\0\xFF", &mut rows).unwrap();
        write_text(&rows, u64::MAX, &mut text);
        assert_eq!(text, b"\"a\"\"\n,\",\n\"\",\\x00ff\n");
    }

    #[test]
    fn fields_that_do_not_fit_their_block_are_refused() {
        for (kind, end, words) in [(FIELD_TEXT, 3, "0 to 3"), (FIELD_NULL, 1, "NULL"), (7, 1, "7")]
        {
            let why = pack(1, &[kind], &[end], b"ab", &mut Vec::new()).unwrap_err();
            assert!(why.contains(words), "{why}");
        }
    }
}

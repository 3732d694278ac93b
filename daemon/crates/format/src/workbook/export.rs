//! A sheet's row as a line of CSV, for a reject.

use crate::Format;
use crate::convert::pattern::{bars_iso, with_month_named};

/// In CSV no cell is bare, so numbers and dates have to be spelled as the job reads text. `field_at` gives the
/// name of a column's field.
pub fn row_as_text<'a>(
    format: &Format,
    row: &[u8],
    field_at: impl Fn(usize) -> Option<&'a str>,
) -> Vec<u8> {
    let mut is_quoted = false;
    let cells = row.split(|byte| {
        is_quoted ^= *byte == b'"';
        *byte == b',' && !is_quoted
    });
    let respelled = |(column, cell): (usize, &[u8])| {
        let own = field_at(column).and_then(|name| format.for_field(name));
        let (format, text) =
            (own.as_ref().unwrap_or(format), str::from_utf8(cell).unwrap_or_default());
        let bars_iso = bars_iso(format);
        match text.parse::<f64>() {
            Ok(_) if format.decimal == "," && text.contains('.') => {
                format!("\"{}\"", text.replace('.', ",")).into()
            }
            Err(_) if bars_iso && !text.starts_with('"') => {
                with_month_named(text).map_or(cell.to_vec(), Into::into)
            }
            _ => cell.to_vec(),
        }
    };
    Vec::from_iter(cells.enumerate().map(respelled)).join(&b',')
}

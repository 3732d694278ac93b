//! Fields back to a line.

use super::Dialect;
use crate::Format;

/// One record, without its terminator, that reads back as `fields`; `None` is NULL.
///
/// A dialect with no quote cannot write an empty string, which becomes NULL. With no escape either,
/// it cannot protect a separator in a value, so such a record reads back as broken.
pub(crate) fn write_record(format: &Format, delimiter: &str, fields: &[Option<&str>]) -> String {
    let dialect = Dialect::new(format, delimiter);
    // Bare separators would be ignored, so a row of NULLs needs them spelled out.
    let all_null = fields.iter().all(Option::is_none);
    let null = format.null.iter().find(|null| all_null && !null.is_empty()).map_or("", |null| null);
    let mut written = String::new();
    for (place, field) in fields.iter().enumerate() {
        written.push_str(if place > 0 { delimiter } else { "" });
        match field {
            Some(text) => write_field(format, &dialect, text, &mut written),
            None => written.push_str(null),
        }
    }
    written
}

fn write_field(format: &Format, dialect: &Dialect, text: &str, written: &mut String) {
    // Any byte of a long separator counts: the text could complete one that starts beside it.
    let is_structural = |byte| {
        dialect.escapes(byte)
            || dialect.delimiter.contains(&byte)
            || dialect.terminator.as_ref().is_some_and(|end| end.contains(&byte))
    };
    let needs_quotes = text.is_empty()
        || text.trim_ascii().len() < text.len()
        || text.starts_with('\u{feff}')
        || text.bytes().any(is_structural)
        || format.null.iter().any(|null| null == text);
    if !needs_quotes {
        return written.push_str(text);
    }
    let quote = dialect.quote.map(char::from);
    let escape = dialect.escape.map(char::from);

    written.extend(quote);
    for c in text.chars() {
        let first_byte = c.encode_utf8(&mut [0; 4]).as_bytes()[0];
        if Some(c) == quote {
            written.push(escape.unwrap_or(c));
        } else if Some(c) == escape || (quote.is_none() && dialect.escapes(first_byte)) {
            written.extend(escape);
        }
        written.push(c);
    }
    written.extend(quote);
}

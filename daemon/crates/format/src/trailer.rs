//! The line with which a sender ends each file, to show that it is whole.
//!
//! Only a part's last row is ever left out as its trailer. An earlier one that is like it is either
//! read as a record or stops the run, so no record is dropped for its first letters.

use longshore_model::source::MAX_FIELDS;
use serde::{Deserialize, Serialize};

/// Ends an export of rejects in place of a trailer. It has no count, since whoever mends the records
/// may well delete some.
pub(crate) const END_OF_EXPORT: &str = "END OF LONGSHORE REJECTS";

/// `format.trailer`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { starts_with = \"TRL\", count_field = 2 }"
)]
pub struct Trailer {
    pub starts_with: String,
    /// From 1.
    pub count_field: Option<usize>,
    /// The first and the last position of the count in the line, from 1.
    pub count_at: Option<[usize; 2]>,
    /// How many lines the sender counts that are no records.
    #[serde(default)]
    pub count_extra: u32,
}

/// The rows of a part up to some point. Cursors store it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counted {
    pub records: u64,
    pub empty: u64,
}

impl Counted {
    #[inline(always)]
    pub fn add(&mut self, is_empty: bool) {
        self.records += u64::from(!is_empty);
        self.empty += u64::from(is_empty);
    }
}

impl Trailer {
    pub(crate) fn has_count(&self) -> bool {
        self.count_field.is_some() || self.count_at.is_some()
    }

    /// `widths` are those of a fixed-width format, and otherwise empty.
    pub(crate) fn validate(&self, widths: &[usize]) -> Result<(), String> {
        let fields = if widths.is_empty() { MAX_FIELDS } else { widths.len() };
        let start = &self.starts_with;
        Err(match (self.count_field, self.count_at) {
            _ if start.trim().is_empty() || start.contains(['\r', '\n']) => {
                "starts_with must be the first characters of one line, such as \"TRL\"".into()
            }
            (Some(_), Some(_)) => "give count_field or count_at, not both".into(),
            (Some(field), _) if !(1..=fields).contains(&field) => {
                format!("count_field must be from 1 to {fields}")
            }
            (_, Some([first, last])) if !(1..=last).contains(&first) => {
                "count_at must be the count's first and last position, from 1, such as [4, 12]"
                    .into()
            }
            (None, None) if self.count_extra > 0 => {
                "count_extra needs count_field or count_at".into()
            }
            _ => return Ok(()),
        })
    }

    /// All of a part's `text` but a last line that starts as the trailer does, and has others above it.
    pub(crate) fn text_above<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        let Some(end) = memchr::memrchr2(b'\n', b'\r', without_filler(text)) else { return text };
        let (above, line) = text.split_at(end + 1);
        let line = line.strip_prefix(b"\"").unwrap_or(line);
        if line.starts_with(self.starts_with.as_bytes()) { above } else { text }
    }
}

/// Leaves out the white space at the end, and the Ctrl-Z or the zeros with which old programs end a file.
pub(crate) fn without_filler(text: &[u8]) -> &[u8] {
    let is_filler = |byte: &u8| byte.is_ascii_whitespace() || matches!(byte, 0 | 0x1A);
    &text[..text.iter().rposition(|byte| !is_filler(byte)).map_or(0, |last| last + 1)]
}

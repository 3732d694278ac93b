//! What reading a source comes to next.

use super::{Part, Record, Row, RowText};

#[derive(Debug)]
pub enum Step<'a> {
    /// Comes before a part's records, and again after resuming among them. A part that is unpacked has
    /// one for each of its members instead.
    Part(&'a Part),
    /// Of a part that is made of bytes.
    Record(Record<'a>),
    /// Of a part that is made of rows.
    Row(Row<'a>),
    MemberEnds,
    PartEnds {
        name: String,
        fingerprint: Option<String>,
    },
    /// The source has no whole record for now.
    Idle,
    End,
}

impl<'a> Step<'a> {
    /// The same step, but a row comes as a record.
    #[must_use]
    pub fn with_text(self, text: &'a mut RowText) -> Self {
        match self {
            Self::Row(row) => Self::Record(row.as_record(text)),
            step => step,
        }
    }
}

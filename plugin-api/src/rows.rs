//! Building a block of rows.

use std::ffi::CString;

use crate::text::c_text;
use crate::{Error, Result, abi};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field<'a> {
    Null,
    /// The value, spelled exactly.
    Text(&'a str),
    Bytes(&'a [u8]),
}

/// Rows under named columns, laid out as [`abi::Block`] has them. A module that clears and refills
/// one value allocates nothing for each field.
#[derive(Debug, Clone)]
pub struct Rows {
    pub(crate) columns: Vec<CString>,
    pub(crate) kinds: Vec<u8>,
    pub(crate) ends: Vec<usize>,
    pub(crate) data: Vec<u8>,
}

impl Rows {
    /// Fails if there is no column, or a name holds a NUL.
    pub fn new(columns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let columns: Vec<_> =
            columns.into_iter().map(|name| c_text(name.as_ref())).collect::<Result<_>>()?;
        if columns.is_empty() {
            return Err(Error::fatal("rows need at least one column"));
        }
        Ok(Self { columns, kinds: Vec::new(), ends: Vec::new(), data: Vec::new() })
    }

    /// Appends the next field. A row is complete once every column has one, and a block that ends
    /// inside a row fails the `read` that returns it.
    pub fn push(&mut self, field: Field<'_>) {
        let (kind, bytes) = match field {
            Field::Null => (abi::FIELD_NULL, &[][..]),
            Field::Text(text) => (abi::FIELD_TEXT, text.as_bytes()),
            Field::Bytes(bytes) => (abi::FIELD_BYTES, bytes),
        };
        self.data.extend_from_slice(bytes);
        self.kinds.push(kind);
        self.ends.push(self.data.len());
    }

    /// The number of complete rows.
    pub fn len(&self) -> usize {
        self.kinds.len() / self.columns.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes in all fields, by which a module can keep its blocks to a size.
    pub fn byte_len(&self) -> usize {
        self.data.len()
    }

    /// Drops the rows, and keeps the columns and the memory.
    pub fn clear(&mut self) {
        self.kinds.clear();
        self.ends.clear();
        self.data.clear();
    }
}

//! Values between a database and a block.

use std::borrow::Cow;
use std::fmt::{self, Write};

use longshore_plugin_api::Field;
use serde::{Deserialize, Serialize};

/// Numbers keep their kind, since SQLite orders a key by the kind of each value.
///
/// Positions hold these, so variants may only be appended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Real(f64),
    /// UTF-8, except that SQLite stores whatever it is given.
    Text(Cow<'a, [u8]>),
    Bytes(Cow<'a, [u8]>),
}

impl Value<'_> {
    pub fn spelled(text: String) -> Self {
        Self::Text(text.into_bytes().into())
    }

    /// Becomes `other`, in the memory that it has where it can.
    pub fn copy(&mut self, other: &Value) {
        match (self, other) {
            (Self::Text(own), Value::Text(new)) | (Self::Bytes(own), Value::Bytes(new)) => {
                new[..].clone_into(own.to_mut());
            }
            (own, Value::Null) => *own = Self::Null,
            (own, Value::Integer(number)) => *own = Self::Integer(*number),
            (own, Value::Real(number)) => *own = Self::Real(*number),
            (own, Value::Text(text)) => *own = Self::Text(text.to_vec().into()),
            (own, Value::Bytes(bytes)) => *own = Self::Bytes(bytes.to_vec().into()),
        }
    }

    /// Text that is not UTF-8 goes as bytes, so that the host rejects only its row.
    pub fn field<'f>(&'f self, scratch: &'f mut String) -> Field<'f> {
        match self {
            Self::Null => Field::Null,
            Self::Text(text) => str::from_utf8(text).map_or(Field::Bytes(text), Field::Text),
            Self::Bytes(bytes) => Field::Bytes(bytes),
            Self::Integer(_) | Self::Real(_) => {
                scratch.clear();
                // Writing to a string cannot fail.
                _ = write!(scratch, "{self}");
                Field::Text(scratch)
            }
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Integer(number) => write!(f, "{number}"),
            // The fewest digits that read back as the same number.
            Self::Real(number) => write!(f, "{number:?}"),
            Self::Text(text) => f.write_str(&String::from_utf8_lossy(text)),
            Self::Bytes(bytes) => {
                f.write_str("\\x")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
        }
    }
}

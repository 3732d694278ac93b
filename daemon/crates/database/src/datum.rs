//! The values that statements take and give.

use crate::TableName;
use longshore_model::fault::{Cause, Fault, Result};

/// A value in a statement's parameters or results.
#[derive(Debug, Clone, PartialEq)]
pub enum Datum {
    Null,
    Integer(i64),
    Text(String),
}

impl Datum {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The text, or nothing for NULL.
    pub fn string(&self) -> String {
        self.text().unwrap_or_default().to_owned()
    }

    /// Any value but NULL, as text.
    pub fn shown(&self) -> Option<String> {
        match self {
            Self::Null => None,
            Self::Integer(number) => Some(number.to_string()),
            Self::Text(text) => Some(text.clone()),
        }
    }

    /// A count or a record number; zero for NULL.
    pub fn number(&self) -> u64 {
        if let Self::Integer(number) = self { u64::try_from(*number).unwrap_or(0) } else { 0 }
    }

    pub(crate) fn json<T: serde::de::DeserializeOwned>(&self, table: &TableName) -> Result<T> {
        serde_json::from_str(self.text().unwrap_or_default()).map_err(|error| {
            Fault::new(Cause::Database, format!("{table} holds an unreadable row: {error}"))
                .advise("If the row was edited by hand, put it back as it was.")
        })
    }
}

impl From<&str> for Datum {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Datum {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<u64> for Datum {
    fn from(number: u64) -> Self {
        Self::Integer(number.cast_signed())
    }
}

impl From<serde_json::Value> for Datum {
    fn from(json: serde_json::Value) -> Self {
        Self::Text(json.to_string())
    }
}

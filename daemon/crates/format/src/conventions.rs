//! What `import --create` has inferred of how a source is written.
//!
//! The database keeps it with the table, since a later file may hold nothing that settles the same
//! questions, and must still be read the same way.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Stored as JSON. A later release may add keys, with defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conventions {
    pub decimal: Option<String>,
    pub thousands: Option<String>,
    /// The delimiter of the files that showed those two. A file with another comes from elsewhere.
    pub marks_go_with: Option<String>,
    /// No value has shown whether a point parts decimals or thousands.
    pub is_mark_unsettled: bool,
    pub date_format: Option<String>,
    /// The fields whose dates have another pattern.
    pub field_date_formats: BTreeMap<String, String>,
    /// Only of files that have no header to tell it by.
    pub delimiter: Option<String>,
    /// JSON keys whose columns have other names.
    pub rename: BTreeMap<String, String>,
    /// A label such as `Total` is one of a column's values, so a last row that has it is a record.
    pub has_total_records: bool,
}

impl Conventions {
    /// The keys of `[format]` that say the same, each as its path and its value.
    pub fn keys(&self) -> Vec<(Vec<&str>, &str)> {
        let plain = [
            ("delimiter", &self.delimiter),
            ("decimal", &self.decimal),
            ("thousands", &self.thousands),
            ("date_format", &self.date_format),
        ];
        let plain = plain.into_iter().filter_map(|(key, it)| Some((vec![key], it.as_deref()?)));
        let dates = self.field_date_formats.iter();
        let dates = dates.map(|(name, it)| (vec!["field", name, "date_format"], it.as_str()));
        let names = self.rename.iter().map(|(old, new)| (vec!["rename", old], new.as_str()));
        plain.chain(dates).chain(names).collect()
    }

    /// Such as `decimal = ",", thousands = "."`. `None` if they are the usual ones.
    pub fn summary(&self) -> Option<String> {
        let keys = self.keys().into_iter().filter(|(path, _)| path[0] != "rename");
        let keys: Vec<_> = keys.map(|(path, it)| format!("{} = {it:?}", path.join("."))).collect();
        (!keys.is_empty()).then(|| keys.join(", "))
    }

    pub(crate) fn has_marks(&self) -> bool {
        self.decimal.is_some() || self.thousands.is_some()
    }
}

//! What the report on a copy has beside its counts. Keys are only ever added.

use super::Counts;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct CopyReport {
    /// Empty if the tables were only compared.
    pub tables: Vec<TableReport>,
    pub left_out: Vec<LeftOut>,
    /// The keys and indexes that the rows break, or that could not be made.
    pub problems: Vec<String>,
    /// Set if the tables were compared.
    pub verified: Option<Vec<Compared>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TableReport {
    pub source: String,
    pub target: String,
    pub created: bool,
    #[serde(flatten)]
    pub counts: Counts,
}

/// Something of the source's that the copy lacks.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LeftOut {
    pub kind: String,
    pub name: String,
}

/// How a table compares with its source.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Compared {
    pub table: String,
    pub source_rows: u64,
    pub target_rows: u64,
    #[serde(rename = "equal")]
    pub is_equal: bool,
    pub missing: u64,
    pub extra: u64,
    pub changed: u64,
    /// Those three counts cover all the rows. They do not where too many differ.
    #[serde(rename = "complete")]
    pub is_complete: bool,
    /// The first of each kind.
    pub rows: Vec<Difference>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Difference {
    pub how: Mismatch,
    /// Such as `id = 7`.
    pub key: String,
    /// Those that have changed.
    pub columns: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mismatch {
    Changed,
    /// Only the source has the row.
    Missing,
    Extra,
}

impl CopyReport {
    pub fn is_flawed(&self) -> bool {
        !self.problems.is_empty() || self.verified.iter().flatten().any(|it| !it.is_equal)
    }
}

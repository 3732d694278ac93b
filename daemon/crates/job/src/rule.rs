//! A rule: what is done to one table with each record.

use crate::{Expression, MaxDeleted};
use longshore_model::name::SqlName;
use serde::{Deserialize, Serialize};

/// One `[[apply]]` table.
#[derive(Clone)]
pub struct Rule {
    pub table: SqlName,
    pub mode: Mode,
    pub key: Option<Vec<String>>,
    pub when: Option<Expression>,
    pub values: Vec<(String, Expression)>,
    /// A value for each of the table's writable columns, or none.
    pub row: Vec<Expression>,
    pub set: Option<Vec<(String, Expression)>>,
    pub duplicates: Treatment,
    pub missing: Treatment,
    pub missing_columns: MissingColumns,
    pub allow_empty: bool,
    pub max_deleted: Option<MaxDeleted>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Insert,
    Update,
    Upsert,
    Delete,
    Replace,
}

/// What becomes of an insert whose key exists, or of a change that finds no row.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Treatment {
    #[default]
    Mark,
    Ignore,
    /// A duplicate is ignored only if it equals the existing row in every value. Stored digests spell
    /// this as `ignore`, because that is how the first release translated scripts that ask for it.
    #[serde(rename(serialize = "ignore", deserialize = "ignore_equal"))]
    IgnoreEqual,
}

/// What becomes of a file that lacks a column which the job's last delivery filled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MissingColumns {
    #[default]
    Refuse,
    Default,
}

impl Mode {
    pub fn inserts(self) -> bool {
        self.only_inserts() || self == Self::Upsert
    }

    pub fn only_inserts(self) -> bool {
        matches!(self, Self::Insert | Self::Replace)
    }

    pub fn updates(self) -> bool {
        matches!(self, Self::Update | Self::Upsert)
    }
}

impl Rule {
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let assigned = self.values.iter().chain(self.set.iter().flatten());
        self.when.iter().chain(&self.row).chain(assigned.map(|(_, expression)| expression))
    }
}

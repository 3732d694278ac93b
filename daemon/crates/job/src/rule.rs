//! A rule: what is done to one table with each record.

use crate::{Expression, Limit};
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
    pub new_columns: NewColumns,
    pub allow_empty: bool,
    pub max_deleted: Option<Limit>,
    /// A condition on the table's columns: the rows that `sync` and `replace` may delete.
    pub scope: Option<String>,
    pub history: Option<History>,
}

/// The columns in which `history` keeps each row's period.
#[derive(Clone, Serialize)]
pub struct History {
    pub from: String,
    pub to: String,
    /// When a record's change took effect.
    pub at: Option<Expression>,
    /// What `to` holds in a current row, if that is not NULL.
    pub open: Option<String>,
    /// A column that says whether its row is the current one.
    pub current: Option<String>,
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
    Sync,
    History,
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

/// What becomes of a field that matches no column and is in no expression.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NewColumns {
    #[default]
    Refuse,
    Ignore,
    Add,
}

impl Mode {
    pub fn inserts(self) -> bool {
        !matches!(self, Self::Update | Self::Delete)
    }

    pub fn only_inserts(self) -> bool {
        matches!(self, Self::Insert | Self::Replace)
    }

    pub fn updates(self) -> bool {
        matches!(self, Self::Update | Self::Upsert | Self::Sync | Self::History)
    }

    /// Whether the input is all that the table, or its scope, is to hold.
    pub fn replaces(self) -> bool {
        matches!(self, Self::Replace | Self::Sync)
    }
}

impl Rule {
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let assigned = self.values.iter().chain(self.set.iter().flatten());
        let at = self.history.iter().flat_map(|history| &history.at);
        self.when.iter().chain(&self.row).chain(assigned.map(|(_, it)| it)).chain(at)
    }

    /// Whether it takes all of a run's records before the next rule takes any.
    pub fn goes_alone(&self) -> bool {
        matches!(self.mode, Mode::Sync | Mode::History) || self.scope.is_some()
    }

    /// Adds the keys that few rules have to what is digested of the others. A rule without them keeps
    /// the digests that earlier releases have stored.
    pub(crate) fn with_rare_keys(&self, usual: serde_json::Value) -> serde_json::Value {
        match (&self.scope, &self.history) {
            (None, None) => usual,
            rare => serde_json::json!([usual, rare]),
        }
    }
}

//! How much of a table `replace` may take away.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "String")]
pub enum MaxDeleted {
    Rows(u64),
    Percent(f64),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "max_deleted is a count of rows, or a share such as \"80%\"")]
enum Written {
    Count(u64),
    Text(String),
}

impl MaxDeleted {
    /// The limit for a table of this many rows, where the job gives none. A small table may
    /// well lose most of its rows.
    pub fn usual(rows: u64) -> Self {
        Self::Percent(if rows < 100 { 100.0 } else { 50.0 })
    }

    pub fn allows(self, lost: u64, of: u64) -> bool {
        match self {
            Self::Rows(most) => lost <= most,
            Self::Percent(most) => lost as f64 * 100.0 <= most * of as f64,
        }
    }
}

impl FromStr for MaxDeleted {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let limit = match text.trim().strip_suffix('%') {
            Some(share) => {
                share.trim().parse().ok().filter(|it| (0.0..=100.0).contains(it)).map(Self::Percent)
            }
            None => text.trim().parse().ok().map(Self::Rows),
        };
        limit.ok_or("max_deleted is a count of rows, or a share from \"0%\" to \"100%\"")
    }
}

impl TryFrom<Written> for MaxDeleted {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        match written {
            Written::Count(rows) => Ok(Self::Rows(rows)),
            Written::Text(text) => text.parse(),
        }
    }
}

impl fmt::Display for MaxDeleted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rows(rows) => write!(f, "{rows}"),
            Self::Percent(share) => write!(f, "{share}%"),
        }
    }
}

impl From<MaxDeleted> for String {
    fn from(limit: MaxDeleted) -> Self {
        limit.to_string()
    }
}

//! A limit that is a count or a share: on rejects, or on the rows that a load deletes.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "String")]
pub enum Limit {
    Count(u64),
    Percent(f64),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "the limit is a count, or a share such as \"5%\"")]
enum Written {
    Count(u64),
    Text(String),
}

impl Limit {
    /// How much a table of this many rows may lose, where the job does not say. A small table may
    /// well lose most of its rows.
    pub fn of_deletes(rows: u64) -> Self {
        Self::Percent(if rows < 100 { 100.0 } else { 50.0 })
    }

    pub fn allows(self, lost: u64, of: u64) -> bool {
        match self {
            Self::Count(most) => lost <= most,
            Self::Percent(most) => lost as f64 * 100.0 <= most * of as f64,
        }
    }
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let limit = match text.trim().strip_suffix('%') {
            Some(share) => {
                share.trim().parse().ok().filter(|it| (0.0..=100.0).contains(it)).map(Self::Percent)
            }
            None => text.trim().parse().ok().map(Self::Count),
        };
        limit.ok_or("the limit is a count, or a share from \"0%\" to \"100%\"")
    }
}

impl TryFrom<Written> for Limit {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        match written {
            Written::Count(rows) => Ok(Self::Count(rows)),
            Written::Text(text) => text.parse(),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(rows) => write!(f, "{rows}"),
            Self::Percent(share) => write!(f, "{share}%"),
        }
    }
}

impl From<Limit> for String {
    fn from(limit: Limit) -> Self {
        limit.to_string()
    }
}

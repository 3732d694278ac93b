//! A delivery: the content of one file, as a job loaded it.

use crate::TableName;
use longshore_format::{Extent, Tally};
use longshore_model::state::RunId;
use longshore_plugin_api::Listed;
use serde::{Deserialize, Serialize};

/// Stored as JSON. A later release may add keys, with defaults.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Delivery {
    /// Counts a job's deliveries from 1. It is 0 until the delivery has a row.
    pub number: u64,
    /// The number of the delivery that this one grew or was moved from, or else its own.
    pub since: u64,
    pub kind: DeliveryKind,
    /// The run that loaded it.
    pub run: RunId,
    pub at: jiff::Timestamp,
    pub targets: Vec<Destination>,
    /// What `Plan::rules_digest` said. Empty where the first release did not record it.
    pub rules: String,
    /// A digest of the glob that it came by.
    pub glob: String,
    /// Only the name is known of a part whose module cannot list, or that the first release loaded.
    pub part: Listed,
    pub content: Content,
    /// How many of its first records an earlier delivery had.
    pub from: u64,
    /// Set if only this many of its records are applied, since its run stopped in it.
    pub stopped_after: Option<u64>,
    pub rejected: u64,
    /// Some record of it converted, and so was offered to the targets.
    pub has_converted: bool,
    /// All of its records had been loaded before.
    pub is_repeat: bool,
    /// An earlier file was loaded again, so this one must follow.
    pub owed: bool,
    /// Its run was released in application, and its rows may or may not have been taken out since.
    pub unsure: bool,
    /// The deliveries that stop being the latest at their paths when this one gets its row.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub supersedes: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryKind {
    #[default]
    Loaded,
    /// Another delivery's content, found at this path and not loaded again.
    Repeat,
    /// The operator had it passed over.
    Passed,
}

/// One of a delivery's targets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Destination {
    pub table: TableName,
    /// The table's era at the time. See [`super::target_log::TargetLog`].
    pub era: u64,
    /// The table had rows afterwards, and some may be this delivery's.
    pub filled: bool,
}

/// What was read of a part.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    /// The module's own, for `settle`. Empty unless the part was read to its end.
    pub fingerprint: String,
    /// Of its bytes: BLAKE3, in hexadecimal.
    pub hash: Option<String>,
    /// CRC-64/NVME, which is all that the first release has of the bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checksum: Option<u64>,
    pub tally: Option<Tally>,
}

impl Content {
    pub fn extent(&self) -> Option<Extent> {
        self.tally.as_ref().map(|tally| tally.extent)
    }

    pub fn records(&self) -> Option<u64> {
        self.extent().map(|extent| extent.records)
    }

    pub fn has_bytes_of(&self, other: &Self) -> bool {
        (self.hash.is_some() && self.hash == other.hash)
            || (self.checksum.is_some() && self.checksum == other.checksum)
    }

    /// Whether the two are the same bytes, or the same records in other bytes.
    pub fn equals(&self, other: &Self) -> bool {
        self.has_bytes_of(other) || (self.tally.is_some() && self.extent() == other.extent())
    }
}

impl Delivery {
    /// Whether only its name says where it was.
    pub fn is_placeless(&self) -> bool {
        self.part.place.is_empty()
    }

    /// Where it was, for people.
    pub fn path(&self) -> &str {
        if self.is_placeless() { &self.part.name } else { &self.part.path }
    }

    /// How many of its first records need no loading.
    pub fn done(&self) -> u64 {
        self.stopped_after.or(self.content.records()).unwrap_or(0)
    }

    /// Whether it put rows into some target, which nobody has said to do without.
    pub fn has_filled(&self) -> bool {
        self.targets.iter().any(|to| to.filled)
    }

    /// Whether a stream stopped in it, at a record that the first release did not count.
    pub fn stopped_at_unknown(&self) -> bool {
        self.stopped_after.is_some() && self.content.tally.is_none()
    }

    /// Whether it had records to load, and has as many rejects.
    pub fn is_all_rejected(&self) -> bool {
        self.rejected > 0
            && self.content.tally.is_some()
            && self.from + self.rejected >= self.done()
    }
}

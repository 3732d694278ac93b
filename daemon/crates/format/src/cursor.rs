//! Where reading stands, in the form that a checkpoint stores.

use super::closing_total::Sums;
use super::decode::Decoding;
use super::stage::Stage;
use super::trailer::Counted;
use longshore_model::source::Mark;
use serde::{Deserialize, Serialize};

/// A point between two steps. The default is the very start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub mark: Mark,
    pub(super) stage: Stage,
    /// How many physical lines of the part lie before the mark.
    pub(super) lines: u64,
    /// Set when the mark is past the part's end but `PartEnds` is still owed, as it is after a last
    /// record with no terminator. The feed will not report that end again.
    pub(super) ending: Option<Ending>,
    /// For a part that is not plain UTF-8, the text between the mark and the point.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) decoding: Option<Decoding>,
    /// Every JSON part has the fields that the first was found to have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) json_fields: Option<Vec<String>>,
    /// Some part has begun.
    #[serde(default)]
    pub(super) begun: bool,
    /// The part that the stage is a member of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) within: Option<String>,
    /// The rows of the part before the mark, if it is to end in a trailer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) counted: Option<Counted>,
    /// Of the part's records before the mark, if it may end in a total.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) sums: Option<Sums>,
}

impl Cursor {
    /// The start of a source whose first part is left out.
    pub fn past_first_part() -> Self {
        Self { begun: true, ..Self::default() }
    }

    /// The start of further parts, which a source has gained since it ended here.
    #[must_use]
    pub fn for_more_parts(&self) -> Self {
        Self { json_fields: self.json_fields.clone(), ..Self::past_first_part() }
    }

    /// The name of the part that the point is in.
    pub fn part(&self) -> Option<&str> {
        Some(self.within.as_deref().unwrap_or(self.stage.name())).filter(|name| !name.is_empty())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Ending {
    pub(super) fingerprint: Option<String>,
}

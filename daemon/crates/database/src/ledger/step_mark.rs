//! What a run's row says of the job's other steps.

use super::leftovers::Leftovers;
use crate::TableName;
use longshore_model::state::{Counts, RunId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct StepMark {
    /// What the ids of all the steps' runs start with.
    pub series: RunId,
    pub name: String,
    pub digest: String,
    pub is_last: bool,
    /// The steps before it.
    pub done: Vec<DoneStep>,
    /// Their counts, added up.
    pub earlier: Counts,
    /// The job was released after this step, so the next is never run.
    pub abandoned: bool,
    #[serde(default)]
    pub course: Course,
    /// The step commits together with the others, and `series` is their head. None of them is done.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_member: bool,
}

/// What each step hands on to the next.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Course {
    /// The first step was run with `--again`.
    pub again: bool,
    /// The targets that had rows or did not exist before the first step, so that only a step can
    /// have made them empty.
    pub not_empty: Vec<TableName>,
    /// The targets that were empty for, or replaced by, an earlier load.
    pub cleared: Vec<TableName>,
    /// What steps that commit together all take for their start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<jiff::Timestamp>,
    /// How many bytes the earlier of those are to read in their transaction.
    #[serde(skip)]
    pub unstaged: u64,
    /// A note from each step so far that has ignored an error.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    /// What the SQL of the earlier steps has left in its session.
    #[serde(skip_serializing_if = "Leftovers::is_empty")]
    pub leftovers: Leftovers,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DoneStep {
    pub run: RunId,
    pub digest: String,
}

impl StepMark {
    pub fn first(series: RunId) -> Self {
        let (name, digest, done, earlier, course) = Default::default();
        Self {
            series,
            name,
            digest,
            is_last: false,
            done,
            earlier,
            abandoned: false,
            course,
            is_member: false,
        }
    }

    /// The last step has the id of the service's claim, which is how that claim is known to be spent.
    pub fn run_id(&self, claim: Option<&RunId>) -> RunId {
        match self.is_last {
            _ if self.is_member => self.series.of_member(self.done.len()),
            true => claim.unwrap_or(&self.series).clone(),
            false => RunId(format!("{}.{}", self.series, self.done.len() + 1)),
        }
    }
}

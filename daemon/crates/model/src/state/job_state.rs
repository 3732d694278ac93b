//! A job's state: the fold of its events, and nothing else.
//!
//! Each journal segment starts with a snapshot of [`JobState`], so its layout is as fixed as the
//! events' own.

use super::{Counts, Phase, RunId, Stop};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct JobState {
    pub standing: Standing,
    pub job_file: String,
    /// The latest run that was begun in the database, open or not.
    pub run: Option<Run>,
    /// The latest submission has not reached any run.
    pub in_setup: bool,
    /// How many submissions in a row, the latest included, have neither made progress nor ended in
    /// order. It grows when a job kills its process every time.
    pub fruitless: u32,
    /// When the latest event was journalled, in microseconds since the Unix epoch.
    pub updated: i64,
    #[serde(skip)]
    pub effort: Effort,
    /// Like the effort, they are in no snapshot.
    #[serde(skip)]
    pub steps: Vec<super::StepStanding>,
    /// Those of the latest run that several have shared, until a new submission begins another.
    #[serde(skip)]
    pub loaders: Vec<super::LoaderShare>,
}

/// Where the latest submission stands.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    /// Never submitted.
    #[default]
    Unknown,
    Queued(String),
    /// Running, if a process holds the journal; otherwise it died.
    Active,
    Interrupted(Stop),
    Paused(Stop),
    Refused(Stop),
    AlreadyLoaded,
    Finished,
    Released,
    /// Released with part of it applied, so that its targets stay locked.
    Restoration,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub database: String,
    pub targets: Vec<String>,
    pub phase: Phase,
    pub attempt: u64,
    pub resumed_from: u64,
    pub checkpoint: u64,
    pub counts: Counts,
    /// The pause after acquisition has been taken.
    pub held: bool,
    pub applied: bool,
    pub open: bool,
}

/// What the latest run took in time, and what `replace` removed in it.
///
/// No snapshot holds it. So it is not known of a run that began before the journal's newest
/// segment, unless this process saw it begin.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Effort {
    /// Over all attempts and steps, without the pauses between them.
    pub(super) microseconds: Option<i64>,
    /// Some attempts are in another journal, and are not counted.
    pub(super) is_partial: bool,
    /// The rows that finished steps have removed.
    pub(super) removed: u64,
    /// The rows that the open run's latest attempt has removed. It may not have committed.
    pub(super) removing: u64,
    /// A step has finished and the job has not, so the next submission goes on counting.
    pub(super) amid_steps: bool,
}

impl JobState {
    pub fn open_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.open)
    }

    pub fn phase(&self) -> Phase {
        match &self.run {
            Some(run) if run.open || !self.in_setup => run.phase,
            _ => Phase::Setup,
        }
    }
}

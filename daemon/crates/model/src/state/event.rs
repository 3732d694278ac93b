//! What the journal holds.
//!
//! These types are stored with postcard, which knows fields and variants only by position.
//! Never change or reorder one: append a new variant to [`Event`] instead.

use crate::lane::LaneId;
use crate::text::grouped;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Microseconds since the Unix epoch.
    pub at: i64,
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A process has started to work on the job.
    Submitted {
        job_file: String,
    },
    /// The job waits for another run to free a target.
    Queued {
        reason: String,
    },
    /// The database holds this run. `database` is its URL without credentials.
    Began {
        run: RunId,
        database: String,
        targets: Vec<String>,
    },
    Attempt {
        number: u64,
        resumed_from: u64,
    },
    Phase {
        phase: Phase,
    },
    /// The log table holds this checkpoint.
    Checkpoint {
        number: u64,
        kind: CheckpointKind,
        counts: Counts,
    },
    /// Every record is in the targets; only cleanup is left.
    Applied {
        counts: Counts,
    },
    Retrying {
        error: String,
    },
    /// The pause that `pause_after_acquisition` asks for has been taken.
    Held {
        counts: Counts,
    },
    Paused(Stop),
    Interrupted(Stop),
    Refused(Stop),
    /// The submission found nothing new to load.
    AlreadyLoaded {
        skipped: u64,
    },
    Finished {
        counts: Counts,
    },
    Released {
        counts: Counts,
    },
    /// Released with part of it applied, so that its targets stay locked.
    Restoration {
        counts: Counts,
    },
    /// The run was a step, and the job goes on with the next.
    StepFinished {
        step: String,
        counts: Counts,
    },
    /// These loaded files are about to be moved away, each with its delivery's number. If the
    /// database is restored from before them, nothing else knows that they are missing.
    Archived {
        database: String,
        files: Vec<(u64, String)>,
    },
    /// The database turned out to have been restored to just after this delivery, and the files that
    /// it lost have been dealt with.
    Restored {
        database: String,
        delivery: u64,
    },
    /// `replace` has removed this many rows, in a transaction that is yet to commit.
    Emptied {
        rows: u64,
    },
    /// The log table holds this checkpoint of one lane among several. The number and the counts are
    /// the whole run's.
    LaneCheckpoint {
        lane: LaneId,
        number: u64,
        counts: Counts,
    },
    /// All of the job's steps, and how far each has come.
    Steps {
        steps: Vec<StepStanding>,
    },
    /// The loaders that share the run.
    Loaders {
        loaders: Vec<LoaderShare>,
    },
}

/// What one loader has done of a run that several share. It is a part of `--json` too.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoaderShare {
    pub host: String,
    pub pid: u32,
    pub state: LoaderState,
    /// The records that it has committed, and the lanes that it has taken to their ends.
    pub read: u64,
    pub lanes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoaderState {
    /// It is the one that will apply the run.
    Leading,
    Joined,
    Left,
}

/// How far one of a job's steps has come.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StepStanding {
    pub name: String,
    pub stage: StepStage,
    /// None for a step of SQL.
    pub targets: Vec<String>,
    pub counts: Counts,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStage {
    Waiting,
    /// Under way, as a run of its own.
    Running,
    /// Under way, in a job whose steps commit together.
    Staging,
    Staged,
    Finished,
}

/// Why a submission ended early.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub error: String,
    pub advice: String,
    /// Rejects whose transaction was rolled back, so that no error table shows them.
    pub rejects: Vec<Reject>,
}

/// A row of an error table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reject {
    /// The error table's name.
    pub table: String,
    pub source: String,
    pub record_no: u64,
    pub line_no: u64,
    pub field: Option<String>,
    pub code: String,
    pub message: String,
    pub record: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunId(pub String);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Setup,
    Acquisition,
    Application,
    Cleanup,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckpointKind {
    #[default]
    StartOfData,
    Interval,
    EndOfData,
    /// A range of the work table is applied.
    Range,
}

/// `read` and `retrieved` count records; the outcomes count once for each rule that took one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub read: u64,
    /// `read`, and the records read again after a lost connection.
    pub retrieved: u64,
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    pub ignored: u64,
    pub rejected: u64,
}

impl Event {
    /// The variant's name, as `log --json` shows it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Submitted { .. } => "submitted",
            Self::Queued { .. } => "queued",
            Self::Began { .. } => "began",
            Self::Attempt { .. } => "attempt",
            Self::Phase { .. } => "phase",
            Self::Checkpoint { .. } => "checkpoint",
            Self::Applied { .. } => "applied",
            Self::Retrying { .. } => "retrying",
            Self::Held { .. } => "held",
            Self::Paused(_) => "paused",
            Self::Interrupted(_) => "interrupted",
            Self::Refused(_) => "refused",
            Self::AlreadyLoaded { .. } => "already_loaded",
            Self::Finished { .. } => "finished",
            Self::Released { .. } => "released",
            Self::Restoration { .. } => "restoration",
            Self::StepFinished { .. } => "step_finished",
            Self::Archived { .. } => "archived",
            Self::Restored { .. } => "restored",
            Self::Emptied { .. } => "emptied",
            Self::LaneCheckpoint { .. } => "lane_checkpoint",
            Self::Steps { .. } => "steps",
            Self::Loaders { .. } => "loaders",
        }
    }
}

impl Stop {
    /// The error of a run that the `pause` command stopped.
    pub const REQUESTED: &str = "paused on request";

    /// What `pause_after_acquisition` stops with.
    pub fn held() -> Self {
        Self {
            error: "paused after acquisition, as the job asks".into(),
            advice: "The records are in the work tables. Run the job again to apply them.".into(),
            rejects: Vec::new(),
        }
    }
}

impl fmt::Display for Reject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)?;
        // A row of a copy has no line.
        if self.line_no > 0 {
            write!(f, ", line {}", self.line_no)?;
        }
        if let Some(field) = &self.field {
            write!(f, ", {field}")?;
        }
        write!(f, ": {}", self.message)
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::text::keyword(self))
    }
}

impl fmt::Display for CheckpointKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::StartOfData => "start-of-data",
            Self::Interval => "interval",
            Self::EndOfData => "end-of-data",
            Self::Range => "range",
        })
    }
}

impl RunId {
    /// The id of one load of this run, whose steps commit together.
    pub fn of_member(&self, step: usize) -> Self {
        Self(format!("{self}+{}", step + 1))
    }

    /// What all the loads that commit with this run's have in their ids.
    pub fn stem(&self) -> &str {
        self.0.split_once('+').map_or(&self.0, |(stem, _)| stem)
    }
}

impl Counts {
    #[must_use]
    pub fn less(self, other: Self) -> Self {
        Self {
            read: self.read.saturating_sub(other.read),
            retrieved: self.retrieved.saturating_sub(other.retrieved),
            inserted: self.inserted.saturating_sub(other.inserted),
            updated: self.updated.saturating_sub(other.updated),
            deleted: self.deleted.saturating_sub(other.deleted),
            ignored: self.ignored.saturating_sub(other.ignored),
            rejected: self.rejected.saturating_sub(other.rejected),
        }
    }

    pub fn outcomes(&self) -> [(&'static str, u64); 5] {
        [
            ("inserted", self.inserted),
            ("updated", self.updated),
            ("deleted", self.deleted),
            ("ignored", self.ignored),
            ("rejected", self.rejected),
        ]
    }
}

impl std::ops::Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            read: self.read + other.read,
            retrieved: self.retrieved + other.retrieved,
            inserted: self.inserted + other.inserted,
            updated: self.updated + other.updated,
            deleted: self.deleted + other.deleted,
            ignored: self.ignored + other.ignored,
            rejected: self.rejected + other.rejected,
        }
    }
}

/// `read 1,000, inserted 990, rejected 10`. Outcomes that are zero are left out.
impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "read {}", grouped(self.read))?;
        let retrieved = if self.retrieved == self.read { 0 } else { self.retrieved };
        let others = [("retrieved", retrieved)].into_iter().chain(self.outcomes());
        let mut others = others.filter(|(_, count)| *count > 0);
        others.try_for_each(|(name, count)| write!(f, ", {name} {}", grouped(count)))
    }
}

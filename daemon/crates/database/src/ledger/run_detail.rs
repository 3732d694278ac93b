//! What a run's row in `longshore_loads` holds as JSON.

use super::leftovers::Leftovers;
use super::own_names::OwnTables;
use super::step_mark::StepMark;
use longshore_format::{Heading, Tally};
use longshore_job::{Operator, Settings, Work};
use longshore_model::lane::LaneId;
use longshore_model::state::{Counts, RunId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;

/// The fingerprint of each part's content, by the part's name.
pub type Files = BTreeMap<String, String>;

/// Stored as JSON. A later release may add keys, with defaults.
#[derive(Clone, Serialize, Deserialize)]
pub struct Detail {
    pub operator: Operator,
    pub tables: OwnTables,
    /// What `Database::identity` said of each target at setup.
    pub identities: Vec<Option<String>>,
    pub guard: bool,
    /// Its source never ends, so a release is how it finishes.
    pub follows: bool,
    pub settings: Settings,
    /// The source's field names, so that application needs no source.
    pub fields: Vec<String>,
    /// How many of those, at the end, the first part lacks.
    #[serde(default)]
    pub late_fields: usize,
    /// A digest of the work tables' columns.
    pub staged: String,
    /// Files that an earlier run loaded are not skipped.
    pub reload: bool,
    /// Digests of the `before` statements that have run.
    pub before: Vec<String>,
    /// How many of the first `after` statements the first release has run.
    pub after: usize,
    /// Digests of the `after` statements that have run.
    #[serde(default)]
    pub after_done: Vec<String>,
    /// What `Database::footprint` said of each target, if the run has rows to lose there.
    #[serde(default)]
    pub footprints: Vec<Option<String>>,
    /// An absent field is told from NULL in the work tables, which the first release did not do.
    #[serde(default)]
    pub notes_absence: bool,
    /// As of the latest commit to the targets.
    pub counts: Counts,
    /// How the first part is laid out, and then each change among the parts that have rejects.
    #[serde(default)]
    pub headings: Vec<HeadingFrom>,
    /// The job deletes what its targets held, so it must not be used to load its rejects.
    #[serde(default)]
    pub empties: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<StepMark>,
    #[serde(default)]
    pub work: Option<Work>,
    #[serde(default)]
    pub clearing: Clearing,
    /// The files of which every record was rejected. They are no deliveries.
    #[serde(default)]
    pub refused: Files,
    /// How many files it has applied, with those above. A stream does not count them.
    #[serde(default)]
    pub files: usize,
    /// All the records of standard input, once it has ended.
    #[serde(default)]
    pub piped: Option<Tally>,
    /// The service's claim that last read the source from its start.
    #[serde(default)]
    pub started_by: Option<RunId>,
    /// How many lanes are reading. They are joined into one when they have all ended.
    #[serde(default = "one")]
    pub lanes: usize,
    /// As of the latest of the job's own SQL that has committed.
    #[serde(default, skip_serializing_if = "Leftovers::is_empty")]
    pub leftovers: Leftovers,
    /// Set on the swap route, as is the successor's name in `tables`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub succession: Option<Succession>,
    /// The files of a direct load that is under way: the name, length and time of each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsaved: Vec<(String, u64, i64)>,
    /// When it last began to read from the start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<jiff::Timestamp>,
    /// Set in the head of steps that commit together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<super::Group>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause: Option<Pause>,
    /// Set for a copy of a whole database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<super::CopyRecord>,
    /// Set once the run has been open to several loaders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sharing: Option<super::Sharing>,
}

/// Why an attempt stopped of itself, for a host that has no journal of it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pause {
    pub attempt: u64,
    /// It has nothing of any record or row, since the ledger's owner may not be meant to see those.
    pub reason: String,
}

/// How far a run's successor table has come.
#[derive(Clone, Serialize, Deserialize)]
pub struct Succession {
    /// A digest of the target's definition and of the rules, as they were when the table was made.
    pub basis: String,
    /// The run's final counts, once the table has its indexes and all of its rows.
    pub complete: Option<Counts>,
    /// It cannot give the result that staging would, so the run has to start over by another route.
    pub is_spoiled: bool,
}

fn one() -> usize {
    1
}

/// What a job's own SQL has done to its targets by the time that it reads its files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Clearing {
    #[default]
    Nothing,
    /// It may have deleted some rows.
    SomeRows,
    /// It has emptied some of the targets.
    SomeTargets,
    /// `before` has emptied them all.
    AllByBefore,
    /// Earlier steps have, or the rules replace them.
    AllByStep,
}

impl Detail {
    /// The latest heading that was noted up to a record.
    pub fn heading_at(&self, record: u64) -> Option<&HeadingFrom> {
        self.headings[..self.headings.partition_point(|it| it.from <= record)].last()
    }

    /// Those that one lane has noted.
    pub fn headings_of(&self, lane: LaneId) -> &[HeadingFrom] {
        &self.headings[self.places_of(lane)]
    }

    pub fn set_headings_of(&mut self, lane: LaneId, headings: Vec<HeadingFrom>) {
        self.headings.splice(self.places_of(lane), headings);
    }

    fn places_of(&self, lane: LaneId) -> Range<usize> {
        let place = |record| self.headings.partition_point(|it| it.from < record);
        place(lane.records().start)..place(lane.records().end)
    }

    /// For a run that has done nothing yet.
    pub fn blank(operator: Operator, tables: OwnTables, settings: Settings) -> Self {
        let (identities, guard, follows, fields, staged, reload) = Default::default();
        let (before, after, counts, headings, empties, step) = Default::default();
        let (work, clearing, refused, piped, started_by) = Default::default();
        Self {
            operator,
            tables,
            identities,
            guard,
            follows,
            settings,
            fields,
            staged,
            reload,
            before,
            after,
            after_done: Vec::new(),
            footprints: Vec::new(),
            notes_absence: true,
            counts,
            headings,
            empties,
            step,
            work,
            clearing,
            refused,
            piped,
            started_by,
            lanes: 1,
            leftovers: Leftovers::default(),
            succession: None,
            unsaved: Vec::new(),
            started: Some(jiff::Timestamp::now()),
            late_fields: 0,
            files: 0,
            group: None,
            pause: None,
            copy: None,
            sharing: None,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HeadingFrom {
    /// A record's number.
    pub from: u64,
    pub heading: Heading,
    /// The part's own fields, where parts may differ in theirs. A record that a target refuses is then
    /// written with those, so that what it lacked is not taken for NULL when it is loaded again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fields: Option<Vec<String>>,
}

//! A job's state as users and their scripts see it.

use super::{Counts, JobState, Phase, RunId, Standing, Stop};
use super::{LoaderShare, LoaderState, Reject, StepStage, StepStanding};
use crate::name::JobName;
use crate::route::Routing;
use serde::{Deserialize, Serialize};

/// What `--json` prints for a job. Keys are only ever added.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub job: String,
    pub run: Option<RunId>,
    pub state: State,
    pub phase: Phase,
    pub attempt: u64,
    #[serde(flatten)]
    pub counts: Counts,
    /// The rows that `replace` removed to make way for the new ones.
    #[serde(default)]
    pub removed: u64,
    /// How long the run has been worked on, if the journal tells.
    #[serde(default)]
    pub seconds: Option<f64>,
    /// Set only for a finished run.
    #[serde(default)]
    pub records_per_second: Option<u64>,
    /// The route of each load that this submission has worked on.
    #[serde(default)]
    pub routes: Vec<Routing>,
    pub resumed_from: u64,
    pub already_loaded: bool,
    /// With `already_loaded`: the rejects that the earlier loads of these files left.
    #[serde(default)]
    pub earlier_rejects: u64,
    pub targets: Vec<String>,
    /// Empty for a job that is one load.
    #[serde(default)]
    pub steps: Vec<StepReport>,
    /// Empty unless the run was open to several loaders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loaders: Vec<LoaderShare>,
    /// Set for a copy of a database that has just ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<super::CopyReport>,
    /// What each export has written, of those that this submission has ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exports: Vec<Export>,
    /// Set if all of it was rolled back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<DryRun>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// What was chosen, skipped or kept, and any warnings.
    pub notes: Vec<String>,
    /// An older run that the submission finished before it went on to this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<Box<Report>>,
    /// How much of its phase a job that the service is running has done, from 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<f64>,
    /// The id that the service gave to the job file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submission: Option<RunId>,
    /// When the latest event was journalled, in microseconds since the Unix epoch; 0 if none was.
    #[serde(skip)]
    pub updated: i64,
}

/// An export in a report. Keys are only ever added.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Export {
    /// The file, or for a set its names with `{part}` in them.
    pub path: String,
    pub files: u64,
    pub rows: u64,
    pub bytes: u64,
    pub manifest: Option<String>,
}

/// A step in a report. Keys are only ever added.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StepReport {
    pub name: String,
    /// `waiting`, `staged`, `finished` or, for the step under way, the job's own state.
    pub state: String,
    pub targets: Vec<String>,
    #[serde(flatten)]
    pub counts: Counts,
}

impl StepStanding {
    pub fn report(&self, of_job: State) -> StepReport {
        let state = match self.stage {
            StepStage::Running | StepStage::Staging => of_job.to_string(),
            stage => crate::text::keyword(stage),
        };
        StepReport {
            name: self.name.clone(),
            state,
            targets: self.targets.clone(),
            counts: self.counts,
        }
    }
}

/// The rejects of a dry run, which no error table keeps.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct DryRun {
    /// The first of them.
    pub rejects: Vec<Reject>,
    /// Of them all, the commonest first.
    pub causes: Vec<RejectCause>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RejectCause {
    pub code: String,
    pub field: Option<String>,
    pub count: u64,
    pub examples: Vec<Reject>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Queued,
    Running,
    Interrupted,
    Paused,
    Finished,
    Released,
    Refused,
}

impl Report {
    /// `alive` says whether a process holds the job's journal.
    pub fn of(job: &JobName, state: &JobState, alive: bool) -> Self {
        let run = state.run.as_ref().filter(|run| run.open || !state.in_setup);
        let mut report = Self {
            run: run.map(|run| run.id.clone()),
            phase: state.phase(),
            attempt: run.map_or(0, |run| run.attempt),
            counts: run.map(|run| run.counts).unwrap_or_default(),
            resumed_from: run.map_or(0, |run| run.resumed_from),
            already_loaded: state.standing == Standing::AlreadyLoaded,
            targets: run.map(|run| run.targets.clone()).unwrap_or_default(),
            updated: state.updated,
            ..Self::blank(job.as_str())
        };
        if let Some(run) = run.filter(|_| !report.already_loaded) {
            let effort = state.effort;
            report.removed = effort.removed + if run.applied { effort.removing } else { 0 };
            report.seconds = effort.microseconds.map(|it| it as f64 / 1e6);
            let is_whole = state.standing == Standing::Finished && !effort.is_partial;
            let seconds = report.seconds.filter(|seconds| is_whole && *seconds > 0.0);
            report.records_per_second =
                seconds.map(|it| (run.counts.read as f64 / it).round() as u64);
        }
        match &state.standing {
            Standing::Queued(reason) => {
                report.state = State::Queued;
                report.notes.push(reason.clone());
            }
            Standing::Active if alive => report.state = State::Running,
            Standing::Active | Standing::Unknown => {
                report.stop(State::Interrupted, "its process died", "Run the job again to go on.");
            }
            Standing::Interrupted(stop) => report.stopped(State::Interrupted, stop),
            Standing::Paused(stop) => report.stopped(State::Paused, stop),
            // Refusing a submission does not end the run that it tried to resume.
            Standing::Refused(stop) if run.is_some_and(|run| run.open) => {
                report.stopped(State::Paused, stop);
            }
            Standing::Refused(stop) => report.stopped(State::Refused, stop),
            Standing::AlreadyLoaded | Standing::Finished => report.state = State::Finished,
            Standing::Released => report.state = State::Released,
            Standing::Restoration => {
                report.state = State::Released;
                report.notes.push(format!(
                    "part of it is applied, and its tables stay locked until `longshore release {} \
                     --in-apply`",
                    job.shell_word()
                ));
            }
        }
        report.steps = state.steps.iter().map(|step| step.report(report.state)).collect();
        report.loaders.clone_from(&state.loaders);
        if report.state == State::Finished {
            report.loaders.iter_mut().for_each(|loader| loader.state = LoaderState::Left);
        }
        report
    }

    /// The report on a job that was refused before it had a journal.
    pub fn refusal(job: &str, fault: &crate::fault::Fault) -> Self {
        let mut report = Self::blank(job);
        report.stop(State::Refused, &fault.message, fault.advice());
        report
    }

    /// The report on a job that waits, and has no journal to say so.
    pub fn queued(job: &JobName, reason: String) -> Self {
        Self { state: State::Queued, notes: vec![reason], ..Self::blank(job.as_str()) }
    }

    pub fn blank(job: &str) -> Self {
        Self {
            job: job.to_owned(),
            run: None,
            state: State::Refused,
            phase: Phase::Setup,
            attempt: 0,
            counts: Counts::default(),
            removed: 0,
            seconds: None,
            records_per_second: None,
            routes: Vec::new(),
            resumed_from: 0,
            already_loaded: false,
            earlier_rejects: 0,
            targets: Vec::new(),
            steps: Vec::new(),
            loaders: Vec::new(),
            copy: None,
            exports: Vec::new(),
            dry_run: None,
            error: None,
            advice: None,
            notes: Vec::new(),
            earlier: None,
            progress: None,
            submission: None,
            updated: 0,
        }
    }

    fn stopped(&mut self, state: State, stop: &Stop) {
        self.stop(state, &stop.error, &stop.advice);
    }

    pub fn stop(&mut self, state: State, error: &str, advice: &str) {
        (self.state, self.error, self.advice) = (state, Some(error.into()), Some(advice.into()));
    }

    /// The state in a few words, such as `paused in application`.
    pub fn standing(&self) -> String {
        let Self { state, phase, .. } = self;
        match self.is_in_phase() {
            _ if self.already_loaded => "already loaded".to_owned(),
            true => format!("{state} in {phase}"),
            false => state.to_string(),
        }
    }

    /// Whether the job is in `phase` now. If not, that is only the last one that it was in.
    pub fn is_in_phase(&self) -> bool {
        matches!(self.state, State::Running | State::Interrupted | State::Paused)
    }

    pub fn exit_status(&self) -> u8 {
        let earlier = self.earlier.as_ref().map_or(0, |earlier| earlier.counts.rejected);
        match self.state {
            State::Finished if self.counts.rejected + earlier > 0 => 4,
            State::Finished if self.copy.as_ref().is_some_and(|it| it.is_flawed()) => 4,
            State::Finished | State::Released => 0,
            State::Refused => 8,
            State::Queued | State::Running | State::Interrupted | State::Paused => 12,
        }
    }
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&crate::text::keyword(self))
    }
}

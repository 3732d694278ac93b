//! How each event changes a job's state.

use super::effort::effort_after;
use super::{CheckpointKind, Counts, Entry, Event, JobState, Phase, Run, RunId, Standing, Stop};

impl longshore_journal::Fold for JobState {
    type Event = Entry;

    fn fold(&mut self, entry @ Entry { at, event }: &Entry) {
        (self.effort, self.updated) = (effort_after(self, entry), *at);
        super::steps::fold(&mut self.steps, event);
        let was_open = self.open_run().is_some();
        if let Some(run) = &mut self.run {
            run.fold(event);
        }
        let standing = match event {
            Event::Submitted { job_file } => {
                let died = self.standing == Standing::Active;
                self.fruitless = if died { self.fruitless.saturating_add(1) } else { 1 };
                self.job_file.clone_from(job_file);
                self.in_setup = true;
                self.loaders.retain(|_| was_open);
                Standing::Active
            }
            Event::Began { run, database, targets } => {
                self.loaders.retain(|_| self.standing != Standing::Finished);
                let earlier = self.run.take().filter(|earlier| earlier.id == *run);
                let mut run = earlier.unwrap_or_else(|| Run::new(run));
                (run.database, run.targets, run.open) = (database.clone(), targets.clone(), true);
                self.run = Some(run);
                self.in_setup = false;
                Standing::Active
            }
            Event::Attempt { .. } => {
                self.in_setup = false;
                Standing::Active
            }
            Event::Phase { .. }
            | Event::Checkpoint { kind: CheckpointKind::StartOfData, .. }
            | Event::Archived { .. }
            | Event::Emptied { .. }
            | Event::Steps { .. }
            | Event::Restored { .. } => return,
            Event::Checkpoint { .. }
            | Event::LaneCheckpoint { .. }
            | Event::Applied { .. }
            | Event::Retrying { .. } => {
                self.fruitless = 0;
                return;
            }
            Event::Loaders { loaders } => return self.loaders.clone_from(loaders),
            Event::StepFinished { .. } => {
                (self.fruitless, self.in_setup) = (0, true);
                return;
            }
            Event::Held { .. } => Standing::Paused(Stop::held()),
            Event::Queued { reason } => Standing::Queued(reason.clone()),
            Event::Paused(stop) => Standing::Paused(stop.clone()),
            Event::Interrupted(stop) => Standing::Interrupted(stop.clone()),
            Event::Refused(stop) => Standing::Refused(stop.clone()),
            Event::AlreadyLoaded { .. } => self.settle(Standing::AlreadyLoaded),
            Event::Finished { .. } => self.settle(Standing::Finished),
            // With no run open, this only dismisses the submission. `in_setup` stays as it is, so that
            // the run before is not reported as released.
            Event::Released { .. } if !was_open => Standing::Released,
            Event::Released { .. } => self.settle(Standing::Released),
            Event::Restoration { .. } => self.settle(Standing::Restoration),
        };
        self.standing = standing;
    }
}

impl JobState {
    fn settle(&mut self, outcome: Standing) -> Standing {
        self.in_setup = false;
        outcome
    }
}

impl Run {
    fn new(id: &RunId) -> Self {
        Self {
            id: id.clone(),
            database: String::new(),
            targets: Vec::new(),
            phase: Phase::Setup,
            attempt: 0,
            resumed_from: 0,
            checkpoint: 0,
            counts: Counts::default(),
            held: false,
            applied: false,
            open: true,
        }
    }

    fn fold(&mut self, event: &Event) {
        match event {
            Event::Attempt { number, resumed_from } => {
                (self.attempt, self.resumed_from) = (*number, *resumed_from);
            }
            Event::Phase { phase } => self.phase = *phase,
            Event::Checkpoint { number, counts, kind } => {
                (self.checkpoint, self.counts, self.applied) = (*number, *counts, false);
                self.held &= *kind != CheckpointKind::StartOfData;
            }
            Event::LaneCheckpoint { number, counts, .. } => {
                (self.checkpoint, self.counts) = (*number, *counts);
            }
            Event::Held { counts } => (self.counts, self.held) = (*counts, true),
            Event::Applied { counts } => (self.counts, self.applied) = (*counts, true),
            Event::Finished { counts } | Event::StepFinished { counts, .. } => {
                (self.counts, self.phase, self.open) = (*counts, Phase::Cleanup, false);
            }
            Event::Released { counts } | Event::Restoration { counts } => {
                (self.counts, self.open) = (*counts, false)
            }
            _ => {}
        }
    }
}

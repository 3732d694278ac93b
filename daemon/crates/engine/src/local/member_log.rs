//! The events of one load among steps that commit together.
//!
//! The journal knows those steps as one run. Each load is a run of its own only in the database, and is
//! taken up from there, as on a host that has no journal. Its events are folded in memory, and the few
//! that say how far the whole has come are passed on.

use longshore_journal::Fold;
use longshore_model::state::{Counts, Entry, Event, JobState, Phase, Standing};

pub struct MemberLog {
    state: JobState,
    /// Those of the other loads. `None` once all are applied, when the journal has the total.
    others: Option<Counts>,
}

impl MemberLog {
    pub fn new(others: Option<Counts>) -> Self {
        Self { state: JobState::default(), others }
    }

    pub fn state(&self) -> &JobState {
        &self.state
    }

    /// Returns what the `job`'s journal is to hear of the event.
    pub fn take(&mut self, event: Event, job: &JobState) -> Option<Event> {
        self.state.fold(&Entry { at: 0, event: event.clone() });
        let run = job.open_run()?;
        match event {
            Event::Checkpoint { kind, counts, .. } => Some(Event::Checkpoint {
                number: run.checkpoint + 1,
                kind,
                counts: self.others? + counts,
            }),
            Event::Attempt { resumed_from, .. }
                if resumed_from > 0 || job.standing != Standing::Active =>
            {
                let resumed_from = run.resumed_from + self.others.map_or(0, |_| resumed_from);
                Some(Event::Attempt { number: run.attempt, resumed_from })
            }
            Event::Phase { phase: Phase::Acquisition } if run.phase != Phase::Acquisition => {
                Some(event)
            }
            Event::Queued { .. }
            | Event::Archived { .. }
            | Event::Restored { .. }
            | Event::Loaders { .. } => Some(event),
            _ => None,
        }
    }
}

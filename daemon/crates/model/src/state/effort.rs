//! What the latest run took in time, and what `replace` removed in it.
//!
//! It is folded from the events like the rest of the state, but no snapshot holds it. So it is not
//! known of a run that began before the journal's newest segment, unless this process saw it begin.

use super::{Entry, Event, JobState, Standing};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Effort {
    /// Over all attempts and steps, without the pauses between them.
    pub microseconds: Option<i64>,
    /// Some attempts are in another journal.
    pub is_partial: bool,
    /// By the steps that have finished.
    pub removed: u64,
    /// By the latest attempt of the open run, which may not have committed.
    pub removing: u64,
    amid_steps: bool,
}

impl Effort {
    /// The effort after an entry, given the state before it.
    pub(super) fn after(state: &JobState, Entry { at, event }: &Entry) -> Self {
        let (mut effort, open) = (state.effort, state.open_run());
        let is_active = state.standing == Standing::Active;
        let starts_anew = match (event, open) {
            (Event::Submitted { .. }, None) => !effort.amid_steps,
            (Event::Began { run, .. }, Some(open)) => open.id != *run,
            (Event::Began { .. }, None) => !state.in_setup,
            _ => false,
        };
        if starts_anew {
            return Self { microseconds: Some(0), ..Self::default() };
        }
        // A submission that finds the job active finds it dead, since some unknown time.
        if is_active && !matches!(event, Event::Submitted { .. }) {
            let passed = at.saturating_sub(state.updated).max(0);
            effort.microseconds = effort.microseconds.map(|so_far| so_far.saturating_add(passed));
        }
        match event {
            Event::Attempt { number, .. } => {
                effort.is_partial |= open.is_some_and(|run| run.attempt == 0) && *number > 1;
            }
            Event::Emptied { rows } => effort.removing = *rows,
            Event::Finished { .. } | Event::StepFinished { .. } => {
                effort.removed += std::mem::take(&mut effort.removing);
                effort.amid_steps = matches!(event, Event::StepFinished { .. });
            }
            Event::Released { .. } | Event::Restoration { .. } => effort.amid_steps = false,
            _ => {}
        }
        effort
    }
}

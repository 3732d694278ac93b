//! How each event changes a run's [`Effort`].

use super::{Effort, Entry, Event, JobState, Standing};

/// The effort after an entry, given the state before it.
pub(super) fn effort_after(state: &JobState, Entry { at, event }: &Entry) -> Effort {
    let (mut effort, open) = (state.effort, state.open_run());
    let is_active = state.standing == Standing::Active;
    let starts_anew = match (event, open) {
        (Event::Submitted { .. }, None) => !effort.amid_steps,
        (Event::Began { run, .. }, Some(open)) => open.id != *run,
        (Event::Began { .. }, None) => !state.in_setup,
        _ => false,
    };
    if starts_anew {
        return Effort { microseconds: Some(0), ..Effort::default() };
    }
    // If a new submission finds the job active, the last process died. Nothing says when, so the
    // time since its last event is not counted.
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

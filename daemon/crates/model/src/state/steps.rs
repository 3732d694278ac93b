//! How each event changes the standing of a job's steps.

use super::{Counts, Event, StepStage, StepStanding};

pub(super) fn fold(steps: &mut Vec<StepStanding>, event: &Event) {
    let Some(at) =
        steps.iter().position(|it| matches!(it.stage, StepStage::Running | StepStage::Staging))
    else {
        return renew(steps, event);
    };
    let others = steps.iter().enumerate().filter(|(place, _)| *place != at);
    let others = others.fold(Counts::default(), |sum, (_, it)| sum + it.counts);
    let step = &mut steps[at];
    match *event {
        // Steps that commit together are one run, with one set of counts.
        Event::Checkpoint { counts, .. } if step.stage == StepStage::Staging => {
            step.counts = counts.less(others)
        }
        Event::Checkpoint { counts, .. }
        | Event::LaneCheckpoint { counts, .. }
        | Event::Held { counts }
        | Event::Applied { counts } => step.counts = counts,
        Event::StepFinished { counts, .. } => {
            (step.stage, step.counts) = (StepStage::Finished, counts);
            steps.get_mut(at + 1).into_iter().for_each(|next| next.stage = StepStage::Running);
        }
        Event::Finished { counts } => {
            (step.stage, step.counts) = (StepStage::Finished, counts.less(others))
        }
        _ => renew(steps, event),
    }
}

fn renew(steps: &mut Vec<StepStanding>, event: &Event) {
    let have_ended = steps.iter().all(|it| it.stage == StepStage::Finished);
    match event {
        Event::Steps { steps: all } => steps.clone_from(all),
        Event::Submitted { .. } if have_ended => steps.clear(),
        Event::AlreadyLoaded { .. } | Event::Released { .. } | Event::Restoration { .. } => {
            steps.clear()
        }
        _ => {}
    }
}

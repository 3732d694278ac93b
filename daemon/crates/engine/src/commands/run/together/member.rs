//! Working on one load, of steps that commit together.

use crate::commands::run::steps;
use crate::local::member_log::MemberLog;
use crate::phases::acquisition::Unread;
use crate::submission::Submission;
use longshore_database::apply::Layout;
use longshore_database::ledger::checkpoints::Progress;
use longshore_database::ledger::{Course, DoneStep, RunRow, StepMark};
use longshore_job::Plan;
use longshore_model::fault::Result;
use longshore_model::state::Counts;
use std::sync::Arc;

/// A load that is ready to be applied.
pub struct Member {
    pub plan: Plan,
    pub run: RunRow,
    pub progress: Progress,
    pub layout: Arc<Layout>,
    /// On the direct route, its source and the size of that. Else its records are in its work tables.
    pub unread: Option<(Unread, u64)>,
}

pub fn mark(head: &RunRow, plan: &Plan) -> StepMark {
    let group = head.detail.group.as_ref().expect("a head has its group");
    let cleared = group.steps[plan.index()].emptied.clone();
    let earlier = |index| DoneStep { run: head.id.of_member(index), digest: String::new() };
    StepMark {
        name: plan.step_name().into(),
        done: (0..plan.index()).map(earlier).collect(),
        course: Course { cleared, started: head.detail.started, ..group.course.clone() },
        is_member: true,
        ..StepMark::first(head.id.clone())
    }
}

/// Does `work` with the submission turned to one member. See [`MemberLog`] for `others`.
pub fn as_member<T>(
    submission: &mut Submission,
    mark: StepMark,
    others: Option<Counts>,
    work: impl FnOnce(&mut Submission) -> Result<T>,
) -> Result<T> {
    let (name, of_head) = (mark.name.clone(), std::mem::take(&mut submission.run));
    submission.step = Some(mark);
    submission.journal.set_member(Some(MemberLog::new(others)));
    let done = work(submission);
    submission.journal.set_member(None);
    let of_member = std::mem::replace(&mut submission.run, of_head);
    submission.run.has_read |= of_member.has_read;
    (submission.step, submission.setbacks.unjournalled) = (None, None);
    done.map_err(|fault| steps::within(fault, &name))
}

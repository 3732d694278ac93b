//! One load among a job's steps, and which of its targets the SQL that runs before it empties.

use super::history::{History, TableState, Target};
use longshore_database::TableName;
use longshore_database::ledger::{Clearing, Course};
use longshore_job::{Job, Plan, Step, deletes_from};

/// One load of a job, with what the steps before it have handed on.
#[derive(Clone, Copy)]
pub struct LoadStep<'a> {
    pub job: &'a Job,
    pub plan: &'a Plan,
    pub course: &'a Course,
    /// The steps before it have run.
    pub has_begun: bool,
}

impl LoadStep<'_> {
    /// Whether SQL that runs before this load looks as if it takes rows from a target.
    pub fn may_clear(self, history: &History) -> bool {
        history.targets.iter().any(|it| self.before_deletes(it) || self.step_deletes(it))
    }

    /// The targets that earlier steps have emptied.
    pub fn cleared_by_steps(self, history: &History) -> impl Iterator<Item = &TableName> {
        let has = |list: &[TableName], target: &Target| {
            list.iter().any(|it| it.sql().eq_ignore_ascii_case(&target.name.sql()))
        };
        let is_cleared = move |target: &&Target| {
            let is_found_empty =
                self.has_begun && !self.earlier().is_empty() && target.state != TableState::Filled;
            has(&self.course.cleared, target)
                || (is_found_empty
                    && (has(&self.course.not_empty, target) || self.step_deletes(target)))
        };
        history.targets.iter().filter(is_cleared).map(|target| &target.name)
    }

    /// The targets that the job has emptied, or is about to replace. `history` was taken before the
    /// load's `before` ran, and `now` after it.
    pub fn cleared(self, history: &History, now: &History) -> impl Iterator<Item = TableName> {
        let by_before = move |was: &Target, is: &Target| {
            is.state != TableState::Filled
                && (was.state == TableState::Filled || self.before_deletes(was))
        };
        let pairs = history.targets.iter().zip(&now.targets);
        pairs
            .filter(move |(was, is)| self.is_read_whole(history, was) || by_before(was, is))
            .map(|(_, is)| is.name.clone())
    }

    /// Those of them that a later step has to fill from all of its files. A scope leaves the other rows.
    pub fn left_cleared(self, history: &History, now: &History) -> impl Iterator<Item = TableName> {
        let plan = self.plan;
        self.cleared(history, now)
            .filter(|it| plan.clears_table(&it.name) || !plan.replaces_table(&it.name))
    }

    /// How much of the targets the job has emptied. The arguments are as for [`Self::cleared`].
    pub fn clearing(self, history: &History, now: &History) -> Clearing {
        match self.cleared(history, now).count() {
            _ if history.targets.iter().all(|it| self.is_read_whole(history, it)) => {
                Clearing::AllByStep
            }
            0 if self.may_clear(history) => Clearing::SomeRows,
            0 => Clearing::Nothing,
            all if all == history.targets.len() => Clearing::AllByBefore,
            _ => Clearing::SomeTargets,
        }
    }

    /// Whether the target starts out empty by the job's own doing, so that it needs every file
    /// again.
    fn is_read_whole(self, history: &History, target: &Target) -> bool {
        self.plan.replaces_table(&target.name.name)
            || self.cleared_by_steps(history).any(|it| *it == target.name)
    }

    fn earlier(&self) -> &[Step] {
        &self.job.steps[..self.plan.index()]
    }

    fn before_deletes(self, target: &Target) -> bool {
        deletes_from(&self.plan.before, &target.name.name, self.plan.flavor())
    }

    fn step_deletes(self, target: &Target) -> bool {
        self.earlier()
            .iter()
            .filter_map(Step::as_sql)
            .any(|it| deletes_from(&it.sql, &target.name.name, self.plan.flavor()))
    }
}

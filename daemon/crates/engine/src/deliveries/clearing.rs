//! What a job's own SQL does to the rows that its deliveries put into the targets.

use super::scope::{Scope, TableState, Target};
use longshore_database::deliveries::Deliveries;
use longshore_database::ledger::{Clearing, Course};
use longshore_database::target_log::{TargetLog, TargetLogs};
use longshore_database::{Database, Presence, TableName};
use longshore_job::{Job, Plan, Step, deletes_from};
use longshore_model::fault::Result;
use longshore_model::name::JobName;

/// One load of a job, with what the steps before it have handed on.
#[derive(Clone, Copy)]
pub struct Load<'a> {
    pub job: &'a Job,
    pub plan: &'a Plan,
    pub course: &'a Course,
    /// The steps before it have run.
    pub has_begun: bool,
}

impl Load<'_> {
    /// Whether SQL that runs before this load looks as if it takes rows from a target.
    pub fn may_clear(self, scope: &Scope) -> bool {
        scope.targets.iter().any(|it| self.before_deletes(it) || self.step_deletes(it))
    }

    /// The targets that earlier steps have emptied.
    pub fn cleared_by_steps(self, scope: &Scope) -> impl Iterator<Item = &TableName> {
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
        scope.targets.iter().filter(is_cleared).map(|target| &target.name)
    }

    /// The targets that the job has emptied, or is about to. `scope` is from before `before`, and `now`
    /// from after it.
    pub fn cleared(self, scope: &Scope, now: &Scope) -> impl Iterator<Item = TableName> {
        let by_before = move |was: &Target, is: &Target| {
            is.state != TableState::Filled
                && (was.state == TableState::Filled || self.before_deletes(was))
        };
        let pairs = scope.targets.iter().zip(&now.targets);
        pairs
            .filter(move |(was, is)| self.is_read_whole(scope, was) || by_before(was, is))
            .map(|(_, is)| is.name.clone())
    }

    pub fn clearing(self, scope: &Scope, now: &Scope) -> Clearing {
        match self.cleared(scope, now).count() {
            _ if scope.targets.iter().all(|it| self.is_read_whole(scope, it)) => {
                Clearing::AllByStep
            }
            0 if self.may_clear(scope) => Clearing::SomeRows,
            0 => Clearing::Nothing,
            all if all == scope.targets.len() => Clearing::AllByBefore,
            _ => Clearing::SomeTargets,
        }
    }

    fn is_read_whole(self, scope: &Scope, target: &Target) -> bool {
        self.plan.replaces_table(&target.name.name)
            || self.cleared_by_steps(scope).any(|it| *it == target.name)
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

/// Records what a run's setup has found of its targets. With `again`, empty targets forget their
/// deliveries; a table that the run has made always does.
pub fn note_setup(
    db: &mut dyn Database,
    plan: &Plan,
    (scope, now): (&Scope, &Scope),
    again: bool,
) -> Result<()> {
    let (mut logs, home) = (TargetLogs::find(db)?, &now.targets[0].name.schema);
    let starts_anew = again && now.targets.iter().all(|it| it.state != TableState::Filled);
    for (was, is) in scope.targets.iter().zip(&now.targets) {
        logs.change(db, &is.name, home, |log| {
            log.era += u64::from(was.state != TableState::Filled || is.state != TableState::Filled);
            if starts_anew || was.state == TableState::Absent {
                log.first_era = log.era;
            }
            if starts_anew {
                log.drained.remove(&plan.name);
            }
            if !plan.replaces_table(&is.name.name) {
                log.replaced.take_if(|last| last.job != plan.name || plan.step.is_none());
                log.replaced.iter_mut().for_each(|last| last.is_added_to = true);
            }
        })?;
    }
    Ok(())
}

/// Runs `sql` of the job's own, which comes after its loads up to the step `index`. A target that it empties or
/// drops was a staging table, and the files that went through it are in no doubt for that.
pub fn watching_drains(
    db: &mut dyn Database,
    job: &Job,
    index: usize,
    sql: impl FnOnce(&mut dyn Database) -> Result<()>,
) -> Result<()> {
    let has_rows = |db: &mut dyn Database, table: &TableName| {
        Ok(db.presence(table)? != Presence::Absent && !db.is_empty(table)?)
    };
    let mut filled = Vec::new();
    for rule in job.steps[..=index].iter().filter_map(Step::load).flat_map(|it| &it.rules) {
        if let Some(table) = db.find(&rule.table)?.filter(|it| !filled.contains(it))
            && has_rows(db, &table)?
        {
            filled.push(table);
        }
    }
    sql(db)?;
    for table in filled {
        let still: Result<bool> = has_rows(db, &table);
        if !still? {
            db.exclude_other_setups()?;
            note_drained(db, &job.name, &table)?;
        }
    }
    Ok(())
}

/// Records that a job has itself emptied a table that it loads.
pub fn note_drained(db: &mut dyn Database, job: &JobName, table: &TableName) -> Result<()> {
    let last = Deliveries::of(db, job)?.last;
    let change = |log: &mut TargetLog| {
        log.era += 1;
        log.drained.insert(job.clone(), last);
    };
    TargetLogs::find(db)?.change(db, table, &table.schema, change).map(drop)
}

//! One claim on a run: its transactions, its checkpoints and its error limit.

use crate::crash;
use crate::submission::Submission;
use crate::targets::watch::TargetWatch;
use longshore_database::apply::{Applier, Selection};
use longshore_database::checkpoints::Progress;
use longshore_database::ledger::RunRow;
use longshore_database::{Database, TableName};
use longshore_job::{Commit, Plan};
use longshore_model::control::Live;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{CheckpointKind, Event, Phase, Reject};
use longshore_model::text::{abridged, counted};
use std::time::Instant;

/// How many rolled-back rejects the journal keeps, and how much of each.
const KEPT_REJECTS: (usize, usize) = (1000, 1000);

pub struct Attempt<'a, 's> {
    pub submission: &'a mut Submission<'s>,
    pub plan: &'a Plan,
    pub db: &'a mut dyn Database,
    pub run: RunRow,
    /// Includes the work of the open transaction.
    pub progress: Progress,
    /// Set for as long as the attempt has records to apply.
    pub watch: Option<TargetWatch>,
    /// The records of the open transaction whose deferred constraints are yet to be checked, and their table.
    pub unchecked: Option<(TableName, Selection)>,
    phase: Phase,
    transaction: Option<Writes>,
    checkpointed: Instant,
}

/// What a transaction changes.
#[derive(Clone, Copy, PartialEq)]
pub enum Writes {
    OwnTables,
    Targets,
}

impl<'a, 's> Attempt<'a, 's> {
    pub fn new(
        submission: &'a mut Submission<'s>,
        plan: &'a Plan,
        db: &'a mut dyn Database,
        run: RunRow,
        mut progress: Progress,
    ) -> Self {
        progress.counts.retrieved = progress.counts.retrieved.max(submission.run.retrieved);
        let (phase, checkpointed) = (Phase::Setup, Instant::now());
        Self {
            submission,
            plan,
            db,
            run,
            progress,
            watch: None,
            unchecked: None,
            phase,
            transaction: None,
            checkpointed,
        }
    }

    pub fn enter(&mut self, phase: Phase) -> Result<()> {
        (self.phase, self.checkpointed) = (phase, Instant::now());
        self.show(0, 0);
        if self.submission.journal.state().phase() != phase {
            self.submission.journal.append(Event::Phase { phase })?;
        }
        Ok(())
    }

    /// Publishes how far the phase has come.
    pub fn show(&self, done: u64, total: u64) {
        let (phase, counts) = (self.phase, self.progress.counts);
        let in_ranges = phase == Phase::Application && self.plan.commit == Commit::Checkpointed;
        let takes_checkpoints = phase == Phase::Acquisition || in_ranges;
        *self.submission.context.control.live() =
            Live { phase, counts, done, total, takes_checkpoints, ..Live::default() };
    }

    /// Opens a fenced transaction, unless one is open.
    pub fn begin(&mut self, writes: Writes) -> Result<()> {
        if self.transaction.is_none() {
            self.run.begin(self.db)?;
            self.transaction = Some(writes);
            if let Some(watch) = self.watch.as_mut().filter(|_| writes == Writes::Targets) {
                watch.check(
                    self.plan,
                    self.db,
                    &self.run,
                    self.submission.setbacks.excludes_writers,
                )?;
            }
            self.pass_guards(true)?;
        }
        Ok(())
    }

    pub fn in_transaction(&self) -> bool {
        self.transaction.is_some()
    }

    /// `what` names the crash points on either side.
    pub fn commit(&mut self, what: &str) -> Result<()> {
        self.check_deferred()?;
        if self.transaction == Some(Writes::Targets) {
            self.run.detail.counts = self.progress.counts;
            self.watch.iter().try_for_each(|watch| watch.note(self.db, &mut self.run))?;
            self.run.save(self.db)?;
        }
        self.pass_guards(false)?;
        crash::around(format_args!("{}:commit:{what}", self.phase), || self.db.commit())?;
        self.transaction = None;
        self.submission.setbacks.rejects.clear();
        self.submission.setbacks.failures = 0;
        Ok(())
    }

    /// Ends the attempt if a deferred constraint is broken. The next one leaves out the records to blame.
    pub fn check_deferred(&mut self) -> Result<()> {
        let (Some((work, range)), Some(watch)) = (self.unchecked.take(), &self.watch) else {
            return Ok(());
        };
        let applier =
            Applier::new(&watch.layout, self.submission.context.connector.rollbacks.clone());
        match self.db.broken_constraint()? {
            Some(fault) => applier.blame(self.db, &work, &range, &fault)?,
            None if applier.pardon(self.db, &work, &range)? => {}
            None => return Ok(()),
        }
        Err(Fault::new(Cause::RolledBack, "a deferred constraint failed"))
    }

    fn pass_guards(&mut self, passing: bool) -> Result<()> {
        if self.run.detail.guard && self.transaction == Some(Writes::Targets) {
            for target in self.run.detail.tables.targets() {
                self.db.pass_guard(target, &self.run.id, passing)?;
            }
        }
        Ok(())
    }

    /// Commits the open transaction together with its row in the log table.
    pub fn log(&mut self, kind: CheckpointKind, what: &str) -> Result<()> {
        self.progress.write(self.db, &self.run, kind)?;
        self.commit(what)?;
        self.submission.setbacks.unjournalled = Some(self.progress.event());
        Ok(())
    }

    /// Like [`Self::log`], and then tells the journal.
    pub fn checkpoint(&mut self, kind: CheckpointKind) -> Result<()> {
        let what = if kind == CheckpointKind::Interval { "checkpoint" } else { &kind.to_string() };
        self.log(kind, what)?;
        self.checkpointed = Instant::now();
        self.submission
            .setbacks
            .unjournalled
            .take()
            .map_or(Ok(()), |event| self.submission.journal.append(event))
    }

    /// Whether a checkpoint is wanted now. `reached` is the record just done, if any was.
    pub fn checkpoint_due(&self, reached: Option<u64>) -> bool {
        let rows = reached.zip(self.plan.checkpoint_rows);
        self.submission.context.control.take_checkpoint_request()
            || self.submission.context.control.proceed().is_err()
            || self.checkpointed.elapsed() >= self.plan.checkpoint_time
            || rows.is_some_and(|(record, rows)| record.is_multiple_of(rows))
    }

    /// Keeps rejects of the open transaction, to show them should it be rolled back.
    pub fn remember<'r>(&mut self, rejects: impl Iterator<Item = &'r Reject>) {
        let (most, size) = KEPT_REJECTS;
        let kept = &mut self.submission.setbacks.rejects;
        let shortened = rejects.take(most - kept.len()).map(|reject| Reject {
            record: abridged(&reject.record, size),
            message: abridged(&reject.message, size),
            ..reject.clone()
        });
        kept.extend(shortened);
    }

    pub fn check_error_limit(&self) -> Result<()> {
        match self.plan.error_limit {
            Some(limit) if self.progress.counts.rejected > limit => {
                let (limit, first) = (counted(limit, "rejected record"), self.first_reject());
                Err(Fault::new(
                    Cause::ErrorLimit,
                    format!("past the error_limit of {limit}{first}"),
                ))
            }
            _ => Ok(()),
        }
    }

    /// An example for the end of a message.
    pub fn first_reject(&self) -> String {
        self.submission
            .setbacks
            .rejects
            .first()
            .map(|reject| format!("; {reject}"))
            .unwrap_or_default()
    }
}

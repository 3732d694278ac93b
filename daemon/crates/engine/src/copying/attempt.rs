//! What the lanes of one attempt at a copy share: its run, and its journal.

use crate::crash;
use crate::submission::{Context, Submission};
use longshore_copy::design::Target;
use longshore_database::ledger::{RunRow, rejects};
use longshore_database::{Database, TableName};
use longshore_job::{CopyStep, Limit};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{Counts, Event, Phase, Reject};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How many rejects are kept at hand, for a run that pauses with them rolled back.
const KEPT_REJECTS: usize = 1000;

pub struct Attempt<'a, 's> {
    pub context: Context<'s>,
    pub copy: &'a CopyStep,
    pub target: &'a Target,
    pub run: RunRow,
    submission: Mutex<&'a mut Submission<'s>>,
}

impl<'a, 's> Attempt<'a, 's> {
    pub fn new(
        submission: &'a mut Submission<'s>,
        copy: &'a CopyStep,
        target: &'a Target,
        run: RunRow,
    ) -> Self {
        Self { context: submission.context, copy, target, run, submission: Mutex::new(submission) }
    }

    pub fn submission(&self) -> MutexGuard<'_, &'a mut Submission<'s>> {
        self.submission.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn journal(&self, event: Event) -> Result<()> {
        self.submission().journal.append(event)
    }

    pub fn enter(&self, phase: Phase) -> Result<()> {
        let mut live = self.context.control.live();
        (live.phase, live.done, live.total) = (phase, 0, 0);
        drop(live);
        self.journal(Event::Phase { phase })
    }

    /// Commits, if this attempt is still the run's latest. Lanes wait for each other only here.
    pub fn commit(&self, db: &mut dyn Database, what: &str) -> Result<()> {
        self.run.fence(db)?;
        let phase = self.context.control.live().phase;
        crash::around(format_args!("{phase}:commit:{what}"), || db.commit())
    }

    pub fn errors(&self) -> &TableName {
        &self.run.detail.tables.sets[0].et
    }

    pub fn reject(&self, db: &mut dyn Database, found: &[Reject]) -> Result<()> {
        if found.is_empty() {
            return Ok(());
        }
        rejects::write(db, self.errors(), &self.run.id, found.iter().map(|reject| (reject, None)))
    }

    /// Keeps rejects of the open transaction, to show them should it be rolled back.
    pub fn remember(&self, found: &[Reject]) {
        let kept = &mut self.submission().setbacks.rejects;
        let room = KEPT_REJECTS.saturating_sub(kept.len());
        kept.extend(
            found
                .iter()
                .take(room)
                .map(|it| Reject { table: self.errors().to_string(), ..it.clone() }),
        );
    }

    /// A share is only known once `is_all_read`.
    pub fn check_error_limit(&self, counts: Counts, is_all_read: bool) -> Result<()> {
        match self.copy.plan.error_limit {
            Some(Limit::Percent(_)) if !is_all_read => Ok(()),
            Some(limit) if !limit.allows(counts.rejected, counts.read) => {
                let (job, why) =
                    (self.run.job.shell_word(), format!("past the error_limit of {limit}"));
                Err(Fault::new(Cause::ErrorLimit, why).advise(format!(
                    "`longshore rejects {job}` shows the rows. Correct them or raise --error-limit, and run the copy again."
                )))
            }
            _ => Ok(()),
        }
    }
}

//! The stream operator's acquisition: from the source straight to the targets, a pack at a time.

use super::checkpointer::Checkpointer;
use super::followed_folder;
use crate::attempt::lane::{Attempt, Writes};
use crate::attempt::{refusals, sequences};
use crate::reading::batch::Batch;
use crate::reading::reader::Reader;
use longshore_database::apply::{Applier, Layout, Outcome, Selection};
use longshore_database::{Extent, rejects};
use longshore_model::control::POLL;
use longshore_model::fault::Result;
use longshore_model::state::CheckpointKind;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub fn stream(attempt: &mut Attempt, layout: &Arc<Layout>, reader: &mut Reader) -> Result<()> {
    while attempt.plan.follows() && reader.is_listed {
        pour(attempt, layout, reader, CheckpointKind::Interval)?;
        reader.finish(&attempt.progress.cursor, attempt.submission.context.control)?;
        *reader = followed_folder::next_reader(attempt, layout)?;
    }
    pour(attempt, layout, reader, CheckpointKind::EndOfData)
}

/// Applies all that the reader has, and then takes a checkpoint of the kind `last`.
fn pour(
    attempt: &mut Attempt,
    layout: &Layout,
    reader: &Reader,
    last: CheckpointKind,
) -> Result<()> {
    let settings = &attempt.plan.stream;
    let latency = Duration::from_millis(settings.latency_ms);
    let mut checkpointer = Checkpointer::new(attempt, layout, reader, Writes::Targets);
    let applier = Applier::new(layout, attempt.submission.context.connector.rollbacks.clone());
    let mut pourer = Pourer { layout, applier, has_scratch: false };
    if !settings.robust {
        forget_unlogged_rejects(attempt)?;
    }
    // When the oldest record of the open pack was read.
    let mut oldest = None::<Instant>;
    loop {
        let halted = attempt.submission.context.control.proceed();
        let wait = oldest.map_or(POLL, |oldest| latency.saturating_sub(oldest.elapsed()).min(POLL));
        let mut reached = None;
        if let Some(mut batch) = checkpointer.next(attempt, wait)? {
            pourer.apply(attempt, &mut batch)?;
            attempt.show(batch.progress.0, batch.progress.1);
            if batch.last {
                return checkpointer.checkpoint_as(attempt, last);
            }
            oldest.get_or_insert(batch.born);
            reached = (batch.read > 0).then_some(attempt.progress.counts.read);
        }
        let full = reached.is_some_and(|record| record.is_multiple_of(settings.pack.get()));
        if attempt.checkpoint_due(reached) {
            checkpointer.checkpoint(attempt)?;
        } else if full || oldest.is_some_and(|oldest| oldest.elapsed() >= latency) {
            // A pack that breaks a deferred constraint is read again, and those before it must not be.
            if settings.robust || layout.defers() {
                checkpointer.log_pack(attempt)?;
            } else {
                attempt.commit("pack")?;
            }
        }
        oldest = oldest.filter(|_| attempt.in_transaction());
        halted?;
    }
}

/// Takes batches to the targets, by way of a scratch table where they cannot go straight in.
struct Pourer<'a> {
    layout: &'a Layout,
    applier: Applier<'a>,
    /// The scratch table has this layout's columns.
    has_scratch: bool,
}

impl Pourer<'_> {
    fn apply(&mut self, attempt: &mut Attempt, batch: &mut Batch) -> Result<()> {
        let Some(first) = batch.first_row else { return Ok(()) };
        let range = Selection::range(first, attempt.progress.counts.read);
        let (layout, db) = (self.layout, &mut *attempt.db);
        let defers = self.applier.defer(db, &range);
        let mut outcome = match defers || batch.lacks_fields {
            true => Outcome::new(layout),
            false => self.applier.copy_directly(db, &mut batch.rows, &range)?,
        };
        let mut scratch = layout.dialect.scratch_table();
        if !batch.rows.is_empty() {
            if !std::mem::replace(&mut self.has_scratch, true) {
                // An earlier step may have left one with other columns.
                db.script(&format!("DROP TABLE IF EXISTS {}", scratch.sql()))?;
            }
            // Records stay there until their constraints are checked, so that they can be blamed.
            let (work, first) = match attempt.unchecked.take() {
                Some((work, earlier)) => (work, earlier.first),
                None => {
                    (db.scratch(&layout.work_definition(), &layout.targets[0].name.schema)?, first)
                }
            };
            scratch = work;
            db.copy(&scratch, &layout.work_columns(), &batch.rows, Extent::Whole)?;
            outcome.add(self.applier.apply(db, &vec![&scratch; layout.targets.len()], &range)?);
            attempt.unchecked =
                defers.then(|| (scratch.clone(), Selection::range(first, range.last)));
        }
        refusals::record(attempt, layout, &scratch, &outcome)?;
        attempt.run.applied = attempt.run.applied.max(range.last);
        sequences::advance(attempt, layout, false)
    }
}

/// The packs past the checkpoint are sent again, and would be rejected a second time.
fn forget_unlogged_rejects(attempt: &mut Attempt) -> Result<()> {
    if attempt.run.applied > attempt.progress.counts.read {
        attempt.begin(Writes::OwnTables)?;
        for table in attempt.run.detail.tables.error_tables() {
            rejects::forget(attempt.db, table, &attempt.run.id, attempt.progress.counts.read)?;
        }
        attempt.commit("forget")?;
    }
    Ok(())
}

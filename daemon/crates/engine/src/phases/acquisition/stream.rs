//! The stream operator's acquisition: from the source straight to the targets, a pack at a time.

use super::checkpointer::Checkpointer;
use super::followed_folder;
use crate::attempt::lane::{Lane, Writes};
use crate::attempt::{refusals, sequences};
use crate::reading::batch::Batch;
use crate::reading::reader::Reader;
use longshore_database::Extent;
use longshore_database::apply::{Applier, Layout, Outcome, Selection};
use longshore_database::ledger::rejects;
use longshore_model::control::POLL;
use longshore_model::fault::Result;
use longshore_model::state::CheckpointKind;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub fn stream(lane: &mut Lane, layout: &Arc<Layout>, reader: &mut Reader) -> Result<()> {
    while lane.plan.follows() && reader.is_listed {
        pour(lane, layout, reader, CheckpointKind::Interval)?;
        reader.finish(&lane.progress.cursor, lane.context.control)?;
        *reader = followed_folder::next_reader(lane, layout)?;
    }
    pour(lane, layout, reader, CheckpointKind::EndOfData)
}

/// Applies all that the reader has, and then takes a checkpoint of the kind `last`.
pub fn pour(lane: &mut Lane, layout: &Layout, reader: &Reader, last: CheckpointKind) -> Result<()> {
    let settings = &lane.plan.stream;
    let latency = Duration::from_millis(settings.latency_ms);
    let mut checkpointer = Checkpointer::new(lane, layout, reader, Writes::Targets);
    let applier = Applier::new(layout, lane.context.connector.rollbacks.clone());
    let mut pourer = Pourer { layout, applier, has_scratch: false };
    if !settings.robust {
        forget_unlogged_rejects(lane)?;
    }
    // When the oldest record of the open pack was read.
    let mut oldest = None::<Instant>;
    loop {
        let halted = lane.context.control.proceed();
        let wait = oldest.map_or(POLL, |oldest| latency.saturating_sub(oldest.elapsed()).min(POLL));
        let mut reached = None;
        if let Some(mut batch) = checkpointer.next(lane, wait)? {
            pourer.apply(lane, &mut batch)?;
            lane.show(batch.progress.0, batch.progress.1);
            if batch.last {
                return checkpointer.checkpoint_as(lane, last);
            }
            oldest.get_or_insert(batch.born);
            reached = (batch.read > 0).then_some(lane.progress.record());
        }
        let full = reached.is_some_and(|record| record.is_multiple_of(settings.pack.get()));
        if lane.checkpoint_due(reached) {
            checkpointer.checkpoint(lane)?;
        } else if full || oldest.is_some_and(|oldest| oldest.elapsed() >= latency) {
            // A pack that breaks a deferred constraint is read again, and those before it must not be.
            if settings.robust || layout.defers() || checkpointer.owes_parts() {
                checkpointer.log_pack(lane)?;
            } else {
                lane.commit("pack")?;
            }
        }
        oldest = oldest.filter(|_| lane.in_transaction());
        halted?;
        lane.let_others_on()?;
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
    fn apply(&mut self, lane: &mut Lane, batch: &mut Batch) -> Result<()> {
        let Some(first) = batch.first_row else { return Ok(()) };
        let range = Selection::range(first, lane.progress.record());
        let (layout, db) = (self.layout, &mut *lane.db);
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
            let (work, first) = match lane.unchecked.take() {
                Some((work, earlier)) => (work, earlier.first),
                None => {
                    (db.scratch(&layout.work_definition(), &layout.targets[0].name.schema)?, first)
                }
            };
            scratch = work;
            db.copy(&scratch, &layout.work_columns(), &batch.rows, Extent::Whole)?;
            outcome.add(self.applier.apply(db, &vec![&scratch; layout.targets.len()], &range)?);
            lane.unchecked = defers.then(|| (scratch.clone(), Selection::range(first, range.last)));
        }
        refusals::record(lane, layout, &scratch, &outcome)?;
        lane.run.applied = lane.run.applied.max(range.last);
        sequences::advance(lane, layout, false)
    }
}

/// The packs past the checkpoint are sent again, and would be rejected a second time.
fn forget_unlogged_rejects(lane: &mut Lane) -> Result<()> {
    if lane.run.applied > lane.progress.counts.read {
        lane.begin(Writes::OwnTables)?;
        for table in lane.run.detail.tables.error_tables() {
            rejects::forget(lane.db, table, &lane.run.id, lane.progress.counts.read)?;
        }
        lane.commit("forget")?;
    }
    Ok(())
}

//! The acquisition phase: from the source to the work tables, or for a stream to the targets.

mod checkpointer;
mod followed_folder;
mod side_by_side;
mod stream;

use crate::attempt::lane::{Lane, Writes};
use crate::reading::reader::{LaneReader, Reader};
use checkpointer::Checkpointer;
use longshore_database::Extent;
use longshore_database::apply::Layout;
use longshore_job::Operator;
use longshore_model::control::POLL;
use longshore_model::fault::Result;
use longshore_model::state::{CheckpointKind, Phase};
use std::sync::Arc;

/// Reads the source to its end. Returns its reader if it had only one, which has yet to hear that the
/// records are applied.
pub fn acquire(
    lane: &mut Lane,
    layout: &Arc<Layout>,
    mut lanes: Vec<LaneReader>,
) -> Result<Option<Reader>> {
    lane.enter(Phase::Acquisition)?;
    if lanes.len() > 1 {
        return side_by_side::stream(lane, layout, lanes).map(|()| None);
    }
    let mut reader = lanes.remove(0).reader;
    match lane.plan.operator {
        Operator::Stream => stream::stream(lane, layout, &mut reader)?,
        Operator::Load | Operator::Update => stage(lane, layout, &reader)?,
    }
    Ok(Some(reader))
}

fn stage(lane: &mut Lane, layout: &Layout, reader: &Reader) -> Result<()> {
    let mut checkpointer = Checkpointer::new(lane, layout, reader, Writes::OwnTables);
    let work: Vec<_> = lane.run.detail.tables.work_tables().cloned().collect();
    let columns = layout.work_columns();
    loop {
        let halted = lane.context.control.proceed();
        let mut reached = None;
        if let Some(batch) = checkpointer.next(lane, POLL)? {
            for table in &work {
                lane.db.copy(table, &columns, &batch.rows, Extent::Whole)?;
            }
            if batch.last {
                work.iter().try_for_each(|table| lane.db.seal(table))?;
                return checkpointer.checkpoint_as(lane, CheckpointKind::EndOfData);
            }
            reached = (batch.read > 0).then_some(lane.progress.counts.read);
        }
        if lane.checkpoint_due(reached) {
            checkpointer.checkpoint(lane)?;
        }
        halted?;
    }
}

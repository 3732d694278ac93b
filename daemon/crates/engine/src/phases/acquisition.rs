//! The acquisition phase: from the source to the work tables, or for a stream to the targets.

mod checkpointer;
mod followed_folder;
mod stream;

use crate::attempt::lane::{Attempt, Writes};
use crate::reading::reader::Reader;
use checkpointer::Checkpointer;
use longshore_database::Extent;
use longshore_database::apply::Layout;
use longshore_job::Operator;
use longshore_model::control::POLL;
use longshore_model::fault::Result;
use longshore_model::state::{CheckpointKind, Phase};
use std::sync::Arc;

pub fn acquire(attempt: &mut Attempt, layout: &Arc<Layout>, reader: &mut Reader) -> Result<()> {
    attempt.enter(Phase::Acquisition)?;
    match attempt.plan.operator {
        Operator::Stream => stream::stream(attempt, layout, reader),
        Operator::Load | Operator::Update => stage(attempt, layout, reader),
    }
}

fn stage(attempt: &mut Attempt, layout: &Layout, reader: &Reader) -> Result<()> {
    let mut checkpointer = Checkpointer::new(attempt, layout, reader, Writes::OwnTables);
    let work: Vec<_> = attempt.run.detail.tables.work_tables().cloned().collect();
    let columns = layout.work_columns();
    loop {
        let halted = attempt.submission.context.control.proceed();
        let mut reached = None;
        if let Some(batch) = checkpointer.next(attempt, POLL)? {
            for table in &work {
                attempt.db.copy(table, &columns, &batch.rows, Extent::Whole)?;
            }
            if batch.last {
                work.iter().try_for_each(|table| attempt.db.seal(table))?;
                return checkpointer.checkpoint_as(attempt, CheckpointKind::EndOfData);
            }
            reached = (batch.read > 0).then_some(attempt.progress.counts.read);
        }
        if attempt.checkpoint_due(reached) {
            checkpointer.checkpoint(attempt)?;
        }
        halted?;
    }
}

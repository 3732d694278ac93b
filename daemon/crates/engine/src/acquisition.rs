//! The acquisition phase: from the source to the work tables.

use super::attempt::{Attempt, Writes};
use super::intake::Intake;
use super::reader::Reader;
use longshore_database::Extent;
use longshore_database::apply::Layout;
use longshore_model::control::POLL;
use longshore_model::fault::Result;
use longshore_model::state::{CheckpointKind, Phase};

pub fn acquire(attempt: &mut Attempt, layout: &Layout, reader: &Reader) -> Result<()> {
    attempt.enter(Phase::Acquisition)?;
    let mut intake = Intake::new(attempt, layout, reader, Writes::OwnTables);
    let work: Vec<_> = attempt.run.detail.tables.work_tables().cloned().collect();
    let columns = layout.work_columns();
    loop {
        let halted = attempt.job.control.proceed();
        let mut reached = None;
        if let Some(batch) = intake.next(attempt, POLL)? {
            for table in &work {
                attempt.db.copy(table, &columns, &batch.rows, Extent::Whole)?;
            }
            if batch.last {
                work.iter().try_for_each(|table| attempt.db.seal(table))?;
                return intake.checkpoint_as(attempt, CheckpointKind::EndOfData);
            }
            reached = (batch.read > 0).then_some(attempt.progress.counts.read);
        }
        if attempt.checkpoint_due(reached) {
            intake.checkpoint(attempt)?;
        }
        halted?;
    }
}

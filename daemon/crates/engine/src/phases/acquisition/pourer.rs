//! Taking batches to the targets, by way of a scratch table where they cannot go straight in.

use super::sink::Sink;
use crate::attempt::lane::Lane;
use crate::attempt::{refusals, sequences};
use crate::reading::batch::Batch;
use longshore_database::apply::{Applier, Layout, Outcome, Selection};
use longshore_database::{Database, Extent, Rows};
use longshore_model::fault::Result;

pub struct Pourer<'a> {
    layout: &'a Layout,
    applier: Applier<'a>,
    /// No scratch table has other columns than this layout's.
    is_clear: bool,
}

/// Some rows of one batch.
pub struct Portion<'r> {
    pub rows: &'r mut Rows,
    /// Their records lie within this.
    pub range: Selection,
    pub lacks_fields: bool,
}

impl<'r> Portion<'r> {
    /// `None` if the batch has no rows. Its last record is the record `last`.
    pub fn of(batch: &'r mut Batch, last: u64) -> Option<Self> {
        let range = Selection::range(batch.first_row?, last);
        Some(Self { rows: &mut batch.rows, range, lacks_fields: batch.lacks_fields })
    }
}

impl<'a> Pourer<'a> {
    pub fn new(lane: &Lane, layout: &'a Layout) -> Self {
        let applier = Applier::new(layout, lane.context.connector.rollbacks.clone());
        Self { layout, applier, is_clear: false }
    }

    /// Drops the scratch table that an earlier step may have left on a connection.
    pub fn clear(&mut self, db: &mut dyn Database) -> Result<()> {
        if std::mem::replace(&mut self.is_clear, true) {
            return Ok(());
        }
        let dialect = self.layout.dialect;
        db.script(&dialect.drop_scratch(&dialect.scratch_table()))
    }

    /// Applies the rows, counts what becomes of them, and writes down those that are refused.
    pub fn pour(&mut self, lane: &mut Lane, portion: Portion) -> Result<Outcome> {
        let Portion { rows, range, lacks_fields } = portion;
        let (layout, db) = (self.layout, &mut *lane.db);
        let defers = self.applier.defer(db, &range);
        let mut outcome = match defers || lacks_fields || rows.is_empty() {
            true => Outcome::new(layout),
            false => self.applier.copy_directly(db, rows, &range)?,
        };
        let mut scratch = layout.dialect.scratch_table();
        if !rows.is_empty() {
            self.clear(db)?;
            // Records stay there until their constraints are checked, so that they can be blamed.
            let (work, first) = match lane.unchecked.take() {
                Some((work, earlier)) => (work, earlier.first),
                None => {
                    let schema = &lane.run.ledger.schema;
                    (db.scratch(&layout.work_definition(), schema)?, range.first)
                }
            };
            scratch = work;
            db.copy(&scratch, &layout.work_columns(), rows, Extent::Whole)?;
            outcome.add(self.applier.apply(db, &vec![&scratch; layout.targets.len()], &range)?);
            lane.unchecked = defers.then(|| (scratch.clone(), Selection::range(first, range.last)));
        }
        refusals::record(lane, layout, &scratch, &outcome).map(|()| outcome)
    }
}

/// A stream's rows count as applied with the next commit.
impl Sink for Pourer<'_> {
    fn take(&mut self, lane: &mut Lane, batch: &mut Batch) -> Result<()> {
        let last = lane.progress.record();
        lane.progress.counts.inserted += batch.placed;
        if let Some(portion) = Portion::of(batch, last) {
            self.pour(lane, portion)?;
            lane.run.applied = lane.run.applied.max(last);
            sequences::advance(lane, self.layout, false)?;
        }
        lane.show(batch.progress.0, batch.progress.1);
        Ok(())
    }
}

//! Sending those rows of a batch ahead by the bulk path whose order cannot matter.

use super::stager::Stager;
use crate::reading::batch::Batch;
use longshore_database::apply::{BulkColumns, Layout, Sieve, try_set};
use longshore_database::{Database, Rows, TableName};
use longshore_model::fault::Result;

/// After refusals in a row, at most this many batches go by without a try.
const LONGEST_PAUSE: u32 = 16;

/// Where such rows go.
pub enum Bypass {
    /// The target, or its successor.
    Table(TableName, BulkColumns),
    Work(Stager),
}

/// Finds them. It must see the batches in source order.
pub struct Sorter<'a> {
    layout: &'a Layout,
    /// With none, the order of no row matters.
    sieve: Option<Sieve>,
    /// How many batches in a row were refused, and how many are yet to go by.
    refusals: u32,
    pause: u32,
}

/// A batch's rows that have to wait, and what has become of the others.
pub struct Split {
    held: Option<Rows>,
    fate: Fate,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    ToBeSent,
    Kept,
    Placed,
    Refused,
}

impl Bypass {
    pub fn copy(&self, db: &mut dyn Database, batch: &Batch, split: &mut Split) -> Result<()> {
        if split.fate == Fate::ToBeSent && !batch.rows.is_empty() {
            split.fate = self.send(db, &batch.rows)?;
        }
        Ok(())
    }

    /// Sends a leg's rows. Shards get all of its batches at once, since each use of the bulk path is begun
    /// and ended on every one.
    pub fn copy_leg(
        &self,
        db: &mut dyn Database,
        layout: &Layout,
        leg: &mut [(Batch, Split)],
    ) -> Result<()> {
        let at_once = if layout.targets[0].distant_shards().is_some() { leg.len() } else { 1 };
        for batches in leg.chunks_mut(at_once.max(1)) {
            batches.iter_mut().try_for_each(|(batch, _)| batch.check_with(db, layout))?;
            let is_due =
                |it: &&mut (Batch, Split)| it.1.fate == Fate::ToBeSent && !it.0.rows.is_empty();
            let mut due: Vec<_> = batches.iter_mut().filter(is_due).collect();
            let fate = match &due[..] {
                [] => continue,
                [(only, _)] => self.send(db, &only.rows)?,
                several => {
                    let size = several.iter().map(|it| it.0.rows.size()).sum();
                    let mut all = Rows::new(layout.dialect.encoding(), size);
                    several.iter().for_each(|it| all.extend(&it.0.rows));
                    self.send(db, &all)?
                }
            };
            due.iter_mut().for_each(|it| it.1.fate = fate);
        }
        Ok(())
    }

    /// If the table refuses one row, it takes none.
    fn send(&self, db: &mut dyn Database, rows: &Rows) -> Result<Fate> {
        let is_placed = match self {
            Self::Table(table, columns) => {
                try_set(db, |db| columns.copy(db, table, rows))?.is_some()
            }
            Self::Work(stager) => stager.copy(db, rows).map(|()| true)?,
        };
        Ok(if is_placed { Fate::Placed } else { Fate::Refused })
    }
}

impl Split {
    /// Says that what was sent has been rolled back.
    pub fn take_back(&mut self) {
        self.fate = Fate::Kept;
    }
}

impl<'a> Sorter<'a> {
    pub fn new(layout: &'a Layout, sieve: Option<Sieve>) -> Self {
        Self { layout, sieve, refusals: 0, pause: 0 }
    }

    pub fn sieve(&mut self) -> Option<&mut Sieve> {
        self.sieve.as_mut()
    }

    /// Leaves in the batch the rows that may go ahead.
    pub fn split(&mut self, batch: &mut Batch) -> Split {
        let held = self.sieve.as_mut().map(|sieve| sieve.sift(self.layout, &mut batch.rows));
        // Only a work table can say that a field is absent.
        let is_kept = held.is_some() && (batch.lacks_fields || self.pause > 0);
        self.pause = self.pause.saturating_sub(1);
        Split { held, fate: if is_kept { Fate::Kept } else { Fate::ToBeSent } }
    }

    /// Leaves in the batch the rows that have not been placed. Those that might have been come first,
    /// which changes nothing, since no earlier record bears on them.
    pub fn rejoin(&mut self, batch: &mut Batch, Split { held, fate }: Split) {
        match fate {
            Fate::Placed => (batch.placed, self.refusals) = (batch.rows.take().len() as u64, 0),
            Fate::Refused => {
                self.pause = self.refusals.saturating_pow(2).min(LONGEST_PAUSE);
                self.refusals = self.refusals.saturating_add(1);
            }
            Fate::ToBeSent | Fate::Kept => {}
        }
        held.iter().for_each(|held| batch.rows.extend(held));
    }
}

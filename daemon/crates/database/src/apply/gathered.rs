//! Sending several batches' rows by one use of the bulk path, into a table that has shards. Each use is
//! begun and ended on every shard, which for one batch costs a third as much as its rows.

use super::bulk_columns::BulkColumns;
use super::sets::try_set;
use super::strategy::Strategy;
use crate::rules::Layout;
use crate::{Database, Rows};
use longshore_model::fault::Result;

/// After refusals in a row, at most this many chances go by without a try.
const LONGEST_PAUSE: u32 = 64;

pub struct Gathered<'a> {
    layout: &'a Layout,
    columns: BulkColumns,
    /// How long the next pause is, and what is left of this one.
    pauses: (u32, u32),
}

impl<'a> Gathered<'a> {
    /// `None` if it would gain nothing, or the job does more than insert its fields.
    pub fn of(layout: &'a Layout) -> Option<Self> {
        layout.targets[0].distant_shards().filter(|_| !layout.defers())?;
        Some(Self { layout, columns: Strategy::choose(layout).direct?.columns, pauses: (4, 0) })
    }

    /// Whether to gather batches now. Each call is one chance.
    pub fn is_due(&mut self) -> bool {
        let is_due = self.pauses.1 == 0;
        self.pauses.1 = self.pauses.1.saturating_sub(1);
        is_due
    }

    /// Inserts all the rows and takes them out. If the table refuses one, they are all left.
    pub fn insert(&mut self, db: &mut dyn Database, batches: &mut [&mut Rows]) -> Result<()> {
        let (table, size) =
            (&self.layout.targets[0].name, batches.iter().map(|it| it.size()).sum());
        let mut all = Rows::new(self.layout.dialect.encoding(), size);
        batches.iter().for_each(|rows| all.extend(rows));
        let copied = try_set(db, |db| self.columns.copy(db, table, &all));
        match copied.map_err(|fault| fault.within(table))? {
            Some(()) => batches.iter_mut().for_each(|rows| rows.retain(|_| false)),
            None => self.pauses = (LONGEST_PAUSE.min(4 * self.pauses.0), self.pauses.0),
        }
        Ok(())
    }
}

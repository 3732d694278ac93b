//! Staging: from the source to the work tables and, on the swap route, to the successor.

use super::bypass::{Bypass, Sorter};
use super::checkpointer::Checkpointer;
use super::relay::Relay;
use super::sink::Sink;
use super::stager::Stager;
use crate::attempt::lane::{Lane, Writes};
use crate::reading::batch::Batch;
use crate::reading::reader::Reader;
use crate::route::Size;
use longshore_database::Database;
use longshore_database::apply::{KeyOrder, Layout, Unordered};
use longshore_model::control::POLL;
use longshore_model::fault::{Fault, Result};
use longshore_model::state::CheckpointKind;

/// A successor's sieve has a byte for this many of the input's, within these bounds.
const SIEVE: (u64, u64, u64) = (32, 64 << 10, 32 << 20);

/// Puts the rows that it can into the successor first.
struct Sifting<'a> {
    sorter: Sorter<'a>,
    bypass: Bypass,
    rest: Stager,
    /// The table has no key, so only the order of its rows tells where each came in the source.
    keeps_order: bool,
    /// Set until the successor gets its first rows, if they are to lie in the order of their key.
    key_order: Option<KeyOrder<'a>>,
}

pub fn stage(
    lane: &mut Lane,
    layout: &Layout,
    reader: &Reader,
    size: Option<Size>,
    others: &mut [Box<dyn Database>],
) -> Result<()> {
    let mut stager = Stager::new(lane, layout);
    let (sorter, bypass) = match lane.run.detail.tables.successor.clone() {
        None if others.is_empty() => return fill(lane, layout, reader, &mut stager),
        None => (Sorter::new(layout, None), Bypass::Work(stager.clone())),
        Some(successor) => {
            let (unordered, (share, least, most)) =
                (Unordered::of(layout).map_err(Fault::job)?, SIEVE);
            let bytes = (size.map_or(0, Size::bytes) / share).clamp(least, most);
            let mut sieve = unordered.sieve(bytes as usize);
            if lane.progress.accepted > 0 {
                sieve.follow(lane.db, layout, (&successor, &stager.work[0]))?;
            }
            (Sorter::new(layout, Some(sieve)), Bypass::Table(successor, unordered.columns))
        }
    };
    if others.is_empty() {
        let keeps_order = layout.targets[0].uniques.is_empty();
        let key_order = KeyOrder::of(layout).filter(|_| lane.progress.placed == 0);
        let mut sifting = Sifting { sorter, bypass, rest: stager, keeps_order, key_order };
        return fill(lane, layout, reader, &mut sifting);
    }
    Relay { layout, reader, sorter, bypass, writes: Writes::OwnTables }.run(
        lane,
        others,
        &mut stager,
    )
}

/// Gives all that the reader has to the sink, on the lane's own connection.
pub fn fill(lane: &mut Lane, layout: &Layout, reader: &Reader, sink: &mut impl Sink) -> Result<()> {
    let mut checkpointer = Checkpointer::new(lane, layout, reader, Writes::OwnTables);
    loop {
        let halted = lane.context.control.proceed();
        let mut reached = None;
        if let Some(mut batch) = checkpointer.next(lane, POLL)? {
            sink.take(lane, &mut batch)?;
            if batch.last {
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

impl Sink for Sifting<'_> {
    fn take(&mut self, lane: &mut Lane, batch: &mut Batch) -> Result<()> {
        let has_held_any = lane.progress.placed + batch.accepted() < lane.progress.accepted;
        if self.keeps_order && has_held_any {
            return self.rest.take(lane, batch);
        }
        if let (Some(order), Bypass::Table(successor, _)) =
            (self.key_order.take_if(|_| !batch.rows.is_empty()), &self.bypass)
            && order.is_scattered(&batch.rows)
        {
            lane.db.expect_scattered_rows(&lane.run.detail.tables.sets[0].target, successor)?;
        }
        let mut split = self.sorter.split(batch);
        self.bypass.copy(lane.db, batch, &mut split)?;
        self.sorter.rejoin(batch, split);
        self.rest.take(lane, batch)
    }
}

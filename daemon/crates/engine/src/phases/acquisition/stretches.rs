//! Gathering batches whose keys are scattered, so that their rows can be inserted in the key's order.

use crate::attempt::lane::{Lane, Writes};
use crate::reading::batch::Batch;
use crate::reading::reader::Reader;
use longshore_database::apply::{KeyOrder, Layout};
use longshore_model::control::POLL;
use longshore_model::fault::{Fault, Result};
use std::time::{Duration, Instant};

/// The most bytes in a stretch, and the most batches.
const MOST: (usize, usize) = (28 << 20, 256);

/// The longest that a stretch waits to be filled.
const LINGER: Duration = Duration::from_secs(2);

pub struct Stretches<'a> {
    layout: &'a Layout,
    reader: &'a Reader,
    order: Option<KeyOrder<'a>>,
    linger: Duration,
    /// The reader's, which came after the latest stretch.
    fault: Option<Fault>,
}

impl<'a> Stretches<'a> {
    /// Unless it `may_gather`, each stretch is one batch.
    pub fn new(lane: &Lane, layout: &'a Layout, reader: &'a Reader, may_gather: bool) -> Self {
        let has_clock = lane.context.site.lockstep.is_none();
        let order = KeyOrder::of(layout).filter(|_| may_gather && has_clock);
        Self { layout, reader, order, linger: LINGER.min(lane.plan.checkpoint_time), fault: None }
    }

    /// Empty if no batch comes within `wait`. An error is the reader's.
    pub fn next(&mut self, wait: Duration) -> Result<Vec<Batch>> {
        self.fault.take().map_or(Ok(()), Err)?;
        let mut stretch = Vec::from_iter(self.reader.next(wait)?);
        let is_scattered =
            |order: &&KeyOrder| stretch.iter().any(|it| order.is_scattered(&it.rows));
        let Some(order) = self.order.as_ref().filter(is_scattered) else { return Ok(stretch) };
        let (start, mut goes_on) = (Instant::now(), !stretch[0].last && fits(order, &stretch[0]));
        while goes_on
            && stretch.iter().map(Batch::size).sum::<usize>() < MOST.0
            && stretch.len() < MOST.1
            && start.elapsed() < self.linger
        {
            match self.reader.next(POLL) {
                Ok(Some(batch)) => {
                    goes_on = !batch.last && fits(order, &batch);
                    stretch.push(batch);
                }
                Ok(None) => {}
                Err(fault) => (goes_on, self.fault) = (false, Some(fault)),
            }
        }
        Ok(stretch)
    }

    /// Inserts rows of a stretch ahead of their batches. All of those have to be taken before the
    /// transaction commits.
    pub fn place(&self, lane: &mut Lane, stretch: &mut [Batch]) -> Result<()> {
        let (Some(order), [_, .., last]) = (&self.order, &*stretch) else { return Ok(()) };
        let count = stretch.len() - usize::from(!fits(order, last));
        let (stretch, mut given) = (&mut stretch[..count], Vec::new());
        lane.begin(Writes::Targets)?;
        for batch in &mut *stretch {
            batch.check_with(lane.db, self.layout)?;
            given.push(batch.rows.len());
        }
        order
            .insert(lane.db, &mut stretch.iter_mut().map(|it| &mut it.rows).collect::<Vec<_>>())?;
        for (batch, given) in stretch.iter_mut().zip(given) {
            batch.placed += (given - batch.rows.len()) as u64;
        }
        Ok(())
    }
}

/// One that does not ends its stretch, since no later row may pass it.
fn fits(order: &KeyOrder, batch: &Batch) -> bool {
    !batch.lacks_fields && order.has_all_keys(&batch.rows)
}

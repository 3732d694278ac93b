//! Gathering batches whose rows are better inserted together: in the key's order if the keys are scattered,
//! or all at once if the table has shards.

use crate::attempt::lane::{Lane, Writes};
use crate::reading::batch::Batch;
use crate::reading::reader::Reader;
use longshore_database::apply::{Gathered, KeyOrder, Layout};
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
    whole: Option<Gathered<'a>>,
    linger: Duration,
    /// The reader's, which came after the latest stretch.
    fault: Option<Fault>,
}

impl<'a> Stretches<'a> {
    /// Unless it `may_gather`, each stretch is one batch.
    pub fn new(lane: &Lane, layout: &'a Layout, reader: &'a Reader, may_gather: bool) -> Self {
        let has_clock = lane.context.site.lockstep.is_none();
        let order = KeyOrder::of(layout).filter(|_| may_gather && has_clock);
        let whole = Gathered::of(layout).filter(|_| may_gather && has_clock);
        Self {
            layout,
            reader,
            order,
            whole,
            linger: LINGER.min(lane.plan.checkpoint_time),
            fault: None,
        }
    }

    /// Empty if no batch comes within `wait`. An error is the reader's.
    pub fn next(&mut self, wait: Duration) -> Result<Vec<Batch>> {
        self.fault.take().map_or(Ok(()), Err)?;
        let mut stretch = Vec::from_iter(self.reader.next(wait)?);
        let is_scattered =
            |order: &&KeyOrder| stretch.iter().any(|it| order.is_scattered(&it.rows));
        let pays = self.order.as_ref().filter(is_scattered).is_some()
            || (!stretch.is_empty() && self.whole.as_mut().is_some_and(Gathered::is_due));
        if !pays {
            return Ok(stretch);
        }
        let (start, mut goes_on) = (Instant::now(), !stretch[0].last && self.fits(&stretch[0]));
        while goes_on
            && stretch.iter().map(Batch::size).sum::<usize>() < MOST.0
            && stretch.len() < MOST.1
            && start.elapsed() < self.linger
        {
            match self.reader.next(POLL) {
                Ok(Some(batch)) => {
                    goes_on = !batch.last && self.fits(&batch);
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
    pub fn place(&mut self, lane: &mut Lane, stretch: &mut [Batch]) -> Result<()> {
        let [_, .., last] = &*stretch else { return Ok(()) };
        let count = stretch.len() - usize::from(!self.fits(last));
        let (stretch, mut given) = (&mut stretch[..count], Vec::new());
        lane.begin(Writes::Targets)?;
        for batch in &mut *stretch {
            batch.check_with(lane.db, self.layout)?;
            given.push(batch.rows.len());
        }
        let mut rows: Vec<_> = stretch.iter_mut().map(|it| &mut it.rows).collect();
        match (&self.order, &mut self.whole) {
            (Some(order), _) => order.insert(lane.db, &mut rows)?,
            (_, Some(whole)) => whole.insert(lane.db, &mut rows)?,
            (None, None) => {}
        }
        for (batch, given) in stretch.iter_mut().zip(given) {
            batch.placed += (given - batch.rows.len()) as u64;
        }
        Ok(())
    }

    /// One that does not ends its stretch, since no later row may pass it.
    fn fits(&self, batch: &Batch) -> bool {
        !batch.lacks_fields && self.order.iter().all(|order| order.has_all_keys(&batch.rows))
    }
}

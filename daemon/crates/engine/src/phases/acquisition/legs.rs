//! Cutting a source's batches into legs. A leg is what one connection of a relay takes in one transaction.

use super::bypass::{Sorter, Split};
use crate::reading::batch::Batch;
use crate::reading::batcher::boundary;
use crate::reading::reader::Reader;
use longshore_job::{Operator, Plan};
use longshore_model::control::POLL;
use longshore_model::fault::Fault;
use std::time::{Duration, Instant};

/// The bytes that all the legs in hand may take together, and the bounds for one of them.
const MEMORY: usize = 48 << 20;
const LEG: (usize, usize) = (1 << 20, 16 << 20);
/// Roughly what a batch takes beside its records.
const OVERHEAD: usize = 4 << 10;
/// The longest that a leg waits to be filled.
const LINGER: Duration = Duration::from_millis(250);

pub type Leg = Vec<(Batch, Split)>;

pub struct Legs<'a> {
    plan: &'a Plan,
    reader: &'a Reader,
    pub sorter: Sorter<'a>,
    /// How many legs can be uncommitted at a time.
    in_hand: usize,
    cut: usize,
    /// The number of the latest record.
    record: u64,
    /// Set once the reader has no more, with its fault if it had one.
    pub end: Option<Result<(), Fault>>,
}

impl<'a> Legs<'a> {
    /// The reader's first record follows the record `after`.
    pub fn new(
        plan: &'a Plan,
        reader: &'a Reader,
        sorter: Sorter<'a>,
        (connections, after): (usize, u64),
    ) -> Self {
        Self { plan, reader, sorter, in_hand: connections + 1, cut: 0, record: after, end: None }
    }

    /// `None` if no batch comes for a while.
    pub fn next(&mut self) -> Option<Leg> {
        let (plan, start) = (self.plan, Instant::now());
        let streams = plan.operator == Operator::Stream;
        let latency = streams.then(|| Duration::from_millis(plan.stream.latency_ms));
        let linger = latency.map_or(LINGER, |it| LINGER.min(it / (self.in_hand as u32 + 1)));
        let (mut leg, mut room) = (Leg::new(), (MEMORY / self.in_hand).clamp(LEG.0, LEG.1));
        while self.end.is_none() {
            match self.reader.next(POLL) {
                Err(fault) => self.end = Some(Err(fault)),
                Ok(None) => {}
                Ok(Some(mut batch)) => {
                    self.record += batch.read;
                    self.end = batch.last.then_some(Ok(()));
                    let is_due = batch.read > 0 && boundary(plan, self.record - 1) == self.record;
                    let size = batch.size() + OVERHEAD;
                    room = room.saturating_sub(size);
                    let split = self.sorter.split(&mut batch);
                    leg.push((batch, split));
                    if is_due || room < size / 2 {
                        break;
                    }
                }
            }
            if start.elapsed() >= linger.min(plan.checkpoint_time) {
                break;
            }
        }
        if leg.is_empty() {
            return None;
        }
        self.cut += 1;
        // A stream's committed keys are in its target's indexes, which then refuse them.
        if streams && self.cut.is_multiple_of(self.in_hand) {
            self.sorter.sieve().into_iter().for_each(|sieve| sieve.turn());
        }
        Some(leg)
    }
}

//! The thread that drives a job's access module, and turns what it yields into batches.

use super::batch::Batch;
use super::batcher::Batcher;
use super::converters::Converters;
use super::gauge::{Gauge, Stretch};
use super::messages::{Answer, Opened, Order, Start, closed, in_zip};
use super::pace::Pace;
use super::source::Source;
use super::tracker::checksum_in;
use crate::site::Site;
use longshore_database::ledger::delivery::{Content, Delivery};
use longshore_format::{Names, Part, Step};
use longshore_host::Feed;
use longshore_job::{Operator, Plan};
use longshore_model::control::{Control, POLL};
use longshore_model::fault::Result;
use longshore_plugin_api::{Settled, Traits};
use std::convert::identity;
use std::ops::ControlFlow::Continue;
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, TrySendError};
use std::time::Duration;

/// The longest that records wait for their batch to fill.
const LINGER: Duration = Duration::from_millis(250);

/// The thread's end of a [`Reader`](super::reader::Reader).
pub struct Link {
    pub site: Site,
    /// The job's.
    pub control: Control,
    pub closing: Control,
    pub plan: Plan,
    pub ordered: Receiver<Order>,
    pub answering: SyncSender<Result<Answer>>,
    /// Set in [lockstep](crate::Lockstep).
    pub has_turn: Option<Receiver<()>>,
}

impl Link {
    pub fn serve(&self, names: Names, start: Start) -> Result<()> {
        self.await_turn();
        let last_record = start.last_record;
        let mut source = Source::open(&self.site, &self.plan, names, start, &self.closing)?;
        let (mut first, mut ended, mut idle) = (None::<Part>, Vec::new(), false);
        let wait = if self.site.lockstep.is_some() { Duration::ZERO } else { POLL };
        while first.is_none() {
            self.obey(&mut source).and(self.control.proceed())?;
            match source.records.read(wait)? {
                Step::Part(part) => {
                    let part = first.insert(part.clone());
                    source.begin_part(part, &self.plan.format);
                }
                Step::PartEnds { name, fingerprint } => {
                    ended.push(self.end_part(&mut source, &name, fingerprint)?)
                }
                Step::End => break,
                Step::Idle if !std::mem::replace(&mut idle, true) => self.send(Answer::Idle)?,
                Step::Idle => self.note_idleness(),
                Step::Record(_) | Step::Row(_) | Step::MemberEnds => {}
            }
        }
        let (fields, heading) =
            (first.as_ref().map(|part| part.fields.clone()), source.records.heading());
        let later = source.records.cursor().for_more_parts();
        let glimpse = source.records.glimpse();
        let member =
            first.as_ref().filter(|_| source.records.is_in_zip()).map(|it| it.name.clone());
        self.send(Answer::Opened(Opened { member, fields, heading, later, glimpse }.into()))?;
        let Ok(Order::Convert { layout, after, sample }) = self.ordered.recv() else {
            return Ok(());
        };
        let mut batcher = Batcher::new(&self.plan, &layout, after, sample)?;
        batcher.end_at(last_record);
        ended.into_iter().for_each(|part| batcher.end_part(part));
        first.map_or(Ok(()), |part| batcher.begin_part(&part, source.records.heading()))?;
        let result = self.pump(&mut source, &mut batcher);
        if result.is_err() && batcher.holds_records() {
            // What came before the fault is good, and need not be read again.
            self.flush(&mut source, &mut batcher, false)?;
        }
        result?;
        drop(batcher);
        while let Ok(order) = self.ordered.recv() {
            match order {
                Order::Report => self.send(Answer::Done)?,
                Order::Close => break,
                order => carry_out(order, source.feed())?,
            }
        }
        Ok(())
    }

    /// How long records may wait for their batch to fill, and how long one read waits for the source.
    fn timing(&self) -> (Duration, Duration) {
        if self.site.lockstep.is_some() {
            return (Duration::MAX, Duration::ZERO);
        }
        let plan = &self.plan;
        let mut linger = LINGER.min(plan.checkpoint_time);
        if plan.operator == Operator::Stream {
            linger = linger.min(Duration::from_millis(plan.stream.latency_ms) / 2);
        }
        (linger, linger.clamp(Duration::from_millis(1), POLL))
    }

    fn pump(&self, source: &mut Source, batcher: &mut Batcher) -> Result<()> {
        let (plan, (linger, wait)) = (&self.plan, self.timing());
        let mut pace = plan.stream.records_per_second.map(|rate| Pace::new(rate.get()));
        let mut is_passing = false;
        loop {
            if batcher.last() == Some(batcher.record()) {
                return self.flush(source, batcher, true);
            }
            if let Some(early) = pace.as_mut().filter(|_| !is_passing).and_then(Pace::early) {
                if batcher.holds_records() && batcher.age() + early > linger {
                    self.flush(source, batcher, false)?;
                }
                self.obey(source)?;
                std::thread::sleep(early.min(wait));
                continue;
            }
            if pace.is_none() && source.add_pending(batcher, linger)? {
                self.flush(source, batcher, false)?;
                self.obey(source)?;
                self.share(source, batcher)?;
                continue;
            }
            let full = match source.records.read(wait)? {
                Step::Record(record) => {
                    is_passing = !source.tracker.admits(&record)?;
                    !is_passing && batcher.add(&record, linger)
                }
                Step::Row(row) => {
                    is_passing = !source.tracker.admits_row(&row)?;
                    !is_passing && batcher.add(&row, linger)
                }
                Step::Part(part) => {
                    let part = part.clone();
                    source.begin_part(&part, &plan.format);
                    let begun = batcher.begin_part(&part, source.records.heading());
                    begun.map_err(if source.records.is_in_zip() { in_zip } else { identity })?;
                    false
                }
                Step::PartEnds { name, fingerprint } => {
                    batcher.end_part(self.end_part(source, &name, fingerprint)?);
                    true
                }
                Step::MemberEnds => batcher.holds_records(),
                // What stops the job may also have ended a pipe's writer, so no end counts after it.
                Step::Idle => {
                    self.obey(source).and(self.control.proceed())?;
                    self.note_idleness();
                    batcher.holds_records()
                }
                Step::End => return self.flush(source, batcher, true),
            };
            // Records that trickle in never fill a batch, nor leave the source idle.
            let refilled = source.records.refilled();
            if full || (refilled && batcher.holds_records() && batcher.age() >= linger) {
                self.flush(source, batcher, false)?;
            }
            if full || refilled {
                self.obey(source)?;
            }
        }
    }

    /// Has other threads convert the part's next records, if that pays and for as long as it does.
    /// `batcher` has just been emptied.
    fn share(&self, source: &mut Source, batcher: &mut Batcher) -> Result<()> {
        let is_counted = batcher.is_sampling() || batcher.last().is_some();
        if self.site.lockstep.is_some() || is_counted || !source.tracker.can_skim() {
            return Ok(());
        }
        let Some(cores) = source.demand.spare_cores() else { return Ok(()) };
        let (linger, wait) = self.timing();
        std::thread::scope(|scope| {
            let Some(mut converters) = Converters::start(scope, batcher, cores.count) else {
                return Ok(());
            };
            let mut gather = || loop {
                let goes_on = converters.gather(source, linger, wait)?;
                self.forward(source, &mut converters)?;
                self.obey(source)?;
                if !goes_on || source.demand.has_passed() {
                    return Ok(());
                }
            };
            let gathered = gather();
            // What came before a fault is good, and need not be read again.
            batcher.go_to(converters.close(source));
            self.forward(source, &mut converters).and(gathered)
        })
    }

    fn forward(&self, source: &mut Source, converters: &mut Converters) -> Result<()> {
        while let Some(batch) = converters.next_batch()? {
            self.send_batch(source, batch)?;
        }
        Ok(())
    }

    fn end_part(
        &self,
        source: &mut Source,
        name: &str,
        fingerprint: Option<String>,
    ) -> Result<Delivery> {
        let sum = source.records.feed().sum();
        let mut part = source.tracker.end(name, fingerprint, sum)?;
        if part.content.hash.is_none() && !part.is_placeless() {
            // Without its hash, it is still known by its records and its fingerprint.
            _ = self.complete(&mut part, source.names.clone());
        }
        Ok(part)
    }

    /// Reads a part again for its hash, since it was resumed in its middle. If its fingerprint has a
    /// checksum of its bytes, that stands in for the hash.
    fn complete(&self, part: &mut Delivery, names: Names) -> Result<()> {
        let mut gauge = Gauge::open(&self.site, &self.plan, names, &self.closing)?;
        let (name, content) = (part.part.name.clone(), &mut part.content);
        let listing = gauge.feed.list()?;
        let Some(index) = listing.iter().position(|it| it.name == name) else { return Ok(()) };
        let stretch = Stretch { name: &name, is_first: index == 0, limit: u64::MAX };
        content.checksum = checksum_in(&content.fingerprint);
        let found = match content.tally {
            Some(_) if content.checksum.is_some() => Content::default(),
            Some(_) => gauge.bytes(stretch)?,
            None => gauge.measure(stretch, |_, _| Continue(()))?.content,
        };
        gauge.feed.choose([])?;
        if gauge.feed.settle(&name, &content.fingerprint)? == Settled::Same {
            (content.hash, content.tally) = (found.hash, content.tally.take().or(found.tally));
            part.part = listing[index].clone();
        }
        Ok(())
    }

    fn flush(&self, source: &mut Source, batcher: &mut Batcher, last: bool) -> Result<()> {
        // Asked before the batch is taken, so that a failure here loses no records.
        let keeps_state = last && self.plan.source.has(Traits::KEEPS_STATE) && !self.plan.follows();
        let state = keeps_state.then(|| source.feed().state()).transpose()?;
        let mut batch = batcher.take(source.records.cursor(), source.feed().progress(), last);
        (batch.underway, batch.state) = (source.tracker.current(), state);
        self.send_batch(source, batch)
    }

    /// Notes whether the engine was ready for it.
    fn send_batch(&self, source: &mut Source, batch: Batch) -> Result<()> {
        let (size, is_quick) = (batch.size(), batch.born.elapsed() < self.timing().0);
        let sent = self.answering.try_send(Ok(Answer::Batch(batch.into())));
        source.demand.note(size, is_quick, sent.is_ok());
        match sent {
            Ok(()) => self.await_turn(),
            Err(TrySendError::Full(answer)) => self.send(answer?)?,
            Err(TrySendError::Disconnected(_)) => return Err(closed()),
        }
        Ok(())
    }

    fn send(&self, answer: Answer) -> Result<()> {
        self.answering.send(Ok(answer)).map_err(|_| closed())?;
        self.await_turn();
        Ok(())
    }

    /// A reader that is to close has every turn.
    fn await_turn(&self) {
        _ = self.has_turn.as_ref().map(Receiver::recv);
    }

    fn note_idleness(&self) {
        self.site.lockstep.iter().for_each(|lockstep| (lockstep.when_idle)());
    }

    /// Carries out the orders that are waiting. Fails if the reader is to close.
    fn obey(&self, source: &mut Source) -> Result<()> {
        loop {
            match self.ordered.try_recv() {
                Ok(order) => carry_out(order, source.feed())?,
                Err(TryRecvError::Empty) => return Ok(()),
                Err(TryRecvError::Disconnected) => return Err(closed()),
            }
        }
    }
}

fn carry_out(order: Order, feed: &mut Feed) -> Result<()> {
    match order {
        Order::Commit { mark, applied } => feed.commit(&mark, applied),
        Order::Leave(name) => feed.leave(&name),
        Order::Free(rejects) => {
            drop(rejects);
            Ok(())
        }
        _ => Err(closed()),
    }
}

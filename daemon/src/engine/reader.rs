//! The thread that drives a job's access module, and turns what it yields into batches.

use super::batch::{Batch, Batcher};
use super::{Site, workspace};
use crate::control::{Control, Halt, POLL};
use crate::fault::{Cause, Fault, Result};
use crate::format::{Cursor, Heading, Names, Part, Records, Step};
use crate::host::{Feed, Fill, Mark, Settled};
use crate::job::{Operator, Plan};
use crate::target::apply::Layout;
use crate::target::ledger::Files;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender, TryRecvError};
use std::time::{Duration, Instant};

/// The longest that records wait for their batch to fill.
const LINGER: Duration = Duration::from_millis(250);
/// How long a module gets to close. One that hangs is left behind.
const CLOSING: Duration = Duration::from_secs(2);

/// Where reading starts.
#[derive(Default)]
pub struct Start {
    /// The parts that this run has read. They must not have changed.
    pub read: Files,
    /// The parts that earlier runs loaded. They are skipped unless they have changed.
    pub loaded: Files,
    pub cursor: Cursor,
    /// The records of the parts in `read` are applied.
    pub applied: bool,
    /// Only find out whether `loaded` leaves anything to read.
    pub only_look: bool,
    /// Nothing is loaded, so the source must be left as it is.
    pub preview: bool,
}

#[derive(Default)]
pub struct Opened {
    /// Those of the first part that has any.
    pub fields: Option<Vec<String>>,
    pub heading: Option<Heading>,
    /// With `only_look`: there is a part to read, if only an empty one.
    pub anything: bool,
    pub skipped: u64,
    /// A part that was loaded is there no more.
    pub absent: bool,
    /// The first part that was loaded with other content.
    pub changed: Option<String>,
}

enum Order {
    Convert {
        layout: Arc<Layout>,
        after: u64,
        sample: usize,
    },
    Commit {
        mark: Mark,
        applied: bool,
    },
    /// Answered once the orders before it are carried out.
    Report,
    Close,
}

enum Answer {
    /// The source has nothing yet, not even a header.
    Idle,
    Opened(Opened),
    Done,
    Batch(Box<Batch>),
}

pub struct Reader {
    orders: Sender<Order>,
    answers: Receiver<Result<Answer>>,
    closing: Control,
}

impl Reader {
    /// Opens the source, and has it read as far as the first header.
    pub fn start(
        site: &Site,
        plan: &Plan,
        names: Names,
        start: Start,
        control: &Control,
    ) -> Result<Self> {
        let ((orders, ordered), (answering, answers)) = (mpsc::channel(), mpsc::sync_channel(1));
        let (site, plan, closing) = (site.clone(), plan.clone(), Control::default());
        let link = Link {
            site,
            plan,
            ordered,
            answering,
            closing: closing.clone(),
            control: control.clone(),
        };
        let thread = std::thread::Builder::new().name("reader".into()).spawn(move || {
            if let Err(fault) = link.serve(names, &start) {
                _ = link.answering.send(Err(fault));
            }
        });
        thread.map_err(|error| Fault::new(Cause::SourceAway, format!("no thread: {error}")))?;
        Ok(Self { orders, answers, closing })
    }

    /// Compares the source with the files that were `loaded`, and reads none of its records.
    pub fn look(
        site: &Site,
        plan: &Plan,
        loaded: Files,
        preview: bool,
        control: &Control,
    ) -> Result<Opened> {
        let start = Start { loaded, only_look: true, preview, ..Start::default() };
        Self::start(site, plan, Names::default(), start, control)?.opened(control)
    }

    /// Waits for the first header. `None` if the source has been idle for `patience` instead.
    pub fn opened_within(&self, patience: Duration, control: &Control) -> Result<Option<Opened>> {
        let mut idle = None::<Instant>;
        while idle.is_none_or(|since| since.elapsed() < patience) {
            match self.answer(POLL)? {
                Some(Answer::Opened(opened)) => return Ok(Some(opened)),
                Some(Answer::Idle) => idle = Some(Instant::now()),
                _ => {}
            }
            control.proceed()?;
        }
        Ok(None)
    }

    /// Waits for the first header, however long that takes.
    pub fn opened(&self, control: &Control) -> Result<Opened> {
        loop {
            if let Some(opened) = self.opened_within(Duration::ZERO, control)? {
                return Ok(opened);
            }
            control.live().waiting = Some("the source has no data yet".into());
        }
    }

    /// Starts the batches, whose first record follows the record `after`. The first `sample` rows
    /// also come as text.
    pub fn convert(&self, layout: &Arc<Layout>, after: u64, sample: usize) {
        _ = self.orders.send(Order::Convert { layout: layout.clone(), after, sample });
    }

    /// The next batch, if one comes within `wait`.
    pub fn next(&self, wait: Duration) -> Result<Option<Batch>> {
        Ok(if let Some(Answer::Batch(batch)) = self.answer(wait)? { Some(*batch) } else { None })
    }

    /// Tells the module that a position is safe.
    pub fn commit(&self, cursor: &Cursor, applied: bool) {
        _ = self.orders.send(Order::Commit { mark: cursor.mark.clone(), applied });
    }

    /// Tells the module that all it yielded is applied, and waits while it acts on that.
    pub fn finish(&self, cursor: &Cursor, control: &Control) -> Result<()> {
        self.commit(cursor, true);
        _ = self.orders.send(Order::Report);
        while !matches!(self.answer(POLL)?, Some(Answer::Done)) {
            control.keep_waiting()?;
        }
        Ok(())
    }

    fn answer(&self, wait: Duration) -> Result<Option<Answer>> {
        match self.answers.recv_timeout(wait) {
            Ok(answer) => answer.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(closed()),
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        _ = self.orders.send(Order::Close);
        self.closing.halt(Halt::Stop);
        let start = Instant::now();
        while self.answers.recv_timeout(CLOSING.saturating_sub(start.elapsed())).is_ok() {}
    }
}

fn closed() -> Fault {
    Fault::new(Cause::Source, "the source's reader has stopped")
}

/// The thread's end of a [`Reader`].
struct Link {
    site: Site,
    /// The job's.
    control: Control,
    closing: Control,
    plan: Plan,
    ordered: Receiver<Order>,
    answering: SyncSender<Result<Answer>>,
}

impl Link {
    fn serve(&self, names: Names, start: &Start) -> Result<()> {
        let (mut feed, mut opened) = self.open(start)?;
        if start.only_look {
            // A source that knows none of the parts may be one that cannot be read twice.
            opened.anything = opened.skipped == 0 || feed.fill(POLL)? != Fill::End;
            return self.send(Answer::Opened(opened));
        }
        let mut records = Records::new(feed, &self.plan.format, names, &start.cursor)?;
        let (mut first, mut ended, mut idle) = (None::<Part>, Vec::new(), false);
        while first.is_none() {
            self.obey(&mut records).and(self.control.proceed())?;
            match records.read(POLL)? {
                Step::Part(part) => first = Some(part.clone()),
                Step::PartEnds { name, fingerprint } => ended.push((name, fingerprint)),
                Step::End => break,
                Step::Idle if !std::mem::replace(&mut idle, true) => self.send(Answer::Idle)?,
                Step::Idle | Step::Record(_) => {}
            }
        }
        opened.fields = first.as_ref().map(|part| part.fields.clone());
        opened.heading = records.heading();
        self.send(Answer::Opened(opened))?;
        let Ok(Order::Convert { layout, after, sample }) = self.ordered.recv() else {
            return Ok(());
        };
        let mut batcher = Batcher::new(&self.plan, &layout, after, sample)?;
        ended.into_iter().for_each(|(name, fingerprint)| batcher.end_part(name, fingerprint));
        first.map_or(Ok(()), |part| batcher.begin_part(&part, records.heading()))?;
        let result = self.pump(&mut records, &mut batcher);
        if result.is_err() && batcher.holds_records() {
            // What came before the fault is good, and need not be read again.
            self.flush(&mut records, &mut batcher, false)?;
        }
        result?;
        loop {
            match self.ordered.recv() {
                Ok(Order::Commit { mark, applied }) => records.feed().commit(&mark, applied)?,
                Ok(Order::Report) => self.send(Answer::Done)?,
                _ => return Ok(()),
            }
        }
    }

    fn open(&self, start: &Start) -> Result<(Feed, Opened)> {
        let mut feed =
            workspace::open_source(&self.site, &self.plan, start.preview, &self.closing)?;
        let mut opened = Opened::default();
        let inside = start.cursor.mark.part.as_ref();
        for (name, fingerprint) in &start.loaded {
            if start.read.contains_key(name) || inside == Some(name) {
                continue;
            }
            match feed.settle(name, fingerprint)? {
                Settled::Same => opened.skipped += 1,
                Settled::Absent => opened.absent = true,
                Settled::Different => _ = opened.changed.get_or_insert_with(|| name.clone()),
            }
        }
        // A crash may have kept the module from hearing that these are applied.
        if opened.skipped > 0 {
            feed.commit(&Mark::default(), true)?;
        }
        for (name, fingerprint) in &start.read {
            if feed.settle(name, fingerprint)? == Settled::Different {
                let message = format!("{name} has changed since it was read");
                return Err(Fault::new(Cause::SourceChanged, message));
            }
        }
        if start.applied && !start.read.is_empty() {
            feed.commit(&Mark::default(), true)?;
        }
        Ok((feed, opened))
    }

    fn pump(&self, records: &mut Records, batcher: &mut Batcher) -> Result<()> {
        let plan = &self.plan;
        let mut linger = LINGER.min(plan.checkpoint_time);
        if plan.operator == Operator::Stream {
            linger = linger.min(Duration::from_millis(plan.stream.latency_ms) / 2);
        }
        let wait = linger.clamp(Duration::from_millis(1), POLL);
        let mut pace = plan.stream.records_per_second.map(|rate| Pace::new(rate.get()));
        loop {
            if let Some(early) = pace.as_mut().and_then(Pace::early) {
                if batcher.holds_records() && batcher.age() + early > linger {
                    self.flush(records, batcher, false)?;
                }
                self.obey(records)?;
                std::thread::sleep(early.min(wait));
                continue;
            }
            let full = match records.read(wait)? {
                Step::Record(record) => batcher.add(&record, linger),
                Step::Part(part) => {
                    batcher.begin_part(&part.clone(), records.heading()).map(|()| false)?
                }
                Step::PartEnds { name, fingerprint } => {
                    batcher.end_part(name, fingerprint);
                    true
                }
                // What stops the job may also have ended a pipe's writer, so no end counts after it.
                Step::Idle => {
                    self.obey(records).and(self.control.proceed())?;
                    batcher.holds_records()
                }
                Step::End => return self.flush(records, batcher, true),
            };
            // Records that trickle in never fill a batch, nor leave the source idle.
            let late = records.refilled() && batcher.holds_records() && batcher.age() >= linger;
            if full || late {
                self.flush(records, batcher, false)?;
                self.obey(records)?;
            }
        }
    }

    fn flush(&self, records: &mut Records, batcher: &mut Batcher, last: bool) -> Result<()> {
        let batch = batcher.take(records.cursor(), records.feed().progress(), last);
        self.send(Answer::Batch(batch.into()))
    }

    fn send(&self, answer: Answer) -> Result<()> {
        self.answering.send(Ok(answer)).map_err(|_| closed())
    }

    /// Carries out the orders that are waiting. Fails if the reader is to close.
    fn obey(&self, records: &mut Records) -> Result<()> {
        loop {
            match self.ordered.try_recv() {
                Ok(Order::Commit { mark, applied }) => records.feed().commit(&mark, applied)?,
                Err(TryRecvError::Empty) => return Ok(()),
                _ => return Err(closed()),
            }
        }
    }
}

/// Spaces records evenly. Time lost to a slow source or target is not made up in a burst.
struct Pace {
    gap: Duration,
    due: Instant,
}

impl Pace {
    fn new(per_second: u64) -> Self {
        Self { gap: Duration::from_secs_f64(1.0 / per_second as f64), due: Instant::now() }
    }

    /// How long the next record has to wait. `None` lets it go.
    fn early(&mut self) -> Option<Duration> {
        let now = Instant::now();
        if self.due > now {
            return Some(self.due - now);
        }
        self.due = self.due.max(now.checked_sub(POLL).unwrap_or(now)) + self.gap;
        None
    }
}

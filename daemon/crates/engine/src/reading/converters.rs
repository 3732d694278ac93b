//! Threads that split, convert and encode ranges of one part, while the reader goes on reading.
//!
//! The reader still reads, hashes, tallies and finds the end of every record, so cursors and line
//! numbers are what they would be without converters. It deals the ranges out in turn, and takes
//! their batches back in the same turn, which is the source's order.
//!
//! A converter has one range and one batch at a time, and the reader fills one more range.

use super::batch::Batch;
use super::batcher::{Batcher, SIZE, boundary};
use super::messages::closed;
use super::source::Source;
use crate::crash;
use longshore_database::ledger::checkpoints::Underway;
use longshore_format::{Cursor, Range};
use longshore_job::Plan;
use longshore_model::fault::Result;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender, TryRecvError};
use std::thread::Scope;
use std::time::{Duration, Instant};

/// A range's last batch brings the range's memory back.
type Answer = Result<(Batch, Option<Vec<u8>>)>;

/// A range has a stop for about each this many bytes of its rows.
const STRIDE: usize = 256 << 10;

pub struct Converters<'a> {
    plan: &'a Plan,
    /// About how much more a row takes than its record.
    overhead: usize,
    threads: Vec<Thread>,
    /// Which of them has the earliest range, and how many have one.
    earliest: usize,
    busy: usize,
    /// The task that is being filled.
    open: Option<Task>,
    /// The one that is filled, and waits for a converter.
    due: Option<Task>,
    /// The number of the last record in a task.
    record: u64,
    is_closed: bool,
    /// The memory of ranges that are done.
    rooms: Vec<Vec<u8>>,
}

struct Thread {
    tasks: Sender<Task>,
    batches: Receiver<Answer>,
}

/// Records that are expected to make one batch.
struct Task {
    range: Range,
    /// The number of the record before them.
    after: u64,
    born: Instant,
    /// About how large their rows will be.
    weight: usize,
    stops: Vec<Stop>,
}

/// A point at which a batch can end. Rejects, for one, may fill a batch before its range ends.
struct Stop {
    record: u64,
    cursor: Cursor,
    progress: (u64, u64),
    underway: Option<Underway>,
}

impl<'a> Converters<'a> {
    /// They go on where `batcher` is, in its part. `None` if no thread can be started.
    pub fn start<'s>(scope: &'s Scope<'s, '_>, batcher: &Batcher<'a>, count: usize) -> Option<Self>
    where
        'a: 's,
    {
        let spawn = |_| {
            let ((tasks, given), (answering, batches)) = (mpsc::channel(), mpsc::sync_channel(0));
            let mut own = batcher.twin().ok()?;
            let thread = std::thread::Builder::new().name("converter".into());
            let work = move || {
                let worked = given.iter().try_for_each(|task| convert(task, &mut own, &answering));
                if let Err(fault) = worked {
                    _ = answering.send(Err(fault));
                }
            };
            thread.spawn_scoped(scope, work).ok().map(|_| Thread { tasks, batches })
        };
        let threads: Vec<_> = (0..count).map_while(spawn).collect();
        let (earliest, busy, open, due, is_closed, rooms) = Default::default();
        let (plan, overhead, record) = (batcher.plan, batcher.overhead(), batcher.record());
        Some(Self { plan, overhead, threads, earliest, busy, open, due, record, is_closed, rooms })
            .filter(|it| !it.threads.is_empty())
    }

    /// Sets some more records aside, or reads on. False if the part has ended, or comes too slowly
    /// for converters. Take the batches that [`Self::next_batch`] has before calling it again.
    pub fn gather(
        &mut self,
        source: &mut Source,
        linger: Duration,
        wait: Duration,
    ) -> Result<bool> {
        let task = self.open.get_or_insert_with(|| Task {
            range: source.records.range(self.rooms.pop().unwrap_or_default()),
            after: self.record,
            born: Instant::now(),
            weight: 0,
            stops: Vec::new(),
        });
        let boundary = boundary(self.plan, task.after);
        let next_stop = (task.weight / STRIDE + 1) * STRIDE;
        let has_stopped = source.records.skim_pending(
            &mut task.range,
            #[inline(always)]
            |record| {
                source.tracker.skim(record);
                self.record += 1;
                task.weight += record.raw.len() + self.overhead;
                task.weight >= next_stop || self.record == boundary
            },
        )?;
        if !has_stopped {
            return Ok(task.born.elapsed() < linger && source.records.read_more(wait)?);
        }
        task.stop_at(self.record, source);
        // Huge records are converted one at a time, as they would be without converters.
        let is_huge = task.weight >= 2 * SIZE;
        if task.weight >= SIZE || self.record == boundary {
            self.due = self.open.take();
        }
        Ok(!is_huge)
    }

    /// Ends the last range, and gives the number of its last record.
    pub fn close(&mut self, source: &mut Source) -> u64 {
        if let Some(mut task) = self.open.take().filter(|task| self.record > task.after) {
            task.stop_at(self.record, source);
            self.due = Some(task);
        }
        self.is_closed = true;
        self.record
    }

    /// The next batch, if it is ready. It is waited for while a range needs its converter, or after
    /// [`Self::close`].
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        if let Some(task) = self.due.take_if(|_| self.busy < self.threads.len()) {
            let free = &self.threads[(self.earliest + self.busy) % self.threads.len()];
            crash::around(format_args!("range"), || free.tasks.send(task).map_err(|_| closed()))?;
            self.busy += 1;
        }
        let batches = &self.threads[self.earliest].batches;
        let answer = match self.busy {
            0 => return Ok(None),
            _ if self.due.is_some() || self.is_closed => batches.recv().ok(),
            _ => match batches.try_recv() {
                Err(TryRecvError::Empty) => return Ok(None),
                answer => answer.ok(),
            },
        };
        let (batch, room) = answer.ok_or_else(closed)??;
        if let Some(room) = room {
            (self.earliest, self.busy) = ((self.earliest + 1) % self.threads.len(), self.busy - 1);
            self.rooms.push(room);
        }
        Ok(Some(batch))
    }
}

impl Task {
    /// The source stands just after `record`.
    fn stop_at(&mut self, record: u64, source: &mut Source) {
        if self.stops.last().is_none_or(|last| last.record < record) {
            let (cursor, progress) = (source.records.cursor(), source.feed().progress());
            self.stops.push(Stop { record, cursor, progress, underway: source.tracker.current() });
        }
    }
}

/// A converter's work on one task.
fn convert(
    Task { mut range, after, born, stops, .. }: Task,
    batcher: &mut Batcher,
    answering: &SyncSender<Answer>,
) -> Result<()> {
    let send = |batcher: &mut Batcher, Stop { cursor, progress, underway, .. }, room| {
        let batch = Batch { underway, born, ..batcher.take(cursor, progress, false) };
        answering.send(Ok((batch, room))).map_err(|_| closed())
    };
    batcher.go_to(after);
    let mut stops = stops.into_iter().peekable();
    while let Some(stop) = stops.next() {
        range.read(
            #[inline(always)]
            |record| {
                batcher.add(record, Duration::MAX);
                batcher.record() == stop.record
            },
        )?;
        if stops.peek().is_none() {
            return send(batcher, stop, Some(range.into_room()));
        }
        if batcher.is_full() {
            send(batcher, stop, None)?;
        }
    }
    Ok(())
}

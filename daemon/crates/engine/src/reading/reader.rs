//! The engine's end of the thread that reads the source.

use super::batch::Batch;
use super::messages::{Answer, Opened, Order, Start, closed};
use super::reader_thread::Link;
use crate::site::Site;
use longshore_database::apply::Layout;
use longshore_database::ledger::checkpoints::Progress;
use longshore_format::{Cursor, Names};
use longshore_job::Plan;
use longshore_model::control::{Control, Halt, POLL};
use longshore_model::fault::{Cause, Fault, Result};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// How long a module gets to close. One that hangs is left behind.
const CLOSING: Duration = Duration::from_secs(2);

/// A lane's checkpoint, and the reader that goes on from there.
pub struct LaneReader {
    pub progress: Progress,
    pub reader: Reader,
}

pub struct Reader {
    orders: Sender<Order>,
    answers: Receiver<Result<Answer>>,
    closing: Control,
    /// In [lockstep](crate::Lockstep), each message lets the thread work up to its next answer.
    turns: Option<Sender<()>>,
    /// Its parts were chosen from a list, so more may have arrived by the time that it ends.
    pub is_listed: bool,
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
        let is_listed = start.chosen.is_some();
        let (turns, has_turn) = site.lockstep.as_ref().map(|_| mpsc::channel()).unzip();
        let link = Link {
            site,
            plan,
            ordered,
            answering,
            has_turn,
            closing: closing.clone(),
            control: control.clone(),
        };
        let thread = std::thread::Builder::new().name("reader".into()).spawn(move || {
            if let Err(fault) = link.serve(names, start) {
                _ = link.answering.send(Err(fault));
            }
        });
        thread.map_err(|error| Fault::new(Cause::SourceAway, format!("no thread: {error}")))?;
        Ok(Self { orders, answers, closing, turns, is_listed })
    }

    /// Waits for the first header. `None` if the source has been idle for `patience` instead.
    pub fn opened_within(&self, patience: Duration, control: &Control) -> Result<Option<Opened>> {
        let patience = if self.turns.is_some() { Duration::ZERO } else { patience };
        let mut idle = None::<Instant>;
        while idle.is_none_or(|since| since.elapsed() < patience) {
            match self.answer(POLL)? {
                Some(Answer::Opened(opened)) => return Ok(Some(*opened)),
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

    /// Takes back the rejects of a batch, once they are written.
    pub fn free(&self, batch: &mut Batch) {
        if !batch.rejects.is_empty() {
            _ = self.orders.send(Order::Free(std::mem::take(&mut batch.rejects)));
        }
    }

    pub fn leave(&self, name: &str) {
        _ = self.orders.send(Order::Leave(name.to_owned()));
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
        if let Some(turns) = &self.turns {
            _ = turns.send(());
            return self.answers.recv().map_err(|_| closed())?.map(Some);
        }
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
        let patience = self.turns.take().map_or(CLOSING, |_| Duration::MAX);
        let start = Instant::now();
        while self.answers.recv_timeout(patience.saturating_sub(start.elapsed())).is_ok() {}
    }
}

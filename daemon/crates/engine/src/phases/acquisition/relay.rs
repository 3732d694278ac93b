//! One source on several connections, which take successive legs of it and commit in turn.
//!
//! Ahead of its turn, a connection only copies the rows whose order cannot matter. All else, the fence
//! and the checkpoint included, is done in its turn as it would be on one connection. So what is
//! committed is always the start of the source, and recovery cannot tell that there was a relay.
//!
//! A connection that is waiting for its turn holds locks, and the server cannot see what it waits for.
//! Whenever it is in somebody's way it therefore rolls back, and does its whole leg in its turn.

use super::bypass::{Bypass, Sorter};
use super::checkpointer::Checkpointer;
use super::legs::{Leg, Legs};
use super::sink::Sink;
use crate::attempt::lane::{Lane, Writes};
use crate::reading::reader::Reader;
use longshore_database::Database;
use longshore_database::apply::Layout;
use longshore_database::ledger::RunRow;
use longshore_model::fault::Result;
use longshore_model::state::CheckpointKind;
use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// How often a connection that waits for its turn asks whether it is in the way.
const COURTESY: Duration = Duration::from_millis(200);

pub struct Relay<'a> {
    pub layout: &'a Layout,
    pub reader: &'a Reader,
    pub sorter: Sorter<'a>,
    pub bypass: Bypass,
    pub writes: Writes,
}

/// What a connection needs to run ahead.
#[derive(Clone, Copy)]
struct Runner<'a> {
    layout: &'a Layout,
    bypass: &'a Bypass,
    run: &'a RunRow,
    writes: Writes,
}

impl Relay<'_> {
    /// Takes all that the reader has, on the lane's connection and the `others`.
    pub fn run(
        self,
        whole: &mut Lane,
        others: &mut [Box<dyn Database>],
        sink: &mut impl Sink,
    ) -> Result<()> {
        let Self { layout, reader, sorter, bypass, writes } = self;
        let mut checkpointer = Checkpointer::new(whole, layout, reader, writes);
        let (attempt, control, run) = (whole.attempt, whole.context.control, whole.run.clone());
        let runner = Runner { layout, bypass: &bypass, run: &run, writes };
        let start = (1 + others.len(), whole.progress.record());
        let (mut legs, mut baton) = (Legs::new(whole.plan, reader, sorter, start), whole.baton());
        let mut idle: Vec<&mut dyn Database> = others.iter_mut().map(|db| &mut **db as _).collect();
        idle.push(whole.db);

        // Leaving this scope early hangs up on the legs that are ahead, which then roll back.
        let relayed = thread::scope(|scope| -> Result<()> {
            let (mut ahead, mut ready) = (VecDeque::new(), None);
            while !(ahead.is_empty() && ready.is_none() && legs.end.is_some()) {
                ready = ready.or_else(|| legs.next());
                if let Some(mut leg) = ready.take_if(|_| !idle.is_empty()) {
                    let (db, (call, turn)) = (idle.remove(idle.len() - 1), mpsc::channel());
                    let running = move || (runner.run_ahead(db, &mut leg, &turn).map(|()| leg), db);
                    ahead.push_back((call, scope.spawn(running)));
                    continue;
                }
                let halted = control.proceed();
                if let Some((call, running)) = ahead.pop_front() {
                    _ = call.send(());
                    let (leg, db) = running.join().unwrap_or_else(|panic| resume_unwind(panic));
                    let mut lane = Lane::carrying(attempt, &mut *db, baton.clone());
                    let taken = leg.and_then(|leg| {
                        lane.take_over(writes)?;
                        finish(&mut lane, leg, &mut legs.sorter, &mut checkpointer, sink)
                    });
                    baton = lane.baton();
                    drop(lane);
                    // A leg that is ahead may be waiting for one of its locks.
                    taken.inspect_err(|_| _ = db.rollback())?;
                    idle.push(db);
                }
                if halted.is_err() && !baton.progress.acquired() {
                    legs.end = Some(halted);
                    break;
                }
            }
            Ok(())
        });
        whole.take_up(baton);
        match (relayed, legs.end) {
            (Ok(()), Some(Err(fault))) => checkpointer.fail(whole, fault),
            (relayed, _) => relayed,
        }
    }
}

/// Does the rest of a leg in its turn, and commits it with its position.
fn finish(
    lane: &mut Lane,
    leg: Leg,
    sorter: &mut Sorter,
    checkpointer: &mut Checkpointer,
    sink: &mut impl Sink,
) -> Result<()> {
    let mut reached = None;
    for (mut batch, split) in leg {
        sorter.rejoin(&mut batch, split);
        checkpointer.take(lane, &mut batch)?;
        sink.take(lane, &mut batch)?;
        if batch.last {
            return checkpointer.checkpoint_as(lane, CheckpointKind::EndOfData);
        }
        reached = (batch.read > 0).then_some(lane.progress.record());
    }
    match lane.checkpoint_due(reached) {
        true => checkpointer.checkpoint(lane),
        false => checkpointer.log_pack(lane),
    }
}

impl Runner<'_> {
    /// Returns when it is the leg's turn, with a transaction open.
    fn run_ahead(self, db: &mut dyn Database, leg: &mut Leg, turn: &Receiver<()>) -> Result<()> {
        db.begin()?;
        self.copy(db, leg).inspect_err(|_| _ = db.rollback())?;
        let mut is_open = true;
        loop {
            match turn.recv_timeout(COURTESY) {
                Ok(()) if is_open => return Ok(()),
                Ok(()) => return db.begin(),
                Err(RecvTimeoutError::Disconnected) => return db.rollback(),
                Err(RecvTimeoutError::Timeout) if is_open && db.is_in_the_way()? => {
                    db.rollback()?;
                    leg.iter_mut().for_each(|(_, split)| split.take_back());
                    is_open = false;
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    fn copy(self, db: &mut dyn Database, leg: &mut Leg) -> Result<()> {
        let is_target = self.writes == Writes::Targets;
        if is_target {
            if self.run.detail.guard {
                db.pass_guard(&self.layout.targets[0].name, &self.run.id, true)?;
            }
            db.applying(true)?;
        }
        self.bypass.copy_leg(db, self.layout, leg)?;
        if is_target { db.applying(false) } else { Ok(()) }
    }
}

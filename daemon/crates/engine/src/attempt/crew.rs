//! What the lanes of one attempt share while they run side by side.
//!
//! Lanes write their rows at the same time, but commit one at a time. A lane takes its turn, takes the
//! run's row as the last commit left it, and commits that row together with its own checkpoint. So the
//! row always adds up to the lanes' checkpoints. After a fault no lane commits any more, since it may be
//! unknown what the row holds.
//!
//! In a database that has one writer at a time, a lane does nothing at all outside its turn.

use super::turns::Turns;
use crate::submission::Context;
use longshore_database::ledger::RunRow;
use longshore_database::ledger::checkpoints::Progress;
use longshore_model::control::{Control, Live};
use longshore_model::fault::{Cause, Fault, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Crew<'a> {
    control: &'a Control,
    turns: Turns<'a>,
    is_concurrent: bool,
    shared: Mutex<Shared>,
}

struct Shared {
    /// The run's row and each lane's checkpoint, as they are committed.
    run: RunRow,
    checkpoints: Vec<Progress>,
    /// What each lane has shown of its progress.
    shown: Vec<Live>,
    /// The first fault. One that only answers a request to stop gives way to any other.
    fault: Option<Fault>,
    /// No lane may commit any more.
    is_closed: bool,
    seated: BTreeSet<usize>,
    /// The seats that owe a checkpoint which the operator has asked for, and whether each knows so.
    owing: BTreeMap<usize, bool>,
}

/// One connection's place in a crew. It serves one lane after another.
pub struct Seat<'a> {
    crew: &'a Crew<'a>,
    number: usize,
}

impl<'a> Crew<'a> {
    /// Each number below `seats` must then be [seated](Self::seat), or the others may wait for it.
    pub fn new(
        context: Context<'a>,
        run: RunRow,
        checkpoints: Vec<Progress>,
        seats: usize,
        is_concurrent: bool,
    ) -> Self {
        let shown =
            checkpoints.iter().map(|it| Live { counts: it.counts, ..Live::default() }).collect();
        let (fault, is_closed, seated, owing) = Default::default();
        Self {
            control: context.control,
            turns: Turns::new(context.world, if is_concurrent { 0 } else { seats }),
            is_concurrent,
            shared: Shared { run, checkpoints, shown, fault, is_closed, seated, owing }.into(),
        }
    }

    /// Returns once that seat may use the database.
    pub fn seat(&self, number: usize) -> Seat<'_> {
        if !self.is_concurrent {
            self.turns.take(number);
        }
        self.shared().seated.insert(number);
        Seat { crew: self, number }
    }

    /// The run's row and its progress as they are committed, and the fault that ended the lanes early.
    pub fn outcome(&self) -> (RunRow, Progress, Option<Fault>) {
        let shared = self.shared();
        (shared.run.clone(), Progress::total(&shared.checkpoints), shared.fault.clone())
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seat<'_> {
    /// The run's row as it is committed. Fails once another lane has.
    pub fn run(&self) -> Result<RunRow> {
        self.proceed().map(|()| self.crew.shared().run.clone())
    }

    /// Fails once another lane has. A lane that was only told to stop lets the others checkpoint.
    pub fn proceed(&self) -> Result<()> {
        let shared = self.crew.shared();
        shared.fault.clone().filter(|_| shared.is_closed).map_or(Ok(()), Err)
    }

    /// Waits until no other lane can commit, which lasts until [`Self::end_turn`].
    pub fn take_turn(&self) {
        self.crew.turns.take(self.number);
    }

    /// Lets the other lanes commit. No transaction is open.
    pub fn end_turn(&self) {
        let Crew { turns, is_concurrent, .. } = self.crew;
        turns.give(self.number, !is_concurrent);
        if !is_concurrent {
            turns.take(self.number);
        }
    }

    /// How far the run would have come if `own` were committed now.
    pub fn total_with(&self, own: &Progress) -> Progress {
        let shared = self.crew.shared();
        let lanes = shared.checkpoints.iter().map(|it| if it.lane == own.lane { own } else { it });
        Progress::total(&lanes.cloned().collect::<Vec<_>>())
    }

    /// Tells the other lanes what this one has committed, in its turn.
    pub fn publish(&self, run: &RunRow, own: &Progress) {
        let mut shared = self.crew.shared();
        shared.run = run.clone();
        shared.checkpoints[own.lane.index()] = own.clone();
    }

    /// Takes what one lane shows, and returns what all of them add up to.
    pub fn add_up(&self, own: &Progress, live: Live) -> Live {
        let shown = &mut self.crew.shared().shown;
        shown[own.lane.index()] = live.clone();
        let none = Live { counts: Default::default(), done: 0, total: 0, ..live };
        shown.iter().fold(none, |sum, lane| Live {
            counts: sum.counts + lane.counts,
            done: sum.done + lane.done,
            total: sum.total + lane.total,
            ..sum
        })
    }

    /// Passes the operator's request for a checkpoint on to every lane. The operator's command returns
    /// when the next request is looked for, so that waits until all of them are through.
    pub fn take_checkpoint_request(&self) -> bool {
        let Shared { owing, seated, .. } = &mut *self.crew.shared();
        owing.retain(|seat, is_told| *seat != self.number || !*is_told);
        if owing.is_empty() && self.crew.control.take_checkpoint_request() {
            owing.extend(seated.iter().map(|seat| (*seat, false)));
        }
        owing.get_mut(&self.number).map(|is_told| *is_told = true).is_some()
    }

    /// Ends the attempt. `in_transaction` says that the lane has work which may or may not be committed.
    pub fn fail(&self, fault: Fault, in_transaction: bool) {
        let Shared { fault: first, is_closed, .. } = &mut *self.crew.shared();
        *is_closed |= in_transaction || !fault.is_request();
        if first.as_ref().is_none_or(|first| first.is_request() && !fault.is_request()) {
            *first = Some(fault);
        }
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.fail(Fault::new(Cause::Database, "another lane has crashed"), true);
        }
        let mut shared = self.crew.shared();
        shared.seated.remove(&self.number);
        shared.owing.remove(&self.number);
        drop(shared);
        self.crew.turns.give(self.number, false);
    }
}

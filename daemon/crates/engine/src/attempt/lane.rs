//! One connection's work on a claimed run: its transactions and its checkpoints.

mod baton;
mod error_limit;
mod leased;

use super::crew::Seat;
use super::lease::Lease;
use crate::crash;
use crate::run_id::time_of;
use crate::submission::{Context, Submission};
use crate::targets::watch::{TargetWatch, check_rows};
use longshore_database::apply::{Layout, Pass, Stamp};
use longshore_database::apply::{Selection, Unchecked, check_deferred};
use longshore_database::ledger::RunRow;
use longshore_database::ledger::checkpoints::Progress;
use longshore_database::ledger::delivery::Delivery;
use longshore_database::{Database, TableName};
use longshore_job::{Commit, Plan};
use longshore_model::control::Live;
use longshore_model::fault::Result;
use longshore_model::route::Routing;
use longshore_model::state::{CheckpointKind, Event, Phase, Reject};
use std::sync::Arc;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// What all the lanes of one attempt have.
pub struct Attempt<'a, 's> {
    context: Context<'s>,
    plan: &'a Plan,
    submission: Mutex<&'a mut Submission<'s>>,
}

impl<'a, 's> Attempt<'a, 's> {
    pub fn new(submission: &'a mut Submission<'s>, plan: &'a Plan) -> Self {
        Self { context: submission.context, plan, submission: Mutex::new(submission) }
    }

    pub fn submission(&self) -> MutexGuard<'_, &'a mut Submission<'s>> {
        self.submission.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Lane<'l, 'a, 's> {
    pub attempt: &'l Attempt<'a, 's>,
    pub context: Context<'s>,
    pub plan: &'a Plan,
    pub db: &'l mut dyn Database,
    /// Beside other lanes, this is up to date only from [`Self::hold_run`] to the commit.
    pub run: RunRow,
    /// Includes the work of the open transaction.
    pub progress: Progress,
    /// Set for as long as the lane has records to apply.
    pub watch: Option<TargetWatch>,
    /// The records of the open transaction whose deferred constraints are yet to be checked, and their table.
    pub unchecked: Option<(TableName, Selection)>,
    /// The finished parts of a run that has no log table.
    pub unlogged_parts: Vec<Delivery>,
    /// False while the open transaction has to last to the end of the load.
    pub takes_checkpoints: bool,
    /// Set for one of several lanes in this process.
    seat: Option<&'l Seat<'l>>,
    /// Set for a lane of a run that loaders share.
    lease: Option<Lease>,
    holds_run: bool,
    /// The first rejects of the open transaction.
    rejects: Vec<Reject>,
    phase: Phase,
    transaction: Option<Writes>,
    checkpointed: Instant,
}

/// What a transaction changes.
#[derive(Clone, Copy, PartialEq)]
pub enum Writes {
    OwnTables,
    Targets,
}

impl<'l, 'a, 's> Lane<'l, 'a, 's> {
    /// A lane that has the run to itself.
    pub fn new(
        attempt: &'l Attempt<'a, 's>,
        db: &'l mut dyn Database,
        run: RunRow,
        mut progress: Progress,
    ) -> Self {
        let retrieved = attempt.submission().run.retrieved.get(&progress.lane).copied();
        progress.counts.retrieved = progress.counts.retrieved.max(retrieved.unwrap_or(0));
        Self {
            attempt,
            context: attempt.context,
            plan: attempt.plan,
            db,
            run,
            progress,
            watch: None,
            unchecked: None,
            unlogged_parts: Vec::new(),
            takes_checkpoints: true,
            seat: None,
            lease: None,
            holds_run: false,
            rejects: Vec::new(),
            phase: Phase::Setup,
            transaction: None,
            checkpointed: Instant::now(),
        }
    }

    /// Makes it the lane that applies these rules. Returns them as they are for its run.
    pub fn take_on(&mut self, layout: &Layout) -> Arc<Layout> {
        let RunRow { id, detail, .. } = &self.run;
        let started = detail.started.or_else(|| time_of(id)).unwrap_or_default();
        let layout =
            Arc::new(Layout { stamp: Stamp { run: id.clone(), started }, ..layout.clone() });
        self.context.connector.rollbacks.turn_to(Pass { step: self.plan.index(), index: 0 });
        self.watch = Some(TargetWatch::new(&layout));
        layout
    }

    /// Makes it one lane among several. They all write to the targets, and log each commit.
    pub fn take_seat(&mut self, seat: &'l Seat<'l>) {
        (self.seat, self.phase) = (Some(seat), Phase::Acquisition);
    }

    /// Says in the report which way the load has gone.
    pub fn name_route(&self, routing: Routing) {
        self.submission().notes.routes.insert(self.plan.index(), routing);
    }

    pub fn is_alone(&self) -> bool {
        self.seat.is_none() && self.lease.is_none()
    }

    pub fn is_leased(&self) -> bool {
        self.lease.is_some()
    }

    pub fn submission(&self) -> MutexGuard<'l, &'a mut Submission<'s>> {
        self.attempt.submission()
    }

    pub fn journal(&self, event: Event) -> Result<()> {
        self.submission().journal.append(event)
    }

    pub fn enter(&mut self, phase: Phase) -> Result<()> {
        (self.phase, self.checkpointed) = (phase, Instant::now());
        self.show(0, 0);
        let is_new = self.submission().journal.state().phase() != phase;
        if is_new { self.journal(Event::Phase { phase }) } else { Ok(()) }
    }

    /// Publishes how far the phase has come.
    pub fn show(&self, done: u64, total: u64) {
        let (phase, counts) = (self.phase, self.progress.counts);
        let in_ranges = phase == Phase::Application && self.plan.commit == Commit::Checkpointed;
        let takes_checkpoints =
            self.takes_checkpoints && (phase == Phase::Acquisition || in_ranges);
        let own = Live { phase, counts, done, total, takes_checkpoints, ..Live::default() };
        let live = match self.seat {
            Some(seat) => seat.add_up(&self.progress, own),
            None if self.is_leased() => {
                let (done, total) = (self.progress.lane.index(), self.run.detail.lanes);
                Live { counts: self.total().counts, done: done as u64, total: total as u64, ..own }
            }
            None => own,
        };
        *self.context.control.live() = live;
    }

    /// How far the whole run has come, with this lane's open transaction.
    pub fn total(&self) -> Progress {
        let Progress { lane, number, kind, counts, accepted, .. } = self.progress;
        match (self.seat, &self.lease) {
            (Some(seat), _) => seat.total_with(&self.progress),
            (_, Some(lease)) => lease.total_with(&self.run, &self.progress),
            _ => Progress { lane, number, kind, counts, accepted, ..Progress::default() },
        }
    }

    /// Opens a transaction, unless one is open. It commits only while this attempt is the run's latest.
    pub fn begin(&mut self, writes: Writes) -> Result<()> {
        if self.transaction.is_some() {
            return Ok(());
        }
        // The fence would make other lanes wait, so beside them it comes just before the commit.
        match self.seat {
            None if self.is_leased() => self.db.begin()?,
            None => self.run.begin(self.db)?,
            Some(seat) => {
                self.run = seat.run()?;
                return self.begin_unfenced(writes);
            }
        }
        self.watch_over(writes)
    }

    /// Opens a transaction that lets the attempt's other connections commit. It has to be
    /// [fenced](RunRow::fence) before its own commit.
    pub fn begin_unfenced(&mut self, writes: Writes) -> Result<()> {
        self.db.begin()?;
        self.run.check_holder(self.db)?;
        self.watch_over(writes)
    }

    /// Makes the transaction that is open on the connection one that [`Self::begin`] might have opened.
    pub fn take_over(&mut self, writes: Writes) -> Result<()> {
        self.run.fence(self.db)?;
        self.watch_over(writes)
    }

    /// Takes back the open transaction, with no trace in the report.
    pub fn give_up(&mut self) -> Result<()> {
        self.db.rollback()?;
        self.transaction = None;
        self.rejects.clear();
        self.unlogged_parts.clear();
        Ok(())
    }

    fn watch_over(&mut self, writes: Writes) -> Result<()> {
        self.transaction = Some(writes);
        let alone = self.submission().setbacks.excludes_writers;
        if let Some(watch) = self.watch.as_mut().filter(|_| writes == Writes::Targets) {
            watch.check(self.plan, self.db, &self.run, alone)?;
        }
        self.pass_guards(true)
    }

    pub fn in_transaction(&self) -> bool {
        self.transaction.is_some()
    }

    /// Keeps the other lanes from committing until [`Self::let_others_on`], and brings `run` up to date.
    /// It comes before anything is written that lanes share, such as the run's row or a delivery.
    pub fn hold_run(&mut self) -> Result<()> {
        if self.is_alone() || std::mem::replace(&mut self.holds_run, true) {
            return Ok(());
        }
        let latest = match self.seat {
            Some(seat) => {
                seat.take_turn();
                seat.run().and_then(|run| run.fence(self.db).map(|()| run))?
            }
            None => self.lock_leased_run()?,
        };
        let (lane, known) = (self.progress.lane, std::mem::replace(&mut self.run, latest));
        self.run.detail.set_headings_of(lane, known.detail.headings_of(lane).to_vec());
        if self.run.detail.footprints != known.detail.footprints {
            self.db.await_commits()?;
            check_rows(self.plan, self.db, &self.run)?;
        }
        self.check_error_limit()
    }

    /// To be called between batches. Fails once another lane has.
    pub fn let_others_on(&mut self) -> Result<()> {
        let Some(seat) = self.seat else { return Ok(()) };
        if self.transaction.is_none() && std::mem::take(&mut self.holds_run) {
            seat.end_turn();
        }
        seat.proceed()
    }

    /// Makes sure that a change to `run` commits with the open transaction.
    pub fn save_run(&mut self) -> Result<()> {
        let is_saved_later = self.transaction == Some(Writes::Targets) || self.is_leased();
        if is_saved_later { Ok(()) } else { self.run.save(self.db) }
    }

    /// `what` names the crash points on either side.
    pub fn commit(&mut self, what: &str) -> Result<()> {
        self.seal()?;
        self.pass_guards(false)?;
        crash::around(format_args!("{}:commit:{what}", self.phase), || self.db.commit())?;
        self.seat.iter().for_each(|seat| seat.publish(&self.run, &self.progress));
        self.note_leased_commit();
        self.transaction = None;
        self.rejects.clear();
        self.submission().setbacks.failures = 0;
        Ok(())
    }

    /// Brings the run's row up to date with the open transaction, which is about to be committed.
    pub fn seal(&mut self) -> Result<()> {
        self.check_deferred()?;
        self.hold_run()?;
        if self.transaction == Some(Writes::Targets) {
            self.run.detail.counts = self.total().counts;
            if !self.is_alone() {
                self.run.applied = self.run.detail.counts.read;
            }
            self.watch.iter().try_for_each(|watch| watch.note(self.db, &mut self.run))?;
        } else if !self.is_leased() {
            return Ok(());
        }
        self.add_leased_work();
        self.run.save(self.db)
    }

    /// Ends the attempt if a deferred constraint is broken. The next one leaves out the records to blame.
    pub fn check_deferred(&mut self) -> Result<()> {
        let (Some((work, range)), Some(watch)) = (self.unchecked.take(), &self.watch) else {
            return Ok(());
        };
        let rollbacks = &self.context.connector.rollbacks;
        let unchecked =
            Unchecked { layout: watch.layout.clone(), work, range, pass: rollbacks.pass() };
        check_deferred(self.db, rollbacks, &[unchecked], true)
    }

    fn pass_guards(&mut self, passing: bool) -> Result<()> {
        if self.run.detail.guard && self.transaction == Some(Writes::Targets) {
            for target in self.run.detail.tables.targets() {
                self.db.pass_guard(target, &self.run.id, passing)?;
            }
        }
        Ok(())
    }

    /// Commits the open transaction together with the lane's checkpoint in the log table.
    pub fn log(&mut self, kind: CheckpointKind, what: &str) -> Result<()> {
        self.hold_run()?;
        let kind = self.end_lease_at(kind)?;
        self.progress.write(self.db, &self.run, kind)?;
        self.commit(what)?;
        let Progress { number, counts, .. } = self.total();
        self.submission().setbacks.unjournalled = Some(match self.is_alone() {
            true => self.progress.event(),
            false => Event::LaneCheckpoint { lane: self.progress.lane, number, counts },
        });
        Ok(())
    }

    /// Like [`Self::log`], and then tells the journal.
    pub fn checkpoint(&mut self, kind: CheckpointKind) -> Result<()> {
        let what = if kind == CheckpointKind::Interval { "checkpoint" } else { &kind.to_string() };
        self.log(kind, what)?;
        self.checkpointed = Instant::now();
        let event = self.submission().setbacks.unjournalled.take();
        event.map_or(Ok(()), |event| self.journal(event))
    }

    /// Whether a checkpoint is wanted now. `reached` is the record just done, if any was.
    pub fn checkpoint_due(&self, reached: Option<u64>) -> bool {
        let (control, rows) = (self.context.control, reached.zip(self.plan.checkpoint_rows));
        self.seat.map_or_else(|| control.take_checkpoint_request(), Seat::take_checkpoint_request)
            || control.proceed().is_err()
            || self.checkpointed.elapsed() >= self.plan.checkpoint_time
            || rows.is_some_and(|(record, rows)| record.is_multiple_of(rows))
    }
}

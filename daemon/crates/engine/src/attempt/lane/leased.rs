//! A lane of a run that loaders share. It does for lanes in several processes what a [crew](crate::attempt::crew)
//! does for those in one: each commit locks the run's row, makes sure of the lease, and adds to the totals.

use super::Lane;
use crate::attempt::lease::Lease;
use crate::berth::knock;
use longshore_database::ledger::leases::{self, Reach};
use longshore_database::ledger::{Ledgers, RunRow, Total};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{CheckpointKind, Phase};

impl Lane<'_, '_, '_> {
    pub fn take_lease(&mut self, lease: Lease) {
        (self.lease, self.phase) = (Some(lease), Phase::Acquisition);
    }

    /// Gives up the route if a loader asks to join. The run is then set up again, and dealt out.
    pub fn answer_knock(&mut self) -> Result<()> {
        let is_deaf = self.submission().joining.is_loader || self.run.is_member();
        if is_deaf || self.db.names_taken(&[knock(&self.plan.name)])? != [true] {
            return Ok(());
        }
        self.submission().joining.is_loader = true;
        Err(Fault::new(Cause::Joined, "another loader has joined"))
    }

    /// Says where the lane has to end.
    pub fn reach_for(&mut self, reach: Reach) {
        self.lease.iter_mut().for_each(|lease| lease.reach = reach);
    }

    /// The fence. Any attempt may lead the run, as long as this lane is still this connection's.
    pub(super) fn lock_leased_run(&mut self) -> Result<RunRow> {
        let (lane, deal) = (self.progress.lane, self.run.deal());
        let token = self.lease.as_ref().map_or("", |lease| &lease.token);
        match Ledgers::lock(self.db, &self.run)? {
            Some(run) if run.deal() == deal && leases::is_held(self.db, &run, lane, token)? => {
                Ok(run)
            }
            _ => {
                let why = format!("lane {lane} of run {} is no longer this loader's", self.run.id);
                Err(Fault::new(Cause::Fenced, why))
            }
        }
    }

    /// A lane that has lost its lease may fail in any way before it comes to the fence, since another has
    /// its records and may have ended the run.
    pub fn blame_lease(&mut self, fault: Fault) -> Fault {
        if !matches!(fault.cause, Cause::Row | Cause::Database | Cause::ErrorLimit | Cause::Job) {
            return fault;
        }
        // It fails if no transaction is open.
        _ = self.db.rollback();
        let fenced = self.db.begin().and_then(|()| self.lock_leased_run()).err();
        _ = self.db.rollback();
        fenced.filter(|it| it.cause == Cause::Fenced).unwrap_or(fault)
    }

    /// The end of a lane's data is not the run's. Returns the kind of checkpoint to write.
    pub(super) fn end_lease_at(&mut self, kind: CheckpointKind) -> Result<CheckpointKind> {
        let Some(lease) = self.lease.as_mut().filter(|_| kind == CheckpointKind::EndOfData) else {
            return Ok(kind);
        };
        let reached = self.progress.part.as_ref().and_then(|it| it.delivery.content.extent());
        if let Reach::Record(last, extent) = lease.reach
            && (last, extent) != (self.progress.record(), reached)
        {
            let file = self.progress.cursor.part().unwrap_or("a file");
            let why = format!("{file} has changed since it was cut into ranges");
            return Err(Fault::new(Cause::SourceChanged, why));
        }
        lease.is_ending = true;
        leases::end(self.db, &self.run, self.progress.lane).map(|()| CheckpointKind::Interval)
    }

    /// The run is held, and is about to be saved.
    pub(super) fn add_leased_work(&mut self) {
        let Some(lease) = &mut self.lease else { return };
        let total = lease.total(&self.run, &self.progress);
        let Some(sharing) = &mut self.run.detail.sharing else { return };
        let entry = sharing.entry(&lease.loader);
        entry.read += self.progress.counts.read - lease.committed.counts.read;
        entry.lanes += u64::from(lease.is_ending);
        (sharing.total, lease.committed) = (total, Total::of(&self.progress));
        // Whatever has stopped another loader has not stopped the run.
        self.run.detail.pause = None;
    }

    pub(super) fn note_leased_commit(&mut self) {
        self.holds_run &= self.lease.is_none();
    }
}

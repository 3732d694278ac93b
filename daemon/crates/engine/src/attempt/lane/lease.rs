//! A lane of a run that loaders share. It does for lanes in several processes what a [crew](crate::attempt::crew)
//! does for those in one: each commit locks the run's row, makes sure of the lease, and adds to the totals.

use super::Lane;
use longshore_database::ledger::checkpoints::Progress;
use longshore_database::ledger::leases::{self, Reach};
use longshore_database::ledger::{Ledgers, Loader, RunRow, Total};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{CheckpointKind, Phase};

pub struct Lease {
    loader: Loader,
    /// That of the lane's connection.
    token: String,
    reach: Reach,
    /// The lane's own part in the run's totals.
    committed: Total,
    /// The open transaction is its last.
    is_ending: bool,
}

impl Lease {
    pub fn new(loader: Loader, token: &str, progress: &Progress) -> Self {
        let (token, committed) = (token.to_owned(), Total::of(progress));
        Self { loader, token, reach: Reach::End, committed, is_ending: false }
    }

    fn total(&self, run: &RunRow, own: &Progress) -> Total {
        let all = run.detail.sharing.as_ref().map(|it| it.total).unwrap_or_default();
        all.moved(self.committed, Total::of(own))
    }

    pub(super) fn total_with(&self, run: &RunRow, own: &Progress) -> Progress {
        let Total { number, counts, accepted } = self.total(run, own);
        Progress { number, counts, accepted, ..Progress::default() }
    }
}

impl Lane<'_, '_, '_> {
    pub fn take_lease(&mut self, lease: Lease) {
        (self.lease, self.phase) = (Some(lease), Phase::Acquisition);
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

    /// The end of a lane's data is not the run's. Returns the kind of checkpoint to write.
    pub(super) fn end_lease_at(&mut self, kind: CheckpointKind) -> Result<CheckpointKind> {
        let Some(lease) = self.lease.as_mut().filter(|_| kind == CheckpointKind::EndOfData) else {
            return Ok(kind);
        };
        let reached = self.progress.part.as_ref().and_then(|it| it.delivery.content.extent());
        if let Reach::Record(last, extent) = lease.reach
            && (last, extent) != (self.progress.record(), reached)
        {
            let why = "a file has changed since it was cut into ranges";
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

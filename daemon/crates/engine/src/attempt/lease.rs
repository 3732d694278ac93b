//! One connection's hold on a lane of a run that loaders share.

use longshore_database::ledger::checkpoints::Progress;
use longshore_database::ledger::leases::Reach;
use longshore_database::ledger::{Loader, RunRow, Total};

pub struct Lease {
    pub(super) loader: Loader,
    /// That of the lane's connection.
    pub(super) token: String,
    pub(super) reach: Reach,
    /// The lane's own part in the run's totals.
    pub(super) committed: Total,
    /// The open transaction is its last.
    pub(super) is_ending: bool,
}

impl Lease {
    pub fn new(loader: Loader, token: &str, progress: &Progress) -> Self {
        let (token, committed) = (token.to_owned(), Total::of(progress));
        Self { loader, token, reach: Reach::End, committed, is_ending: false }
    }

    pub(super) fn total(&self, run: &RunRow, own: &Progress) -> Total {
        let all = run.detail.sharing.as_ref().map(|it| it.total).unwrap_or_default();
        all.moved(self.committed, Total::of(own))
    }

    pub(super) fn total_with(&self, run: &RunRow, own: &Progress) -> Progress {
        let Total { number, counts, accepted } = self.total(run, own);
        Progress { number, counts, accepted, ..Progress::default() }
    }
}

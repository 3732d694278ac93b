//! Moving a run's only lane from one connection to another, or back to where it was.

use super::{Attempt, Lane};
use crate::targets::watch::TargetWatch;
use longshore_database::Database;
use longshore_database::ledger::RunRow;
use longshore_database::ledger::checkpoints::Progress;
use longshore_model::state::Phase;
use std::time::Instant;

/// A lane's state between two transactions.
#[derive(Clone)]
pub struct Baton {
    pub run: RunRow,
    pub progress: Progress,
    watch: Option<TargetWatch>,
    phase: Phase,
    checkpointed: Instant,
}

impl<'l, 'a, 's> Lane<'l, 'a, 's> {
    pub fn carrying(attempt: &'l Attempt<'a, 's>, db: &'l mut dyn Database, baton: Baton) -> Self {
        let mut lane = Self::new(attempt, db, baton.run.clone(), Progress::default());
        lane.take_up(baton);
        lane
    }

    pub fn baton(&self) -> Baton {
        let (run, progress, watch) = (self.run.clone(), self.progress.clone(), self.watch.clone());
        Baton { run, progress, watch, phase: self.phase, checkpointed: self.checkpointed }
    }

    pub fn take_up(&mut self, baton: Baton) {
        (self.run, self.progress, self.watch) = (baton.run, baton.progress, baton.watch);
        (self.phase, self.checkpointed) = (baton.phase, baton.checkpointed);
    }
}

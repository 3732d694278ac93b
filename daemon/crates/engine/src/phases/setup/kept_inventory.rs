//! The comparison of a source's files with its deliveries, kept from one transaction of setup to the next.
//!
//! Comparing may read whole files, so no transaction is open meanwhile.

use crate::deliveries::history::History;
use crate::deliveries::inventory::Inventory;
use crate::deliveries::own_run::OwnRun;
use crate::submission::Submission;
use longshore_database::Database;
use longshore_job::Plan;
use longshore_model::fault::Result;
use std::sync::Arc;

#[derive(Default)]
pub struct KeptInventory(Option<Arc<Inventory>>);

impl KeptInventory {
    /// The inventory for a setup that has found `history`. If a new one has to be taken, the transaction
    /// is rolled back first; the answer is then `None`, and the next transaction finds it ready.
    pub fn for_scope(
        &mut self,
        submission: &mut Submission,
        plan: &Plan,
        db: &mut dyn Database,
        history: &History,
        own: &OwnRun,
    ) -> Result<Option<Arc<Inventory>>> {
        if let Some(ready) = self.0.clone().filter(|it| it.still_holds(history, own)) {
            return Ok(Some(ready));
        }
        db.rollback()?;
        self.0 = Some(Inventory::of(submission, db, plan, own)?.into());
        Ok(None)
    }

    pub fn latest(&self) -> Option<&Inventory> {
        self.0.as_deref()
    }

    pub fn forget(&mut self) {
        self.0 = None;
    }
}

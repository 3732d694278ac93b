//! The comparison of a source's files with its deliveries, kept from one transaction of setup to the next.
//!
//! Comparing may read whole files, so no transaction is open meanwhile.

use crate::deliveries::inventory::{Inventory, OwnRun};
use crate::deliveries::nothing_new;
use crate::deliveries::scope::Scope;
use crate::submission::Submission;
use longshore_database::Database;
use longshore_job::Plan;
use longshore_model::fault::Result;
use std::sync::Arc;

#[derive(Default)]
pub struct KeptInventory(Option<Arc<Inventory>>);

impl KeptInventory {
    /// The inventory for a setup that has found `scope`. If a new one has to be taken, the transaction
    /// is rolled back first; the answer is then `None`, and the next transaction finds it ready.
    pub fn for_scope(
        &mut self,
        submission: &mut Submission,
        plan: &Plan,
        db: &mut dyn Database,
        scope: &Scope,
        own: &OwnRun,
    ) -> Result<Option<Arc<Inventory>>> {
        if let Some(ready) = self.0.clone().filter(|it| it.still_holds(scope, own)) {
            return Ok(Some(ready));
        }
        db.rollback()?;
        self.0 = Some(nothing_new::take(submission, db, plan, own)?.into());
        Ok(None)
    }

    pub fn latest(&self) -> Option<&Inventory> {
        self.0.as_deref()
    }

    pub fn forget(&mut self) {
        self.0 = None;
    }
}

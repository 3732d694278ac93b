//! Other programs alter, swap and empty tables while a run is open. Each transaction that writes to
//! the targets first makes sure that they are still what the attempt takes them for.

use longshore_database::apply::Layout;
use longshore_database::ledger::{RunRow, Stage};
use longshore_database::{Database, Presence};
use longshore_job::{Mode, Plan, Repeats};
use longshore_model::fault::{Cause, Fault, Result};
use std::sync::Arc;

#[derive(Clone)]
pub struct TargetWatch {
    pub layout: Arc<Layout>,
    /// For each target, what [`Database::pin`] said when it was last found as the layout has it.
    versions: Vec<Option<String>>,
}

impl TargetWatch {
    pub fn new(layout: &Arc<Layout>) -> Self {
        Self { layout: layout.clone(), versions: vec![None; layout.targets.len()] }
    }

    /// A changed target ends the attempt. The next one binds the rules anew, or refuses. With `alone`,
    /// other writers are kept out until the transaction ends.
    pub fn check(
        &mut self,
        plan: &Plan,
        db: &mut dyn Database,
        run: &RunRow,
        alone: bool,
    ) -> Result<()> {
        let targets = self.layout.targets.iter().zip(&run.detail.identities);
        for ((table, identity), known) in targets.zip(&mut self.versions) {
            let (name, version) = (&table.name, db.pin(&table.name, alone)?);
            let is_known = version.is_some() && version == *known;
            if !is_known
                && (db.identity(name, &run.id)? != *identity || db.describe(name)? != *table)
            {
                return Err(Fault::new(
                    Cause::TargetChanged,
                    format!("{name} was changed under the run"),
                ));
            }
            *known = version;
        }
        check_rows(plan, db, run)
    }

    /// Before a commit, notes a footprint of each target that has rows of this run, so that their
    /// loss can be noticed. A run that is applied in full needs none, unless its table is unlogged
    /// and a crash could empty it.
    pub fn note(&self, db: &mut dyn Database, run: &mut RunRow) -> Result<()> {
        let earlier = std::mem::take(&mut run.detail.footprints);
        for (index, table) in self.layout.targets.iter().enumerate() {
            let fills = self.layout.rules_of(index).any(|(_, rule)| rule.mode != Mode::Delete);
            let at_risk =
                if run.stage == Stage::Applied { table.unlogged } else { run.applied > 0 };
            let earlier = earlier.get(index).and_then(Option::as_deref).unwrap_or_default();
            let footprint =
                if fills && at_risk { db.footprint(&table.name, earlier)? } else { None };
            run.detail.footprints.push(footprint);
        }
        Ok(())
    }
}

/// Refuses to go on with a run whose committed rows are gone, unless the job expects its table to be drained.
pub fn check_rows(plan: &Plan, db: &mut dyn Database, run: &RunRow) -> Result<()> {
    let footprints = run.detail.tables.targets().zip(&run.detail.footprints);
    for (target, footprint) in footprints.filter(|_| plan.source.repeats != Repeats::Skip) {
        let Some(footprint) = footprint else { continue };
        if db.presence(target)? == Presence::Absent || !db.keeps(target, footprint)? {
            let why = format!(
                "{target} was emptied while run {} was open, and has lost its rows",
                run.id
            );
            return Err(Fault::job(why).advise(format!(
                "Use {}, then run the job with --again to load them anew. If another program drains \
                 the table on purpose, set repeats = \"skip\" in [source] and run the job again.",
                run.release_command()
            )));
        }
    }
    Ok(())
}

//! Writing deliveries, in the transaction that applies their records.

use super::archive::Loaded;
use super::choice::Choice;
use super::history::glob_of;
use longshore_database::Database;
use longshore_database::apply::Layout;
use longshore_database::ledger::deliveries::{Deliveries, Key};
use longshore_database::ledger::delivery::{Delivery, DeliveryKind, Destination};
use longshore_database::ledger::own::chosen_schema;
use longshore_database::ledger::target_log::{Replacement, TargetLogs};
use longshore_database::ledger::{RunRow, checkpoints, rejects};
use longshore_job::{Mode, Plan};
use longshore_model::fault::Result;
use std::collections::HashMap;

pub struct Register {
    deliveries: Deliveries,
    /// Each target, and whether a rule can put rows into it.
    targets: Vec<(Destination, bool)>,
    rules: String,
    glob: String,
    has_one_rule: bool,
}

impl Register {
    pub fn open(db: &mut dyn Database, plan: &Plan, layout: &Layout) -> Result<Self> {
        let (logs, mut targets) = (TargetLogs::find(db)?, Vec::new());
        for (index, table) in layout.targets.iter().enumerate() {
            let era = logs.read(db, &table.name)?.map_or(0, |log| log.era);
            let fills = layout.rules_of(index).any(|(_, rule)| rule.mode != Mode::Delete);
            targets.push((Destination { table: table.name.clone(), era, filled: false }, fills));
        }
        let (rules, glob, has_one_rule) =
            (plan.rules_digest(), glob_of(plan), plan.rules.len() == 1);
        Ok(Self { deliveries: deliveries_of(db, plan)?, targets, rules, glob, has_one_rule })
    }

    /// Records the files of a run that is no stream, once all of it is applied. `parts` are those that
    /// no log table has.
    pub fn write_staged(
        db: &mut dyn Database,
        plan: &Plan,
        layout: &Layout,
        run: &mut RunRow,
        mut parts: Vec<Delivery>,
    ) -> Result<Vec<Loaded>> {
        if run.detail.tables.are_put_off {
            parts.sort_by(|a, b| a.part.name.cmp(&b.part.name));
        } else {
            parts = checkpoints::parts(db, run)?;
        }
        run.detail.files = parts.len();
        let mut refused = HashMap::new();
        for set in run.detail.tables.sets.iter().filter(|_| run.detail.counts.rejected > 0) {
            rejects::count_by_source(db, &set.uv, &run.id, &mut refused)?;
        }
        for table in
            layout.targets.iter().map(|it| &it.name).filter(|it| plan.replaces_table(&it.name))
        {
            let replaced = Replacement {
                job: run.job.clone(),
                run: run.id.clone(),
                is_added_to: false,
                files: parts.len(),
                glob: glob_of(plan),
            };
            TargetLogs::find(db)?.change(db, table, &run.ledger.schema, |log| {
                log.era += u64::from(plan.clears_table(&table.name));
                log.replaced = Some(replaced);
            })?;
        }
        let (mut register, mut loaded) = (Self::open(db, plan, layout)?, Vec::new());
        for mut delivery in parts {
            delivery.rejected += refused.get(&delivery.part.name).unwrap_or(&0);
            loaded.extend(register.write(db, run, &mut delivery)?);
        }
        Ok(loaded)
    }

    /// Records a part, or as much of it as a stream has applied. A part whose records the targets
    /// all refused gets no delivery, so that it is loaded once the target is mended. Returns the
    /// file if it may now be archived.
    pub fn write(
        &mut self,
        db: &mut dyn Database,
        run: &mut RunRow,
        delivery: &mut Delivery,
    ) -> Result<Option<Loaded>> {
        let (name, is_whole) = (delivery.part.name.clone(), delivery.stopped_after.is_none());
        // A record has a reject for each rule that refused it. With several rules, the count of
        // rejects does not show that no rule took it, unless the run has changed no row at all.
        let counts = run.detail.counts;
        let is_sure = self.has_one_rule || counts.inserted + counts.updated + counts.deleted == 0;
        // A file in which no record even converts does get its delivery. If a later run met it
        // alone, it would stop as if the job had the wrong format.
        let is_refused = delivery.is_all_rejected() && (delivery.has_converted || !is_whole);
        if delivery.number == 0 && !delivery.is_repeat && is_sure && is_refused {
            run.detail
                .refused
                .extend(is_whole.then(|| (name, delivery.content.fingerprint.clone())));
            return Ok(None);
        }
        run.detail.refused.remove(&name);
        for (to, _) in self.targets.iter_mut().filter(|(to, fills)| *fills && !to.filled) {
            to.filled = !db.is_empty(&to.table)?;
        }
        if delivery.number == 0 {
            delivery.supersedes.extend(self.latest_at(db, delivery)?);
        }
        (delivery.run, delivery.at) = (run.id.clone(), jiff::Timestamp::now());
        (delivery.rules, delivery.glob) = (self.rules.clone(), self.glob.clone());
        delivery.targets = self.targets.iter().map(|(to, _)| to.clone()).collect();
        self.deliveries.save(db, delivery)?;
        Ok(is_whole.then(|| Loaded::of(delivery)))
    }

    /// The deliveries that this one supersedes and that no inventory has found: those of a part
    /// whose module cannot list, and those written since the inventory was taken.
    fn latest_at(&self, db: &mut dyn Database, delivery: &Delivery) -> Result<Vec<u64>> {
        let key = match delivery.is_placeless() {
            true => Key::Name(&delivery.part.name),
            false if delivery.is_repeat => Key::Place(&delivery.part.place),
            false => return Ok(Vec::new()),
        };
        let rows = self.deliveries.with(db, &[key])?.into_iter();
        let is_ours = |it: &Delivery| {
            it.rules == self.rules && it.targets[0].table == self.targets[0].0.table
        };
        Ok(rows.filter(is_ours).map(|it| it.number).collect())
    }
}

/// Writes what a choice has learnt of the files that it skips. Returns those that may be archived.
pub fn remember(db: &mut dyn Database, plan: &Plan, choice: &mut Choice) -> Result<Vec<Loaded>> {
    let (mut deliveries, mut loaded) = (deliveries_of(db, plan)?, Vec::new());
    choice.amended.iter_mut().try_for_each(|row| deliveries.save(db, row))?;
    for skipped in &mut choice.skipped {
        let Some(row) = &mut skipped.row else { continue };
        if skipped.is_changed {
            deliveries.save(db, row)?;
        }
        loaded.extend((row.kind != DeliveryKind::Passed).then(|| Loaded::of(row)));
    }
    Ok(loaded)
}

fn deliveries_of(db: &mut dyn Database, plan: &Plan) -> Result<Deliveries> {
    let mut deliveries = Deliveries::of(db, &plan.name)?;
    deliveries.home = chosen_schema(db.dialect(), plan.tables.schema.as_ref());
    Ok(deliveries)
}

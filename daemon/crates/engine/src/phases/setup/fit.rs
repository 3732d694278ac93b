//! Whether a job and its targets still fit the run that is open.

use super::claim::{check_same_targets, check_same_work};
use crate::advice::way_out;
use crate::targets::staged_types::{check_staged_types, fit_work_tables};
use longshore_database::apply::{Layout, Targets};
use longshore_database::ledger::RunRow;
use longshore_database::{Database, Presence};
use longshore_format::Names;
use longshore_job::{Operator, Plan, Settings};
use longshore_model::fault::{Fault, Result};
use std::sync::Arc;

/// Refuses a job that would treat the run's records otherwise than the run began to.
pub fn check(plan: &Plan, db: &mut dyn Database, run: &RunRow) -> Result<(Arc<Layout>, Names)> {
    check_same_targets(plan, db, run)?;
    check_same_work(plan, run)?;
    run.detail.tables.check_unpublished(db, plan.tables.published)?;
    for (target, identity) in run.detail.tables.targets().zip(&run.detail.identities) {
        if db.identity(target, &run.id)? != *identity {
            let gone = db.presence(target)? == Presence::Absent;
            let how = if gone { "dropped" } else { "dropped and created again" };
            let fault = Fault::job(format!("{target} was {how} while run {} was open", run.id));
            return Err(fault.advise(way_out(run, "Its staged records are kept.")));
        }
    }
    let settings = Settings::of(plan);
    let mut changed = run.detail.settings.changed_keys(&settings);
    let rules_changed = changed.contains(&Settings::RULES);
    // The first release did not record whose run it is, so an edit cannot be told from a namesake.
    changed.retain(|key| *key != Settings::RULES || run.applied > 0 || run.detail.work.is_none());
    if let Some(key) = changed.first() {
        let why = format!("{} cannot change while run {} is open", changed.join(", "), run.id);
        return Err(plan.text.mistake(key, why).advise(way_out(run, "Undo the change to go on.")));
    }
    let targets = Targets::describe(db, plan)?;
    let names = targets.field_names(plan);
    let heading = run.detail.headings.first().map(|it| &it.heading);
    let mut layout = targets.bind(plan, run.detail.fields.clone(), heading).map_err(|fault| {
        let first = format!("Run {} is open: undo the change to the job or the target.", run.id);
        fault.advise(way_out(run, &first))
    })?;
    let count = run.detail.fields.len();
    layout = layout.with_late(count.saturating_sub(run.detail.late_fields)..count);
    // A stream has staged nothing, so its columns may be of any type now.
    let is_staged = run.detail.operator != Operator::Stream;
    layout.sparse &= run.detail.notes_absence || !is_staged;
    if is_staged && layout.staged_digest() != run.detail.staged {
        check_staged_types(db, &layout, run)?;
        let what = if rules_changed { "the change to `apply`" } else { "a change to the target" };
        let fault = Fault::job(format!("{what} alters the columns that run {} staged", run.id));
        return Err(fault.advise(way_out(run, "Undo the change to go on.")));
    }
    fit_work_tables(db, &layout, run)?;
    layout.prepare(db, plan)?;
    Ok((layout.into(), names))
}

//! Other programs alter, swap and empty tables while a run is open. Each transaction that writes to
//! the targets first makes sure that they are still what the attempt takes them for.

use super::setup::way_out;
use super::submission::Submission;
use longshore_database::apply::{Layout, Slot};
use longshore_database::ledger::{RunRow, Stage};
use longshore_database::{Column, Database, Presence, Type};
use longshore_format::Kind;
use longshore_job::{Mode, Plan, Repeats};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;
use std::sync::Arc;

pub struct TargetWatch {
    pub layout: Arc<Layout>,
    /// For each target, what [`Database::pin`] said when it was last found as the layout has it.
    versions: Vec<Option<String>>,
}

impl TargetWatch {
    pub fn new(layout: &Arc<Layout>) -> Self {
        Self { layout: layout.clone(), versions: vec![None; layout.targets.len()] }
    }

    /// A changed target ends the attempt. The next one binds the rules anew, or refuses.
    pub fn check(&mut self, job: &Submission, db: &mut dyn Database, run: &RunRow) -> Result<()> {
        let targets = self.layout.targets.iter().zip(&run.detail.identities);
        for ((table, identity), known) in targets.zip(&mut self.versions) {
            let (name, version) = (&table.name, db.pin(&table.name, job.excludes_writers)?);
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
        check_rows(job.plan, db, run)
    }

    /// Notes which targets have rows to lose, ahead of a commit. A run that is applied in full has done
    /// its part, unless a crash can still take that back.
    pub fn note(&self, db: &mut dyn Database, run: &mut RunRow) -> Result<()> {
        let earlier = std::mem::take(&mut run.detail.footprints);
        for (index, table) in self.layout.targets.iter().enumerate() {
            let fills = self.layout.steps_of(index).any(|(_, step)| step.mode != Mode::Delete);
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

/// Brings the work tables into line with columns that have been given more digits since they were made,
/// and refuses those that would round what is staged.
pub fn fit_work_tables(db: &mut dyn Database, layout: &Layout, run: &RunRow) -> Result<()> {
    for work in run.detail.tables.work_tables() {
        for (slot, column) in layout.slots.iter().zip(db.describe(work)?.columns) {
            match holds(&slot.ty, &column.ty) {
                None => {}
                Some(true) => {
                    let (name, ty) = (quote(&column.name), layout.dialect.retyped(&slot.ty.staged));
                    db.script(&format!("ALTER TABLE {} ALTER COLUMN {name} {ty}", work.sql()))?;
                }
                Some(false) => return Err(retyped(layout, run, slot, &column)),
            }
        }
    }
    check_staged_values(db, layout, run)
}

/// The same by their values, where the work table has one type for columns of many.
fn check_staged_values(db: &mut dyn Database, layout: &Layout, run: &RunRow) -> Result<()> {
    let cases = layout.slots.iter().filter_map(|slot| {
        Some(format!(
            " WHEN {} THEN {}",
            layout.dialect.spoils(&slot.column, &slot.ty)?,
            slot.field
        ))
    });
    let cases: String = cases.collect();
    let Some(work) = run.detail.tables.work_tables().next().filter(|_| !cases.is_empty()) else {
        return Ok(());
    };
    let judged = format!("SELECT CASE{cases} END AS field FROM {}", work.sql());
    let sql = format!("SELECT field FROM ({judged}) AS judged WHERE field IS NOT NULL");
    let Some(row) = db.query(&layout.dialect.limited(&sql, 1), &[])?.pop() else { return Ok(()) };
    let field = layout.fields[row[0].number() as usize].trim();
    let why = format!("{field} no longer holds the values that run {} staged for it", run.id);
    Err(Fault::job(why).advise(way_out(run, "Undo the change to go on.")))
}

/// Names the field, if the layout differs from what is staged in the type of one.
pub fn check_staged_types(db: &mut dyn Database, layout: &Layout, run: &RunRow) -> Result<()> {
    let Some(work) = run.detail.tables.work_tables().next() else { return Ok(()) };
    let is_other = |(slot, column): &(&Slot, Column)| {
        slot.column == quote(&column.name) && slot.ty.staged != column.ty.staged
    };
    let other = layout.slots.iter().zip(db.describe(work)?.columns).find(is_other);
    other.map_or(Ok(()), |(slot, column)| Err(retyped(layout, run, slot, &column)))
}

fn retyped(layout: &Layout, run: &RunRow, slot: &Slot, staged: &Column) -> Fault {
    let (field, was, is) = (layout.fields[slot.field].trim(), &staged.ty.staged, &slot.ty.staged);
    let why = format!(
        "a change alters the columns that run {} staged: {field} was {was}, and is now {is}",
        run.id
    );
    Fault::job(why).advise(way_out(run, "Undo the change to go on."))
}

/// Whether `new` takes what was staged as `old` just as it would take the source. `None` if they agree.
fn holds(new: &Type, old: &Type) -> Option<bool> {
    match (&new.kind, &old.kind) {
        _ if new.staged == old.staged => None,
        (Kind::Decimal { digits: new }, Kind::Decimal { digits: old }) => Some(match (new, old) {
            (Some((precision, scale)), Some((old_precision, old_scale))) => {
                scale >= old_scale && *precision as i32 - scale >= *old_precision as i32 - old_scale
            }
            _ => new.is_none(),
        }),
        // Staging has rounded them to the old precision.
        (Kind::Time | Kind::Timestamp | Kind::TimestampTz, _) if new.kind == old.kind => {
            Some(false)
        }
        _ => None,
    }
}

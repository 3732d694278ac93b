//! Whether what a run has staged still fits targets whose columns have changed since.

use crate::advice::way_out;
use longshore_database::apply::{Layout, Slot};
use longshore_database::ledger::RunRow;
use longshore_database::{Column, Database, Type};
use longshore_format::Kind;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::quote;

/// Brings the work tables into line with columns that have been given more digits since they were made,
/// and refuses those that would round what is staged.
pub fn fit_work_tables(db: &mut dyn Database, layout: &Layout, run: &RunRow) -> Result<()> {
    for work in run.detail.tables.work_tables() {
        for (slot, column) in layout.slots.iter().zip(db.describe(work)?.columns) {
            let is_short = layout.dialect.outgrows(&slot.ty, &column.ty);
            match holds(&slot.ty, &column.ty).or(is_short.then_some(true)) {
                None => {}
                Some(true) => {
                    let (name, ty) = (quote(&column.name), layout.dialect.retyped(&slot.ty.staged));
                    let verb = layout.dialect.alter_column();
                    db.script(&format!("ALTER TABLE {} {verb} {name} {ty}", work.sql()))?;
                }
                Some(false) => return Err(retyped(layout, run, slot, &column)),
            }
        }
    }
    check_staged_values(db, layout, run)
}

/// Refuses staged values that their column can no longer hold. This is for a work table that stages
/// several types of column as one type, so that only the values show it.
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

/// Fails, and names the field, if the layout would stage one as another type than the work table
/// has.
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

/// Whether values that were staged as `old` come out in a column of type `new` just as they would
/// from the source. `None` if the work table needs no change.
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

//! The swap route's application: the successor gets its indexes and the records that were held back,
//! and then takes the target's place.
//!
//! These are two transactions. A reader who is waiting for the swap already has its snapshot, and must
//! find every row in it.

use super::ranges;
use crate::attempt::lane::{Lane, Writes};
use crate::attempt::replace::{self, Turnover};
use crate::attempt::sequences;
use crate::route;
use longshore_database::apply::{Layout, Outcome, try_set};
use longshore_database::ledger::Succession;
use longshore_database::{Database, Filled, TableName};
use longshore_job::Operator;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;
use longshore_model::state::Counts;
use std::cell::Cell;

/// Leaves open the transaction that has changed the target.
pub fn apply(lane: &mut Lane, layout: &Layout, successor: &TableName) -> Result<Turnover> {
    let acquired = lane.baton();
    let applied = complete(lane, layout, successor).and_then(|()| succeed(lane, layout, successor));
    if applied.is_err() && succession(lane).is_spoiled {
        lane.give_up()?;
        lane.take_up(acquired);
        lane.begin(Writes::OwnTables)?;
        succession(lane).is_spoiled = true;
        lane.run.save(lane.db)?;
        lane.commit("spoiled")?;
    }
    applied
}

/// Ends the attempt. The next one reads the files again, by another route.
fn spoil(lane: &mut Lane) -> Fault {
    succession(lane).is_spoiled = true;
    Fault::new(Cause::RolledBack, "the new table cannot take the target's place")
}

fn succession<'l>(lane: &'l mut Lane) -> &'l mut Succession {
    lane.run.detail.succession.as_mut().expect("a run with a successor has it")
}

/// Builds the indexes, and applies the work table to the successor.
fn complete(lane: &mut Lane, layout: &Layout, successor: &TableName) -> Result<()> {
    if succession(lane).complete.is_some() {
        return Ok(());
    }
    lane.begin(Writes::OwnTables)?;
    check_basis(lane, layout)?;
    let (target, acquired) = (&layout.targets[0].name, lane.progress.counts);
    // An index may refuse a row, for example one that is too long. Only staging can say whose it is.
    let names = try_set(lane.db, |db| db.complete_successor(target, successor))?;
    let mut names = names.ok_or_else(|| spoil(lane))?;
    names.sort_by_key(|(made, _)| std::cmp::Reverse(made.len()));
    names.push((successor.name.clone(), target.name.clone()));
    let reword = |text: &mut String| {
        *text =
            names.iter().fold(std::mem::take(text), |text, (made, own)| text.replace(made, own));
    };
    lane.progress.counts.inserted += lane.progress.placed;
    if lane.progress.accepted > lane.progress.placed {
        let (compares_records, may_repeat) =
            (lane.plan.operator == Operator::Load, Cell::new(false));
        let review = |outcome: &mut Outcome| {
            outcome.refusals.iter_mut().for_each(|it| reword(&mut it.reason.message));
            // Whether it repeats a record in every field cannot be told from a row.
            may_repeat.set(compares_records && outcome.turns_any_away());
            if may_repeat.get() {
                Err(Fault::new(Cause::Row, "a record was refused"))
            } else {
                Ok(())
            }
        };
        ranges::apply_all(lane, &retargeted(layout, successor), review).map_err(|mut fault| {
            reword(&mut fault.message);
            if may_repeat.get() { spoil(lane) } else { fault }
        })?;
    }
    lane.db.analyze_successor(target, successor)?;
    succession(lane).complete = Some(std::mem::replace(&mut lane.progress.counts, acquired));
    lane.run.save(lane.db)?;
    lane.commit("complete")
}

fn succeed(lane: &mut Lane, layout: &Layout, successor: &TableName) -> Result<Turnover> {
    lane.context.control.proceed()?;
    lane.begin(Writes::Targets)?;
    check_basis(lane, layout)?;
    let complete = succession(lane).complete.unwrap_or_default();
    lane.progress.counts = Counts { retrieved: lane.progress.counts.retrieved, ..complete };
    lane.check_error_limit()?;
    let mut turnover = Turnover::new(lane.db, layout)?;
    turnover.accepted[0] = complete.inserted;
    replace::check(lane, layout, &turnover)?;

    // An identity column's sequence is made anew at the swap, from where the old one stands.
    sequences::advance(lane, &retargeted(layout, successor), true)?;
    let (target, id) = (&layout.targets[0].name, lane.run.id.clone());
    lane.db.detach(target, &id)?;
    if let Err(why) = lane.db.swap(target, successor, !lane.plan.replaces())? {
        replace::empty(lane.db, layout)?;
        // Only a row that another program has added meanwhile can be in the way.
        try_set(lane.db, |db| copy_rows(db, layout, successor))?.ok_or_else(|| spoil(lane))?;
        lane.submission().note(format!("the rows were copied into {target}, since {why}"));
    }
    lane.db.attach(target, &id, None)?;
    lane.run.detail.identities = vec![lane.db.identity(target, &id)?];
    Ok(turnover)
}

fn retargeted(layout: &Layout, successor: &TableName) -> Layout {
    let mut layout = layout.clone();
    layout.targets[0].name = successor.clone();
    layout
}

fn check_basis(lane: &mut Lane, layout: &Layout) -> Result<()> {
    let basis = route::basis(lane.db, lane.plan, layout)?;
    if basis.as_ref() == Some(&succession(lane).basis) { Ok(()) } else { Err(spoil(lane)) }
}

fn copy_rows(db: &mut dyn Database, layout: &Layout, successor: &TableName) -> Result<()> {
    let (table, option) = (&layout.targets[0], layout.dialect.insert_option());
    let stored = table.columns.iter().filter(|it| it.filled != Filled::Generated);
    let columns = stored.map(|it| quote(&it.name)).collect::<Vec<_>>().join(", ");
    let (target, successor) = (table.name.sql(), successor.sql());
    db.script(&format!(
        "INSERT INTO {target} ({columns}){option} SELECT {columns} FROM {successor}"
    ))
}

//! Applying a shared run's lanes as they end, in the source's order and in one open transaction. It is the
//! overlapped route, with the rows taken from the work tables.
//!
//! If the transaction is lost, the run is an ordinary staged one.

use super::overlapped::or_give_up;
use crate::attempt::lane::{Lane, Writes};
use crate::attempt::refusals;
use crate::attempt::replace::{self, Turnover};
use crate::phases::application::RANGE;
use crate::route::why_only_staged;
use longshore_database::apply::{Applier, Layout, Selection};
use longshore_database::ledger::checkpoints::Progress;
use longshore_database::ledger::{Ledgers, fenced, leases};
use longshore_job::{Commit, Operator};
use longshore_model::control::POLL;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::lane::{LaneId, Numbering};
use longshore_model::route::Route;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Whether a record can be applied before the later ones are known, and the job lets it be.
pub fn is_possible(whole: &Lane, layout: &Layout) -> bool {
    let plan = whole.plan;
    let is_declined = plan.route == Some(Route::Staged) || plan.connections == Some(1);
    plan.operator != Operator::Stream
        && why_only_staged(plan, layout).is_none()
        && !is_declined
        && plan.commit == Commit::Atomic
        && whole.run.detail.succession.is_none()
        && layout.dialect.capabilities().sees_waiters
        && !whole.submission().setbacks.excludes_writers
}

/// Returns when every lane has ended and is applied. With `None` the transaction has been rolled back.
pub fn apply(
    whole: &mut Lane,
    layout: &Layout,
    has_failed: &AtomicBool,
) -> Result<Option<Turnover>> {
    let applied = apply_all(whole, layout, has_failed);
    or_give_up(whole, applied)
}

fn apply_all(whole: &mut Lane, layout: &Layout, has_failed: &AtomicBool) -> Result<Turnover> {
    whole.begin_unfenced(Writes::Targets)?;
    let mut turnover = Turnover::new(whole.db, layout)?;
    replace::empty(whole.db, layout)?;
    let (context, tables) = (whole.context, whole.run.detail.tables.clone());
    let work: Vec<_> = tables.work_tables().collect();
    let mut applier = Applier::new(layout, context.connector.rollbacks.clone());
    let (mut numbering, mut done) = (Numbering::default(), 0);
    while done < numbering.records() || numbering.lanes() < whole.run.detail.lanes {
        context.control.proceed()?;
        if has_failed.load(Relaxed) {
            return Err(Fault::new(Cause::Connection, "the staging connection has ended"));
        }
        if done == numbering.records() {
            add_ended_lanes(whole, &mut numbering)?;
            continue;
        }
        let last = numbering.records().min(done + RANGE);
        let range = Selection::range(numbering.number(done + 1), numbering.number(last));
        let outcome = match whole.plan.operator {
            Operator::Load => {
                applier.insert_cleanly(whole.db, work[0], &range)?.ok_or_else(|| {
                    Fault::new(Cause::Row, "only all the records show which are equal")
                })?
            }
            _ => applier.apply(whole.db, &work, &range)?,
        };
        turnover.add(layout, &outcome);
        refusals::record(whole, layout, work[0], &outcome)?;
        done = last;
    }
    Ok(turnover)
}

/// Waits a moment if there are none.
fn add_ended_lanes(whole: &mut Lane, numbering: &mut Numbering) -> Result<()> {
    let Lane { db, run, context, .. } = whole;
    let ended = leases::first_open(*db, run)?.map_or(run.detail.lanes, LaneId::index);
    if ended <= numbering.lanes() {
        return context.world.sleep(context.control, POLL);
    }
    for lane in (numbering.lanes()..ended).map(LaneId::at) {
        numbering.push(Progress::of_lane(*db, run, lane)?.counts.read);
    }
    run.detail.headings = Ledgers::again(*db, run)?.ok_or_else(|| fenced(&run.id))?.detail.headings;
    db.await_commits()
}

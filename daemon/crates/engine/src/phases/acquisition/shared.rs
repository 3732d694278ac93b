//! The acquisition of a run that loaders share, as the one that leads it has it. That one takes lanes like
//! any other, stays until all have ended, and joins them.

use super::early_application;
use super::leased_lane::Carrier;
use super::side_by_side::connect;
use crate::attempt::lane::{Lane, Writes};
use crate::attempt::replace::Turnover;
use crate::attempt::verdict;
use crate::phases::setup::lane_plan::Source;
use crate::route;
use longshore_database::Database;
use longshore_database::apply::Layout;
use longshore_database::ledger::{Ledgers, fenced, lanes, leases};
use longshore_format::Names;
use longshore_model::control::POLL;
use longshore_model::fault::Result;
use longshore_model::route::Route;
use longshore_model::state::{CheckpointKind, Counts};
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

/// Unless the result is `None`, `whole` has applied every record in its open transaction.
pub fn lead(whole: &mut Lane, layout: &Arc<Layout>, names: Names) -> Result<Option<Turnover>> {
    let source = &Source { context: whole.context, plan: whole.plan, layout, names };
    whole.submission().run.has_read = true;
    let loader = whole.submission().berth().loader.clone();
    let Some((mut other, token)) = second_connection(whole, layout)? else {
        whole.name_route(route::of_open_run(&whole.run).on(1));
        let token = loader.token.clone();
        load_all(whole, &Carrier { source, loader, token })?;
        return join(whole).map(|()| None);
    };
    whole.name_route(Route::Overlapped.on(2));
    let mut staging = Lane::carrying(whole.attempt, &mut *other, whole.baton());
    // Its counts are only those of the targets, until the end.
    whole.progress.counts = Counts::default();
    let has_failed = AtomicBool::new(false);
    let (staged, turnover) = thread::scope(|scope| {
        let applying = scope.spawn(|| early_application::apply(whole, layout, &has_failed));
        let staged = load_all(&mut staging, &Carrier { source, loader, token });
        if staged.is_err() {
            // The other loaders must not wait for this lane's locks.
            _ = staging.db.rollback();
            has_failed.store(true, Relaxed);
        }
        (staged, applying.join().unwrap_or_else(|panic| resume_unwind(panic)))
    });
    let applied = whole.progress.counts;
    let joined = staged.and(turnover).and_then(|it| join(&mut staging).map(|()| it));
    whole.take_up(staging.baton());
    let Some(turnover) = joined.inspect_err(|_| _ = whole.give_up())? else { return Ok(None) };

    whole.progress.counts = whole.progress.counts + applied;
    let judged = whole.run.fence(whole.db).and_then(|()| verdict::judge(whole, layout, &turnover));
    if super::overlapped::or_give_up(whole, judged)?.is_none() {
        whole.take_up(staging.baton());
        return Ok(None);
    }
    Ok(Some(turnover))
}

/// The connection on which the lead takes lanes while its first one applies, with its token.
fn second_connection(whole: &Lane, layout: &Layout) -> Result<Option<(Box<dyn Database>, String)>> {
    if !early_application::is_possible(whole, layout) {
        return Ok(None);
    }
    let Ok(mut db) = connect(whole.context, whole.plan) else { return Ok(None) };
    let token = whole.submission().berth().enlist(&mut *db)?;
    Ok(token.map(|token| (db, token)))
}

fn load_all(whole: &mut Lane, carrier: &Carrier) -> Result<()> {
    let context = whole.context;
    loop {
        if carrier.load_next(whole.attempt, whole.db, &whole.run)? {
            continue;
        }
        whole.run.check_holder(whole.db)?;
        if leases::first_open(whole.db, &whole.run)?.is_none() {
            return Ok(());
        }
        context.control.live().idle("other loaders are ending their lanes");
        context.world.sleep(context.control, POLL)?;
    }
}

fn join(whole: &mut Lane) -> Result<()> {
    whole.db.await_commits()?;
    whole.begin(Writes::OwnTables)?;
    whole.run = Ledgers::again(whole.db, &whole.run)?.ok_or_else(|| fenced(&whole.run.id))?;
    whole.run.detail.pause = None;
    whole.progress = lanes::join(whole.db, &mut whole.run)?;
    whole.checkpoint(CheckpointKind::EndOfData)?;
    whole.submission().note_loaders(whole.db, &whole.run)
}

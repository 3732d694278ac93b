//! The overlapped route: one connection stages each batch, with checkpoints, while another applies the
//! earlier ones in one open transaction.
//!
//! The work tables are only read if that transaction is lost. The run is then an ordinary staged one.

use super::direct::{Straight, ends_attempt, given_up};
use super::pourer::Portion;
use super::sink::Sink;
use super::stager::Stager;
use super::staging;
use crate::attempt::lane::{Lane, Writes};
use crate::attempt::replace::Turnover;
use crate::reading::batch::Batch;
use crate::reading::reader::Reader;
use longshore_database::apply::{Layout, Selection};
use longshore_database::ledger::HeadingFrom;
use longshore_database::{Database, Rows};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::route::Route;
use longshore_model::state::Counts;
use std::panic::resume_unwind;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

/// How many staged batches may wait to be applied. They even out the two connections' slow moments.
const SLACK: usize = 3;

/// A batch's rows that have been staged.
struct Staged {
    rows: Rows,
    range: Selection,
    lacks_fields: bool,
    headings: Vec<HeadingFrom>,
}

/// Stages each batch, and passes it on.
struct Tee {
    stager: Stager,
    applier: SyncSender<Staged>,
}

/// Stages on `other`. Unless the result is `None`, the lane has applied every record in its open
/// transaction.
pub fn load(
    lane: &mut Lane,
    layout: &Layout,
    reader: &Reader,
    other: &mut dyn Database,
) -> Result<Option<Turnover>> {
    let mut staging = Lane::carrying(lane.attempt, other, lane.baton());
    // Its counts are only those of the targets, until the end.
    lane.progress.counts = Counts::default();
    let begun = lane.begin_unfenced(Writes::Targets).and_then(|()| Straight::new(lane, layout));
    let straight = or_give_up(lane, begun)?;
    let ((applier, batches), has_failed) = (mpsc::sync_channel(SLACK), AtomicBool::new(false));
    let tee = Tee { stager: Stager::new(lane, layout), applier };
    let (staged, straight) = thread::scope(|scope| {
        let applying = scope.spawn(|| apply(lane, straight, batches, &has_failed));
        let staged = staging::fill(&mut staging, layout, reader, &mut { tee });
        has_failed.store(staged.is_err(), Relaxed);
        (staged, applying.join().unwrap_or_else(|panic| resume_unwind(panic)))
    });
    let applied = lane.progress.counts;
    lane.take_up(staging.baton());
    // Its rejects are not those that a paused run should show.
    let straight =
        straight.and_then(|it| staged.map(|()| it)).inspect_err(|_| _ = lane.give_up())?;
    let Some(straight) = straight else { return Ok(None) };

    lane.progress.counts = lane.progress.counts + applied;
    let finished = lane.run.fence(lane.db).and_then(|()| straight.finish(lane));
    let turnover = or_give_up(lane, finished)?;
    if turnover.is_none() {
        lane.take_up(staging.baton());
    }
    Ok(turnover)
}

/// Takes batches until staging ends. `straight` is `None` once it has been given up.
fn apply<'r>(
    lane: &mut Lane,
    mut straight: Option<Straight<'r>>,
    batches: Receiver<Staged>,
    staging_has_failed: &AtomicBool,
) -> Result<Option<Straight<'r>>> {
    for Staged { mut rows, range, lacks_fields, headings } in batches {
        let Some(open) = straight.as_mut().filter(|_| !staging_has_failed.load(Relaxed)) else {
            continue;
        };
        lane.run.detail.headings = headings;
        let poured = open.pour(lane, Some(Portion { rows: &mut rows, range, lacks_fields }));
        if or_give_up(lane, poured)?.is_none() {
            straight = None;
        }
    }
    Ok(straight)
}

/// After a fault, the application phase is left to meet it again.
pub fn or_give_up<T>(lane: &mut Lane, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(fault) if !ends_attempt(&fault) => {
            lane.name_route(Route::Staged.on(1));
            lane.submission().note(given_up(Route::Overlapped, &fault));
            lane.give_up().map(|()| None)
        }
        result => result.map(Some),
    }
}

impl Sink for Tee {
    fn take(&mut self, staging: &mut Lane, batch: &mut Batch) -> Result<()> {
        self.stager.take(staging, batch)?;
        let Some(portion) = Portion::of(batch, staging.progress.record()) else { return Ok(()) };
        let Portion { rows, range, lacks_fields } = portion;
        let headings = staging.run.detail.headings.clone();
        let sent = self.applier.send(Staged { rows: rows.take(), range, lacks_fields, headings });
        // The applying connection's own fault is the one that is reported.
        sent.map_err(|_| Fault::new(Cause::RolledBack, "the applying connection has ended"))
    }
}

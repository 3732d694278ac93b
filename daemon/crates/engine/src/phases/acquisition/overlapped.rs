//! The overlapped route: one connection stages each batch, with checkpoints, while another applies it
//! in one open transaction.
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
use longshore_database::Database;
use longshore_database::apply::Layout;
use longshore_model::fault::Result;
use longshore_model::route::Route;
use longshore_model::state::Counts;
use std::panic::resume_unwind;
use std::thread;

/// Gives each batch to both connections.
struct Tee<'t, 'r, 'l, 'a, 's> {
    stager: Stager,
    /// Its counts are only those of the targets, until the end.
    applier: &'t mut Lane<'l, 'a, 's>,
    /// `None` once it has been given up.
    straight: Option<Straight<'r>>,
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
    lane.progress.counts = Counts::default();
    let begun = lane.begin_unfenced(Writes::Targets).and_then(|()| Straight::new(lane, layout));
    let straight = or_give_up(lane, begun)?;
    let mut tee = Tee { stager: Stager::new(lane, layout), applier: lane, straight };
    let staged = staging::fill(&mut staging, layout, reader, &mut tee);
    let (straight, applied) = (tee.straight, lane.progress.counts);
    lane.take_up(staging.baton());
    // Its rejects are not those that a paused run should show.
    staged.inspect_err(|_| _ = lane.give_up())?;
    let Some(straight) = straight else { return Ok(None) };

    lane.progress.counts = lane.progress.counts + applied;
    let finished = lane.run.fence(lane.db).and_then(|()| straight.finish(lane));
    let turnover = or_give_up(lane, finished)?;
    if turnover.is_none() {
        lane.take_up(staging.baton());
    }
    Ok(turnover)
}

/// After a fault, the application phase is left to meet it again.
fn or_give_up<T>(lane: &mut Lane, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(fault) if !ends_attempt(&fault) => {
            lane.name_route(Route::Staged.on(1));
            lane.submission().note(given_up(Route::Overlapped, &fault));
            lane.give_up().map(|()| None)
        }
        result => result.map(Some),
    }
}

impl Sink for Tee<'_, '_, '_, '_, '_> {
    fn take(&mut self, staging: &mut Lane, batch: &mut Batch) -> Result<()> {
        let Self { stager, applier, straight: Some(straight) } = self else {
            return self.stager.take(staging, batch);
        };
        applier.run.detail.headings.clone_from(&staging.run.detail.headings);
        let (rows, portion) = (batch.rows.clone(), Portion::of(batch, staging.progress.record()));
        let db = &mut *staging.db;
        let (poured, staged) = thread::scope(|scope| {
            let staged = scope.spawn(|| stager.copy(db, &rows));
            let poured = straight.pour(applier, portion);
            (poured, staged.join().unwrap_or_else(|panic| resume_unwind(panic)))
        });
        if or_give_up(applier, poured)?.is_none() {
            self.straight = None;
        }
        staged
    }
}

//! A stream on several lanes: a thread and a connection for each, and joining them at the end.

use super::stream::pour;
use crate::attempt::crew::{Crew, Seat};
use crate::attempt::lane::{Attempt, Lane, Writes};
use crate::job_sql::session;
use crate::reading::reader::LaneReader;
use crate::route::why_no_lanes;
use crate::submission::Context;
use crate::targets::watch::TargetWatch;
use longshore_database::apply::Layout;
use longshore_database::ledger::lanes;
use longshore_database::{Database, IfMissing};
use longshore_job::Plan;
use longshore_model::fault::Result;
use longshore_model::route::Route;
use longshore_model::state::CheckpointKind;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

/// The lanes that no connection has taken up yet, by their places.
#[derive(Default)]
struct Waiting(Mutex<BTreeMap<usize, LaneReader>>);

/// `whole` stands for the run until the lanes are joined. Its connection serves the first of them.
pub fn stream(whole: &mut Lane, layout: &Arc<Layout>, lanes: Vec<LaneReader>) -> Result<()> {
    let (attempt, context, plan) = (whole.attempt, whole.context, whole.plan);
    // The job or its targets may have changed since the run was given its lanes.
    let is_alone = why_no_lanes(whole.db, plan, layout, &whole.run.detail.leftovers)?.is_some()
        || whole.submission().joining.is_loader;
    let seats = if is_alone { 1 } else { plan.connections.unwrap_or(1).min(lanes.len()) };
    whole.name_route(Route::Stream.on(seats));
    attempt.submission().note(format!("read on {} lanes", lanes.len()));
    let is_concurrent = whole.db.dialect().capabilities().concurrent_writers;
    let checkpoints = lanes.iter().map(|it| it.progress.clone()).collect();
    let crew = Crew::new(context, whole.run.clone(), checkpoints, seats, is_concurrent);
    let mut lanes = lanes.into_iter();
    let firsts: Vec<_> = lanes.by_ref().take(seats).collect();
    let waiting = Waiting::default();
    lanes.for_each(|lane| waiting.put(lane));

    thread::scope(|scope| {
        let mut firsts = firsts.into_iter().enumerate();
        let own = firsts.next().map(|(_, lane)| lane);
        for (number, lane) in firsts {
            let (crew, waiting) = (&crew, &waiting);
            scope.spawn(move || {
                let seat = crew.seat(number);
                match connect(context, plan) {
                    Ok(mut db) => serve(attempt, &seat, &mut *db, layout, Some(lane), waiting),
                    Err(fault) => {
                        let note =
                            format!("warning: a lane waited for want of a connection: {fault}");
                        attempt.submission().note(note);
                        waiting.put(lane);
                    }
                }
            });
        }
        serve(attempt, &crew.seat(0), whole.db, layout, own, &waiting);
    });
    serve(attempt, &crew.seat(0), whole.db, layout, None, &waiting);

    let fault;
    (whole.run, whole.progress, fault) = crew.outcome();
    fault.map_or(Ok(()), Err)?;
    whole.begin(Writes::OwnTables)?;
    whole.progress = lanes::join(whole.db, &mut whole.run)?;
    whole.checkpoint(CheckpointKind::EndOfData)
}

/// A further connection, with the settings that the job has made.
pub fn connect(context: Context, plan: &Plan) -> Result<Box<dyn Database>> {
    let mut db = context.world.connection(context.connector.connect(IfMissing::Fail)?);
    session::restore(&mut *db, context.job, plan).map(|()| db)
}

/// Takes `first` to its end, and then the lanes that are waiting. A fault goes to the crew.
fn serve(
    attempt: &Attempt,
    seat: &Seat,
    db: &mut dyn Database,
    layout: &Arc<Layout>,
    mut first: Option<LaneReader>,
    waiting: &Waiting,
) {
    while let Some(LaneReader { progress, reader }) = first.take().or_else(|| waiting.take()) {
        let Ok(run) = seat.run() else { return };
        let mut lane = Lane::new(attempt, &mut *db, run, progress);
        lane.take_seat(seat);
        lane.watch = Some(TargetWatch::new(layout));
        let read = (lane.context.control.proceed())
            .and_then(|()| pour(&mut lane, layout, &reader, CheckpointKind::Interval))
            .and_then(|()| lane.let_others_on())
            .and_then(|()| reader.finish(&lane.progress.cursor, lane.context.control));
        if let Err(fault) = read {
            seat.fail(fault, lane.in_transaction());
            // Another lane may be waiting for one of its locks.
            if lane.in_transaction() {
                _ = lane.db.rollback();
            }
            return;
        }
    }
}

impl Waiting {
    fn put(&self, lane: LaneReader) {
        self.lanes().insert(lane.progress.lane.index(), lane);
    }

    fn take(&self) -> Option<LaneReader> {
        self.lanes().pop_first().map(|(_, lane)| lane)
    }

    fn lanes(&self) -> MutexGuard<'_, BTreeMap<usize, LaneReader>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

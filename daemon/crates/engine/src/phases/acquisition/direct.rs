//! The direct route: from the source to the targets, in one transaction with no checkpoint.
//!
//! It is only ever a first try. Until its commit the run has accepted no record, so after a crash it
//! starts over. Whatever would pause it is rolled back and staged instead, so that a paused run always
//! has its records and its rejects.

use super::checkpointer::Checkpointer;
use super::pourer::{Portion, Pourer};
use super::stretches::Stretches;
use crate::attempt::lane::{Lane, Writes};
use crate::attempt::replace::{self, Turnover};
use crate::attempt::verdict;
use crate::reading::reader::Reader;
use longshore_database::apply::Layout;
use longshore_job::Operator;
use longshore_model::control::POLL;
use longshore_model::fault::{Cause, Fault, Response, Result};
use longshore_model::route::Route;

/// Applies batches as they come, in a transaction that lasts to the end of the load.
pub struct Straight<'a> {
    layout: &'a Layout,
    pourer: Pourer<'a>,
    turnover: Turnover,
}

/// Leaves the lane's transaction open. With `None` it has been rolled back, and the lane is as it was.
pub fn load(lane: &mut Lane, layout: &Layout, reader: &Reader) -> Result<Option<Turnover>> {
    let (start, retrieved) = (lane.baton(), lane.submission().run.retrieved.clone());
    lane.takes_checkpoints = false;
    let loaded = pour_all(lane, layout, reader);
    lane.takes_checkpoints = true;
    match loaded {
        Err(fault) if fault.response() != Response::Retry && !ends_attempt(&fault) => {
            lane.give_up().map_err(|_| fault.clone())?;
            lane.submission().note(given_up(Route::Direct, &fault));
            lane.take_up(start);
            lane.submission().run.retrieved = retrieved;
            Ok(None)
        }
        loaded => loaded.map(Some),
    }
}

/// The report's note on a route that was rolled back. The fault's own words may have a record's in them.
pub fn given_up(route: Route, fault: &Fault) -> String {
    let why = match fault.cause {
        Cause::Row => "for a refused record",
        Cause::Busy => "for another program's lock",
        Cause::TargetChanged => "for a change to a target",
        _ => "for something that pauses a run",
    };
    format!("the {route} route was rolled back {why}, and the records were staged")
}

/// Whether no other route would get any further.
pub fn ends_attempt(fault: &Fault) -> bool {
    use Cause::*;
    fault.is_request() || matches!(fault.cause, Connection | Fenced | Journal | SourceChanged)
}

pub fn pour_all(lane: &mut Lane, layout: &Layout, reader: &Reader) -> Result<Turnover> {
    let mut checkpointer = Checkpointer::new(lane, layout, reader, Writes::OwnTables);
    lane.show(0, 0);
    lane.begin(Writes::Targets)?;
    let mut straight = Straight::new(lane, layout)?;
    let mut stretches = Stretches::new(lane, layout, reader, true);
    loop {
        lane.context.control.proceed()?;
        let mut stretch = stretches.next(POLL)?;
        stretches.place(lane, &mut stretch)?;
        for mut batch in stretch {
            checkpointer.take(lane, &mut batch)?;
            lane.progress.counts.inserted += batch.placed;
            straight.turnover.accepted[0] += batch.placed;
            let rejected = lane.progress.counts.rejected;
            straight.pour(lane, Portion::of(&mut batch, lane.progress.record()))?;
            checkpointer.overlook_rejects(lane.progress.counts.rejected - rejected);
            if batch.last {
                checkpointer.log_end(lane)?;
                return straight.finish(lane);
            }
        }
    }
}

impl<'a> Straight<'a> {
    /// The lane's transaction is open.
    pub fn new(lane: &mut Lane, layout: &'a Layout) -> Result<Self> {
        let turnover = Turnover::new(lane.db, layout)?;
        replace::empty(lane.db, layout)?;
        Ok(Self { layout, pourer: Pourer::new(lane, layout), turnover })
    }

    pub fn pour(&mut self, lane: &mut Lane, portion: Option<Portion>) -> Result<()> {
        let Some(portion) = portion else { return Ok(()) };
        let outcome = self.pourer.pour(lane, portion)?;
        if outcome.turns_any_away() && lane.plan.operator == Operator::Load {
            return Err(Fault::new(Cause::Row, "only a work table shows which records are equal"));
        }
        self.turnover.add(self.layout, &outcome);
        Ok(())
    }

    /// Fails if the result may not be committed.
    pub fn finish(self, lane: &mut Lane) -> Result<Turnover> {
        verdict::judge(lane, self.layout, &self.turnover).map(|()| self.turnover)
    }
}

//! The application phase: from the work tables to the targets. It needs no source.

mod passes;
mod ranges;
mod swap;
mod sync;

use crate::attempt::lane::{Lane, Writes};
use crate::attempt::replace::{self, Turnover};
use crate::attempt::sequences;
use crate::attempt::verdict;
use crate::deliveries::archive::Loaded;
use crate::deliveries::register::Register;
use crate::deliveries::target_eras::note_drained;
use crate::deliveries::{archive, source_state};
use longshore_database::apply::Layout;
use longshore_database::apply::{Unchecked, check_deferred};
use longshore_database::ledger::{Stage, lanes};
use longshore_job::Operator;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{Event, Phase, Stop};
pub use ranges::RANGE;

/// `ahead` is given if acquisition has applied every record already, in the transaction that is open.
pub fn apply(lane: &mut Lane, layout: &Layout, ahead: Option<Turnover>) -> Result<()> {
    hold_if_asked(lane)?;
    lane.enter(Phase::Application)?;
    let mut loaded = Vec::new();
    if lane.plan.operator != Operator::Stream {
        let turnover = ahead.map_or_else(|| apply_staged(lane, layout), Ok)?;
        if lane.plan.rules.iter().any(|rule| rule.mode == longshore_job::Mode::Replace) {
            lane.journal(Event::Emptied { rows: turnover.removed() })?;
        }
        loaded = register(lane, layout)?;
    }
    complete(lane, layout)?;
    // From this commit on the run needs none of its own tables.
    let stage = std::mem::replace(&mut lane.run.stage, Stage::Applied);
    lane.commit("applied").inspect_err(|_| lane.run.stage = stage)?;
    lane.context.connector.rollbacks.forget();
    lane.journal(Event::Applied { counts: lane.progress.counts })?;
    archive::announce(&mut lane.submission(), lane.plan, &loaded)
}

/// What a load has done in a transaction that it shares with other steps.
pub struct Share {
    pub removed: u64,
    pub unchecked: Vec<Unchecked>,
    pub loaded: Vec<Loaded>,
}

/// Does all of the phase but its commit, in the lane's open transaction. `ahead` is as for [`apply`].
pub fn apply_share(lane: &mut Lane, layout: &Layout, ahead: Option<Turnover>) -> Result<Share> {
    lane.enter(Phase::Application)?;
    let (turnover, unchecked) = match ahead {
        Some(turnover) => (turnover, Vec::new()),
        None => {
            let (turnover, unchecked) = apply_work(lane, layout)?;
            verdict::judge(lane, layout, &turnover).map(|()| (turnover, unchecked))?
        }
    };
    let loaded = register(lane, layout)?;
    complete(lane, layout)?;
    lane.run.stage = Stage::Applied;
    lane.seal().map(|()| Share { removed: turnover.removed(), unchecked, loaded })
}

/// Writes the deliveries of a run that is no stream.
fn register(lane: &mut Lane, layout: &Layout) -> Result<Vec<Loaded>> {
    lane.begin(Writes::Targets)?;
    lane.run.detail.counts = lane.progress.counts;
    let parts = std::mem::take(&mut lane.unlogged_parts);
    Register::write_staged(lane.db, lane.plan, layout, &mut lane.run, parts)
}

/// What else commits with the last of the records.
fn complete(lane: &mut Lane, layout: &Layout) -> Result<()> {
    lane.begin(Writes::Targets)?;
    // Among steps that commit together, the work tables are still to be asked for what a constraint blames.
    let is_kept = lane.run.detail.tables.keeps_work || lane.plan.tables.keep;
    let keeps_work = is_kept && !lane.run.is_member();
    lanes::close_gaps(lane.db, &mut lane.run, &lane.progress.numbering, keeps_work)?;
    sequences::advance(lane, layout, true)?;
    // A feed of changes may delete the last row.
    for table in
        layout.targets.iter().map(|it| &it.name).filter(|_| lane.progress.counts.deleted > 0)
    {
        if lane.db.is_empty(table)? {
            note_drained(lane.db, &lane.plan.name, table)?;
        }
    }
    source_state::apply(lane.db, lane.plan, &lane.run)
}

/// Leaves open the transaction that has changed the targets.
fn apply_staged(lane: &mut Lane, layout: &Layout) -> Result<Turnover> {
    if lane.run.stage == Stage::Acquisition {
        lane.begin(Writes::OwnTables)?;
        lane.run.stage = Stage::Application;
        lane.run.save(lane.db)?;
        lane.commit("begin")?;
    }
    if let Some(successor) = lane.run.detail.tables.successor.clone() {
        return swap::apply(lane, layout, &successor);
    }
    lane.begin(Writes::Targets)?;
    let (turnover, unchecked) = apply_work(lane, layout)?;
    if !unchecked.is_empty() {
        check_deferred(lane.db, &lane.context.connector.rollbacks, &unchecked, true)?;
    }
    lane.db.defer(false);
    verdict::judge(lane, layout, &turnover).map(|()| turnover)
}

/// Applies the work tables in the open transaction. Returns too what deferred constraints wait for.
fn apply_work(lane: &mut Lane, layout: &Layout) -> Result<(Turnover, Vec<Unchecked>)> {
    lane.check_error_limit()?;
    let mut turnover = Turnover::new(lane.db, layout)?;
    replace::empty(lane.db, layout)?;
    if layout.has_passes() || layout.is_followed {
        return passes::apply(lane, layout, &mut turnover).map(|unchecked| (turnover, unchecked));
    }
    ranges::apply_all(lane, layout, |outcome| {
        turnover.add(layout, outcome);
        Ok(())
    })?;
    Ok((turnover, Vec::new()))
}

/// With nothing staged there is nothing to look at, and the next attempt would only start over.
fn hold_if_asked(lane: &mut Lane) -> Result<()> {
    let held = lane.submission().journal.state().open_run().is_some_and(|run| run.held);
    let staged = lane.run.stage == Stage::Acquisition && lane.progress.accepted > 0;
    if !lane.plan.pause_after_acquisition || held || !staged {
        return Ok(());
    }
    lane.journal(Event::Held { counts: lane.progress.counts })?;
    let Stop { error, advice, .. } = Stop::held();
    Err(Fault::new(Cause::PauseRequested, error).advise(advice))
}

//! The application phase: from the work tables to the targets. It needs no source.

mod replace;

use crate::attempt::lane::{Lane, Writes};
use crate::attempt::{refusals, sequences};
use crate::deliveries::register::Register;
use crate::deliveries::target_eras::note_drained;
use crate::deliveries::{archive, source_state};
use longshore_database::TableName;
use longshore_database::apply::{Applier, Count, Layout, Selection, discard_copies};
use longshore_database::ledger::Stage;
use longshore_job::{Commit, Operator};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{CheckpointKind, Event, Phase, Stop};

/// The most records that one statement takes. It bounds memory, and how long a stop has to wait.
const RANGE: u64 = 50_000;

pub fn apply(lane: &mut Lane, layout: &Layout) -> Result<()> {
    hold_if_asked(lane)?;
    lane.enter(Phase::Application)?;
    let mut loaded = Vec::new();
    if lane.plan.operator != Operator::Stream {
        if lane.run.stage == Stage::Acquisition {
            lane.begin(Writes::OwnTables)?;
            lane.run.stage = Stage::Application;
            lane.run.save(lane.db)?;
            lane.commit("begin")?;
        }
        lane.begin(Writes::Targets)?;
        let had = replace::empty(lane, layout)?;
        let inserted = apply_ranges(lane, layout)?;
        replace::check_result(lane, layout, &had, &inserted)?;
        lane.begin(Writes::Targets)?;
        lane.run.detail.counts = lane.progress.counts;
        loaded = Register::write_staged(lane.db, lane.plan, layout, &mut lane.run)?;
    }
    lane.begin(Writes::Targets)?;
    sequences::advance(lane, layout, true)?;
    // A feed of changes may delete the last row.
    for table in
        layout.targets.iter().map(|it| &it.name).filter(|_| lane.progress.counts.deleted > 0)
    {
        if lane.db.is_empty(table)? {
            note_drained(lane.db, &lane.plan.name, table)?;
        }
    }
    source_state::apply(lane.db, lane.plan, &lane.run)?;
    // From this commit on the run needs none of its own tables.
    let stage = std::mem::replace(&mut lane.run.stage, Stage::Applied);
    lane.commit("applied").inspect_err(|_| lane.run.stage = stage)?;
    lane.context.connector.rollbacks.forget();
    lane.journal(Event::Applied { counts: lane.progress.counts })?;
    archive::announce(&mut lane.submission(), lane.plan, &loaded)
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

/// Returns how many rows each target gained.
fn apply_ranges(lane: &mut Lane, layout: &Layout) -> Result<Vec<u64>> {
    let plan = lane.plan;
    let tables = lane.run.detail.tables.clone();
    let work: Vec<&TableName> = tables.work_tables().collect();
    let mut applier = Applier::new(layout, lane.context.connector.rollbacks.clone());
    let mut inserted = vec![0; layout.targets.len()];
    let mut may_have_copies = plan.operator == Operator::Load;
    let in_ranges = plan.commit == Commit::Checkpointed;
    let step = plan.checkpoint_rows.filter(|_| in_ranges).unwrap_or(u64::MAX);
    let (mut done, total) = (lane.run.applied, lane.progress.counts.read);
    let defers = applier.defer(lane.db, &Selection::range(done + 1, total));
    while done < total {
        let halted = lane.context.control.proceed();
        if halted.is_err() && !(in_ranges && lane.in_transaction()) {
            return halted.map(|()| inserted);
        }
        lane.begin(Writes::Targets)?;
        let boundary = (done / step + 1).saturating_mul(step);
        let range = Selection::range(done + 1, total.min(done + RANGE).min(boundary));
        // Looking for copies costs a sort. Where a key would refuse one, it waits until a range fails.
        let mut outcome = None;
        if may_have_copies && applier.refuses_copies() {
            outcome = applier.insert_cleanly(lane.db, work[0], &range)?;
        }
        if may_have_copies && outcome.is_none() {
            lane.progress.counts.ignored += discard_copies(lane.db, layout, work[0])?;
            may_have_copies = false;
        }
        let outcome = outcome.map_or_else(|| applier.apply(lane.db, &work, &range), Ok)?;
        refusals::record(lane, layout, work[0], &outcome)?;
        for (index, rule) in layout.rules.iter().enumerate() {
            inserted[rule.target] += outcome.of_rule(index, Count::Inserted);
        }
        done = range.last;
        lane.show(done, total);
        if in_ranges && done < total && lane.checkpoint_due(Some(done)) {
            // A checkpoint waits for the records that mend a deferred constraint, or that clear one
            // which is blamed for it. A stop does not.
            let has_blame = lane.context.connector.rollbacks.has_blame();
            if defers && (has_blame || lane.db.broken_constraint()?.is_some()) {
                lane.context.control.proceed()?;
                continue;
            }
            lane.run.applied = done;
            lane.checkpoint(CheckpointKind::Range)?;
        }
    }
    let uncommitted = Selection::range(lane.run.applied + 1, total);
    lane.unchecked = defers.then(|| (work[0].clone(), uncommitted));
    lane.check_deferred()?;
    lane.db.defer(false);
    Ok(inserted)
}

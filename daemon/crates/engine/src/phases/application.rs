//! The application phase: from the work tables to the targets. It needs no source.

mod replace;

use crate::attempt::lane::{Attempt, Writes};
use crate::attempt::{refusals, sequences};
use crate::deliveries::archive;
use crate::deliveries::clearing::note_drained;
use crate::deliveries::register::Register;
use longshore_database::TableName;
use longshore_database::apply::{Applier, Count, Layout, Selection, discard_copies};
use longshore_database::ledger::Stage;
use longshore_job::{Commit, Operator};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{CheckpointKind, Event, Phase, Stop};

/// The most records that one statement takes. It bounds memory, and how long a stop has to wait.
const RANGE: u64 = 50_000;

pub fn apply(attempt: &mut Attempt, layout: &Layout) -> Result<()> {
    hold_if_asked(attempt)?;
    attempt.enter(Phase::Application)?;
    let mut loaded = Vec::new();
    if attempt.plan.operator != Operator::Stream {
        if attempt.run.stage == Stage::Acquisition {
            attempt.begin(Writes::OwnTables)?;
            attempt.run.stage = Stage::Application;
            attempt.run.save(attempt.db)?;
            attempt.commit("begin")?;
        }
        attempt.begin(Writes::Targets)?;
        let had = replace::empty(attempt, layout)?;
        let inserted = apply_ranges(attempt, layout)?;
        replace::check_result(attempt, layout, &had, &inserted)?;
        attempt.begin(Writes::Targets)?;
        attempt.run.detail.counts = attempt.progress.counts;
        loaded = Register::write_staged(attempt.db, attempt.plan, layout, &mut attempt.run)?;
    }
    attempt.begin(Writes::Targets)?;
    sequences::advance(attempt, layout, true)?;
    // A feed of changes may delete the last row.
    for table in
        layout.targets.iter().map(|it| &it.name).filter(|_| attempt.progress.counts.deleted > 0)
    {
        if attempt.db.is_empty(table)? {
            note_drained(attempt.db, &attempt.plan.name, table)?;
        }
    }
    // From this commit on the run needs none of its own tables.
    let stage = std::mem::replace(&mut attempt.run.stage, Stage::Applied);
    attempt.commit("applied").inspect_err(|_| attempt.run.stage = stage)?;
    attempt.submission.context.connector.rollbacks.forget();
    attempt.submission.journal.append(Event::Applied { counts: attempt.progress.counts })?;
    archive::announce(attempt.submission, attempt.plan, &loaded)
}

/// With nothing staged there is nothing to look at, and the next attempt would only start over.
fn hold_if_asked(attempt: &mut Attempt) -> Result<()> {
    let held = attempt.submission.journal.state().open_run().is_some_and(|run| run.held);
    let staged = attempt.run.stage == Stage::Acquisition && attempt.progress.accepted > 0;
    if !attempt.plan.pause_after_acquisition || held || !staged {
        return Ok(());
    }
    attempt.submission.journal.append(Event::Held { counts: attempt.progress.counts })?;
    let Stop { error, advice, .. } = Stop::held();
    Err(Fault::new(Cause::PauseRequested, error).advise(advice))
}

/// Returns how many rows each target gained.
fn apply_ranges(attempt: &mut Attempt, layout: &Layout) -> Result<Vec<u64>> {
    let plan = attempt.plan;
    let tables = attempt.run.detail.tables.clone();
    let work: Vec<&TableName> = tables.work_tables().collect();
    let mut applier = Applier::new(layout, attempt.submission.context.connector.rollbacks.clone());
    let mut inserted = vec![0; layout.targets.len()];
    let mut may_have_copies = plan.operator == Operator::Load;
    let in_ranges = plan.commit == Commit::Checkpointed;
    let step = plan.checkpoint_rows.filter(|_| in_ranges).unwrap_or(u64::MAX);
    let (mut done, total) = (attempt.run.applied, attempt.progress.counts.read);
    let defers = applier.defer(attempt.db, &Selection::range(done + 1, total));
    while done < total {
        let halted = attempt.submission.context.control.proceed();
        if halted.is_err() && !(in_ranges && attempt.in_transaction()) {
            return halted.map(|()| inserted);
        }
        attempt.begin(Writes::Targets)?;
        let boundary = (done / step + 1).saturating_mul(step);
        let range = Selection::range(done + 1, total.min(done + RANGE).min(boundary));
        // Looking for copies costs a sort. Where a key would refuse one, it waits until a range fails.
        let mut outcome = None;
        if may_have_copies && applier.refuses_copies() {
            outcome = applier.insert_cleanly(attempt.db, work[0], &range)?;
        }
        if may_have_copies && outcome.is_none() {
            attempt.progress.counts.ignored += discard_copies(attempt.db, layout, work[0])?;
            may_have_copies = false;
        }
        let outcome = outcome.map_or_else(|| applier.apply(attempt.db, &work, &range), Ok)?;
        refusals::record(attempt, layout, work[0], &outcome)?;
        for (index, step) in layout.steps.iter().enumerate() {
            inserted[step.target] += outcome.of_step(index, Count::Inserted);
        }
        done = range.last;
        attempt.show(done, total);
        if in_ranges && done < total && attempt.checkpoint_due(Some(done)) {
            // A checkpoint waits for the records that mend a deferred constraint, or that clear one
            // which is blamed for it. A stop does not.
            let has_blame = attempt.submission.context.connector.rollbacks.has_blame();
            if defers && (has_blame || attempt.db.broken_constraint()?.is_some()) {
                attempt.submission.context.control.proceed()?;
                continue;
            }
            attempt.run.applied = done;
            attempt.checkpoint(CheckpointKind::Range)?;
        }
    }
    let uncommitted = Selection::range(attempt.run.applied + 1, total);
    attempt.unchecked = defers.then(|| (work[0].clone(), uncommitted));
    attempt.check_deferred()?;
    attempt.db.defer(false);
    Ok(inserted)
}

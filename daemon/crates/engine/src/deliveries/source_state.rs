//! What a module keeps from one run to the next, such as the highest value that it has read.
//!
//! Setup notes what the run is given, so that all of its attempts get the same. What the source
//! leaves is noted with the end of its data, and takes effect in the transaction that applies the run.

use super::history::{History, TableState};
use crate::submission::Submission;
use longshore_database::Database;
use longshore_database::ledger::source_states::SourceState;
use longshore_database::ledger::{Ledgers, RunRow};
use longshore_job::{Job, Plan, Repeats};
use longshore_model::fault::Result;
use longshore_plugin_api::Traits;
use std::borrow::Cow;

/// `plan`, with the state that the submission's sources are to be opened with.
pub fn recall<'p>(
    submission: &mut Submission,
    plan: &'p Plan,
    db: &mut dyn Database,
) -> Result<Cow<'p, Plan>> {
    if !plan.source.has(Traits::KEEPS_STATE) {
        return Ok(Cow::Borrowed(plan));
    }
    let open = Ledgers::find(db)?.open_run_of(db, &plan.name)?;
    let is_asked =
        submission.flags.again || submission.step.as_ref().is_some_and(|it| it.course.again);
    // As with files, `--again` is spent once this submission has finished an older run.
    let again = is_asked && submission.run.earlier.is_none();
    let starts_over = again && submission.is_from_start(open.as_ref());
    let history = History::of(db, submission.context.job, plan)?;
    let state = given(db, plan, &history, open.as_ref().filter(|_| !starts_over), again)?;
    if again && !state.is_empty() {
        submission.note("the open run keeps the state that its source began with; to drop that, add --from-start to --again".into());
    }
    let is_empty = history.targets.iter().all(|it| it.state == TableState::Empty);
    let is_staging = plan.source.repeats == Repeats::Skip || is_drained(&history);
    if open.is_none() && !state.is_empty() && is_empty && !is_staging {
        submission.note("warning: the target is empty, and the source goes on from its last run; --again loads it from its start".into());
    }
    Ok(with_state(plan, state))
}

/// `plan`, with the state that a run with no flags would get.
pub fn preview<'p>(job: &Job, plan: &'p Plan, db: &mut dyn Database) -> Result<Cow<'p, Plan>> {
    if !plan.source.has(Traits::KEEPS_STATE) {
        return Ok(Cow::Borrowed(plan));
    }
    let (open, history) =
        (Ledgers::find(db)?.open_run_of(db, &plan.name)?, History::of(db, job, plan)?);
    Ok(with_state(plan, given(db, plan, &history, open.as_ref(), false)?))
}

fn given(
    db: &mut dyn Database,
    plan: &Plan,
    history: &History,
    open: Option<&RunRow>,
    again: bool,
) -> Result<Vec<u8>> {
    let targets: Vec<_> = history.targets.iter().map(|it| it.name.clone()).collect();
    let stored = SourceState::read(db, plan, &targets)?;
    Ok(match open {
        Some(run) if stored.run.as_ref() == Some(&run.id) => stored.given,
        // A `replace` from only the new records would delete all the others.
        _ if again || plan.replaces() || is_dropped(history) => Vec::new(),
        _ => stored.applied,
    })
}

fn with_state(plan: &Plan, state: Vec<u8>) -> Cow<'_, Plan> {
    let mut plan = plan.clone();
    plan.context.state = state;
    Cow::Owned(plan)
}

/// Whether the job's own SQL empties or drops a target, which is then a staging table.
fn is_drained(history: &History) -> bool {
    history.targets.iter().any(|it| it.log.drained.contains_key(&history.job))
}

/// Whether the targets are gone, and not by the job's own doing.
fn is_dropped(history: &History) -> bool {
    history.existing().next().is_none() && !is_drained(history)
}

/// Belongs in the transaction that begins a run, or starts it over. `history` is the targets before
/// the job's `before`.
pub fn begin(db: &mut dyn Database, plan: &Plan, run: &RunRow, history: &History) -> Result<()> {
    change(db, plan, run, |state| {
        state.left.clone_from(&state.given);
        if is_dropped(history) {
            state.applied.clear();
        }
    })
}

/// Belongs in the transaction that has the end of the data. `left` is the module's answer.
pub fn leave(db: &mut dyn Database, plan: &Plan, run: &RunRow, left: Vec<u8>) -> Result<()> {
    change(db, plan, run, |state| {
        state.left = if left.is_empty() { state.given.clone() } else { left };
    })
}

/// Belongs in the transaction that makes the run applied.
pub fn apply(db: &mut dyn Database, plan: &Plan, run: &RunRow) -> Result<()> {
    change(db, plan, run, |state| state.applied.clone_from(&state.left))
}

fn change(
    db: &mut dyn Database,
    plan: &Plan,
    run: &RunRow,
    change: impl FnOnce(&mut SourceState),
) -> Result<()> {
    if !plan.source.has(Traits::KEEPS_STATE) {
        return Ok(());
    }
    SourceState::change(db, plan, run, |state| {
        state.given.clone_from(&plan.context.state);
        if state.run.replace(run.id.clone()).as_ref() != Some(&run.id) {
            state.left.clone_from(&state.given);
        }
        change(state);
    })
}

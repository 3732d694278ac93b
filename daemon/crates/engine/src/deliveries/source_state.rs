//! What a module keeps from one run to the next, such as the highest value that it has read.
//!
//! Setup notes what the run is given, so that all of its attempts get the same. What the source
//! leaves is noted with the end of its data, and takes effect in the transaction that applies the run.

use super::history::{History, TableState};
use super::load_step::LoadStep;
use crate::site::open_source;
use crate::submission::{Context, Submission};
use longshore_database::Database;
use longshore_database::apply::Targets;
use longshore_database::ledger::source_states::SourceState;
use longshore_database::ledger::{Course, Ledgers, RunRow};
use longshore_format::{Cursor, Names, Records, Step};
use longshore_job::{Job, Mode, Plan, Repeats, Rule, Treatment};
use longshore_model::control::POLL;
use longshore_model::fault::{Fault, Result};
use longshore_model::state::Effect;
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
    let open = open.filter(|_| !starts_over);
    let course = submission.step.as_ref().map(|it| it.course.clone()).unwrap_or_default();
    let skips = submission.flags.skip_repeats
        || submission.run.earlier.is_some()
        || is_staging(submission.context.job, plan, &course, &history);
    let plan = with_state(db, plan, &history, open.as_ref(), Wish { again, skips })?;
    if again && !plan.context.state.is_empty() {
        submission.note("the open run keeps the state that its source began with; to drop that, add --from-start to --again".into());
    }
    let is_first = open.is_none() && submission.run.earlier.is_none() && submission.step.is_none();
    // The journal's run may have finished just before a crash, and is then reported.
    let is_first = is_first && submission.journal.state().open_run().is_none();
    if submission.flags.require_new && is_first && !has_records(submission, &plan, db, &history)? {
        return Err(nothing_new());
    }
    Ok(Cow::Owned(plan))
}

/// `plan`, with the state that a run with no flags would get.
pub fn preview<'p>(job: &Job, plan: &'p Plan, db: &mut dyn Database) -> Result<Cow<'p, Plan>> {
    if !plan.source.has(Traits::KEEPS_STATE) {
        return Ok(Cow::Borrowed(plan));
    }
    let (open, history) =
        (Ledgers::find(db)?.open_run_of(db, &plan.name)?, History::of(db, job, plan)?);
    let skips = is_staging(job, plan, &Course::default(), &history);
    with_state(db, plan, &history, open.as_ref(), Wish { again: false, skips }).map(Cow::Owned)
}

/// Looks at a step's source before the job's first step, so that no step runs if it would be refused.
/// Says whether `--require-new` finds that it keeps state and has nothing new.
pub fn is_stale(submission: &Submission, plan: &Plan, db: &mut dyn Database) -> Result<bool> {
    if !plan.source.has(Traits::KEEPS_STATE)
        || Ledgers::find(db)?.open_run_of(db, &plan.name)?.is_some()
    {
        return Ok(false);
    }
    let history = History::of(db, submission.context.job, plan)?;
    let skips = submission.flags.skip_repeats
        || is_staging(submission.context.job, plan, &Course::default(), &history);
    let wish = Wish { again: submission.flags.again, skips };
    let plan = with_state(db, plan, &history, None, wish)?;
    Ok(submission.flags.require_new && !has_records(submission, &plan, db, &history)?)
}

pub fn nothing_new() -> Fault {
    Fault::job("nothing is new: the source has no record that the job's last run did not take")
        .advise("Check that the source is being written to, then run the job again.")
}

/// What the flags ask for.
#[derive(Clone, Copy)]
struct Wish {
    again: bool,
    /// To go on although the targets have been emptied.
    skips: bool,
}

fn with_state(
    db: &mut dyn Database,
    plan: &Plan,
    history: &History,
    open: Option<&RunRow>,
    wish: Wish,
) -> Result<Plan> {
    if plan.replaces() && plan.source.options.contains_key("incremental") {
        let why = "`incremental` gives only the new rows, so `replace` and `sync` would delete all the others";
        return Err(plan
            .text
            .source_mistake(why)
            .advise("Use mode = \"upsert\", or read the whole source."));
    }
    let targets: Vec<_> = history.targets.iter().map(|it| it.name.clone()).collect();
    let stored = SourceState::read(db, plan, &targets)?;
    let is_emptied = stored.filled
        && !stored.applied.is_empty()
        && history.targets.iter().all(|it| it.state != TableState::Filled)
        && !wish.skips;
    let mut plan = plan.clone();
    plan.context.repeats_are_harmless = repeats_are_harmless(db, &plan, history)?;
    plan.context.state = match (open, plan.source.repeats) {
        (Some(run), _) if stored.run.as_ref() == Some(&run.id) => stored.given,
        // A `replace` from only the new records would delete all the others.
        _ if wish.again || plan.replaces() || is_dropped(history) => Vec::new(),
        (_, Repeats::Load) if is_emptied => Vec::new(),
        (None, Repeats::Refuse) if is_emptied => {
            let why =
                "the target has been emptied, and the source would go on from the job's last run";
            return Err(Fault::job(why).advise(
                "To load the source from its start, use --again. If the target is a staging table, use \
                 --skip-repeats, or repeats = \"skip\" in [source].",
            ));
        }
        _ => stored.applied,
    };
    Ok(plan)
}

/// Where that cannot be seen, they are not. A record that would be rejected as a duplicate is harm too.
fn repeats_are_harmless(db: &mut dyn Database, plan: &Plan, history: &History) -> Result<bool> {
    let marks = |rule: &Rule| match rule.mode {
        Mode::Delete => rule.missing == Treatment::Mark,
        mode => mode.only_inserts() && rule.duplicates == Treatment::Mark,
    };
    if plan.rules.iter().any(marks) {
        return Ok(false);
    }
    if plan.rules.iter().all(|rule| !rule.mode.only_inserts() && rule.set.is_none()) {
        return Ok(true);
    }
    if !history.all_exist() {
        return Ok(false);
    }
    let targets = Targets::describe(db, plan)?;
    let fields = targets.assumed_fields(plan);
    Ok(targets.bind(plan, fields, None).is_ok_and(|layout| layout.effect() == Effect::Sets))
}

/// Reads up to the source's first record. Nothing is committed, so the source lets go of nothing.
fn has_records(
    submission: &Submission,
    plan: &Plan,
    db: &mut dyn Database,
    history: &History,
) -> Result<bool> {
    if plan.follows() || plan.source.is_written_by_another() {
        return Ok(true);
    }
    let Context { site, control, .. } = submission.context;
    let names = match history.all_exist() {
        true => Targets::describe(db, plan)?.field_names(plan),
        false => Names { creating: true, ..Names::default() },
    };
    let feed = open_source(site, plan, false, control)?;
    let mut records = Records::new(feed, &plan.format, names, &Cursor::default())?;
    loop {
        match records.read(POLL)? {
            Step::Record(_) | Step::Row(_) => return Ok(true),
            Step::End => return Ok(false),
            _ => control.proceed()?,
        }
    }
}

/// Whether the job's own SQL empties or drops a target, which is then a staging table.
fn is_drained(history: &History) -> bool {
    history.targets.iter().any(|it| it.log.drained.contains_key(&history.job))
}

/// The same, counting the SQL that runs before the load.
fn is_staging(job: &Job, plan: &Plan, course: &Course, history: &History) -> bool {
    let load = LoadStep { job, plan, course, has_begun: true };
    is_drained(history)
        || load.may_clear(history)
        || load.cleared_by_steps(history).next().is_some()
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
    let mut filled = false;
    for target in run.detail.tables.targets().filter(|_| plan.source.has(Traits::KEEPS_STATE)) {
        filled = filled || !db.is_empty(target)?;
    }
    change(db, plan, run, |state| (state.applied, state.filled) = (state.left.clone(), filled))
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

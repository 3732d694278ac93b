//! Whether a source has anything new, and what a submission does and says when it has not.

use super::archive;
use super::choice::{Choice, Terms, choose};
use super::inventory::{Inventory, OwnRun, Rest};
use super::item::Item;
use super::register::remember;
use super::scope::Scope;
use crate::deliveries::clearing::Load;
use crate::reading::messages::Start;
use crate::submission::Submission;
use longshore_database::ledger::Clearing;
use longshore_database::{Database, upgrade};
use longshore_format::Cursor;
use longshore_job::{Flags, Plan};
use longshore_model::fault::{Fault, Result};
use longshore_model::state::Event;
use longshore_model::text::{counted, grouped, some_of};

/// Compares the files of `plan` with its deliveries. No transaction is open.
pub fn take(
    submission: &mut Submission,
    db: &mut dyn Database,
    plan: &Plan,
    own: &OwnRun,
) -> Result<Inventory> {
    upgrade::ended_runs(db, &plan.name)?;
    let plan = &*super::source_state::recall(submission, plan, db)?;
    let scope = Scope::of(db, submission.context.job, plan)?;
    Inventory::take(
        (submission.context.site, plan),
        db,
        scope,
        own,
        submission.context.control,
        |why| submission.wait_for(why),
    )
}

/// The choice, if it can be told ahead of the job's own SQL that it loads nothing.
pub fn foresee(
    load: Load,
    inventory: &Inventory,
    scope: &Scope,
    own: &OwnRun,
    flags: Flags,
) -> Result<Option<Choice>> {
    let plan = load.plan;
    if matches!(inventory.rest, Rest::Missing(_)) || load.cleared_by_steps(scope).next().is_some() {
        return Ok(None);
    }
    if plan.replaces() {
        let is_done = !own.reload && inventory.has_replaced(load, scope);
        return Ok(is_done.then(|| Choice::skip_all(inventory, scope)));
    }
    let terms =
        Terms { plan, scope, flags, own, clearing: Clearing::Nothing, effect: inventory.effect };
    let choice = choose(inventory, &terms)?;
    // That the job would empty the target anyway does not make these files new.
    let is_as_before = inventory.items.iter().all(Item::is_as_before);
    if is_as_before && choice.has_only_emptied() {
        choice.approve(plan)?;
    }
    let is_sure = is_as_before || !load.may_clear(scope);
    Ok((choice.is_idle() && is_sure).then_some(choice))
}

/// Acts on the files that a choice skips, where no run's setup does. No transaction is open.
pub fn pass_by(
    submission: &mut Submission,
    db: &mut dyn Database,
    plan: &Plan,
    inventory: &Inventory,
    choice: &mut Choice,
) -> Result<()> {
    let writes = choice.has_rows_to_write();
    if writes {
        db.begin()?;
        db.exclude_other_setups()?;
    }
    let loaded = remember(db, &plan.name, choice)?;
    if writes {
        db.commit()?;
    }
    note_passed(submission, choice);
    archive::sweep(submission, plan, inventory, &loaded)
}

/// Ends a submission that has begun no run.
pub fn report_nothing(submission: &mut Submission, choices: &[Choice]) -> Result<()> {
    let skipped = choices.iter().map(|choice| choice.skipped.len() as u64).sum();
    let files = counted(skipped, "file");
    if submission.flags.require_new {
        return Err(Fault::job(format!("nothing is new: the source has only {files} seen before"))
            .advise("Check that the new files have arrived, then run the job again."));
    }
    submission.journal.append(Event::AlreadyLoaded { skipped })?;
    submission.note(format!("skipped {files} seen before; --again loads anyway"));
    submission.notes.earlier_rejects = choices.iter().map(Choice::earlier_rejects).sum();
    if submission.notes.earlier_rejects > 0 {
        let rows = choices.iter().flat_map(|choice| &choice.skipped).flat_map(|it| &it.row);
        let paths: Vec<_> = rows.filter(|row| row.rejected > 0).map(|row| row.path()).collect();
        submission.note(format!(
            "the earlier load of {} left {}; `longshore rejects {} --export FILE` gives those of the \
             last run, and --again would repeat its good records too",
            some_of(&paths),
            counted(submission.notes.earlier_rejects, "reject"),
submission.context.job.name.shell_word()
        ));
    }
    Ok(())
}

/// Notes what a run leaves out.
pub fn explain(submission: &mut Submission, plan: &Plan, choice: &Choice, clearing: Clearing) {
    let loaded = choice.skipped.iter().filter(|it| !it.is_passed).count() as u64;
    if loaded > 0 {
        submission.note(format!("skipped {} already loaded", counted(loaded, "file")));
    }
    if clearing == Clearing::SomeRows && (loaded > 0 || !choice.passed.is_empty()) {
        let why = "rows that the job's SQL deletes do not come back from what is skipped";
        submission.note(format!("warning: {why}; --again loads every file"));
    }
    note_passed(submission, choice);
    let repeats = choice.load.iter().filter(|it| it.delivery.is_repeat).count() as u64;
    if clearing == Clearing::AllByStep && repeats > 0 && !plan.replaces() && !submission.flags.again
    {
        submission.note(format!(
            "loaded {} again, since an earlier step emptied the target; if that is a staging table, set repeats = \"skip\"",
            counted(repeats, "file")
        ));
    }
    for delivery in choice.load.iter().map(|it| &it.delivery).filter(|it| it.from > 0).take(3) {
        let (path, from) = (delivery.path(), grouped(delivery.from + 1));
        submission.note(format!(
            "{path} is loaded from record {from} on; those before it were loaded earlier"
        ));
    }
}

fn note_passed(submission: &mut Submission, choice: &Choice) {
    if !choice.passed.is_empty() {
        submission.note(format!("passed over {}", some_of(&choice.passed)));
    }
}

/// Where a reader starts on a choice.
pub fn start(inventory: &Inventory, choice: &Choice) -> Start {
    if inventory.is_listed() {
        let cursor =
            if choice.starts_at_top { Cursor::default() } else { Cursor::past_first_part() };
        return Start { chosen: Some(choice.load.clone()), cursor, ..Start::default() };
    }
    let rows = choice.skipped.iter().flat_map(|it| &it.row);
    let loaded = rows.map(|row| (row.part.name.clone(), row.content.fingerprint.clone())).collect();
    Start { loaded, ..Start::default() }
}

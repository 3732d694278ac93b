//! The files that a load skips: recording where they are now, and telling the user of them.

use super::archive;
use super::choice::Choice;
use super::inventory::Inventory;
use super::own_run::OwnRun;
use super::register::remember;
use crate::submission::Submission;
use longshore_database::Database;
use longshore_database::ledger::Clearing;
use longshore_job::Plan;
use longshore_model::fault::{Fault, Result};
use longshore_model::state::Event;
use longshore_model::text::{counted, grouped, some_of};

/// Updates the deliveries of the files that a choice skips, and has them archived. This is for when
/// no run begins, since a run's setup does it otherwise. No transaction may be open.
pub fn record(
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
    let loaded = remember(db, plan, choice)?;
    if writes {
        db.commit()?;
    }
    note_passed(submission, choice);
    // Steps that commit together need all of their files at each attempt. See [`archive_late`].
    if inventory.is_listed() && submission.step.as_ref().is_some_and(|step| step.is_member) {
        return Ok(());
    }
    archive::sweep(submission, plan, inventory, &loaded)
}

/// Archives the files of a load that was passed over, once the steps beside it have committed.
pub fn archive_late(submission: &mut Submission, db: &mut dyn Database, plan: &Plan) -> Result<()> {
    if !plan.archives() {
        return Ok(());
    }
    let inventory = Inventory::of(submission, db, plan, &OwnRun::default())?;
    let mut choice = Choice::skip_all(&inventory, &inventory.history);
    record(submission, db, plan, &inventory, &mut choice)
}

/// Ends a submission that has begun no run.
pub fn report_nothing_new(submission: &mut Submission, choices: &[Choice]) -> Result<()> {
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

/// Adds notes to the report on what a run leaves out, or loads again.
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

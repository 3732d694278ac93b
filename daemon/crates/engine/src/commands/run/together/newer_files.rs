//! What has become of the files while a run was open.

use crate::deliveries::early_choice::idle_choice;
use crate::deliveries::inventory::{Inventory, Rest};
use crate::deliveries::load_step::LoadStep;
use crate::deliveries::own_run::OwnRun;
use crate::deliveries::source_file::SourceFile;
use crate::phases::setup::claim::check_same_work;
use crate::phases::setup::open_run::FILES_CHANGED;
use crate::submission::Submission;
use longshore_database::Database;
use longshore_database::ledger::checkpoints::{self, Progress};
use longshore_database::ledger::{Course, Ledgers, RunRow};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{Likeness, RunId};
use std::collections::HashSet;

/// Whether the files are no longer those that the members have read. To stage only some loads anew would
/// mix two nights, so all start over then. That is refused if it would lose what a load was to add.
pub fn has_newer_files(
    submission: &mut Submission,
    db: &mut dyn Database,
    members: &[Option<RunRow>],
) -> Result<bool> {
    let mut has_newer = false;
    for plan in submission.context.job.loads() {
        let Some(run) = &members[plan.index()] else { continue };
        // Under other variables, the new files are not meant to take the place of these.
        check_same_work(plan, run)?;
        if !run.detail.tables.has_log(db)? {
            continue;
        }
        let finished = checkpoints::parts(db, run)?;
        let own = OwnRun {
            id: Some(run.id.clone()),
            finished,
            reload: run.detail.reload,
            ..OwnRun::default()
        };
        let inventory = Inventory::of(submission, db, plan, &own)?;
        // Files that were all taken away are not owed again.
        if !matches!(inventory.rest, Rest::Nothing) {
            continue;
        }
        let staged: HashSet<_> = own.finished.iter().map(|it| &it.part.name).collect();
        let (kept, others): (Vec<_>, Vec<_>) = inventory
            .files
            .iter()
            .partition(|it| it.likeness == Likeness::Same && staged.contains(&it.listed.name));
        if !plan.replaces() && kept.len() < staged.len() {
            let why =
                format!("a file has changed or gone since step {} staged it", plan.step_name());
            return Err(Fault::new(Cause::SourceChanged, why).advise(format!(
                "Put it back to go on. --from-start loads the files as they are now, and {} abandons the run.",
                run.release_command()
            )));
        }
        // The files that it has skipped are still there, and are no news.
        let is_new = |file: &&SourceFile| plan.replaces() || !file.is_as_before();
        has_newer |= kept.len() < staged.len()
            || (others.iter().any(is_new) && Progress::read(db, run)?.acquired());
    }
    has_newer.then(|| FILES_CHANGED.into()).into_iter().for_each(|note| submission.note(note));
    Ok(has_newer)
}

/// Whether the files call for a new run, now that the older one of `head` has been finished. A new file
/// does, even if another step has none and must refuse it. So does a lost one of a table that is replaced.
pub fn has_news(submission: &mut Submission, db: &mut dyn Database, head: &RunId) -> Result<bool> {
    let (job, course, ledgers) = (submission.context.job, Course::default(), Ledgers::find(db)?);
    let members = ledgers.run(db, head)?.map(|head| ledgers.members(db, &head)).transpose()?;
    let (mut is_missing, mut has_new, mut has_lost) = (false, false, false);
    for plan in job.loads() {
        let member = members.as_ref().and_then(|all| all.get(plan.index())?.as_ref());
        let refused = member.map(|it| it.detail.refused.clone()).unwrap_or_default();
        let own = OwnRun { refused, ..OwnRun::default() };
        let inventory = Inventory::of(submission, db, plan, &own)?;
        match inventory.rest {
            // It would most likely give the same data again.
            Rest::Unlisted { .. } => return Ok(false),
            Rest::Missing(_) => is_missing = true,
            Rest::Nothing => has_new |= !inventory.files.iter().all(SourceFile::is_as_before),
        }
        let load = LoadStep { job, plan, course: &course, has_begun: false };
        has_lost |= plan.replaces()
            && match member {
                Some(member) => inventory.listing.len() != member.detail.files,
                None => idle_choice(load, &inventory, &inventory.history, &own, submission.flags)?
                    .is_none(),
            };
    }
    Ok(has_new || (has_lost && !is_missing))
}

//! Telling, before the job's own SQL has run, that a load has nothing to do. That SQL is then not run.

use super::choice::{Choice, Terms, choose};
use super::history::{History, TableState};
use super::inventory::{Inventory, Rest};
use super::load_step::LoadStep;
use super::own_run::OwnRun;
use super::source_file::SourceFile;
use longshore_database::ledger::Clearing;
use longshore_database::ledger::target_log::Replacement;
use longshore_job::{Flags, Repeats};
use longshore_model::fault::{Fault, Result};
use std::collections::HashSet;

/// The choice for a load, if it is sure to read nothing whatever the job's own SQL does.
pub fn idle_choice(
    load: LoadStep,
    inventory: &Inventory,
    history: &History,
    own: &OwnRun,
    flags: Flags,
) -> Result<Option<Choice>> {
    let plan = load.plan;
    if matches!(inventory.rest, Rest::Missing(_)) || load.cleared_by_steps(history).next().is_some()
    {
        return Ok(None);
    }
    if plan.replaces() {
        let is_done = !own.reload
            && (has_replaced(inventory, load, history)
                || keeps_later_night(inventory, load, history, flags)?);
        return Ok(is_done.then(|| Choice::skip_all(inventory, history)));
    }
    let terms =
        Terms { plan, history, flags, own, clearing: Clearing::Nothing, effect: inventory.effect };
    let choice = choose(inventory, &terms)?;
    // Files whose rows someone else has deleted are refused, even if the job would empty the target
    // itself. That does not make them new.
    let is_as_before = inventory.files.iter().all(SourceFile::is_as_before);
    if is_as_before && choice.has_only_emptied() {
        choice.approve(plan)?;
    }
    let is_sure = is_as_before || !load.may_clear(history);
    Ok((choice.is_idle() && is_sure).then_some(choice))
}

/// Whether a `replace` has been done already: the latest load of each table that it replaces
/// was these same files, under these rules. It reads all of its files or none.
fn has_replaced(inventory: &Inventory, load: LoadStep, history: &History) -> bool {
    let likes: Vec<_> =
        inventory.files.iter().filter(|it| it.is_unchanged()).flat_map(|it| &it.like).collect();
    let distinct: HashSet<_> = likes.iter().map(|it| it.since).collect();
    let is_drained = !likes.is_empty() && likes.iter().all(|it| history.was_drained(it));
    let is_last = |last: &Replacement| {
        // A later step has added rows to the replaced table. If the steps are running again it
        // will add them again, so the table has to be replaced first.
        (&last.job, last.files) == (&history.job, likes.len())
            && !(last.is_added_to && load.has_begun)
            && likes.iter().all(|it| it.run == last.run && !history.has_other_rules(it))
    };
    let mut replaced = history.targets.iter().filter(|it| load.plan.replaces_table(&it.name.name));
    !matches!(inventory.rest, Rest::Missing(_) | Rest::Unlisted { has_more: true })
        && distinct.len() == inventory.files.len()
        && replaced.all(|target| {
            // A table that the job has drained counts as still loaded, unless the steps are
            // running again and need its rows.
            let has_rows = target.state == TableState::Filled
                || (is_drained && !(load.has_begun && load.plan.step.is_some()));
            has_rows && target.log.replaced.as_ref().is_some_and(is_last)
        })
}

/// Among steps that commit together, one may be given the files of an earlier night only so that another can
/// load a correction. To replace its table with them would undo the nights since, so they are in doubt.
fn keeps_later_night(
    inventory: &Inventory,
    load: LoadStep,
    history: &History,
    flags: Flags,
) -> Result<bool> {
    let is_later = |last: &Replacement| {
        let is_older = |file: &SourceFile| {
            file.is_as_before()
                && file.like.as_ref().is_some_and(|it| it.run.stem() != last.run.stem())
        };
        last.job == history.job
            && !(last.glob.is_empty() || last.glob == history.glob)
            && inventory.files.iter().all(is_older)
    };
    let overtaken = history.targets.iter().find(|it| {
        load.plan.clears_table(&it.name.name)
            && it.state == TableState::Filled
            && it.log.replaced.as_ref().is_some_and(is_later)
    });
    let (Some(_), Some(target), Some(file)) =
        (&load.job.together, overtaken, inventory.files.first())
    else {
        return Ok(false);
    };
    match load.plan.source.repeats {
        _ if flags.skip_repeats => Ok(true),
        Repeats::Skip => Ok(true),
        Repeats::Load => Ok(false),
        Repeats::Refuse => {
            let (path, table) = (file.path(), &target.name);
            let why = format!(
                "{path}: loaded before, and to load it again would undo what later runs did to {table}"
            );
            Err(Fault::job(why).advise(
                "--skip-repeats leaves that table as it is, and runs the other steps. --again loads the files of every step again.",
            ))
        }
    }
}

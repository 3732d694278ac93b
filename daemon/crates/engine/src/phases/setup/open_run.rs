//! The setup of a run that is open: checking that it is still the same work, and claiming it.

use super::claim::{check_same_targets, check_same_work, commit_claim};
use super::kept_inventory::KeptInventory;
use super::outcome::{Next, Work};
use crate::advice::{advised, way_out};
use crate::deliveries::choice::{Terms, choose};
use crate::deliveries::clearing::note_setup;
use crate::deliveries::inventory::{Inventory, OwnRun, Rest};
use crate::deliveries::register::remember;
use crate::deliveries::scope::Scope;
use crate::deliveries::{archive, nothing_new};
use crate::job_sql::session;
use crate::reading::reader::Reader;
use crate::submission::Submission;
use crate::targets::staged_types::{check_staged_types, fit_work_tables};
use longshore_database::apply::{Layout, Targets};
use longshore_database::checkpoints::{self, Progress};
use longshore_database::ledger::RunRow;
use longshore_database::{Database, Presence, upgrade};
use longshore_format::Names;
use longshore_job as job;
use longshore_job::{Operator, Plan, Settings};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::CheckpointKind;
use std::collections::HashSet;
use std::sync::Arc;

pub fn resume(
    submission: &mut Submission,
    plan: &Plan,
    db: &mut dyn Database,
    kept: &mut KeptInventory,
    mut run: RunRow,
    progress: Progress,
) -> Result<Next> {
    session::restore(db, submission.context.job, plan)?;
    let (layout, names) = check(plan, db, &run)?;
    if run.version == 1 {
        db.rollback()?;
        upgrade::ended_runs(db, &plan.name)?;
        db.begin()?;
        upgrade::open_run(db, &mut run)?;
        return db.commit().map(|()| Next::Again);
    }
    let may_start_over = plan.replaces() && run.applied == 0;
    // A replace that stopped of itself waits for better files, where one that was killed does not.
    let awaits_files =
        may_start_over && !submission.setbacks.follows_cut && !plan.pause_after_acquisition;
    if progress.acquired() && !awaits_files {
        return apply_only(submission, plan, db, run, progress, layout);
    }
    let mut scope = Scope::of(db, submission.context.job, plan)?;
    let own = OwnRun {
        id: Some(run.id.clone()),
        finished: if plan.follows() { Vec::new() } else { checkpoints::parts(db, &run)? },
        inside: progress.cursor.part().map(str::to_owned),
        refused: if plan.operator == Operator::Stream {
            run.detail.refused.clone()
        } else {
            Default::default()
        },
        reload: run.detail.reload || submission.flags.again,
    };
    let Some(inventory) = kept.for_scope(submission, plan, db, &scope, &own)? else {
        return Ok(Next::Again);
    };
    if awaits_files && has_other_files(&inventory, &own, progress.acquired()) {
        return db.rollback().map(|()| start_over(submission, kept));
    }
    if progress.acquired() {
        return apply_only(submission, plan, db, run, progress, layout);
    }
    if run.applied > 0 {
        scope.overlook_emptiness();
    }
    let (told, advice) = (run.clone(), progress.clone());
    let mut is_claimed = false;
    let result = read_on(
        submission,
        plan,
        db,
        (run, progress),
        (layout, names),
        (&inventory, &scope, &own),
        &mut is_claimed,
    );
    match result {
        Err(fault)
            if fault.cause == Cause::SourceChanged && may_start_over && inventory.is_listed() =>
        {
            if is_claimed { Ok(()) } else { db.rollback() }.map(|()| start_over(submission, kept))
        }
        result => result.map_err(|fault| advised(fault, &told, &advice)),
    }
}

/// Claims a run that has more to read, and opens the source at its checkpoint.
fn read_on(
    submission: &mut Submission,
    plan: &Plan,
    db: &mut dyn Database,
    (mut run, mut progress): (RunRow, Progress),
    (layout, names): (Arc<Layout>, Names),
    (inventory, scope, own): (&Inventory, &Scope, &OwnRun),
    is_claimed: &mut bool,
) -> Result<Next> {
    let clearing = run.detail.clearing;
    let is_stream = plan.operator == Operator::Stream;
    archive::check_restore(submission, plan, inventory)?;
    if matches!(inventory.rest, Rest::Missing(_))
        && is_stream
        && plan.archives()
        && own.inside.is_none()
    {
        // The stream has archived its last file, and was stopped before it could say so.
        progress.write(db, &run, CheckpointKind::EndOfData)?;
        return apply_only(submission, plan, db, run, progress, layout);
    }
    let terms =
        Terms { plan, scope, flags: submission.flags, own, clearing, effect: layout.effect() };
    let mut choice = choose(inventory, &terms)?;
    choice.approve(plan)?;
    note_setup(db, plan, (scope, scope), false)?;
    let skipped = remember(db, &plan.name, &mut choice)?;
    run.detail.reload = choice.reload;
    claim(submission, plan, db, &mut run, &progress)?;
    *is_claimed = true;
    let mut start = nothing_new::start(inventory, &choice);
    let unchanged: HashSet<_> =
        inventory.items.iter().filter(|it| it.is_unchanged()).map(|it| &it.listed.name).collect();
    // A module that lists has to hear of finished parts only so that it archives them.
    let is_told =
        |name: &String| !inventory.is_listed() || (plan.archives() && unchanged.contains(name));
    let finished = own.finished.iter().filter(|it| is_told(&it.part.name));
    start.read =
        finished.map(|it| (it.part.name.clone(), it.content.fingerprint.clone())).collect();
    (start.cursor, start.current, start.applied) =
        (progress.cursor.clone(), progress.part.clone(), is_stream);
    submission.run.awaited = None;
    let reader =
        Reader::start(submission.context.site, plan, names, start, submission.context.control)?;
    reader.opened(submission.context.control)?;
    if inventory.is_listed() {
        archive::sweep(submission, plan, inventory, &skipped)?;
    }
    reader.convert(&layout, progress.counts.read, 0);
    Ok(Next::run(run, progress, Work::Read(layout, reader)))
}

/// Claims a run that needs no more of its source.
fn apply_only(
    submission: &mut Submission,
    plan: &Plan,
    db: &mut dyn Database,
    mut run: RunRow,
    progress: Progress,
    layout: Arc<Layout>,
) -> Result<Next> {
    claim(submission, plan, db, &mut run, &progress)?;
    Ok(Next::run(run, progress, Work::Apply(layout)))
}

fn claim(
    submission: &mut Submission,
    plan: &Plan,
    db: &mut dyn Database,
    run: &mut RunRow,
    progress: &Progress,
) -> Result<()> {
    (run.detail.settings, run.detail.work) = (Settings::of(plan), Some(job::Work::of(plan)));
    run.detail.step.clone_from(&submission.step);
    run.claim(db, &submission.context.connector.holder)?;
    run.save(db)?;
    commit_claim(submission, plan, db, run, progress)
}

/// Whether the files are not those that the run has read. Files that were all taken away are not owed again.
fn has_other_files(inventory: &Inventory, own: &OwnRun, has_read_all: bool) -> bool {
    let finished: HashSet<_> = own.finished.iter().map(|it| &it.part.name).collect();
    let items = || inventory.items.iter();
    let kept = items().filter(|it| it.is_unchanged() && finished.contains(&it.listed.name)).count();
    matches!(inventory.rest, Rest::Nothing)
        && (kept < finished.len() || (has_read_all && kept < items().len()))
}

fn start_over(submission: &mut Submission, kept: &mut KeptInventory) -> Next {
    submission.note("the files have changed, so the run has started over".into());
    submission.run.starts_over = true;
    kept.forget();
    Next::Again
}

/// Refuses a job that would treat the run's records otherwise than the run began to.
fn check(plan: &Plan, db: &mut dyn Database, run: &RunRow) -> Result<(Arc<Layout>, Names)> {
    check_same_targets(plan, db, run)?;
    check_same_work(plan, run)?;
    run.detail.tables.check_unpublished(db, plan.tables.published)?;
    for (target, identity) in run.detail.tables.targets().zip(&run.detail.identities) {
        if db.identity(target, &run.id)? != *identity {
            let gone = db.presence(target)? == Presence::Absent;
            let how = if gone { "dropped" } else { "dropped and created again" };
            let fault = Fault::job(format!("{target} was {how} while run {} was open", run.id));
            return Err(fault.advise(way_out(run, "Its staged records are kept.")));
        }
    }
    let settings = Settings::of(plan);
    let mut changed = run.detail.settings.changed_keys(&settings);
    let rules_changed = changed.contains(&Settings::RULES);
    // The first release did not record whose run it is, so an edit cannot be told from a namesake.
    changed.retain(|key| *key != Settings::RULES || run.applied > 0 || run.detail.work.is_none());
    if let Some(key) = changed.first() {
        let why = format!("{} cannot change while run {} is open", changed.join(", "), run.id);
        return Err(plan.text.mistake(key, why).advise(way_out(run, "Undo the change to go on.")));
    }
    let targets = Targets::describe(db, plan)?;
    let names = targets.field_names(plan);
    let mut layout = targets.bind(plan, run.detail.fields.clone()).map_err(|fault| {
        let first = format!("Run {} is open: undo the change to the job or the target.", run.id);
        fault.advise(way_out(run, &first))
    })?;
    // A stream has staged nothing, so its columns may be of any type now.
    let is_staged = run.detail.operator != Operator::Stream;
    layout.sparse &= run.detail.notes_absence || !is_staged;
    if is_staged && layout.staged_digest() != run.detail.staged {
        check_staged_types(db, &layout, run)?;
        let what = if rules_changed { "the change to `apply`" } else { "a change to the target" };
        let fault = Fault::job(format!("{what} alters the columns that run {} staged", run.id));
        return Err(fault.advise(way_out(run, "Undo the change to go on.")));
    }
    fit_work_tables(db, &layout, run)?;
    layout.prepare(db, plan)?;
    Ok((layout.into(), names))
}

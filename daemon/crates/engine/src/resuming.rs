//! The setup of a run that is open: checking that it is still the same work, and claiming it.

use super::attempt::advised;
use super::deliveries::clearing::note_setup;
use super::deliveries::{Inventory, OwnRun, Rest, Scope, Terms, archive, choose, remember};
use super::reader::Reader;
use super::setup::{self, Next, Work, check_same_targets, way_out};
use super::submission::Submission;
use super::target_watch::{check_staged_types, fit_work_tables};
use super::{news, session};
use longshore_database::apply::{Layout, Targets};
use longshore_database::ledger::RunRow;
use longshore_database::restart_log::{self, Progress};
use longshore_database::{Database, Presence, upgrade};
use longshore_format::Names;
use longshore_job as job;
use longshore_job::{Operator, Settings};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::CheckpointKind;
use std::collections::HashSet;
use std::sync::Arc;

pub fn resume(
    job: &mut Submission,
    db: &mut dyn Database,
    mut run: RunRow,
    progress: Progress,
) -> Result<Next> {
    let plan = job.plan;
    session::restore(db, job.whole, plan)?;
    let (layout, names) = check(job, db, &run)?;
    if run.version == 1 {
        db.rollback()?;
        upgrade::ended_runs(db, &plan.name)?;
        db.begin()?;
        upgrade::open_run(db, &mut run)?;
        return db.commit().map(|()| Next::Again);
    }
    let may_start_over = plan.replaces() && run.applied == 0;
    // A replace that stopped of itself waits for better files, where one that was killed does not.
    let awaits_files = may_start_over && !job.follows_cut && !plan.pause_after_acquisition;
    if progress.acquired() && !awaits_files {
        return apply_only(job, db, run, progress, layout);
    }
    let mut scope = Scope::of(db, job.whole, plan)?;
    let own = OwnRun {
        id: Some(run.id.clone()),
        finished: if plan.follows() { Vec::new() } else { restart_log::parts(db, &run)? },
        inside: progress.cursor.part().map(str::to_owned),
        refused: if plan.operator == Operator::Stream {
            run.detail.refused.clone()
        } else {
            Default::default()
        },
        reload: run.detail.reload || job.flags.again,
    };
    let Some(inventory) = news::inventory(job, db, &scope, &own)? else { return Ok(Next::Again) };
    if awaits_files && has_other_files(&inventory, &own, progress.acquired()) {
        return db.rollback().map(|()| start_over(job));
    }
    if progress.acquired() {
        return apply_only(job, db, run, progress, layout);
    }
    if run.applied > 0 {
        scope.overlook_emptiness();
    }
    let (told, advice) = (run.clone(), progress.clone());
    let mut is_claimed = false;
    let result = read_on(
        job,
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
            if is_claimed { Ok(()) } else { db.rollback() }.map(|()| start_over(job))
        }
        result => result.map_err(|fault| advised(fault, &told, &advice)),
    }
}

/// Claims a run that has more to read, and opens the source at its checkpoint.
fn read_on(
    job: &mut Submission,
    db: &mut dyn Database,
    (mut run, mut progress): (RunRow, Progress),
    (layout, names): (Arc<Layout>, Names),
    (inventory, scope, own): (&Inventory, &Scope, &OwnRun),
    is_claimed: &mut bool,
) -> Result<Next> {
    let (plan, clearing) = (job.plan, run.detail.clearing);
    let is_stream = plan.operator == Operator::Stream;
    archive::check_restore(job, plan, inventory)?;
    if matches!(inventory.rest, Rest::Missing(_))
        && is_stream
        && plan.archives()
        && own.inside.is_none()
    {
        // The stream has archived its last file, and was stopped before it could say so.
        progress.write(db, &run, CheckpointKind::EndOfData)?;
        return apply_only(job, db, run, progress, layout);
    }
    let terms = Terms { plan, scope, flags: job.flags, own, clearing, effect: layout.effect() };
    let mut choice = choose(inventory, &terms)?;
    choice.approve(plan)?;
    note_setup(db, plan, (scope, scope), false)?;
    let skipped = remember(db, &plan.name, &mut choice)?;
    run.detail.reload = choice.reload;
    claim(job, db, &mut run, &progress)?;
    *is_claimed = true;
    let mut start = news::start(inventory, &choice);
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
    job.awaited = None;
    let reader = Reader::start(job.site, plan, names, start, job.control)?;
    reader.opened(job.control)?;
    if inventory.is_listed() {
        archive::sweep(job, plan, inventory, &skipped)?;
    }
    reader.convert(&layout, progress.counts.read, 0);
    Ok(Next::Run(run.into(), progress.into(), Work::Read(layout, reader)))
}

/// Claims a run that needs no more of its source.
fn apply_only(
    job: &mut Submission,
    db: &mut dyn Database,
    mut run: RunRow,
    progress: Progress,
    layout: Arc<Layout>,
) -> Result<Next> {
    claim(job, db, &mut run, &progress)?;
    Ok(Next::Run(run.into(), progress.into(), Work::Apply(layout)))
}

fn claim(
    job: &mut Submission,
    db: &mut dyn Database,
    run: &mut RunRow,
    progress: &Progress,
) -> Result<()> {
    (run.detail.settings, run.detail.work) =
        (Settings::of(job.plan), Some(job::Work::of(job.plan)));
    run.detail.step.clone_from(&job.step);
    run.claim(db, &job.connector.holder)?;
    run.save(db)?;
    setup::commit(job, db, run, progress)
}

/// Whether the files are not those that the run has read. Files that were all taken away are not owed again.
fn has_other_files(inventory: &Inventory, own: &OwnRun, has_read_all: bool) -> bool {
    let finished: HashSet<_> = own.finished.iter().map(|it| &it.part.name).collect();
    let items = || inventory.items.iter();
    let kept = items().filter(|it| it.is_unchanged() && finished.contains(&it.listed.name)).count();
    matches!(inventory.rest, Rest::Nothing)
        && (kept < finished.len() || (has_read_all && kept < items().len()))
}

fn start_over(job: &mut Submission) -> Next {
    job.note("the files have changed, so the run has started over".into());
    (job.starts_over, job.inventory) = (true, None);
    Next::Again
}

/// Refuses a job that would treat the run's records otherwise than the run began to.
fn check(job: &Submission, db: &mut dyn Database, run: &RunRow) -> Result<(Arc<Layout>, Names)> {
    let plan = job.plan;
    check_same_targets(job, db, run)?;
    check_same_work(job, run)?;
    run.detail.tables.check_unpublished(db, plan)?;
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

pub fn check_same_work(job: &Submission, run: &RunRow) -> Result<()> {
    let Some(work) = &run.detail.work else { return Ok(()) };
    let Some(difference) = work.excludes(&job::Work::of(job.plan)) else { return Ok(()) };
    let whose = work.file.as_deref().unwrap_or("another command");
    let why = format!(
        "job {} has an open run, {}, which {whose} began with {difference}",
        run.job, run.id
    );
    Err(Fault::job(why).advise(format!(
        "Finish that run with the command that began it, abandon it with {}, or give this job another name.",
        run.release_command()
    )))
}

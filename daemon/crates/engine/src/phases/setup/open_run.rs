//! The setup of a run that is open: checking that it is still the same work, and claiming it.

use super::admission;
use super::claim::commit_claim;
use super::deal::deal;
use super::fit;
use super::kept_inventory::KeptInventory;
use super::lane_plan::Source;
use super::outcome::{Next, Reading, Work};
use crate::advice::{advised, way_out};
use crate::deliveries::archive::{self, Loaded};
use crate::deliveries::choice::{Choice, Terms, choose};
use crate::deliveries::history::History;
use crate::deliveries::inventory::{Inventory, Rest};
use crate::deliveries::own_run::OwnRun;
use crate::deliveries::register::remember;
use crate::deliveries::target_eras::note_setup;
use crate::job_sql::leftovers::{self, Remaining};
use crate::job_sql::session;
use crate::route::{self, Past, Planner, Size};
use crate::submission::Submission;
use longshore_database::Database;
use longshore_database::apply::Layout;
use longshore_database::ledger::checkpoints::{self, Progress};
use longshore_database::ledger::{RunRow, lanes, leases, upgrade};
use longshore_format::Glimpse;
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
    checkpoints: Vec<Progress>,
) -> Result<Next> {
    if run.deal().is_some() && submission.joining.berth.is_none() {
        db.rollback()?;
        return submission.take_berth(db).map(|()| Next::Again);
    }
    // Only a run that stands still may go on with a job or with files that have been corrected.
    let is_joined = submission.flags.join && run.pause().is_none();
    let is_bound = is_joined || leases::is_any_leased(db, &run)?;
    if is_bound {
        admission::check_rules(plan, &run)?;
    }
    let progress = Progress::total(&checkpoints);
    session::restore(db, submission.context.job, plan)?;
    let mut left = run.detail.leftovers.clone();
    leftovers::require(submission, db, &mut left, Remaining::of_load(plan), Some(&run))?;
    run.detail.leftovers = left;
    let (layout, names) = fit::check(plan, db, &run)?;
    if run.version == 1 {
        db.rollback()?;
        upgrade::ended_runs(db, &plan.name)?;
        db.begin()?;
        upgrade::open_run(db, &mut run)?;
        return db.commit().map(|()| Next::Again);
    }
    if is_bound && run.deal().is_some() {
        admission::check_files(submission, plan, db, &run)?;
        claim(submission, plan, db, &mut run, &progress)?;
        let work = Work::shared(layout, &run, names);
        return Ok(Next::run(run, progress, work));
    }
    let may_start_over = plan.replaces() && run.applied == 0;
    // A replace that stopped of itself waits for better files, where one that was killed does not.
    // Loads that commit together start over together.
    let awaits_files = may_start_over
        && !run.is_member()
        && !submission.setbacks.follows_cut
        && !is_bound
        && !plan.pause_after_acquisition;
    let is_spoiled = has_spoiled_successor(db, plan, &layout, &run)?;
    if progress.acquired() && !awaits_files && !is_spoiled {
        return apply_only(submission, plan, db, run, progress, layout);
    }
    let mut history = History::of(db, submission.context.job, plan)?;
    let own = OwnRun {
        id: Some(run.id.clone()),
        finished: if plan.follows() { Vec::new() } else { checkpoints::parts(db, &run)? },
        inside: checkpoints.iter().filter_map(|it| it.cursor.part()).map(str::to_owned).collect(),
        refused: if plan.operator == Operator::Stream {
            run.detail.refused.clone()
        } else {
            Default::default()
        },
        reload: run.detail.reload || submission.flags.again,
    };
    let Some(inventory) = kept.for_scope(submission, plan, db, &history, &own)? else {
        return Ok(Next::Again);
    };
    if awaits_files && has_other_files(&inventory, &own, progress.acquired()) {
        return db.rollback().map(|()| start_over(submission, kept, FILES_CHANGED));
    }
    if is_spoiled {
        check_files_kept(&inventory, &own, &run)?;
        let why = "the new table could not take the target's place, so the files were read again: the \
            rules or the target had changed, or a row was in the way of an index";
        return db.rollback().map(|()| start_over(submission, kept, why));
    }
    if progress.acquired() {
        return apply_only(submission, plan, db, run, progress, layout);
    }
    if run.applied > 0 {
        history.overlook_emptiness();
    }
    let files = Files { inventory: &inventory, history: &history, own: &own };
    let source = Source { context: submission.context, plan, layout: &layout, names };
    let as_found = run.clone();
    // Setup's transaction is open until the run is claimed.
    let (fault, is_open) =
        match claim_to_read(submission, db, &source, files, &mut run, &checkpoints) {
            Ok(None) => return all_archived(submission, plan, db, run, progress, layout.clone()),
            Ok(Some((_, skipped))) if run.deal().is_some() => {
                archive::sweep(submission, plan, &inventory, &skipped)?;
                let work = Work::shared(layout.clone(), &run, source.names);
                return Ok(Next::run(run, progress, work));
            }
            Ok(Some(chosen)) => {
                match open_lanes(submission, db, &source, files, &run, checkpoints, chosen) {
                    Ok(reading) => {
                        return Ok(Next::run(run, progress, Work::Read(layout, reading.into())));
                    }
                    Err(fault) => (fault, false),
                }
            }
            Err(fault) => (fault, true),
        };
    if fault.cause != Cause::SourceChanged || !may_start_over || !inventory.is_listed() {
        return Err(advised(fault, &as_found, &progress));
    }
    if is_open {
        db.rollback()?;
    }
    Ok(start_over(submission, kept, FILES_CHANGED))
}

/// The source's files as they are now, and what the run has done with them.
#[derive(Clone, Copy)]
struct Files<'a> {
    inventory: &'a Inventory,
    history: &'a History,
    own: &'a OwnRun,
}

/// Claims a run that has more to read. Returns the files to read and those that are skipped as loaded,
/// or `None`, with nothing claimed, if a stream has archived them all.
fn claim_to_read(
    submission: &mut Submission,
    db: &mut dyn Database,
    source @ &Source { plan, layout, .. }: &Source,
    Files { inventory, history, own }: Files,
    run: &mut RunRow,
    checkpoints: &[Progress],
) -> Result<Option<(Choice, Vec<Loaded>)>> {
    archive::check_restore(submission, plan, inventory)?;
    let may_have_archived = plan.operator == Operator::Stream && plan.archives();
    if matches!(inventory.rest, Rest::Missing(_)) && may_have_archived && own.inside.is_empty() {
        return Ok(None);
    }
    let (flags, clearing) = (submission.flags, run.detail.clearing);
    let terms = Terms { plan, history, flags, own, clearing, effect: layout.effect() };
    let mut choice = choose(inventory, &terms)?;
    choice.approve(plan)?;
    note_setup(db, plan, (history, history), false)?;
    let skipped = remember(db, plan, &mut choice)?;
    run.detail.reload = choice.reload;
    take_over(submission, plan, db, run)?;
    let (start, left) = (choice.start(inventory), &run.detail.leftovers);
    if run.deal().is_some() || source.is_shared(submission, db, (&start, true), left)? {
        let later = checkpoints[checkpoints.len() - 1].cursor.for_more_parts();
        deal(db, run, checkpoints.to_vec(), (&start, &later))?;
    }
    commit_claim(submission, plan, db, run, &Progress::total(checkpoints))?;
    Ok(Some((choice, skipped)))
}

/// Opens the source at each lane's checkpoint.
fn open_lanes(
    submission: &mut Submission,
    db: &mut dyn Database,
    source: &Source,
    Files { inventory, own, .. }: Files,
    run: &RunRow,
    checkpoints: Vec<Progress>,
    (choice, skipped): (Choice, Vec<Loaded>),
) -> Result<Reading> {
    let (plan, mut start) = (source.plan, choice.start(inventory));
    let unchanged: HashSet<_> =
        inventory.files.iter().filter(|it| it.is_unchanged()).map(|it| &it.listed.name).collect();
    // A module that lists has to hear of finished parts only so that it archives them.
    let is_told =
        |name: &String| !inventory.is_listed() || (plan.archives() && unchanged.contains(name));
    let finished = own.finished.iter().filter(|it| is_told(&it.part.name));
    start.read =
        finished.map(|it| (it.part.name.clone(), it.content.fingerprint.clone())).collect();
    start.applied = plan.operator == Operator::Stream;
    submission.run.awaited = None;
    let lanes = source.start_lanes(db, run, checkpoints, &start)?;
    if inventory.is_listed() {
        archive::sweep(submission, plan, inventory, &skipped)?;
    }
    let (size, past) = (Size::chosen(&start, Glimpse::default()), Past::of(submission, Some(run)));
    let planner = Planner { plan, layout: source.layout, size, left: &run.detail.leftovers, past };
    let itinerary = planner.follow(db, route::of_open_run(run))?;
    if lanes.len() == 1 {
        itinerary.explain(submission);
    }
    Ok(Reading { lanes, routing: itinerary.routing, size, names: source.names.clone(), start })
}

/// Whether the rows in the run's successor are not, or no longer, what staging would give the target.
fn has_spoiled_successor(
    db: &mut dyn Database,
    plan: &Plan,
    layout: &Layout,
    run: &RunRow,
) -> Result<bool> {
    let Some(succession) = &run.detail.succession else { return Ok(false) };
    Ok(succession.is_spoiled || route::basis(db, plan, layout)?.as_ref() != Some(&succession.basis))
}

/// Refuses to read the files again if that would lose one which the run has read.
fn check_files_kept(inventory: &Inventory, own: &OwnRun, run: &RunRow) -> Result<()> {
    let kept: HashSet<_> =
        inventory.files.iter().filter(|it| it.is_unchanged()).map(|it| &it.listed.name).collect();
    let Some(lost) = own.finished.iter().find(|it| !kept.contains(&it.part.name)) else {
        return Ok(());
    };
    let (name, target) = (&lost.part.name, &run.detail.tables.sets[0].target);
    let why = format!(
        "run {} has to read its files again to load {target} as it is now, but {name} has changed or gone",
        run.id
    );
    Err(Fault::new(Cause::SourceChanged, why).advise(way_out(run, "Put the file back to go on.")))
}

/// Claims a stream that has archived its last file, and was stopped before it could say so.
fn all_archived(
    submission: &mut Submission,
    plan: &Plan,
    db: &mut dyn Database,
    mut run: RunRow,
    mut progress: Progress,
    layout: Arc<Layout>,
) -> Result<Next> {
    if run.detail.lanes > 1 || run.deal().is_some() {
        progress = lanes::join(db, &mut run)?;
    }
    progress.write(db, &run, CheckpointKind::EndOfData)?;
    apply_only(submission, plan, db, run, progress, layout)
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
    take_over(submission, plan, db, run)?;
    commit_claim(submission, plan, db, run, progress)
}

/// All of a claim but its commit.
fn take_over(
    submission: &Submission,
    plan: &Plan,
    db: &mut dyn Database,
    run: &mut RunRow,
) -> Result<()> {
    (run.detail.settings, run.detail.work) = (Settings::of(plan), Some(job::Work::of(plan)));
    run.detail.step.clone_from(&submission.step);
    // Such a guard is made after the commit that begins the run, so a crash may have come between.
    if run.detail.guard && !db.dialect().capabilities().transactional_ddl {
        let tables = &run.detail.tables;
        tables.targets().try_for_each(|target| db.attach(target, &run.id, Some(tables.home())))?;
    }
    run.claim(db, &submission.context.connector.holder)?;
    run.save(db)
}

/// Whether the files are not those that the run has read. Files that were all taken away are not owed again.
pub fn has_other_files(inventory: &Inventory, own: &OwnRun, has_read_all: bool) -> bool {
    let finished: HashSet<_> = own.finished.iter().map(|it| &it.part.name).collect();
    let files = || inventory.files.iter();
    let kept = files().filter(|it| it.is_unchanged() && finished.contains(&it.listed.name)).count();
    matches!(inventory.rest, Rest::Nothing)
        && (kept < finished.len() || (has_read_all && kept < files().len()))
}

pub const FILES_CHANGED: &str = "the files have changed, so the run has started over";

fn start_over(submission: &mut Submission, kept: &mut KeptInventory, why: &str) -> Next {
    submission.note(why.into());
    submission.run.starts_over = true;
    kept.forget();
    Next::Again
}

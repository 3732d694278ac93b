//! The setup of a run that has nothing to resume: the source, the tables and the lock.

use super::claim::{commit_claim, other_targets};
use super::deal::deal;
use super::intent::{self, Intent};
use super::kept_inventory::KeptInventory;
use super::lane_plan::{self, Source};
use super::new_columns;
use super::outcome::{Next, Reading, Work};
use super::unsaved_files;
use crate::attempt::late_tables;
use crate::deliveries::register::remember;
use crate::deliveries::target_eras::note_setup;
use crate::deliveries::{archive, skipped_files, source_state};
use crate::job_sql::checks;
use crate::job_sql::leftovers;
use crate::reading::messages::{Opened, Start};
use crate::reading::reader::{LaneReader, Reader};
use crate::route::{Past, Planner, Size};
use crate::run_id::new_run_id;
use crate::submission::Context;
use crate::submission::Submission;
use crate::targets::checks::{check_operator, other_runs, slow_lookups};
use crate::targets::lost_columns;
use longshore_database::Database;
use longshore_database::apply::Layout;
use longshore_database::apply::Targets;
use longshore_database::ledger::checkpoints::Progress;
use longshore_database::ledger::deliveries::Deliveries;
use longshore_database::ledger::own::OwnTables;
use longshore_database::ledger::{self, Detail, HeadingFrom, Ledgers, RunRow, Stage, upgrade};
use longshore_format::Names;
use longshore_job as job;
use longshore_job::NewColumns;
use longshore_job::{Plan, Settings};
use longshore_model::control::POLL;
use longshore_model::fault::{Fault, Result};
use longshore_model::route::Route;
use longshore_model::state::{CheckpointKind, Event};
use longshore_model::text::abridged;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

/// Begins a new run, or starts the `old` one over.
pub fn begin(
    submission: &mut Submission,
    plan: &Plan,
    db: &mut dyn Database,
    kept: &mut KeptInventory,
    ledgers: &Ledgers,
    mut old: Option<RunRow>,
) -> Result<Next> {
    let spent = if old.is_none() { spent_claim(submission, plan, db, ledgers)? } else { None };
    if let Some(run) = spent.as_ref().filter(|_| submission.run.earlier.is_none()) {
        db.rollback()?;
        return recount(submission, run);
    }
    // Once there is an inventory, the files are whole and the first release's loads are deliveries.
    if old.is_none() && spent.is_none() && kept.latest().is_some() {
        submission.check_queued_files(db)?;
    }
    let Intent { inventory, mut choice, scopes, clearing, again, before, left: (left, locals) } =
        match intent::form(submission, plan, db, kept, ledgers, &mut old, spent.is_some())? {
            Continue(intent) => intent,
            Break(next) => return Ok(next),
        };
    Deliveries::of(db, &plan.name)?.check_all_seen(db)?;
    let targets = Targets::describe(db, plan)?;
    let names = targets.names();
    if let Some(old) = old.as_ref().filter(|old| !old.detail.tables.targets().eq(&names)) {
        return Err(other_targets(old));
    }
    // A replace is owed only its latest files.
    let owes_files = |old: &&RunRow| !plan.replaces() && !submission.is_from_start(Some(old));
    old.iter()
        .filter(owes_files)
        .try_for_each(|old| unsaved_files::check(old, &inventory.listing))?;
    let start = choice.start(&inventory);
    let mut field_names = targets.field_names(plan);
    let Some((mut reader, mut opened)) =
        open_reader(submission, plan, db, field_names.clone(), start.clone())?
    else {
        return Ok(Next::Again);
    };
    if opened.fields.is_none() && plan.source.ends_unproven() && !plan.takes_empty_input() {
        return Err(Fault::job("the input is empty: it has not even a header").advise(
            "Check the program that writes it. If empty input is usual, set format.allow_empty = true.",
        ));
    }
    skipped_files::explain(submission, plan, &choice, clearing);
    let (mut fields, mut layout) = bind(plan, targets, &opened, &[])?;
    submission.run.added_columns.clear();
    if new_columns::may_be_due(plan, &layout, &opened, &start) {
        drop(reader);
        let late = new_columns::add(submission, plan, db, &layout, &start)?;
        let (targets, Context { site, control, .. }) =
            (Targets::describe(db, plan)?, submission.context);
        field_names = targets.field_names(plan);
        reader = Reader::start(site, plan, field_names.clone(), start.clone(), control)?;
        opened = reader.opened(control)?;
        (fields, layout) = bind(plan, targets, &opened, &late)?;
    }
    if let Some(stray) = layout.strays.first().filter(|_| plan.new_columns() == NewColumns::Add) {
        return Err(Fault::job(format!(
            "the field {:?} could not be given a column",
            abridged(&fields[*stray], 100)
        ))
        .advise("Give it another name with format.rename, or list it in format.ignore_fields."));
    }
    if opened.fields.is_some() {
        lost_columns::check(db, plan, &layout)?;
    }
    check_operator(db, plan, &names)?;
    layout.prepare(db, plan)?;
    if !submission.context.job.has_sql_to_come(plan.index()) {
        checks::validate(db, &plan.checks)?;
    }
    slow_lookups(&layout).into_iter().for_each(|warning| submission.note(warning));

    let source = Source { context: submission.context, plan, layout: &layout, names: field_names };
    let size = Size::chosen(&start, opened.glimpse);
    let past = Past::of(submission, old.as_ref());
    let planner = Planner { plan, layout: &layout, size, left: &left, past };
    let is_shared = source.is_shared(submission, db, (&start, false), &left)?;
    let (itinerary, shares) = match is_shared {
        true => (planner.follow(db, Route::Staged)?, Vec::new()),
        false => {
            let mut itinerary = planner.choose(db)?;
            let shares = source.shares(db, &start, &left, &mut itinerary.why_one)?;
            itinerary.explain(submission);
            (itinerary, shares)
        }
    };

    db.exclude_other_setups()?;
    let others = other_runs(db, plan, names.iter())?;
    let claimed = submission.context.request.claim().map(|claim| &claim.id);
    let of_step = submission.step.as_ref().map(|step| step.run_id(claimed));
    let id = old
        .as_ref()
        .map(|old| &old.id)
        .or(of_step.as_ref())
        .or(claimed)
        .cloned()
        .unwrap_or_else(new_run_id);
    let mut tables = OwnTables::name(db, plan, &names)?;
    if itinerary.basis.is_some() {
        tables.name_successor(&id);
    }
    tables.are_put_off =
        itinerary.routing.name == Route::Direct && late_tables::may_put_off(plan, db);
    tables.check_unpublished(db, plan.tables.published)?;
    tables.check_free(db, &others)?;
    tables.create(db, &layout.work_definition())?;
    let mut identities = Vec::new();
    for target in &names {
        db.attach(target, &id, plan.guard.then(|| tables.home()))
            .map_err(|fault| fault.within(target))?;
        identities.push(db.identity(target, &id)?);
    }
    let mut run = RunRow {
        ledger: upgrade::complete_schema(db, tables.home())?,
        id,
        job: plan.name.clone(),
        stage: Stage::Acquisition,
        attempt: old.as_ref().map_or(1, |old| old.attempt),
        holder: submission.context.connector.holder.clone(),
        applied: 0,
        detail: Detail {
            identities,
            guard: plan.guard,
            follows: plan.follows(),
            fields,
            late_fields: layout.late.len(),
            staged: layout.staged_digest(),
            reload: choice.reload,
            before,
            leftovers: left,
            headings: Vec::from_iter(opened.heading.map(|heading| HeadingFrom {
                from: 0,
                heading,
                fields: None,
            })),
            empties: plan.replaces() || plan.deletes_before(),
            step: submission.step.clone(),
            work: Some(job::Work::of(plan)),
            clearing,
            started_by: claimed.cloned(),
            started: (submission.step.as_ref().and_then(|it| it.course.started))
                .or(Some(jiff::Timestamp::now())),
            unsaved: match itinerary.routing.name {
                Route::Direct => unsaved_files::of(&start),
                _ => Vec::new(),
            },
            ..Detail::blank(plan.operator, tables, Settings::of(plan))
        },
        version: ledger::VERSION,
    };
    note_setup(db, plan, (&scopes.0, &scopes.1), again)?;
    source_state::begin(db, plan, &run, &scopes.0)?;
    let skipped = remember(db, plan, &mut choice)?;
    if old.is_some() {
        run.save(db)?
    } else {
        ledgers.insert(db, &run)?
    }
    itinerary.basis.map_or(Ok(()), |basis| run.begin_succession(db, basis))?;
    let number = submission.journal.state().open_run().map_or(0, |run| run.checkpoint);
    let first = Progress { number, cursor: start.cursor.clone(), ..Progress::default() };
    let mut checkpoints = lane_plan::record(db, &mut run, &shares, first, &opened.later)?;
    checkpoints.iter_mut().try_for_each(|it| it.write(db, &run, CheckpointKind::StartOfData))?;
    let progress = Progress::total(&checkpoints);
    if is_shared {
        deal(db, &mut run, checkpoints.clone(), (&start, &opened.later))?;
    }
    commit_claim(submission, plan, db, &run, &progress)?;
    leftovers::confirm(submission, db, &mut run, locals)?;
    std::mem::take(&mut submission.run.added_columns)
        .into_iter()
        .for_each(|note| submission.note(note));
    if plan.create.is_some() {
        let columns = layout.targets[0]
            .columns
            .iter()
            .map(|it| format!("{} {}", it.name, it.declared.to_lowercase()));
        submission.note(format!(
            "created {} ({})",
            names[0],
            abridged(&columns.collect::<Vec<_>>().join(", "), 2000)
        ));
    }
    if inventory.is_listed() {
        archive::sweep(submission, plan, &inventory, &skipped)?;
    }
    let lanes = if is_shared {
        Vec::new()
    } else if shares.is_empty() {
        reader.convert(&layout, 0, 0);
        vec![LaneReader { progress: progress.clone(), reader }]
    } else {
        drop(reader);
        source.start_lanes(db, &run, checkpoints, &start)?
    };
    let reading = Reading { lanes, routing: itinerary.routing, size, names: source.names, start };
    Ok(Next::run(run, progress, Work::Read(layout, reading.into())))
}

/// Returns the source's fields too: those of its first part, and then the `late` ones.
fn bind(
    plan: &Plan,
    targets: Targets,
    opened: &Opened,
    late: &[String],
) -> Result<(Vec<String>, Arc<Layout>)> {
    let fields =
        [&opened.fields.clone().unwrap_or_else(|| targets.assumed_fields(plan)), late].concat();
    let layout = targets
        .bind(plan, fields.clone(), opened.heading.as_ref())
        .map_err(|fault| opened.locate(fault))?;
    let late = fields.len() - late.len()..fields.len();
    Ok((fields, layout.with_late(late).into()))
}

/// The run that this submission's id has made already.
fn spent_claim(
    submission: &Submission,
    plan: &Plan,
    db: &mut dyn Database,
    ledgers: &Ledgers,
) -> Result<Option<RunRow>> {
    let is_last = submission.step.as_ref().is_none_or(|step| step.is_last);
    let Some(claim) = submission.context.request.claim().filter(|_| is_last) else {
        return Ok(None);
    };
    match ledgers.run(db, &claim.id)? {
        Some(run) if run.job != plan.name => {
            Err(Fault::job(format!("this job file has already run, as job {}", run.job))
                .advise("Drop it again to run it under its new name."))
        }
        run => Ok(run),
    }
}

/// Journals the outcome of a run that has ended.
fn recount(submission: &mut Submission, run: &RunRow) -> Result<Next> {
    submission.journal.append(submission.began(run))?;
    let counts = run.detail.counts;
    if run.stage == Stage::Finished {
        return submission.journal.append(run.finished()).map(|()| Next::FINISHED);
    }
    submission.journal.append(Event::Released { counts }).map(|()| Next::NOTHING_NEW)
}

/// No lock is held while a source is idle: the transaction is then rolled back, the answer is `None`
/// once there is data, and the next call takes the source as it stands.
fn open_reader(
    submission: &mut Submission,
    plan: &Plan,
    db: &mut dyn Database,
    names: Names,
    start: Start,
) -> Result<Option<(Reader, Opened)>> {
    if let Some(awaited) = submission.run.awaited.take() {
        return Ok(Some(awaited));
    }
    let reader =
        Reader::start(submission.context.site, plan, names, start, submission.context.control)?;
    if let Some(opened) = reader.opened_within(POLL, submission.context.control)? {
        return Ok(Some((reader, opened)));
    }
    db.rollback()?;
    submission.context.control.live().waiting = Some("the source has no data yet".into());
    let opened = reader.opened(submission.context.control)?;
    submission.run.awaited = Some((reader, opened));
    Ok(None)
}

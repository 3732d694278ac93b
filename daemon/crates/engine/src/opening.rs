//! The setup of a run that has nothing to resume: the source, the tables and the lock.

use super::deliveries::clearing::note_setup;
use super::deliveries::{archive, remember};
use super::intent::{self, Intent};
use super::reader::{Opened, Reader, Start};
use super::setup::{self, Next, Work};
use super::submission::Submission;
use super::trial::{self, Trial};
use super::{lost_columns, news, queued_files, session};
use longshore_database::apply::{Layout, Targets};
use longshore_database::deliveries::Deliveries;
use longshore_database::ledger::{self, Detail, HeadingFrom, Ledgers, RunRow, Stage};
use longshore_database::own::OwnTables;
use longshore_database::restart_log::Progress;
use longshore_database::{Database, TableName, upgrade};
use longshore_format::Names;
use longshore_job as job;
use longshore_job::{Operator, Plan, Settings};
use longshore_model::control::POLL;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{CheckpointKind, Event, RunId};
use longshore_model::text::abridged;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

/// Begins a new run, or starts the `old` one over.
pub fn begin(
    job: &mut Submission,
    db: &mut dyn Database,
    ledgers: &Ledgers,
    mut old: Option<RunRow>,
) -> Result<Next> {
    let plan = job.plan;
    let spent = if old.is_none() { spent_claim(job, db, ledgers)? } else { None };
    if let Some(run) = spent.as_ref().filter(|_| job.earlier.is_none()) {
        db.rollback()?;
        return recount(job, run);
    }
    // Once there is an inventory, the files are whole and the first release's loads are deliveries.
    if old.is_none() && spent.is_none() && job.inventory.is_some() {
        queued_files::check(job, db)?;
    }
    let Intent { inventory, mut choice, scopes, clearing, again, before } =
        match intent::form(job, db, ledgers, &mut old, spent.is_some())? {
            Continue(intent) => intent,
            Break(next) => return Ok(next),
        };
    Deliveries::of(db, &plan.name)?.check_all_seen(db)?;
    let targets = Targets::describe(db, plan)?;
    let names = targets.names();
    if let Some(old) = old.as_ref().filter(|old| !old.detail.tables.targets().eq(&names)) {
        return Err(setup::other_targets(old));
    }
    let start = news::start(&inventory, &choice);
    let Some((reader, opened)) = open_source(job, db, targets.field_names(plan), start)? else {
        return Ok(Next::Again);
    };
    if opened.fields.is_none() && plan.source.ends_unproven() && !plan.takes_empty_input() {
        return Err(Fault::job("the input is empty: it has not even a header").advise(
            "Check the program that writes it. If empty input is usual, set format.allow_empty = true.",
        ));
    }
    news::explain(job, &choice, clearing);
    let has_fields = opened.fields.is_some();
    let fields = opened.fields.unwrap_or_else(|| targets.assumed_fields(plan));
    let layout = Arc::new(targets.bind(plan, fields.clone())?);
    if has_fields {
        lost_columns::check(db, plan, &layout)?;
    }
    check_operator(db, plan, &names)?;
    layout.prepare(db, plan)?;
    slow_lookups(&layout).into_iter().for_each(|warning| job.note(warning));

    db.exclude_other_setups()?;
    let others = other_runs(db, plan, names.iter())?;
    let tables = OwnTables::name(db, plan, &names)?;
    tables.check_unpublished(db, plan)?;
    tables.check_free(db, &others)?;
    tables.create(db, &layout.work_definition())?;
    let claimed = job.request.claim().map(|claim| &claim.id);
    let of_step = job.step.as_ref().map(|step| step.run_id(claimed));
    let id = old
        .as_ref()
        .map(|old| &old.id)
        .or(of_step.as_ref())
        .or(claimed)
        .cloned()
        .unwrap_or_else(new_run_id);
    let mut identities = Vec::new();
    for target in &names {
        db.attach(target, &id, plan.guard).map_err(|fault| fault.within(target))?;
        identities.push(db.identity(target, &id)?);
    }
    let run = RunRow {
        ledger: upgrade::complete_schema(db, &names[0].schema)?,
        id,
        job: plan.name.clone(),
        stage: Stage::Acquisition,
        attempt: old.as_ref().map_or(1, |old| old.attempt),
        holder: job.connector.holder.clone(),
        applied: 0,
        detail: Detail {
            identities,
            guard: plan.guard,
            follows: plan.follows(),
            fields,
            staged: layout.staged_digest(),
            reload: choice.reload,
            before,
            headings: Vec::from_iter(opened.heading.map(|heading| HeadingFrom {
                from: 0,
                heading,
                fields: None,
            })),
            empties: plan.replaces() || plan.deletes_before(),
            step: job.step.clone(),
            work: Some(job::Work::of(plan)),
            clearing,
            started_by: claimed.cloned(),
            ..Detail::blank(plan.operator, tables, Settings::of(plan))
        },
        version: ledger::VERSION,
    };
    note_setup(db, plan, (&scopes.0, &scopes.1), again)?;
    let skipped = remember(db, &plan.name, &mut choice)?;
    if old.is_some() {
        run.save(db)?
    } else {
        ledgers.insert(db, &run)?
    }
    let number = job.journal.state().open_run().map_or(0, |run| run.checkpoint);
    let mut progress = Progress { number, ..Progress::default() };
    progress.write(db, &run, CheckpointKind::StartOfData)?;
    setup::commit(job, db, &run, &progress)?;
    if plan.create.is_some() {
        let columns = layout.targets[0]
            .columns
            .iter()
            .map(|it| format!("{} {}", it.name, it.declared.to_lowercase()));
        job.note(format!(
            "created {} ({})",
            names[0],
            abridged(&columns.collect::<Vec<_>>().join(", "), 2000)
        ));
    }
    if inventory.is_listed() {
        archive::sweep(job, plan, &inventory, &skipped)?;
    }
    reader.convert(&layout, 0, 0);
    Ok(Next::Run(run.into(), progress.into(), Work::Read(layout, reader)))
}

/// The run that this submission's id has made already.
fn spent_claim(
    job: &Submission,
    db: &mut dyn Database,
    ledgers: &Ledgers,
) -> Result<Option<RunRow>> {
    let is_last = job.step.as_ref().is_none_or(|step| step.is_last);
    let Some(claim) = job.request.claim().filter(|_| is_last) else { return Ok(None) };
    match ledgers.run(db, &claim.id)? {
        Some(run) if run.job != job.plan.name => {
            Err(Fault::job(format!("this job file has already run, as job {}", run.job))
                .advise("Drop it again to run it under its new name."))
        }
        run => Ok(run),
    }
}

/// Journals the outcome of a run that has ended.
fn recount(job: &mut Submission, run: &RunRow) -> Result<Next> {
    job.journal.append(setup::began(job.plan, run))?;
    let counts = run.detail.counts;
    if run.stage == Stage::Finished {
        return job.journal.append(run.finished()).map(|()| Next::Finished);
    }
    job.journal.append(Event::Released { counts }).map(|()| Next::NothingNew)
}

/// No lock is held while a source is idle: the transaction is then rolled back, the answer is `None`
/// once there is data, and the next call takes the source as it stands.
fn open_source(
    job: &mut Submission,
    db: &mut dyn Database,
    names: Names,
    start: Start,
) -> Result<Option<(Reader, Opened)>> {
    if let Some(awaited) = job.awaited.take() {
        return Ok(Some(awaited));
    }
    let reader = Reader::start(job.site, job.plan, names, start, job.control)?;
    if let Some(opened) = reader.opened_within(POLL, job.control)? {
        return Ok(Some((reader, opened)));
    }
    db.rollback()?;
    job.control.live().waiting = Some("the source has no data yet".into());
    let opened = reader.opened(job.control)?;
    job.awaited = Some((reader, opened));
    Ok(None)
}

/// The other jobs' open runs, unless one of them holds one of `targets`.
pub fn other_runs<'t>(
    db: &mut dyn Database,
    plan: &Plan,
    targets: impl Iterator<Item = &'t TableName>,
) -> Result<Vec<RunRow>> {
    let mut runs = Ledgers::find(db)?.open_runs(db)?;
    runs.retain(|run| run.job != plan.name);
    for target in targets {
        let holds = |run: &&RunRow| run.detail.tables.targets().any(|held| held == target);
        if let Some(holder) = runs.iter().find(holds) {
            return Err(holder.refusal(target));
        }
    }
    Ok(runs)
}

/// Runs the statements that are not among `done`, and returns the digests of all.
pub fn run_before(
    db: &mut dyn Database,
    plan: &Plan,
    done: &[String],
    mut trial: Option<&mut Trial>,
) -> Result<Vec<String>> {
    for (index, sql) in plan.before.iter().enumerate() {
        if done.iter().any(|stored| plan.has_digest(sql, stored)) {
            session::repeat(db, [sql])?;
        } else {
            let ran = trial::script(db, sql, "`before`", trial.as_deref_mut());
            ran.map_err(|fault| match fault.cause {
                Cause::Row | Cause::Database => {
                    plan.text.mistake(&format!("database.before.{index}"), fault.message)
                }
                _ => fault.within("`before`"),
            })?;
        }
    }
    Ok(plan.before.iter().map(|sql| plan.digest(sql)).collect())
}

pub fn check_operator(db: &mut dyn Database, plan: &Plan, targets: &[TableName]) -> Result<()> {
    let refuse = |why| Err(plan.text.mistake("operator", why).advise("Use operator = \"update\"."));
    match targets {
        _ if plan.operator != Operator::Load => Ok(()),
        [target] if db.is_empty(target)? => Ok(()),
        [target] => {
            refuse(format!("the load operator needs an empty table, and {target} has rows"))
        }
        _ => refuse("the load operator fills one table".to_owned()),
    }
}

pub fn slow_lookups(layout: &Layout) -> Vec<String> {
    let warnings = layout.steps.iter().filter_map(|step| {
        let table = &layout.targets[step.target];
        let first = &table.columns[step.key.first()?.column].name;
        let indexed = step.key.iter().any(|key| table.indexed.contains(&key.column));
        let name = &table.name;
        (!indexed)
            .then(|| format!("warning: {name}.{first} has no index, so each record scans {name}"))
    });
    warnings.collect()
}

/// How a run's id starts.
const ID_TIME: &str = "%Y%m%d-%H%M%S";

pub fn time_of(id: &RunId) -> Option<jiff::Timestamp> {
    let (time, _) = jiff::fmt::strtime::BrokenDownTime::parse_prefix(ID_TIME, &id.0).ok()?;
    jiff::tz::TimeZone::UTC.to_timestamp(time.to_datetime().ok()?).ok()
}

pub fn new_run_id() -> RunId {
    let time = jiff::Timestamp::now().strftime(ID_TIME);
    RunId(format!("{time}-{:06x}", fastrand::u32(..1 << 24)))
}

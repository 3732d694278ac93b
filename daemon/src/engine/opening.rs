//! The setup of a run that has nothing to resume: `before`, the lock, the source, the tables.

use super::reader::{Opened, Reader, Start};
use super::setup::{self, Next, Work};
use super::skipping;
use super::submission::Submission;
use crate::control::POLL;
use crate::fault::{Cause, Fault, Result};
use crate::format::Names;
use crate::job::{Operator, Plan, Settings};
use crate::state::{CheckpointKind, Counts, Event, RunId};
use crate::target::apply::{Layout, Targets};
use crate::target::ledger::{Detail, Files, HeadingFrom, Ledgers, RunRow, Stage};
use crate::target::own::{Ending, OwnTables};
use crate::target::restart_log::Progress;
use crate::target::{Database, TableName};
use crate::text::{abridged, digest};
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
    let mut existing = Vec::new();
    for rule in &plan.rules {
        existing.push(db.find(&rule.table)?);
    }
    let following = old.is_none() && job.earlier.is_some();
    if !following {
        // Checked here too, since `before` might empty a table that another run is loading.
        other_runs(db, plan, existing.iter().flatten())?;
    }
    let fresh = old.is_none() && job.awaited.is_none();
    // A step makes one run, whatever has become of its files since.
    let is_over = spent.is_some() || (following && job.step.is_some());
    if fresh && (skipping::nothing_is_new(job, db, ledgers, &existing)? || is_over) {
        db.rollback()?;
        return Ok(Next::NothingNew);
    }
    if following {
        other_runs(db, plan, existing.iter().flatten())?;
    }
    let mut done = Vec::new();
    if let Some(old) = &mut old {
        old.claim(db, &job.connector.holder)?;
        old.detail.tables.targets().try_for_each(|target| db.detach(target, &old.id))?;
        old.detail.tables.remove(db, &old.id, Ending::Abandoned)?;
        if !existing.contains(&None) {
            done.clone_from(&old.detail.before);
        }
    }
    plan.create.iter().try_for_each(|sql| db.script(sql))?;
    let before = run_before(db, plan, &done)?;
    let targets = Targets::describe(db, plan)?;
    let names = targets.names();
    if let Some(old) = old.as_ref().filter(|old| !old.detail.tables.targets().eq(&names)) {
        return Err(setup::other_targets(old));
    }
    let reload = old.as_ref().is_some_and(|old| old.detail.reload)
        || skipping::loads_everything(job, db, &names)?;
    let loaded = if reload { Files::new() } else { ledgers.history(db, &plan.name, &names)?.files };
    let start = Start { loaded, ..Start::default() };
    let Some((reader, opened)) = open_source(job, db, targets.field_names(plan), start)? else {
        return Ok(Next::Again);
    };
    skipping::explain(job, &opened);
    let fields = opened.fields.unwrap_or_else(|| targets.assumed_fields(plan));
    let layout = Arc::new(targets.bind(plan, fields)?);
    check_operator(db, plan, &names)?;
    layout.prepare(db, plan)?;
    slow_lookups(&layout).into_iter().for_each(|warning| job.note(warning));
    let tables = OwnTables::name(db.dialect(), plan, &names)?;

    db.exclude_other_setups()?;
    let others = other_runs(db, plan, names.iter())?;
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
        ledger: Ledgers::of_schema(db, &names[0].schema)?,
        id,
        job: plan.name.clone(),
        stage: Stage::Acquisition,
        attempt: old.as_ref().map_or(1, |old| old.attempt),
        holder: job.connector.holder.clone(),
        applied: 0,
        detail: Detail {
            operator: plan.operator,
            tables,
            identities,
            guard: plan.guard,
            follows: plan.follows(),
            settings: Settings::of(plan),
            fields: layout.fields.clone(),
            staged: layout.staged_digest(),
            reload,
            before,
            after: 0,
            counts: Counts::default(),
            headings: Vec::from_iter(
                opened.heading.map(|heading| HeadingFrom { from: 0, heading }),
            ),
            empties: plan.replaces() || plan.deletes_before(),
            step: job.step.clone(),
        },
    };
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
pub fn run_before(db: &mut dyn Database, plan: &Plan, done: &[String]) -> Result<Vec<String>> {
    for (index, sql) in plan.before.iter().enumerate() {
        if !done.contains(&digest(sql)) {
            db.job_script(sql).map_err(|fault| match fault.cause {
                Cause::Row | Cause::Database => {
                    plan.text.mistake(&format!("database.before.{index}"), fault.message)
                }
                _ => fault.within("`before`"),
            })?;
        }
    }
    Ok(plan.before.iter().map(|sql| digest(sql)).collect())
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

pub fn new_run_id() -> RunId {
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    RunId(format!("{time}-{:06x}", fastrand::u32(..1 << 24)))
}

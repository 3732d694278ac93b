//! The setup of a run that has nothing to resume: `before`, the lock, the source, the tables.

use super::reader::{Reader, Start};
use super::setup::{self, Next, Work};
use super::skipping;
use super::submission::Submission;
use crate::fault::{Cause, Result};
use crate::job::{Operator, Plan, Settings};
use crate::state::{CheckpointKind, Counts, RunId};
use crate::target::apply::{Layout, Targets};
use crate::target::ledger::{Detail, Files, Ledgers, RunRow, Stage};
use crate::target::own::{Ending, OwnTables};
use crate::target::restart_log::Progress;
use crate::target::{Database, TableName};
use crate::text::{counted, digest};
use std::sync::Arc;

/// Begins a new run, or starts the `old` one over.
pub fn begin(
    job: &mut Submission,
    db: &mut dyn Database,
    ledgers: &Ledgers,
    mut old: Option<RunRow>,
) -> Result<Next> {
    let plan = job.plan;
    let mut existing = Vec::new();
    for rule in &plan.rules {
        existing.push(db.find(&rule.table)?);
    }
    // Checked here too, since `before` might empty a table that another run is loading.
    other_runs(db, plan, existing.iter().flatten())?;
    if old.is_none() && skipping::nothing_is_new(job, db, ledgers, &existing)? {
        db.script("ROLLBACK")?;
        return Ok(Next::NothingNew);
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
    let (reader, opened) =
        Reader::open(job.site, plan, job.control, targets.field_names(plan), start)?;
    if opened.skipped > 0 {
        job.note(format!("skipped {} already loaded", counted(opened.skipped, "file")));
    }
    let fields = opened.fields.unwrap_or_else(|| targets.assumed_fields(plan));
    let layout = Arc::new(targets.bind(plan, fields)?);
    check_operator(db, plan, &names)?;
    layout.prepare(db, plan)?;
    slow_lookups(&layout).into_iter().for_each(|warning| job.note(warning));
    let tables = OwnTables::name(db.dialect(), plan, &names)?;

    db.exclude_other_setups()?;
    let others = other_runs(db, plan, names.iter())?;
    tables.check_free(db, &others)?;
    tables.create(db, &layout.work_definition(false))?;
    let id = old.as_ref().map_or_else(new_run_id, |old| old.id.clone());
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
            settings: Settings::of(plan),
            fields: layout.fields.clone(),
            staged: layout.staged_digest(),
            reload,
            before,
            after: 0,
            counts: Counts::default(),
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
    reader.convert(&layout, 0, 0);
    Ok(Next::Run(run.into(), progress.into(), Work::Read(layout, reader)))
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
            db.script(sql).map_err(|fault| match fault.cause {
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

fn new_run_id() -> RunId {
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    RunId(format!("{time}-{:06x}", fastrand::u32(..1 << 24)))
}

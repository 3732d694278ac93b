//! The setup of a run that has nothing to resume: `before`, the lock, what to skip, the tables.

use super::reader::{Opened, Reader, Start};
use super::setup::{self, Next, Work};
use super::submission::Submission;
use crate::fault::{Cause, Result};
use crate::job::{Operator, Plan, Settings};
use crate::state::{CheckpointKind, Counts, Event, RunId};
use crate::target::apply::{Layout, Targets};
use crate::target::ledger::{Detail, History, Ledgers, RunRow, Stage};
use crate::target::own::{Ending, OwnTables};
use crate::target::restart_log::Progress;
use crate::target::{Database, TableName};
use crate::text::{counted, digest};
use std::sync::Arc;

/// The source, open at the first part that is to be loaded.
struct Chosen {
    reader: Reader,
    opened: Opened,
    /// No file is skipped.
    reload: bool,
}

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
    let history = ledgers.history(db, &plan.name, &names)?;
    let Some(Chosen { reader, opened, reload }) = choose(job, db, &targets, history, old.as_ref())?
    else {
        db.script("ROLLBACK")?;
        return Ok(Next::NothingNew);
    };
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

/// Opens the source past the files that are loaded already. `None` if that leaves nothing.
fn choose(
    job: &mut Submission,
    db: &mut dyn Database,
    targets: &Targets,
    history: History,
    old: Option<&RunRow>,
) -> Result<Option<Chosen>> {
    let (site, plan, control, following) = (job.site, job.plan, job.control, job.earlier.is_some());
    let open = |loaded| {
        let start = Start { loaded, ..Start::default() };
        Reader::open(site, plan, control, targets.field_names(plan), start)
    };
    let mut empty = true;
    for table in &targets.tables {
        empty &= db.is_empty(&table.name)?;
    }
    let reload = empty || job.request.again || old.is_some_and(|old| old.detail.reload);
    if following && history.last.is_empty() {
        return Ok(None);
    }
    if following || !(reload || history.files.is_empty()) {
        let whole = plan.replaces();
        let (reader, opened) = match open(if whole { history.last } else { history.files }) {
            // Files that were taken away after they were read are not owed again.
            Err(fault) if following && fault.cause == Cause::Job => return Ok(None),
            result => result?,
        };
        let changed = opened.anything || (whole && opened.absent);
        let skipped = opened.skipped;
        if !changed && following {
            return Ok(None);
        } else if !changed && old.is_none() {
            job.journal.append(Event::AlreadyLoaded { skipped })?;
            let files = counted(skipped, "file");
            job.note(format!(
                "skipped {files} with the same content as before; --again loads anyway"
            ));
            return Ok(None);
        } else if !(empty || whole) {
            if skipped > 0 {
                job.note(format!("skipped {} already loaded", counted(skipped, "file")));
            }
            return Ok(Some(Chosen { reader, opened, reload: false }));
        }
    }
    let (reader, opened) = open(Default::default())?;
    Ok(Some(Chosen { reader, opened, reload: true }))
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

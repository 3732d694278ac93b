//! Noting in the database when a target was found empty, and whether the job emptied it itself.
//!
//! Each such time starts a new *era* of the table. A delivery from an earlier era has lost its rows.
//! A table that a job fills and then empties with its own SQL is said to be *drained*.

use super::history::{History, TableState};
use crate::targets::conventions;
use longshore_database::ledger::deliveries::Deliveries;
use longshore_database::ledger::own::chosen_schema;
use longshore_database::ledger::target_log::{TargetLog, TargetLogs};
use longshore_database::{Database, Presence, TableName};
use longshore_job::{Job, Plan, Step};
use longshore_model::fault::Result;
use longshore_model::name::JobName;

/// Starts a new era for each target that a run's setup has found empty, before or after `before`.
/// With `again`, a job whose targets are all empty forgets its deliveries. So does one whose table
/// had to be made.
pub fn note_setup(
    db: &mut dyn Database,
    plan: &Plan,
    (history, now): (&History, &History),
    again: bool,
) -> Result<()> {
    let chosen = chosen_schema(db.dialect(), plan.tables.schema.as_ref());
    let (mut logs, home) =
        (TargetLogs::find(db)?, chosen.as_ref().unwrap_or(&now.targets[0].name.schema));
    let starts_anew = again && now.targets.iter().all(|it| it.state != TableState::Filled);
    for (was, is) in history.targets.iter().zip(&now.targets) {
        logs.change(db, &is.name, home, |log| {
            log.era += u64::from(was.state != TableState::Filled || is.state != TableState::Filled);
            if starts_anew || was.state == TableState::Absent {
                log.first_era = log.era;
            }
            if was.state == TableState::Absent {
                log.creator = conventions::to_keep(plan);
            }
            if starts_anew {
                log.drained.remove(&plan.name);
            }
            if !plan.replaces_table(&is.name.name) {
                log.replaced.take_if(|last| last.job != plan.name || plan.step.is_none());
                log.replaced.iter_mut().for_each(|last| last.is_added_to = true);
            }
        })?;
    }
    Ok(())
}

/// Runs some of the job's own SQL, which comes after its loads up to the step `index`, and notes
/// each target that it empties or drops. That was a staging table, so its files are not in doubt
/// for having lost their rows.
pub fn watching_drains(
    db: &mut dyn Database,
    job: &Job,
    index: usize,
    sql: impl FnOnce(&mut dyn Database) -> Result<()>,
) -> Result<()> {
    let has_rows = |db: &mut dyn Database, table: &TableName| {
        Ok(db.presence(table)? != Presence::Absent && !db.is_empty(table)?)
    };
    let mut filled = Vec::new();
    for rule in job.steps[..=index].iter().filter_map(Step::load).flat_map(|it| &it.rules) {
        if let Some(table) = db.find(&rule.table)?.filter(|it| !filled.contains(it))
            && has_rows(db, &table)?
        {
            filled.push(table);
        }
    }
    sql(db)?;
    for table in filled {
        let still: Result<bool> = has_rows(db, &table);
        if !still? {
            db.exclude_other_setups()?;
            note_drained(db, &job.name, &table)?;
        }
    }
    Ok(())
}

/// Starts a new era for each of a run's targets that is empty, where that may have come about since setup.
pub fn note_emptiness(
    db: &mut dyn Database,
    run: &longshore_database::ledger::RunRow,
) -> Result<()> {
    for target in run.detail.tables.targets() {
        if db.is_empty(target)? {
            TargetLogs::find(db)?.change(db, target, &run.ledger.schema, |log| log.era += 1)?;
        }
    }
    Ok(())
}

/// Records that a job has itself emptied a table that it loads.
pub fn note_drained(db: &mut dyn Database, job: &JobName, table: &TableName) -> Result<()> {
    let last = Deliveries::of(db, job)?.last;
    let change = |log: &mut TargetLog| {
        log.era += 1;
        log.drained.insert(job.clone(), last);
    };
    TargetLogs::find(db)?.change(db, table, &table.schema, change).map(drop)
}

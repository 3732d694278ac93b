//! Bringing what version 1 of the tables holds into today's.
//!
//! Version 1 kept a run's files in its row of `longshore_loads`, and those of an open run in its log
//! table: each file's bare name, and its module's fingerprint. They become deliveries with no place,
//! hash or records, which are known by name, length, time and checksum instead.

use super::checkpoints;
use super::deliveries::{self, Deliveries};
use super::delivery::{Content, Delivery, Destination};
use super::run_detail::Files;
use super::run_row::{RunRow, Stage};
use super::runs::{self, Ledgers};
use super::target_log::{self, Replacement, TargetLogs};
use crate::{Database, TableName};
use longshore_job::Operator;
use longshore_model::fault::Result;
use longshore_model::name::JobName;
use longshore_plugin_api::Listed;
use std::collections::HashMap;

/// Makes the permanent tables that a schema lacks, and returns its ledger. A ledger of version 1 gets
/// its indexes and its view then, and is closed to other roles, if this role may alter it.
pub fn complete_schema(db: &mut dyn Database, schema: &str) -> Result<TableName> {
    let (ledger, is_new) = runs::TABLE.of_schema(db, schema)?;
    target_log::TABLE.of_schema(db, schema)?;
    if deliveries::TABLE.of_schema(db, schema)?.1
        && !is_new
        && !db.dialect().capabilities().first_ledger_was_indexed
    {
        _ = db.tentatively(|db| {
            runs::TABLE.equip(db, &ledger)?;
            db.adopt(&ledger, &runs::TABLE.mark())
        })?;
    }
    Ok(ledger)
}

/// The deliveries that a job's ended runs of version 1 stand for, oldest first.
pub fn deliveries_of(db: &mut dyn Database, job: &JobName) -> Result<Vec<Delivery>> {
    let runs = Ledgers::find(db)?.of_version_1(db, Some(job))?;
    Ok(runs.iter().flat_map(|(run, files, at)| converted(run, files, *at)).collect())
}

/// Moves the files of a job's ended runs, in a transaction of its own.
pub fn ended_runs(db: &mut dyn Database, job: &JobName) -> Result<()> {
    let ledgers = Ledgers::find(db)?;
    if ledgers.of_version_1(db, Some(job))?.is_empty() {
        return Ok(());
    }
    db.begin()?;
    db.exclude_other_setups()?;
    let mut runs = ledgers.of_version_1(db, Some(job))?;
    let (mut table, mut latest) = (Deliveries::of(db, job)?, HashMap::new());
    let mut ready = Vec::new();
    for (run, files, at) in &mut runs {
        if !ready.contains(&run.ledger) {
            ready.push(complete_schema(db, &run.ledger.schema)?);
        }
        for mut delivery in converted(run, files, *at) {
            let key = (delivery.part.name.clone(), delivery.targets[0].table.sql());
            delivery.supersedes.extend(latest.get(&key));
            table.save(db, &mut delivery)?;
            latest.insert(key, delivery.number);
        }
        run.raise_version(db)?;
    }
    if let Some((run, files, at)) = runs.last().filter(|(run, ..)| run.detail.empties) {
        note_replacement(db, &ledgers, run, files.len(), *at)?;
    }
    db.commit()
}

/// A table that this run replaced, and that nothing has loaded since, need not be replaced again.
fn note_replacement(
    db: &mut dyn Database,
    ledgers: &Ledgers,
    run: &RunRow,
    files: usize,
    at: jiff::Timestamp,
) -> Result<()> {
    let (later, mut logs) = (ledgers.changed_after(db, at)?, TargetLogs::find(db)?);
    for target in run.detail.tables.targets() {
        let loads_it = |other: &RunRow| {
            other.id != run.id && other.detail.tables.targets().any(|it| it == target)
        };
        if !later.iter().any(loads_it) {
            let replaced = Replacement {
                glob: String::new(),
                job: run.job.clone(),
                run: run.id.clone(),
                is_added_to: false,
                files,
            };
            logs.change(db, target, &run.ledger.schema, |log| log.replaced = Some(replaced))?;
        }
    }
    Ok(())
}

/// Moves the finished files of a run that is open, in the transaction that has claimed it.
pub fn open_run(db: &mut dyn Database, run: &mut RunRow) -> Result<()> {
    if run.version != 1 || !matches!(run.stage, Stage::Acquisition | Stage::Application) {
        return Ok(());
    }
    db.exclude_other_setups()?;
    complete_schema(db, &run.ledger.schema)?;
    run.detail.tables.adopt(db)?;
    let log = run.detail.tables.log.sql();
    let rows = db.query(&format!("SELECT name, detail FROM {log} WHERE kind = 'part'"), &[])?;
    let files = rows.iter().map(|row| (row[0].string(), row[1].string())).collect();
    let mut table = Deliveries::of(db, &run.job)?;
    for mut delivery in converted(run, &files, jiff::Timestamp::now()) {
        delivery.rejected = 0;
        if run.detail.operator == Operator::Stream {
            table.save(db, &mut delivery)?;
        }
        checkpoints::add_part(db, run, &delivery)?;
    }
    run.raise_version(db)
}

/// The file that a stream of version 1 stopped in. How much of it is loaded was not recorded.
pub fn stopped_in(run: &RunRow, name: &str) -> Delivery {
    let delivery = named(run, name, "", jiff::Timestamp::now());
    Delivery { stopped_after: Some(0), ..delivery }
}

fn converted(run: &RunRow, files: &Files, at: jiff::Timestamp) -> Vec<Delivery> {
    let mut all: Vec<_> = files.iter().map(|(name, print)| named(run, name, print, at)).collect();
    // Rejects were counted by the run.
    all.iter_mut().take(1).for_each(|first| first.rejected = run.detail.counts.rejected);
    all
}

fn named(run: &RunRow, name: &str, fingerprint: &str, at: jiff::Timestamp) -> Delivery {
    let known = longshore_file::Fingerprint::parse(fingerprint);
    let counts = run.detail.counts;
    let filled = counts.inserted + counts.updated > 0 || run.stage != Stage::Finished;
    let targets = run.detail.tables.targets().cloned();
    Delivery {
        run: run.id.clone(),
        at,
        targets: targets.map(|table| Destination { table, era: 0, filled }).collect(),
        part: Listed {
            name: name.to_owned(),
            length: known.map_or(0, |known| known.length),
            modified: known.and_then(|known| known.modified).unwrap_or(0),
            ..Listed::default()
        },
        content: Content {
            fingerprint: fingerprint.to_owned(),
            checksum: known.map(|known| known.checksum),
            ..Content::default()
        },
        ..Delivery::default()
    }
}

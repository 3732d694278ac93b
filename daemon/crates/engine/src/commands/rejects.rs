//! Reading back the rejects of a job's last run.

use longshore_connect::Address;
use longshore_database::ledger::checkpoints;
use longshore_database::ledger::{Ledgers, RunRow, rejects};
use longshore_database::{Connector, Database, IfMissing, Presence, TableName};
use longshore_model::control::Control;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::JobName;
use longshore_model::state::RejectCause;
use longshore_model::state::{JobState, Reject, RunId, Standing};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How many rejects of each cause are shown.
const EXAMPLES: u64 = 3;

/// What `rejects --json` prints. Keys are only ever added.
#[derive(Serialize, Deserialize)]
pub struct Rejected {
    pub job: JobName,
    pub run: Option<RunId>,
    pub rejected: u64,
    pub rejects: Vec<Reject>,
    /// The commonest first.
    #[serde(default)]
    pub causes: Vec<RejectCause>,
}

/// Counts them all, and gives the first `limit`.
pub fn rejected(job: &JobName, state: JobState, address: Address, limit: u32) -> Result<Rejected> {
    let Found { mut db, runs, is_journalled } = find(job, &state, address)?;
    let last = runs.last().map(|(run, _)| run);
    let is_known = is_journalled
        && last.is_none_or(|last| {
            state.run.as_ref().is_none_or(|own| own.id == last.id && own.attempt >= last.attempt)
        });
    let mut rolled_back = if is_known { uncommitted(&state).to_vec() } else { Vec::new() };
    for (run, _) in runs.iter().filter(|_| !is_known && last.is_some_and(|it| it.pause().is_some()))
    {
        if run.detail.tables.has_log(&mut *db)? {
            rolled_back.extend(checkpoints::kept_rejects(&mut *db, run)?);
        }
    }
    let found = gather(&mut *db, job, &runs, rolled_back, limit)?;
    Ok(Rejected {
        run: found.run.or(state.run.map(|run| run.id).filter(|_| is_journalled)),
        ..found
    })
}

/// The same, on the connection of the run itself.
pub(crate) fn of_latest_run(
    db: &mut dyn Database,
    job: &JobName,
    rolled_back: &[Reject],
    limit: u32,
) -> Result<Rejected> {
    let ledgers = Ledgers::find(db)?;
    let latest = ledgers.latest(db, job)?;
    let runs = with_steps(db, &ledgers, latest)?;
    gather(db, job, &runs, rolled_back.to_vec(), limit)
}

/// `found` are the rejects that no error table has.
fn gather(
    db: &mut dyn Database,
    job: &JobName,
    runs: &Runs,
    mut found: Vec<Reject>,
    limit: u32,
) -> Result<Rejected> {
    let mut examples: Vec<_> = found.iter().map(|reject| (reject.clone(), 1)).collect();
    for (id, table) in
        runs.iter().flat_map(|(run, tables)| tables.iter().map(|table| (&run.id, table)))
    {
        found.extend(rejects::read(db, table, id, limit.into())?);
        examples.extend(rejects::examples(db, table, id, EXAMPLES)?);
    }
    found.sort_by_key(|reject| reject.record_no);
    found.truncate(limit as usize);
    examples.sort_by_key(|(reject, _)| reject.record_no);
    let mut by_cause = BTreeMap::<_, RejectCause>::new();
    for (reject, count) in examples {
        let cause = by_cause.entry((reject.code.clone(), reject.field.clone())).or_default();
        (cause.code, cause.field, cause.count) =
            (reject.code.clone(), reject.field.clone(), cause.count + count);
        cause.examples.extend((cause.examples.len() < EXAMPLES as usize).then_some(reject));
    }
    let mut causes: Vec<_> = by_cause.into_values().collect();
    causes.sort_by_key(|cause| std::cmp::Reverse(cause.count));
    let rejected = causes.iter().map(|cause| cause.count).sum();
    Ok(Rejected {
        job: job.clone(),
        run: runs.last().map(|(run, _)| run.id.clone()),
        rejected,
        rejects: found,
        causes,
    })
}

/// A piece of an export.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exported {
    /// The records that follow belong in the file that starts with these bytes.
    Under(#[serde(with = "hex")] Vec<u8>),
    /// And these go after the last record of that file.
    Above(#[serde(with = "hex")] Vec<u8>),
    /// With its line end.
    Record(#[serde(with = "hex")] Vec<u8>),
    /// Something in that file is guarded against spreadsheets, so it must start with the notice.
    Guarded,
    End {
        warnings: Vec<String>,
    },
}

/// Gives `out` each rejected record once, in source order, as its job would read it.
pub fn export(
    job: &JobName,
    state: &JobState,
    address: Address,
    out: &mut dyn FnMut(Exported) -> Result<()>,
) -> Result<()> {
    let Found { mut db, runs, .. } = find(job, state, address)?;
    let mut warnings = Vec::new();
    if runs.last().is_some_and(|(run, _)| run.is_open()) {
        warnings.push(
            "the run is not finished, so rejects after its last checkpoint are not in the export"
                .into(),
        );
    }
    if runs.iter().any(|(run, _)| run.detail.step.is_some()) {
        warnings.push(
            "this job has steps, so load the export with `longshore import` or a job of one step"
                .into(),
        );
    }
    for (run, tables) in runs.iter().filter(|(_, tables)| !tables.is_empty()) {
        export_run(&mut *db, run, tables, &mut warnings, out)?;
    }
    out(Exported::End { warnings })
}

fn export_run(
    db: &mut dyn Database,
    run: &RunRow,
    tables: &[TableName],
    warnings: &mut Vec<String>,
    out: &mut dyn FnMut(Exported) -> Result<()>,
) -> Result<()> {
    let detail = &run.detail;
    if detail.copy.is_some() {
        return Err(Fault::job(
            "a copy's rejects are rows of its source, and have no file to go back into",
        )
        .advise("Correct them there, and copy again with --mode sync."));
    }
    let Some(first) = detail.headings.first() else {
        return Err(Fault::job(format!(
            "run {} did not record how its source is laid out",
            run.id
        ))
        .advise("Select the `record` column of its error tables instead."));
    };
    if detail.empties {
        let instead = "`longshore import --mode insert` or `--mode upsert`";
        warnings.push(format!(
            "this job empties its table, or its scope, and would leave only the export in it; load that with {instead}"
        ));
    }
    if detail.tables.sets.len() > 1 {
        warnings.push("a record that one target refused may be in the others already".into());
    }
    let with_raw: Vec<_> =
        tables.iter().map(|it| (it, detail.tables.sets.iter().any(|set| set.et == *it))).collect();
    let mut current = None;
    rejects::each_record(&mut *db, &with_raw, &run.id, &mut |number, is_raw, bytes| {
        // A record that a target refused is no longer there as it was read. It was written anew
        // from its values, mostly in the field order of the first part.
        let own = detail.heading_at(number).filter(|own| is_raw || own.fields.is_some());
        let heading = &own.unwrap_or(first).heading;
        let mut write = |piece: fn(Vec<u8>) -> Exported, lines: &[u8]| {
            let guarded = heading.guarded(lines);
            let has_grown = guarded.len() > lines.len();
            out(piece(guarded))?;
            if has_grown { out(Exported::Guarded) } else { Ok(()) }
        };
        if current.replace(heading) != Some(heading) {
            write(Exported::Under, &heading.preamble)?;
            write(Exported::Above, &heading.trailer())?;
        }
        write(Exported::Record, &[&bytes, heading.line_end.as_bytes()].concat())
    })
}

/// The rejects that were rolled back when the run stopped, and that only the journal has.
fn uncommitted(state: &JobState) -> &[Reject] {
    match &state.standing {
        Standing::Paused(stop) | Standing::Refused(stop) => &stop.rejects,
        _ => &[],
    }
}

/// A job's last run and the steps before it, each with those of its error tables that are still there.
type Runs = Vec<(RunRow, Vec<TableName>)>;

struct Found {
    db: Box<dyn Database>,
    runs: Runs,
    /// The journal is about this database.
    is_journalled: bool,
}

/// Finds the job's last run in a database. The journal's run may be that of a job of the same name
/// on another database, and then the ledger says which was last.
fn find(job: &JobName, state: &JobState, address: Address) -> Result<Found> {
    let is_here = state
        .run
        .as_ref()
        .map_or(state.standing != Standing::Unknown, |run| address.is(&run.database));
    let mut db = Connector::new(address, Control::default()).connect(IfMissing::Fail)?;
    Ledgers::reach(&mut *db, &job.bare())?;
    let ledgers = Ledgers::find(&mut *db)?;
    let own = state.run.as_ref().map(|run| ledgers.run(&mut *db, &run.id)).transpose()?.flatten();
    let is_journalled = is_here || own.is_some();
    // Another host may have run the job since.
    let last = ledgers.latest(&mut *db, &job.bare())?.or(own);
    if last.is_none() && state.standing == Standing::Unknown {
        return Err(super::status::no_run_of(job));
    }
    let runs = with_steps(&mut *db, &ledgers, last)?;
    Ok(Found { db, runs, is_journalled })
}

fn with_steps(db: &mut dyn Database, ledgers: &Ledgers, last: Option<RunRow>) -> Result<Runs> {
    let Some(last) = last else { return Ok(Vec::new()) };
    let mut runs: Vec<_> = ledgers.members(db, &last)?.into_iter().flatten().collect();
    for done in last.detail.step.iter().flat_map(|step| &step.done) {
        runs.extend(ledgers.run(db, &done.run)?);
    }
    let mut found = Vec::new();
    for run in runs.into_iter().chain([last]) {
        let mut tables = Vec::new();
        for table in run.detail.tables.error_tables() {
            if !tables.contains(table) && matches!(db.presence(table)?, Presence::Marked(_)) {
                tables.push(table.clone());
            }
        }
        found.push((run, tables));
    }
    Ok(found)
}

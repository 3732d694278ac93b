//! `longshore_states`: what each load's module has left for its next run.
//!
//! A state belongs to a job, a step, a module and the targets. Its row has the audience of a
//! delivery, and is never pruned. The table is made by the first run that needs it.

use super::permanent::{Permanent, from_later_release};
use super::run_row::RunRow;
use crate::{Database, Datum, OwnTypes, Subject, TableName};
use longshore_job::Plan;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::RunId;
use longshore_model::text::digest;
use serde::{Deserialize, Serialize};
use serde_json::json;

const TABLE: Permanent = Permanent {
    purpose: "states",
    columns,
    indexes: |_, _| Vec::new(),
    keys: &[],
    subject: Subject::Delivery,
};
const VERSION: u64 = 1;

/// Stored as JSON, with each state in hexadecimal. An empty state is none.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SourceState {
    /// As the last run that was applied left it.
    #[serde(with = "hex")]
    pub applied: Vec<u8>,
    /// The latest run, whatever became of it.
    pub run: Option<RunId>,
    /// What that run's sources are opened with.
    #[serde(with = "hex")]
    pub given: Vec<u8>,
    /// What takes the place of `applied` when that run is applied.
    #[serde(with = "hex")]
    pub left: Vec<u8>,
    /// Some target had rows when `applied` was left.
    #[serde(default)]
    pub filled: bool,
}

/// A row's `detail`.
#[derive(Serialize, Deserialize)]
struct Detail {
    owner: Owner,
    /// The view for other roles reads these.
    targets: Vec<Target>,
    state: SourceState,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Owner {
    step: String,
    module: String,
    /// The role, if row security shows it only some of a target. Each such role loads for itself.
    viewer: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Target {
    table: TableName,
}

struct Row {
    table: TableName,
    key: Datum,
    state: SourceState,
}

impl SourceState {
    /// That of the load `plan` into `targets`. It stays when a rule is added or removed, as long as
    /// one target is the same.
    pub fn read(db: &mut dyn Database, plan: &Plan, targets: &[TableName]) -> Result<Self> {
        let owner = Owner::of(db, plan, targets)?;
        let first = rows(db, plan, &owner, targets)?.into_iter().next();
        Ok(first.map(|row| row.state).unwrap_or_default())
    }

    /// Changes the state of `run`'s load, in the open transaction. The first call for a run has to
    /// be in its setup, since it may make the table.
    pub fn change(
        db: &mut dyn Database,
        plan: &Plan,
        run: &RunRow,
        change: impl FnOnce(&mut Self),
    ) -> Result<()> {
        let targets: Vec<_> = run.detail.tables.targets().cloned().collect();
        let (owner, job) = (Owner::of(db, plan, &targets)?, Datum::from(plan.name.as_str()));
        let rows = rows(db, plan, &owner, &targets)?;
        let mut state = rows.first().map(|row| row.state.clone()).unwrap_or_default();
        change(&mut state);
        for Row { table, key, .. } in rows {
            let sql = format!("DELETE FROM {} WHERE job = $1 AND load_key = $2", table.sql());
            db.execute(&sql, &[job.clone(), key])?;
        }
        let key = digest(&json!([owner, targets.first()]).to_string());
        let targets = targets.into_iter().map(|table| Target { table }).collect();
        let detail = json!(Detail { owner, targets, state });
        let table = TABLE.of_schema(db, &run.ledger.schema)?.0.sql();
        let sql = format!(
            "INSERT INTO {table} (job, load_key, version, detail) VALUES ($1, $2, {VERSION}, $3)"
        );
        match db.execute(&sql, &[job, key.as_str().into(), detail.into()]) {
            // The key is taken by a row that this role cannot see.
            Err(fault) if fault.cause == Cause::Row => Err(Fault::job(format!(
                "another role has run job {}, and this one may not see where its source left off",
                plan.name
            ))
            .advise("Give this job another name. If it is the same work, run it as that role.")),
            inserted => inserted.map(drop),
        }
    }
}

impl Owner {
    fn of(db: &mut dyn Database, plan: &Plan, targets: &[TableName]) -> Result<Self> {
        let viewer = targets.iter().find_map(|it| db.partial_viewer(it).transpose()).transpose()?;
        Ok(Self { step: plan.step_name().to_owned(), module: plan.source.module.clone(), viewer })
    }
}

/// The owner's rows that have one of `targets`, in the order of those.
fn rows(
    db: &mut dyn Database,
    plan: &Plan,
    owner: &Owner,
    targets: &[TableName],
) -> Result<Vec<Row>> {
    let mut found = Vec::new();
    for table in TABLE.find(db)? {
        let sql = format!("SELECT load_key, version, detail FROM {} WHERE job = $1", table.sql());
        for row in db.query(&sql, &[plan.name.as_str().into()])? {
            if row[1].number() != VERSION {
                return Err(from_later_release(&table));
            }
            let detail: Detail = row[2].json(&table)?;
            // A target that the job has yet to make is known only as its rule spells it.
            let has = |name: &TableName| {
                detail.targets.iter().any(|it| it.table.sql().eq_ignore_ascii_case(&name.sql()))
            };
            if let Some(rank) = targets.iter().position(has).filter(|_| detail.owner == *owner) {
                found.push((
                    rank,
                    Row { table: table.clone(), key: row[0].clone(), state: detail.state },
                ));
            }
        }
    }
    found.sort_by_key(|(rank, _)| *rank);
    Ok(found.into_iter().map(|(_, row)| row).collect())
}

fn columns(OwnTypes { word, text, primary_key, .. }: OwnTypes) -> String {
    format!(
        "job {word} NOT NULL, load_key {word} NOT NULL, version bigint NOT NULL, \
         detail {text} NOT NULL, {primary_key} (job, load_key)"
    )
}

//! Listing deliveries, from the database alone. Nothing here writes to it.

use longshore_connect::Address;
use longshore_database::ledger::deliveries::Deliveries;
use longshore_database::ledger::delivery::{Delivery, DeliveryKind};
use longshore_database::ledger::{Ledgers, upgrade};
use longshore_database::{Connector, Database, IfMissing, TableName};
use longshore_model::control::Control;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::{JobName, SqlName};
use longshore_model::state::RunId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A line of `loads --json`. Keys are only ever added. What was not recorded is null.
#[derive(Serialize, Deserialize)]
pub struct ListedDelivery {
    pub job: JobName,
    pub run: RunId,
    pub time: jiff::Timestamp,
    pub targets: Vec<String>,
    pub path: String,
    pub length: u64,
    pub modified: Option<jiff::Timestamp>,
    pub hash: Option<String>,
    pub records: Option<u64>,
    /// From 1. Null if the run loaded none of them.
    pub first_record: Option<u64>,
    /// The last record that was loaded, if a stream stopped before the end.
    pub stopped_after: Option<u64>,
    pub rejected: u64,
    pub kind: DeliveryKind,
}

/// What a job has loaded, oldest first.
pub fn loads_of(job: &JobName, address: Address) -> Result<Vec<ListedDelivery>> {
    let db = &mut *connect(address)?;
    Ledgers::reach(db, job)?;
    let deliveries = deliveries_of(db, job)?;
    Ok(deliveries.into_iter().map(|delivery| ListedDelivery::of(job, delivery)).collect())
}

/// What any job has loaded into a table, oldest first.
pub fn loads_into(table: &SqlName, address: Address) -> Result<Vec<ListedDelivery>> {
    let db = &mut *connect(address)?;
    db.act_as(|db| Ok(!Deliveries::jobs(db)?.is_empty()))?;
    let found = db.find(table)?;
    // A table's deliveries outlast it.
    let is_it = |target: &TableName| match &found {
        Some(found) => found == target,
        None => {
            let mut schemas = table.schema.iter();
            target.name.eq_ignore_ascii_case(&table.name.text)
                && schemas.all(|schema| target.schema.eq_ignore_ascii_case(&schema.text))
        }
    };
    let mut jobs = BTreeSet::from_iter(Deliveries::jobs(db)?);
    jobs.extend(Ledgers::find(db)?.of_version_1(db, None)?.into_iter().map(|(run, ..)| run.job));
    let mut loads = Vec::new();
    for job in &jobs {
        let mut deliveries = deliveries_of(db, job)?;
        deliveries.retain(|delivery| delivery.targets.iter().any(|it| is_it(&it.table)));
        loads.extend(deliveries.into_iter().map(|delivery| ListedDelivery::of(job, delivery)));
    }
    if loads.is_empty() && found.is_none() {
        return Err(Fault::job(format!("there is no table {table}")).advise("Check --table."));
    }
    loads.sort_by_key(|load| load.time);
    Ok(loads)
}

fn connect(address: Address) -> Result<Box<dyn Database>> {
    Connector::new(address, Control::default()).connect(IfMissing::Fail)
}

fn deliveries_of(db: &mut dyn Database, job: &JobName) -> Result<Vec<Delivery>> {
    let mut all = upgrade::deliveries_of(db, job)?;
    all.extend(Deliveries::of(db, job)?.newest(db, None)?.into_iter().rev());
    Ok(all)
}

impl ListedDelivery {
    fn of(job: &JobName, delivery: Delivery) -> Self {
        let (records, modified) = (delivery.content.records(), delivery.part.modified);
        let loaded_some = delivery.kind == DeliveryKind::Loaded
            && records.is_none_or(|_| delivery.done() > delivery.from);
        Self {
            job: job.clone(),
            time: delivery.at,
            targets: delivery.targets.iter().map(|target| target.table.to_string()).collect(),
            path: delivery.path().to_owned(),
            length: delivery.part.length,
            modified: jiff::Timestamp::from_nanosecond(modified.into())
                .ok()
                .filter(|_| modified != 0),
            records,
            first_record: loaded_some.then_some(delivery.from + 1),
            stopped_after: delivery.stopped_after,
            rejected: delivery.rejected,
            kind: delivery.kind,
            run: delivery.run,
            hash: delivery.content.hash,
        }
    }
}

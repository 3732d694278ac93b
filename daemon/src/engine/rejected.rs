//! Reading back the rejects of a job's last run.

use crate::control::Control;
use crate::fault::Result;
use crate::job::JobName;
use crate::state::{JobState, Reject, RunId, Standing};
use crate::target::ledger::Ledgers;
use crate::target::{Address, Connector, IfMissing, Presence, rejects};
use serde::{Deserialize, Serialize};

/// What `rejects --json` prints. Keys are only ever added.
#[derive(Serialize, Deserialize)]
pub struct Rejected {
    pub job: JobName,
    pub run: Option<RunId>,
    pub rejected: u64,
    pub rejects: Vec<Reject>,
}

/// Counts them all, and gives the first `limit`.
pub fn rejected(job: &JobName, state: JobState, address: Address, limit: u32) -> Result<Rejected> {
    let mut db = Connector::new(address, Control::default()).connect(IfMissing::Fail)?;
    let db = &mut *db;
    let mut found = match state.standing {
        Standing::Paused(stop) | Standing::Refused(stop) => stop.rejects,
        _ => Vec::new(),
    };
    let mut total = found.len() as u64;
    let id = state.run.map(|run| run.id);
    let run = id.as_ref().map(|id| Ledgers::find(db)?.run(db, id)).transpose()?.flatten();
    if let Some(run) = &run {
        for table in run.detail.tables.error_tables() {
            if matches!(db.presence(table)?, Presence::Marked(_)) {
                total += rejects::count(db, table, &run.id)?;
                found.extend(rejects::read(db, table, &run.id, limit.into())?);
            }
        }
    }
    found.sort_by_key(|reject| reject.record_no);
    found.truncate(limit as usize);
    Ok(Rejected { job: job.clone(), run: id, rejected: total, rejects: found })
}

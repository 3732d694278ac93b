//! `longshore rejects`

use super::{Output, release, unknown_job};
use crate::control::Control;
use crate::engine::{Site, database_of};
use crate::fault::Result;
use crate::job::JobName;
use crate::state::{Reject, Standing};
use crate::target::ledger::Ledgers;
use crate::target::{Connector, IfMissing, Presence, rejects};
use crate::text::{abridged, counted};
use serde_json::json;

#[derive(clap::Args)]
pub struct Rejects {
    job: JobName,
    /// Where the run is [default: where the job's journal says]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Show at most this many
    #[arg(long, value_name = "N", default_value_t = 1000)]
    limit: u32,
}

impl Rejects {
    pub fn run(self, site: &Site, out: Output) -> Result<u8> {
        let (job, state) = (&self.job, site.state.state(&self.job)?);
        if state.standing == Standing::Unknown {
            return Err(unknown_job(site, job));
        }
        let address =
            self.database.as_deref().map_or_else(|| database_of(job, &state), release::address)?;
        let mut db = Connector::new(address, Control::default()).connect(IfMissing::Fail)?;
        let db = &mut *db;
        let mut found: Vec<Reject> = match &state.standing {
            Standing::Paused(stop) | Standing::Refused(stop) => stop.rejects.clone(),
            _ => Vec::new(),
        };
        let mut total = found.len() as u64;
        let id = state.run.map(|run| run.id);
        let run = id.as_ref().map(|id| Ledgers::find(db)?.run(db, id)).transpose()?.flatten();
        if let Some(run) = &run {
            for table in run.detail.tables.error_tables() {
                if matches!(db.presence(table)?, Presence::Marked(_)) {
                    total += rejects::count(db, table, &run.id)?;
                    found.extend(rejects::read(db, table, &run.id, self.limit.into())?);
                }
            }
        }
        found.sort_by_key(|reject| reject.record_no);
        found.truncate(self.limit as usize);
        if out.json {
            out.value(&json!({ "job": job, "run": id, "rejected": total, "rejects": found }));
            return Ok(0);
        }
        out.line(format!("{job}: {}", counted(total, "reject")));
        for reject in &found {
            out.line(format!(
                "  {reject}\n    {}",
                abridged(&reject.record, 200).replace('\n', "\\n")
            ));
        }
        Ok(0)
    }
}

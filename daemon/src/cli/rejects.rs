//! `longshore rejects`

use super::{Output, Setting, release};
use crate::engine::{self, Rejected};
use crate::fault::Result;
use crate::job::JobName;
use crate::service::{Call, database_of};
use crate::state::Standing;
use crate::text::{abridged, counted};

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
    pub fn run(self, setting: &Setting, out: Output) -> Result<u8> {
        let (job, state) = (&self.job, setting.state.state(&self.job)?);
        if state.standing == Standing::Unknown {
            return Err(setting.state.unknown(job));
        }
        let found: Rejected = match (&self.database, setting.service_of(job)?) {
            (Some(url), _) => engine::rejected(job, state, release::address(url)?, self.limit)?,
            (None, Some(service)) => {
                service.call(Call::Rejects { job: job.clone(), limit: self.limit })?
            }
            (None, None) => {
                let address = database_of(job, &setting.state, &setting.config()?)?;
                engine::rejected(job, state, address, self.limit)?
            }
        };
        if out.json {
            out.value(&found);
            return Ok(0);
        }
        out.line(format!("{job}: {}", counted(found.rejected, "reject")));
        for reject in &found.rejects {
            out.line(format!(
                "  {reject}\n    {}",
                abridged(&reject.record, 200).replace('\n', "\\n")
            ));
        }
        Ok(0)
    }
}

//! `longshore release`

use super::{Output, Setting, signals};
use crate::service::{Call, database_of};
use longshore_connect::Address;
use longshore_engine as engine;
use longshore_engine::{Among, Subject};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::{JobName, SqlName};

#[derive(clap::Args)]
pub struct Release {
    /// The job whose open run is abandoned
    #[arg(required_unless_present = "table", conflicts_with = "table")]
    job: Option<JobName>,
    /// Where the run is [default: where the job's journal says]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Abandon whichever run holds this table
    #[arg(long, requires = "database")]
    table: Option<SqlName>,
    /// Abandon it even though its application phase has begun
    #[arg(long)]
    in_apply: bool,
    /// Free a table that holds part of a run, without emptying it
    #[arg(long, requires = "in_apply")]
    force: bool,
}

impl Release {
    pub fn run(self, setting: &Setting, out: Output) -> Result<u8> {
        let Self { in_apply, force, .. } = self;
        let subject =
            match (self.job, self.table, self.database.as_deref().map(address).transpose()?) {
                (Some(job), _, Some(address)) => {
                    Subject::Job(setting.state.journal_on(&job, &address)?, address)
                }
                (Some(job), _, None) => {
                    let journal = setting.state.resolve(&job, Among::Unsettled, Vec::new())?;
                    if let Some(service) = setting.service_of(&journal)? {
                        out.outcome(&service.call(Call::Release { job, in_apply, force })?);
                        return Ok(0);
                    }
                    let address = database_of(&journal, &setting.state, &setting.config()?);
                    Subject::Journalled(journal, address)
                }
                (None, Some(table), Some(address)) => Subject::Table(table, address),
                _ => unreachable!("the flags require a job, or a table and its database"),
            };
        setting.require_ownership()?;
        let request = engine::Release { subject, in_apply, force };
        out.outcome(&engine::release(&setting.state, &request, &signals::stop_on_request()?)?);
        Ok(0)
    }
}

/// The value of a `--database` flag. Clap would quote a bad one back, password and all.
pub fn address(url: &str) -> Result<Address> {
    let here = std::env::current_dir().map_err(|error| error.to_string());
    (here.and_then(|here| Address::parse(url, &here)))
        .map_err(|why| Fault::job(format!("--database: {why}")).advise("Correct the URL."))
}

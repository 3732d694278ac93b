//! `longshore loads`

use super::globals::Globals;
use super::job_arguments::{self, OverrideFlags};
use super::output::{Output, local_time};
use crate::service::{Call, database_of};
use longshore_database::ledger::delivery::DeliveryKind;
use longshore_engine as engine;
use longshore_engine::{Among, ListedDelivery};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::{JobName, SqlName};
use longshore_model::state::Standing;
use longshore_model::text::grouped;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Loads {
    /// A job file, or a job's name
    #[arg(required_unless_present = "table", conflicts_with = "table")]
    job: Option<PathBuf>,
    /// List what any job has loaded into this table
    #[arg(long, requires = "database")]
    table: Option<SqlName>,
    #[command(flatten)]
    overrides: OverrideFlags,
}

impl Loads {
    pub fn run(self, globals: &Globals, out: Output) -> Result<u8> {
        let loads = match (&self.job, &self.table, &self.overrides.database) {
            (Some(job), ..) => self.of_job(job, globals)?,
            (None, Some(table), Some(url)) => {
                engine::loads_into(table, job_arguments::address(url)?)?
            }
            _ => unreachable!("the flags require a job, or a table and its database"),
        };
        if out.json {
            loads.iter().for_each(|load| out.value(load));
        } else if loads.is_empty() {
            out.line("no deliveries");
        } else {
            let head = ["TIME", "JOB", "RUN", "PATH", "BYTES", "RECORDS", "REJECTED", "NOTE"];
            let rows = [head.map(str::to_owned).to_vec()].into_iter().chain(loads.iter().map(row));
            out.table("", &rows.collect::<Vec<_>>());
        }
        Ok(0)
    }

    fn of_job(&self, job: &Path, globals: &Globals) -> Result<Vec<ListedDelivery>> {
        let name = job.to_str().and_then(|name| name.parse::<JobName>().ok());
        let has_journal = |name: &JobName| {
            globals.state.state(name).is_ok_and(|state| state.standing != Standing::Unknown)
        };
        let Some(name) = name.filter(|name| !job.is_file() || has_journal(name)) else {
            let job = self.overrides.job(job, globals)?;
            return engine::loads_of(&job.name, job.database.clone());
        };
        if let Some(url) = &self.overrides.database {
            return engine::loads_of(&name.bare(), job_arguments::address(url)?);
        }
        let journal = globals.state.resolve(&name, Among::All, Vec::new())?;
        if let Some(service) = globals.service_of(&journal)? {
            return service.call(Call::Loads { job: name });
        }
        if !has_journal(&journal) {
            let unknown = globals.state.unknown(&name);
            return Err(Fault::job(format!("{unknown}, and no such file"))
                .advise("Name the job's file, or say where its loads are with --database URL."));
        }
        engine::loads_of(&name.bare(), database_of(&journal, &globals.state, &globals.config()?)?)
    }
}

fn row(load: &ListedDelivery) -> Vec<String> {
    let note = match (load.kind, load.first_record.filter(|first| *first > 1), load.stopped_after) {
        (DeliveryKind::Repeat, ..) => "a repeat, not loaded again".to_owned(),
        (DeliveryKind::Passed, ..) => "passed over".to_owned(),
        (_, None, None) => String::new(),
        (_, Some(first), None) => format!("from record {}", grouped(first)),
        (_, None, Some(last)) => format!("stopped after record {}", grouped(last)),
        (_, Some(first), Some(last)) => {
            format!("from record {}, stopped after record {}", grouped(first), grouped(last))
        }
    };
    vec![
        local_time(load.time.as_microsecond()),
        load.job.to_string(),
        load.run.to_string(),
        load.path.clone(),
        grouped(load.length),
        load.records.map(grouped).unwrap_or_default(),
        grouped(load.rejected),
        note,
    ]
}

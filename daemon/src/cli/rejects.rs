//! `longshore rejects`

use super::globals::Globals;
use super::job_arguments;
use super::output::Output;
use super::reject_files::Export;
use crate::service::{Call, Client, database_of};
use longshore_connect::Address;
use longshore_engine as engine;
use longshore_engine::{Among, Exported, Rejected};
use longshore_model::fault::Result;
use longshore_model::name::JobName;
use longshore_model::state::JobState;
use longshore_model::text::counted;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Rejects {
    job: JobName,
    /// Write the records to a new file, which the job loads once they are corrected
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    /// Where the run is [default: where the job's journal says]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// List this many in source order, instead of examples of each cause [with --json: 1000]
    #[arg(long, value_name = "N", conflicts_with = "export")]
    limit: Option<u32>,
}

/// How the database is reached: by this process, or by the service, which has the credentials.
enum Route {
    Direct(Box<JobState>, Address),
    Service(Client),
}

impl Rejects {
    pub fn run(self, globals: &Globals, out: Output) -> Result<u8> {
        let job = &self.job;
        let route = self.route(globals)?;
        if let Some(file) = &self.export {
            return self.export(route, file, out).map(|()| 0);
        }
        let limit = self.limit.unwrap_or(if out.json { 1000 } else { 0 });
        let found: Rejected = match route {
            Route::Direct(state, address) => engine::rejected(job, *state, address, limit)?,
            Route::Service(service) => service.call(Call::Rejects { job: job.clone(), limit })?,
        };
        if out.json {
            out.value(&found);
            return Ok(0);
        }
        out.line(format!("{job}: {}", counted(found.rejected, "reject")));
        found.rejects.iter().for_each(|reject| out.reject(reject));
        found.causes.iter().filter(|_| self.limit.is_none()).for_each(|cause| out.cause(cause));
        Ok(0)
    }

    fn route(&self, globals: &Globals) -> Result<Route> {
        let state = &globals.state;
        if let Some(url) = &self.database {
            let address = job_arguments::address(url)?;
            let journal = state.journal_on(&self.job, &address)?;
            let known = state.known(&journal).or_else(|_| state.known(&self.job.bare()));
            let known = known.unwrap_or_default();
            return Ok(Route::Direct(Box::new(known), address));
        }
        let journal = state.resolve(&self.job, Among::All, Vec::new())?;
        if let Some(service) = globals.service_of(&journal)? {
            return Ok(Route::Service(service));
        }
        let known = Box::new(state.known(&journal)?);
        Ok(Route::Direct(known, database_of(&journal, state, &globals.config()?)?))
    }

    fn export(&self, route: Route, file: &Path, out: Output) -> Result<()> {
        let (job, mut export) = (&self.job, Export::to(file));
        match route {
            Route::Direct(state, address) => {
                engine::export(job, &state, address, &mut |piece| export.take(piece))?
            }
            Route::Service(service) => {
                service.call_for_each(Call::Export { job: job.clone() }, |piece| {
                    let more = !matches!(piece, Exported::End { .. });
                    export.take(piece).map(|()| more)
                })?
            }
        }
        if out.json {
            out.value(&serde_json::json!({ "job": job, "files": export.files, "warnings": export.warnings }));
            return Ok(());
        }
        if export.files.is_empty() {
            out.line(format!("{job}: no rejects, so nothing was written"));
        }
        for file in &export.files {
            out.line(format!(
                "{job}: wrote {} to {}",
                counted(file.records, "record"),
                file.path.display()
            ));
        }
        export.warnings.iter().for_each(|warning| out.warn(format!("warning: {warning}")));
        Ok(())
    }
}

//! `longshore status`

use super::globals::Globals;
use super::job_arguments::Named;
use super::output::{Output, duration};
use crate::service::{Call, Client};
use longshore_engine::Among;
use longshore_model::fault::Result;
use longshore_model::name::JobName;
use longshore_model::state::Report;
use longshore_model::text::{abridged, grouped};

#[derive(clap::Args)]
pub struct Status {
    /// A job's name [default: list every job]
    job: Option<JobName>,
    /// Of the jobs that have this name, the one on this database
    #[arg(long, value_name = "URL", requires = "job")]
    database: Option<String>,
}

impl Status {
    pub fn run(self, globals: &Globals, out: Output) -> Result<u8> {
        // If the service does not answer this user, the journals are read directly.
        let service = Client::connect(&globals.state).ok().flatten();
        let Some(job) = self.job else { return list(globals, service, out) };
        let job = Named { job, database: self.database }.name()?;
        out.standing(&match service {
            Some(service) => service.call(Call::Status { job })?,
            None => {
                let journal = globals.state.resolve(&job, Among::All, Vec::new())?;
                globals.state.report(&journal)?.ok_or_else(|| globals.state.unknown(&job))?
            }
        });
        Ok(0)
    }
}

fn list(globals: &Globals, service: Option<Client>, out: Output) -> Result<u8> {
    let reports =
        service.map_or_else(|| globals.state.reports(), |service| service.call(Call::List))?;
    if out.json {
        out.value(&reports);
    } else if reports.is_empty() {
        out.line(format!("no jobs in {}", globals.state.path().display()));
    } else {
        let head =
            ["JOB", "STATE", "PHASE", "READ", "REJECTED", "TIME", "RUN", "NOTE"].map(str::to_owned);
        let rows = reports.into_iter().map(|report| {
            let phase = if report.is_in_phase() { report.phase.to_string() } else { "-".into() };
            let time = report.seconds.map_or_else(|| "-".into(), duration);
            let Report { job, state, counts, run, progress, error, notes, .. } = report;
            let done = progress.map(|done| format!(" {:.0}%", done * 100.0)).unwrap_or_default();
            let note = error.into_iter().chain(notes).next().unwrap_or_default();
            let note = abridged(note.lines().next().unwrap_or_default(), 100);
            let (read, rejected) = (grouped(counts.read), grouped(counts.rejected));
            let run = run.map(|run| run.0).unwrap_or_default();
            vec![job, state.to_string(), format!("{phase}{done}"), read, rejected, time, run, note]
        });
        out.table("", &[head.to_vec()].into_iter().chain(rows).collect::<Vec<_>>());
    }
    Ok(0)
}

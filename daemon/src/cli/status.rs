//! `longshore status`

use super::globals::Globals;
use super::job_arguments::Named;
use super::job_arguments::address;
use super::output::{Output, duration};
use crate::service::{Call, Client, database_of};
use longshore_engine as engine;
use longshore_engine::Among;
use longshore_model::fault::Result;
use longshore_model::name::JobName;
use longshore_model::state::Report;
use longshore_model::state::State;
use longshore_model::text::{abridged, grouped};

#[derive(clap::Args)]
pub struct Status {
    /// A job's name [default: list every job]
    job: Option<JobName>,
    /// Ask this database too, which needs no journal
    #[arg(long, value_name = "URL")]
    database: Option<String>,
}

impl Status {
    pub fn run(self, globals: &Globals, out: Output) -> Result<u8> {
        // If the service does not answer this user, the journals are read directly.
        let service = Client::connect(&globals.state).ok().flatten();
        let address = self.database.as_deref().map(address).transpose()?;
        let Some(name) = self.job else {
            let reports = match (address, service) {
                (Some(address), _) => engine::statuses_in(address)?,
                (None, Some(service)) => service.call(Call::List)?,
                (None, None) => globals.state.reports()?,
            };
            return list(reports, globals, self.database.is_some(), out);
        };
        let job = Named { job: name.clone(), database: self.database }.name()?;
        let journalled: Result<Report> = match service {
            Some(service) => service.call(Call::Status { job }),
            None => globals.state.resolve(&job, Among::All, Vec::new()).and_then(|journal| {
                globals.state.report(&journal)?.ok_or_else(|| globals.state.unknown(&job))
            }),
        };
        // Only the database knows what the other loaders have done since.
        let shared = journalled.as_ref().ok().filter(|it| !it.loaders.is_empty() && !has_ended(it));
        let address = address.or_else(|| {
            database_of(&shared?.job.parse().ok()?, &globals.state, &globals.config().ok()?).ok()
        });
        let recorded = address.map(|address| engine::status_in(&name.bare(), address));
        out.standing(&match (journalled, recorded) {
            (Ok(own), Some(Ok(recorded))) if is_behind(&own, &recorded) => recorded,
            (Ok(own), Some(Ok(recorded))) if !recorded.loaders.is_empty() && !has_ended(&own) => {
                with_all_loaders(own, recorded)
            }
            (Err(_), Some(recorded)) => recorded?,
            (journalled, _) => journalled?,
        });
        Ok(0)
    }
}

/// Whether another host has worked on the job since this one's journal was written.
fn is_behind(own: &Report, recorded: &Report) -> bool {
    own.run.is_some()
        && !matches!(own.state, State::Running | State::Queued)
        && ((&own.run, own.attempt) != (&recorded.run, recorded.attempt)
            || (has_ended(recorded) && !has_ended(own)))
}

fn has_ended(report: &Report) -> bool {
    matches!(report.state, State::Finished | State::Released)
}

/// The whole run. This host's journal has more of an error than the database.
fn with_all_loaders(own: Report, mut recorded: Report) -> Report {
    if own.state == recorded.state {
        (recorded.error, recorded.advice) = (own.error, own.advice);
    } else {
        recorded
            .notes
            .extend(own.error.map(|error| format!("this host's loader is {}: {error}", own.state)));
    }
    recorded
}

fn list(reports: Vec<Report>, globals: &Globals, is_of_database: bool, out: Output) -> Result<u8> {
    if out.json {
        out.value(&reports);
    } else if reports.is_empty() && is_of_database {
        out.line("no jobs have run in this database");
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

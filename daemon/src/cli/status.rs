//! `longshore status`

use super::{Output, unknown_job};
use crate::engine::Site;
use crate::fault::Result;
use crate::job::JobName;
use crate::state::Report;
use crate::text::grouped;

#[derive(clap::Args)]
pub struct Status {
    /// A job's name [default: list every job]
    job: Option<JobName>,
}

impl Status {
    pub fn run(self, site: &Site, out: Output) -> Result<u8> {
        let Some(job) = self.job else { return list(site, out) };
        let report = site.state.report(&job)?.ok_or_else(|| unknown_job(site, &job))?;
        if out.json {
            out.value(&report);
        } else {
            out.summary(&report);
            report
                .error
                .iter()
                .chain(&report.advice)
                .for_each(|line| out.line(format!("  {line}")));
        }
        Ok(0)
    }
}

fn list(site: &Site, out: Output) -> Result<u8> {
    let report = |job: &JobName| {
        site.state.report(job).unwrap_or_else(|fault| Some(Report::refusal(job.as_str(), &fault)))
    };
    let reports: Vec<_> = site.state.jobs()?.iter().filter_map(report).collect();
    if out.json {
        out.value(&reports);
    } else if reports.is_empty() {
        out.line(format!("no jobs in {}", site.state.path().display()));
    } else {
        let head = ["JOB", "STATE", "PHASE", "READ", "REJECTED", "RUN"].map(str::to_owned);
        let rows = reports.into_iter().map(|report| {
            let Report { job, state, phase, counts, run, .. } = report;
            let (read, rejected) = (grouped(counts.read), grouped(counts.rejected));
            let run = run.map(|run| run.0).unwrap_or_default();
            vec![job, state.to_string(), phase.to_string(), read, rejected, run]
        });
        out.table("", &[head.to_vec()].into_iter().chain(rows).collect::<Vec<_>>());
    }
    Ok(0)
}

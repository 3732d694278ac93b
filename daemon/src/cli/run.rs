//! `longshore run`

use super::{JobFile, Output, progress, signals};
use crate::engine::{self, Request, Site};
use crate::fault::Result;
use crate::job::Plan;
use crate::state::Report;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    file: JobFile,
    #[command(flatten)]
    flags: Flags,
}

/// How to run a job, whatever describes it.
#[derive(clap::Args)]
pub struct Flags {
    /// Checkpoint this often, whatever the job says
    #[arg(short = 'z', long, value_name = "SECONDS", value_parser = interval)]
    checkpoint_seconds: Option<Duration>,
    /// Load files even if this job has loaded the same content before
    #[arg(long)]
    again: bool,
    /// Throw away what the open run has staged, and read the source again
    #[arg(long)]
    from_start: bool,
    /// Wait for a locked target instead of being refused
    #[arg(long)]
    wait: bool,
}

fn interval(seconds: &str) -> Result<Duration, &'static str> {
    Plan::interval(seconds.parse().unwrap_or_default())
}

impl Run {
    pub fn run(self, site: &Site, out: Output) -> Result<u8> {
        let name = self.file.job_file.file_stem().unwrap_or_default().to_string_lossy();
        Ok(self.flags.run(&name, self.file.plan(), site, out))
    }
}

impl Flags {
    /// `name` stands for the job if there is no plan.
    pub fn run(&self, name: &str, plan: Result<Plan>, site: &Site, out: Output) -> u8 {
        let request = Request { again: self.again, from_start: self.from_start, wait: self.wait };
        let report = plan.and_then(|mut plan| {
            plan.checkpoint_time = self.checkpoint_seconds.unwrap_or(plan.checkpoint_time);
            let control = signals::stop_on_request()?;
            Ok(progress::while_running(&control, || engine::run(site, &plan, request, &control)))
        });
        let report = report.unwrap_or_else(|fault| Report::refusal(name, &fault));
        out.outcome(&report);
        report.exit_status()
    }
}

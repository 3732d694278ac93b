//! `longshore run`

use super::{JobFile, Output, Setting, progress, signals};
use crate::control::Control;
use crate::engine::{self, Request, Site};
use crate::fault::Result;
use crate::job::{Job, Plan};
use crate::service::Rerun;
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
    #[command(flatten)]
    rerun: Rerun,
    /// Wait for a locked target instead of being refused
    #[arg(long)]
    wait: bool,
}

fn interval(seconds: &str) -> Result<Duration, &'static str> {
    Plan::interval(seconds.parse().unwrap_or_default())
}

impl Run {
    pub fn run(self, setting: &Setting, out: Output) -> Result<u8> {
        let name = self.file.job_file.file_stem().unwrap_or_default().to_string_lossy();
        Ok(self.flags.run(&name, self.file.job(setting), setting, out, |_, _, _| Ok(())))
    }
}

impl Flags {
    /// `name` stands for the job if it could not be read. `prepare` may complete its first plan.
    pub fn run(
        &self,
        name: &str,
        job: Result<Job>,
        setting: &Setting,
        out: Output,
        prepare: impl FnOnce(&Site, &mut Plan, &Control) -> Result<()>,
    ) -> u8 {
        let Rerun { again, from_start } = self.rerun;
        let request = Request { again, from_start, wait: self.wait, service: None };
        let report = job.and_then(|mut job| {
            for plan in &mut job.plans {
                plan.checkpoint_time = self.checkpoint_seconds.unwrap_or(plan.checkpoint_time);
            }
            setting.require_ownership()?;
            let site = setting.site()?;
            let control = signals::stop_on_request()?;
            progress::while_running(&control, || {
                prepare(&site, &mut job.plans[0], &control)?;
                Ok(engine::run_job(&site, &job, request, &control))
            })
        });
        let report = report.unwrap_or_else(|fault| Report::refusal(name, &fault));
        out.outcome(&report);
        report.exit_status()
    }
}

//! `longshore run`

use super::globals::Globals;
use super::job_arguments::JobFile;
use super::output::Output;
use super::{progress, signals};
use longshore_engine as engine;
use longshore_engine::{Request, Site};
use longshore_job::{Flags, Job};
use longshore_model::control::Control;
use longshore_model::fault::Result;
use longshore_model::state::Report;

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    file: JobFile,
    #[command(flatten)]
    foreground: Foreground,
}

/// How to run a job, whatever describes it.
#[derive(clap::Args)]
pub struct Foreground {
    #[command(flatten)]
    flags: Flags,
    /// Wait for a locked target instead of being refused
    #[arg(long)]
    wait: bool,
}

impl Run {
    pub fn run(self, globals: &Globals, out: Output) -> Result<u8> {
        let name = self.file.job_file.file_stem().unwrap_or_default().to_string_lossy();
        Ok(self.foreground.run(&name, self.file.job(globals), globals, out, engine::run_job))
    }
}

impl Foreground {
    /// `name` stands for the job if it could not be read. `engine` runs it.
    pub fn run(
        &self,
        name: &str,
        job: Result<Job>,
        globals: &Globals,
        out: Output,
        engine: fn(&Site, &Job, Request, &Control) -> Report,
    ) -> u8 {
        let is_aside =
            job.as_ref().is_ok_and(|job| job.exports().any(|it| it.output.is_standard_output()));
        let out = Output { is_aside: is_aside || out.is_aside, ..out };
        let request = Request { wait: self.wait, ..Request::default() };
        let report = job.and_then(|mut job| {
            job.obey(self.flags);
            globals.require_ownership()?;
            let site = globals.site()?;
            let control = signals::stop_on_request()?;
            Ok(progress::while_running(&control, || engine(&site, &job, request, &control)))
        });
        let report = report.unwrap_or_else(|fault| Report::refusal(name, &fault));
        out.outcome(&report);
        report.exit_status()
    }
}

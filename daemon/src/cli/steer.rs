//! `longshore submit`, `resume`, `pause` and `checkpoint`: requests to the service.

use super::{Output, STOPPED, Setting};
use crate::fault::{Cause, Fault, Result};
use crate::job::{JobName, JobText};
use crate::service::{Call, Client, Rerun};
use crate::state::{Report, State};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Submit {
    job_file: PathBuf,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub struct Resume {
    job: JobName,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
struct Flags {
    /// Wait for the outcome, and exit as `run` would
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    rerun: Rerun,
}

#[derive(clap::Args)]
pub struct Named {
    job: JobName,
}

impl Submit {
    pub fn run(self, setting: &Setting, out: Output) -> Result<u8> {
        let text = JobText::read(&self.job_file)?.as_str().to_owned();
        let path =
            std::path::absolute(&self.job_file).map_err(|error| Fault::job(error.to_string()))?;
        let Flags { wait, rerun } = self.flags;
        start(setting, Call::Submit { path, text, rerun, wait }, wait, out)
    }
}

impl Resume {
    pub fn run(self, setting: &Setting, out: Output) -> Result<u8> {
        let Flags { wait, rerun } = self.flags;
        start(setting, Call::Resume { job: self.job, rerun, wait }, wait, out)
    }
}

impl Named {
    pub fn pause(self, setting: &Setting, out: Output) -> Result<u8> {
        out.standing(&Client::require(&setting.state)?.call(Call::Pause { job: self.job })?);
        Ok(0)
    }

    pub fn checkpoint(self, setting: &Setting, out: Output) -> Result<u8> {
        out.standing(&Client::require(&setting.state)?.call(Call::Checkpoint { job: self.job })?);
        Ok(0)
    }
}

fn start(setting: &Setting, call: Call, wait: bool, out: Output) -> Result<u8> {
    match Client::require(&setting.state)?.call::<Report>(call) {
        Ok(report) => {
            out.outcome(&report);
            Ok(if wait || report.state == State::Refused { report.exit_status() } else { 0 })
        }
        Err(fault) if fault.cause == Cause::Stopped => {
            out.fault(&fault);
            Ok(STOPPED)
        }
        Err(fault) => Err(fault),
    }
}

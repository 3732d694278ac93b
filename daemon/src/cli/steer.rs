//! `longshore submit`, `resume`, `pause` and `checkpoint`: requests to the service.

use super::{JobFile, Named, Output, STOPPED, Setting, absolute};
use crate::service::{Call, Client, DatabaseUrl, Overrides, VariableFile};
use longshore_job::{Flags, JobText};
use longshore_model::fault::{Cause, Result};
use longshore_model::state::{Report, State};

#[derive(clap::Args)]
pub struct Submit {
    #[command(flatten)]
    file: JobFile,
    #[command(flatten)]
    handing: Handing,
}

#[derive(clap::Args)]
pub struct Resume {
    #[command(flatten)]
    job: Named,
    #[command(flatten)]
    handing: Handing,
}

#[derive(clap::Args)]
struct Handing {
    /// Wait for the outcome, and exit as `run` would
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Submit {
    pub fn run(self, setting: &Setting, out: Output) -> Result<u8> {
        let JobFile { job_file, surrounding, source } = self.file;
        let (text, path) = (JobText::read(&job_file)?.as_str().to_owned(), absolute(&job_file)?);
        let files = surrounding.variable_files.iter().map(|file| {
            let text = Some(JobText::read(file)?.as_str().to_owned());
            Ok(VariableFile { path: absolute(file)?, text })
        });
        let database = surrounding
            .database
            .map(|url| absolute(".".as_ref()).map(|folder| DatabaseUrl { url, folder }));
        let overrides = Box::new(Overrides {
            variable_files: files.collect::<Result<_>>()?,
            variables: surrounding.variables,
            database: database.transpose()?,
            name: surrounding.name,
            source: source.as_deref().map(absolute).transpose()?,
        });
        let Handing { wait, flags } = self.handing;
        start(setting, Call::Submit { path, text, flags, overrides, wait }, wait, out)
    }
}

impl Resume {
    pub fn run(self, setting: &Setting, out: Output) -> Result<u8> {
        let Handing { wait, flags } = self.handing;
        start(setting, Call::Resume { job: self.job.name()?, flags, wait }, wait, out)
    }
}

impl Named {
    pub fn pause(self, setting: &Setting, out: Output) -> Result<u8> {
        out.standing(&Client::require(&setting.state)?.call(Call::Pause { job: self.name()? })?);
        Ok(0)
    }

    pub fn checkpoint(self, setting: &Setting, out: Output) -> Result<u8> {
        out.standing(
            &Client::require(&setting.state)?.call(Call::Checkpoint { job: self.name()? })?,
        );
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

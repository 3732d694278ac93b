//! The `longshore` command: one file for each of its commands, and what they share.

mod arguments;
mod check;
mod convert;
mod daemon;
mod export;
mod import;
mod journal;
mod loads;
mod log;
mod manual;
mod modules;
mod output;
mod printed_job;
mod progress;
mod rejects;
mod release;
mod run;
mod setting;
mod signals;
mod status;
mod steer;

use clap::{Args, Parser, Subcommand};
use longshore_job::{Job, JobText, Surroundings, folder_of};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::JobName;
use output::Output;
use setting::{Global, Setting};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The exit status of a command that was refused.
const REFUSED: u8 = 8;
const STOPPED: u8 = 12;

/// A bulk loader that resumes after any crash, with no row lost or loaded twice.
#[derive(Parser)]
#[command(name = "longshore", version, after_help = MORE)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Global options")]
    global: Global,
}

const MORE: &str = "Exit status: 0 finished; 4 finished with rejected records; 8 refused; \
    12 stopped part-way, and the same command goes on; 2 bad flags.\n\n\
    The manual starts at README.md, which the package installs in /usr/share/doc/longshore.";

#[derive(Subcommand)]
enum Command {
    /// Run a job in the foreground, or resume it
    Run(run::Run),
    /// Load one source into one table, without a job file
    Import(Box<import::Import>),
    /// Validate a job against its source and targets; writes nothing
    Check(check::Check),
    /// Print a TPT script as a job file
    Convert(convert::Convert),
    /// Show the state of one job, or of all
    Status(status::Status),
    /// Show the events behind a job's state
    Log(log::Log),
    /// Show the rejected records of a job's last run
    Rejects(rejects::Rejects),
    /// List the files that a job has loaded, or that a table was loaded from
    Loads(loads::Loads),
    /// Abandon a paused load and free its tables
    Release(release::Release),
    /// Run the service
    Daemon(daemon::Daemon),
    /// Hand a job to the service
    Submit(steer::Submit),
    /// Have the service checkpoint a job and pause it
    Pause(Named),
    /// Have the service go on with a paused job
    Resume(steer::Resume),
    /// Have the service checkpoint a job now
    Checkpoint(Named),
    /// List the access modules and where each came from, or test one
    Modules(modules::List),
    /// Check or repair the journals
    #[command(subcommand)]
    Journal(journal::Journal),
    /// Print the script that completes commands in a shell
    Completions(manual::Completions),
    /// Write the manual pages into a folder
    #[command(hide = true)]
    Man(manual::Man),
    #[command(name = longshore_host::isolate::COMMAND, hide = true)]
    Isolated { socket: i32 },
}

/// A job file or a TPT script, and what it is read against.
#[derive(Args)]
struct JobFile {
    job_file: PathBuf,
    #[command(flatten)]
    surrounding: Surrounding,
    /// Read this file or glob instead of the job's source
    #[arg(long, value_name = "PATH")]
    source: Option<PathBuf>,
}

#[derive(Args)]
struct Surrounding {
    /// Set a job variable; for a TPT script, also several, as "A='x', B=1"
    #[arg(short = 'u', long = "var", value_name = "NAME=VALUE")]
    variables: Vec<String>,
    /// Read job variables from a file of NAME = value lines
    #[arg(short = 'v', long = "var-file", value_name = "FILE")]
    variable_files: Vec<PathBuf>,
    /// Use this database, whatever the job or its TdpId says
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Give the job this name
    #[arg(short = 'j', long, value_name = "JOB")]
    name: Option<JobName>,
}

/// A job that has been run or submitted.
#[derive(Args)]
struct Named {
    job: JobName,
    /// Of the jobs that have this name, the one on this database
    #[arg(long, value_name = "URL")]
    database: Option<String>,
}

pub fn main() -> ExitCode {
    let Cli { command, global } = Cli::parse();
    arguments::hide_secrets();
    if let Command::Isolated { socket } = command {
        return longshore_host::isolate::serve(socket)
            .map_or(REFUSED.into(), |()| ExitCode::SUCCESS);
    }
    let out = Output { json: global.json };
    let status = global.setting().and_then(|setting| match command {
        Command::Run(run) => run.run(&setting, out),
        Command::Import(import) => import.run(&setting, out),
        Command::Check(check) => check.run(&setting, out),
        Command::Convert(convert) => convert.run(&setting, out),
        Command::Status(status) => status.run(&setting, out),
        Command::Log(log) => log.run(&setting, out),
        Command::Rejects(rejects) => rejects.run(&setting, out),
        Command::Loads(loads) => loads.run(&setting, out),
        Command::Release(release) => release.run(&setting, out),
        Command::Daemon(daemon) => daemon.run(setting),
        Command::Submit(submit) => submit.run(&setting, out),
        Command::Pause(job) => job.pause(&setting, out),
        Command::Resume(resume) => resume.run(&setting, out),
        Command::Checkpoint(job) => job.checkpoint(&setting, out),
        Command::Modules(list) => list.run(&setting, out),
        Command::Journal(journal) => journal.run(&setting, out),
        Command::Completions(completions) => completions.run(),
        Command::Man(man) => man.run(),
        Command::Isolated { .. } => unreachable!("served above"),
    });
    ExitCode::from(status.unwrap_or_else(|fault| {
        out.fault(&fault);
        REFUSED
    }))
}

impl Surrounding {
    fn read(&self, setting: &Setting, job: &JobText) -> Result<Surroundings> {
        let mut around = setting.config()?.trusting();
        around.database = self.database.as_deref().map(release::address).transpose()?;
        around.name.clone_from(&self.name);
        let files = self.variable_files.iter().map(|file| JobText::read(file));
        around.set_variables(job, files.collect::<Result<_>>()?, &self.variables)?;
        Ok(around)
    }

    fn job(&self, file: &Path, setting: &Setting) -> Result<Job> {
        let text = JobText::read(file)?;
        let around = self.read(setting, &text)?;
        longshore_tpt::parse_job(text, &folder_of(file)?, &around)
    }
}

impl Named {
    fn name(&self) -> Result<JobName> {
        Ok(match &self.database {
            Some(url) => self.job.qualified(&release::address(url)?.place()),
            None => self.job.clone(),
        })
    }
}

impl JobFile {
    fn job(&self, setting: &Setting) -> Result<Job> {
        let mut job = self.surrounding.job(&self.job_file, setting)?;
        if let Some(path) = &self.source {
            job.read_instead(&absolute(path)?)?;
        }
        Ok(job)
    }
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|error| {
        Fault::job(format!("cannot find {path:?}: {error}")).advise("Correct the path.")
    })
}

//! The `longshore` command: one file for each of its commands, and what they share.

mod check;
mod daemon;
mod export;
mod import;
mod journal;
mod log;
mod manual;
mod modules;
mod output;
mod progress;
mod rejects;
mod release;
mod run;
mod setting;
mod signals;
mod status;
mod steer;

use crate::fault::{Fault, Result};
use crate::job::{Plan, Source};
use clap::{Args, Parser, Subcommand};
use output::Output;
use setting::{Global, Setting};
use std::path::PathBuf;
use std::process::ExitCode;

/// The exit status of a command that was refused.
const REFUSED: u8 = 8;
const STOPPED: u8 = 12;

/// A bulk loader that resumes after any crash, with no row lost or loaded twice.
#[derive(Parser)]
#[command(name = "longshore", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Global options")]
    global: Global,
}

const EXIT_STATUS: &str = "Exit status: 0 finished; 4 finished with rejected records; 8 refused; \
    12 stopped part-way, and the same command goes on; 2 bad flags.";

#[derive(Subcommand)]
enum Command {
    /// Run a job in the foreground, or resume it
    Run(run::Run),
    /// Load one source into one table, without a job file
    Import(Box<import::Import>),
    /// Validate a job against its source and targets; writes nothing
    Check(check::Check),
    /// Show the state of one job, or of all
    Status(status::Status),
    /// Show the events behind a job's state
    Log(log::Log),
    /// Show the rejected records of a job's last run
    Rejects(rejects::Rejects),
    /// Abandon a paused load and free its tables
    Release(release::Release),
    /// Run the service
    Daemon(daemon::Daemon),
    /// Hand a job to the service
    Submit(steer::Submit),
    /// Have the service checkpoint a job and pause it
    Pause(steer::Named),
    /// Have the service go on with a paused job
    Resume(steer::Resume),
    /// Have the service checkpoint a job now
    Checkpoint(steer::Named),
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
    #[command(name = crate::host::isolate::COMMAND, hide = true)]
    Isolated { socket: i32 },
}

/// A job file and its variables.
#[derive(Args)]
struct JobFile {
    job_file: PathBuf,
    /// Set a job variable
    #[arg(short = 'u', long = "var", value_name = "NAME=VALUE")]
    variables: Vec<String>,
    /// Read job variables from a file of NAME = value lines
    #[arg(short = 'v', long = "var-file", value_name = "FILE")]
    variable_files: Vec<PathBuf>,
    /// Read this file or glob instead of the job's source
    #[arg(long, value_name = "PATH")]
    source: Option<String>,
}

pub fn main() -> ExitCode {
    let Cli { command, global } = Cli::parse();
    if let Command::Isolated { socket } = command {
        return crate::host::isolate::serve(socket).map_or(REFUSED.into(), |()| ExitCode::SUCCESS);
    }
    let out = Output { json: global.json };
    let status = global.setting().and_then(|setting| match command {
        Command::Run(run) => run.run(&setting, out),
        Command::Import(import) => import.run(&setting, out),
        Command::Check(check) => check.run(&setting, out),
        Command::Status(status) => status.run(&setting, out),
        Command::Log(log) => log.run(&setting, out),
        Command::Rejects(rejects) => rejects.run(&setting, out),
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

impl JobFile {
    fn plan(&self, setting: &Setting) -> Result<Plan> {
        let mut around = setting.config()?.trusting();
        let variables = &mut around.variables;
        self.variable_files.iter().try_for_each(|file| variables.read_file(file))?;
        for assignment in &self.variables {
            // Not quoted back, since it may be a password.
            let (name, value) = assignment.split_once('=').ok_or_else(|| {
                Fault::job("a -u has no equals sign").advise("Write -u NAME=VALUE.")
            })?;
            variables.set(name, value);
        }
        let mut plan = Plan::read(&self.job_file, &around)?;
        if let Some(path) = &self.source {
            let path = std::path::absolute(path)
                .map_err(|error| Fault::job(format!("--source: {error}")))?;
            plan.source = Source::files(&path.to_string_lossy());
        }
        Ok(plan)
    }
}

//! The `longshore` command: one file for each of its commands, and what they share.

mod check;
mod journal;
mod log;
mod modules;
mod output;
mod progress;
mod rejects;
mod release;
mod run;
mod signals;
mod status;

use crate::engine::{Site, StateDir};
use crate::fault::{Fault, Result};
use crate::host::Modules;
use crate::job::{JobName, Plan, Variables};
use crate::text::nearest;
use clap::{Args, Parser, Subcommand};
use output::Output;
use std::path::PathBuf;
use std::process::ExitCode;

/// The exit status of a command that was refused.
const REFUSED: u8 = 8;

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

#[derive(Args)]
struct Global {
    /// Where the journals are [default: $XDG_STATE_HOME/longshore]
    #[arg(long, global = true, value_name = "DIR", env = "LONGSHORE_STATE_DIR")]
    state_dir: Option<PathBuf>,
    /// Look for access modules here first
    #[arg(long, global = true, value_name = "DIR")]
    plugin_dir: Vec<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run a job in the foreground, or resume it
    Run(run::Run),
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
    /// List the access modules and where each came from
    Modules(modules::List),
    /// Check or repair the journals
    #[command(subcommand)]
    Journal(journal::Journal),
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
}

pub fn main() -> ExitCode {
    let Cli { command, global } = Cli::parse();
    let out = Output { json: global.json };
    let status = global.site().and_then(|site| match command {
        Command::Run(run) => run.run(&site, out),
        Command::Check(check) => check.run(&site, out),
        Command::Status(status) => status.run(&site, out),
        Command::Log(log) => log.run(&site, out),
        Command::Rejects(rejects) => rejects.run(&site, out),
        Command::Release(release) => release.run(&site, out),
        Command::Modules(list) => list.run(&site, out),
        Command::Journal(journal) => journal.run(&site, out),
    });
    ExitCode::from(status.unwrap_or_else(|fault| {
        out.fault(&fault);
        REFUSED
    }))
}

impl Global {
    fn site(self) -> Result<Site> {
        let xdg = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from);
        let home = || Some(std::env::home_dir()?.join(".local/state"));
        let usual = || Some(xdg.filter(|dir| dir.is_absolute()).or_else(home)?.join("longshore"));
        let state = self.state_dir.or_else(usual).ok_or_else(|| {
            Fault::job("there is no home directory for the journals").advise("Give --state-dir.")
        })?;
        Ok(Site { state: StateDir::at(state), modules: Modules::new(self.plugin_dir) })
    }
}

impl JobFile {
    fn plan(&self) -> Result<Plan> {
        let mut variables = Variables::default();
        self.variable_files.iter().try_for_each(|file| variables.read_file(file))?;
        for assignment in &self.variables {
            // Not quoted back, since it may be a password.
            let (name, value) = assignment.split_once('=').ok_or_else(|| {
                Fault::job("a -u has no equals sign").advise("Write -u NAME=VALUE.")
            })?;
            variables.set(name, value);
        }
        Plan::read(&self.job_file, &variables)
    }
}

fn unknown_job(site: &Site, job: &JobName) -> Fault {
    let jobs = site.state.jobs().unwrap_or_default();
    let others = jobs.iter().filter(|other| *other != job).map(JobName::as_str);
    let advice = match nearest(job.as_str(), others) {
        Some(near) => format!("Did you mean {near}? `longshore status` lists the jobs."),
        None => "Run the job first, or give its --state-dir.".to_owned(),
    };
    Fault::job(format!("there is no job {job} in {}", site.state.path().display())).advise(advice)
}

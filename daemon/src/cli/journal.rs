//! `longshore journal verify` and `longshore journal repair`

use super::globals::Globals;
use super::output::{Output, REFUSED};
use longshore_model::fault::Result;
use longshore_model::name::JobName;
use longshore_model::text::counted;
use serde_json::json;

#[derive(clap::Subcommand)]
pub enum Journal {
    /// Check every frame and snapshot; changes nothing
    Verify {
        /// A job's name [default: every job]
        job: Option<JobName>,
    },
    /// Set a damaged journal aside; the next attempt rebuilds it from the database
    Repair {
        job: JobName,
        /// Set it aside even if it is sound
        #[arg(long)]
        force: bool,
    },
}

impl Journal {
    pub fn run(self, globals: &Globals, out: Output) -> Result<u8> {
        let jobs = globals.state.jobs()?;
        match self {
            Self::Verify { job: Some(job) } | Self::Repair { job, .. } if !jobs.contains(&job) => {
                Err(globals.state.unknown(&job))
            }
            Self::Verify { job } => Ok(verify(globals, &job.map_or(jobs, |job| vec![job]), out)),
            Self::Repair { job, force } => repair(globals, &job, force, out),
        }
    }
}

fn verify(globals: &Globals, jobs: &[JobName], out: Output) -> u8 {
    let (mut status, mut objects, mut lines) = (0, Vec::new(), Vec::new());
    for job in jobs {
        match globals.state.verify(job) {
            Ok(found) => {
                let (events, torn) = (found.events, found.torn_bytes);
                objects
                    .push(json!({ "job": job, "ok": true, "events": events, "torn_bytes": torn }));
                let torn =
                    (torn > 0).then(|| format!(", then a torn write of {}", counted(torn, "byte")));
                lines.push(format!(
                    "{job}: ok, {}{}",
                    counted(events, "event"),
                    torn.unwrap_or_default()
                ));
            }
            Err(fault) => {
                let (error, advice) = (&fault.message, fault.advice());
                objects.push(json!({ "job": job, "ok": false, "error": error, "advice": advice }));
                lines.push(format!("{job}: {error}\n  {advice}"));
                status = REFUSED;
            }
        }
    }
    match () {
        () if out.json => out.value(&objects),
        () if jobs.is_empty() => out.line(format!("no jobs in {}", globals.state.path().display())),
        () => out.line(lines.join("\n")),
    }
    status
}

fn repair(globals: &Globals, job: &JobName, force: bool, out: Output) -> Result<u8> {
    globals.require_ownership()?;
    let wanted = force || globals.state.verify(job).is_err();
    let aside = wanted.then(|| globals.state.set_aside(job)).transpose()?;
    match aside.map(|folder| folder.display().to_string()) {
        aside if out.json => out.value(&json!({ "job": job, "set_aside": aside })),
        Some(folder) => out.line(format!(
            "{job}: the journal is now in {folder}\nRun the job again: it goes on from what the \
             database holds."
        )),
        None => out.line(format!("{job}: the journal is sound, and was left as it is")),
    }
    Ok(0)
}

//! Where a submission's job file is, and reading it from there.

use super::config::Config;
use super::sidecar::Sidecar;
use super::spool::{Claimed, own_spool};
use longshore_engine::StateDir;
use longshore_job::{Job, JobText, Secrecy, Surroundings};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::JobName;
use longshore_model::state::JobState;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Starts the last line of a submitted job's copy.
const TRAILER: &str = "\n# longshore submission 1: ";

#[derive(Clone)]
pub enum Origin {
    Claim(Claimed),
    /// The job file of a run that was begun in the foreground.
    File(PathBuf),
}

#[derive(Serialize, Deserialize)]
struct Submitted {
    path: PathBuf,
    /// False for a job that may hold a secret. It is read from `path` at each attempt.
    copied: bool,
}

/// What the service stores of a submitted job: its text, unless that holds a secret, and a last
/// line that says where it came from.
pub fn submitted_copy(path: &Path, text: &str, secrecy: &Secrecy) -> String {
    let copied = !secrecy.is_in_text();
    let trailer = serde_json::json!(Submitted { path: path.to_owned(), copied });
    format!("{}{TRAILER}{trailer}\n", if copied { text } else { "" })
}

/// Whether the job's latest submission was the service's.
pub fn is_claimed(state: &JobState) -> bool {
    matches!(Origin::of(state), Origin::Claim(_))
}

impl Origin {
    pub fn of(state: &JobState) -> Self {
        let path = PathBuf::from(&state.job_file);
        Claimed::at(&path).map_or(Self::File(path), Self::Claim)
    }

    /// The path that the journal has as the submission's job file.
    pub fn path(&self) -> PathBuf {
        match self {
            Self::Claim(claim) => claim.path(),
            Self::File(path) => path.clone(),
        }
    }

    pub fn sidecar(&self, state: &StateDir) -> Result<Sidecar> {
        match self {
            Self::Claim(claim) => Sidecar::read(state, claim),
            Self::File(_) => Ok(Sidecar::default()),
        }
    }

    /// Where the job file was before it was dropped or submitted.
    pub fn job_file(&self, state: &StateDir) -> Option<PathBuf> {
        match self {
            Self::File(path) => Some(path.clone()),
            Self::Claim(claim) if claim.spool == own_spool(state) => {
                read_copy(claim).ok().map(|(_, submitted)| submitted.path)
            }
            Self::Claim(claim) => Some(claim.original()),
        }
    }

    /// The job as the service would run it now.
    pub fn job(&self, sidecar: &Sidecar, state: &StateDir, config: &Config) -> Result<Job> {
        let (text, mut around) = self.read(state, config)?;
        let folder = text.path.parent().unwrap_or(Path::new("/")).to_owned();
        if matches!(self, Self::File(_)) && text.is_script() {
            let why = format!(
                "{} was run with variables that the service does not have",
                text.path.display()
            );
            return Err(Fault::job(why).advise("Run the same command again."));
        }
        sidecar.overrides.surround(&text, &mut around)?;
        let mut job = longshore_tpt::parse_job(text, &folder, &around)?;
        sidecar.overrides.source.iter().try_for_each(|path| job.read_instead(path))?;
        job.obey(sidecar.flags);
        Ok(job)
    }

    /// The `name` in a job that may have mistakes elsewhere.
    pub fn stated_name(&self, state: &StateDir, config: &Config) -> Option<JobName> {
        if let Some(given) = self.sidecar(state).ok().and_then(|it| it.overrides.name) {
            return Some(given);
        }
        let keys: toml::Table = self.read(state, config).ok()?.0.as_str().parse().ok()?;
        keys.get("name")?.as_str().filter(|name| !name.contains("${"))?.parse().ok()
    }

    fn read(&self, state: &StateDir, config: &Config) -> Result<(JobText, Surroundings)> {
        Ok(match self {
            Self::File(path) => {
                let around = config.confining(None);
                (JobText::read_within(path, &around.roots())?, around)
            }
            Self::Claim(claim) if claim.spool == own_spool(state) => {
                let around = config.confining(None);
                (read_submitted(claim, &around)?, around)
            }
            Self::Claim(claim) => {
                let text = JobText::read_from(&claim.original(), claim.open())?;
                (text, config.confining(Some(&claim.spool)))
            }
        })
    }
}

fn read_submitted(claim: &Claimed, around: &Surroundings) -> Result<JobText> {
    match read_copy(claim)? {
        (text, Submitted { path, copied: true }) => Ok(JobText::new(&path, &text)),
        (_, Submitted { path, .. }) => {
            JobText::read_within(&path, &around.roots()).map_err(|fault| {
                fault.advise(
                    "A job that holds a secret is not copied, so the service must be able to \
                     read it where it is. Use a named connection instead.",
                )
            })
        }
    }
}

/// The two parts of what [`submitted_copy`] made.
fn read_copy(claim: &Claimed) -> Result<(String, Submitted)> {
    let copy = JobText::read_from(&claim.path(), claim.open())?;
    let parts = copy.as_str().rsplit_once(TRAILER);
    let parts =
        parts.and_then(|(text, last)| Some((text.into(), serde_json::from_str(last).ok()?)));
    parts.ok_or_else(|| {
        Fault::job(format!("{} has lost its last line", claim.path().display()))
            .advise("Submit the job again.")
    })
}

//! What the service knows of a claim beside its job file, kept in the state directory.
//!
//! A submitted job's sidecar is written before its claim, so that no claim is ever run without its
//! flags. Once the claim has an outcome, only what `resume` and `rejects` need is kept, for as long
//! as the job file is.

use super::overrides::Overrides;
use super::spool::{self, Claimed, own_spool};
use longshore_engine::{QueuedFile, StateDir};
use longshore_job::Flags;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::JobName;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

/// The folder of the sidecars, in the service's own spool.
pub const SIDECARS: &str = "sidecars";
const VERSION: u64 = 1;

/// Stored as JSON, with a `version`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sidecar {
    pub flags: Flags,
    pub overrides: Overrides,
    /// `journal` and `files` are set when the claim first joins the queue.
    pub journal: Option<JobName>,
    pub files: Option<Vec<QueuedFile>>,
}

impl Sidecar {
    /// A claim that has none has an empty one.
    pub fn read(state: &StateDir, claim: &Claimed) -> Result<Self> {
        let path = path(state, claim);
        let unusable = |why: &dyn std::fmt::Display| {
            Fault::job(format!("cannot read {}: {why}", path.display()))
                .advise("It holds the submission's flags. Submit or drop the job again.")
        };
        let stored: Value = match fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| unusable(&error))?,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => return Err(unusable(&error)),
        };
        if stored["version"] != VERSION {
            return Err(unusable(&"another release wrote it"));
        }
        serde_json::from_value(stored).map_err(|error| unusable(&error))
    }

    pub fn write(&self, state: &StateDir, claim: &Claimed) -> Result<()> {
        let mut stored = json!(self);
        stored["version"] = VERSION.into();
        let folder = spool::subfolder(&own_spool(state), SIDECARS);
        let text = stored.to_string();
        folder.and_then(|it| it.publish(&claim.result_name(), text.as_bytes(), None)).map_err(
            |error| {
                Fault::job(format!(
                    "the service cannot write {}: {error}",
                    path(state, claim).display()
                ))
                .advise("Check the state directory's disk and permissions.")
            },
        )
    }

    /// Drops what a claim with an outcome no longer needs. If that fails, the hourly sweep removes
    /// the file once it is old.
    pub fn retire(state: &StateDir, claim: &Claimed) {
        match Self::read(state, claim) {
            Ok(Self { flags, overrides, .. })
                if flags != Flags::default() || overrides != Overrides::default() =>
            {
                _ = Self { flags, overrides, ..Self::default() }.write(state, claim);
            }
            Ok(_) => Self::remove(state, claim),
            // An unreadable sidecar stays, or `resume` would run the job as if it had had no flags.
            Err(_) => {}
        }
    }

    pub fn remove(state: &StateDir, claim: &Claimed) {
        _ = fs::remove_file(path(state, claim));
    }
}

fn path(state: &StateDir, claim: &Claimed) -> PathBuf {
    own_spool(state).join(SIDECARS).join(claim.result_name())
}

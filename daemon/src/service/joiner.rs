//! Joining the runs that other hosts begin, of the jobs that the configuration lists.

use super::admission::Arrival;
use super::origin::Origin;
use super::shared::Service;
use super::sidecar::Sidecar;
use longshore_engine as engine;
use longshore_model::fault::Result;
use longshore_model::state::RunId;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// For each job file, the run and the attempt that were joined last. One that has refused this host is not
/// asked again.
type Joined = HashMap<PathBuf, (RunId, u64)>;

impl Service {
    /// Asks each job's database at every scan, until the service stops.
    pub fn keep_joining(&self) {
        let mut joined = Joined::new();
        while !self.queue().stopping {
            let config = self.config();
            for file in &config.join {
                if let Err(fault) = self.join_if_open(file, &mut joined) {
                    let name = file.file_stem().unwrap_or_default().to_string_lossy();
                    let why = self.loggable(&name, &fault.message);
                    self.complaints.make(format!("cannot join {}: {why}", file.display()));
                }
            }
            std::thread::sleep(config.scan);
        }
    }

    fn join_if_open(&self, file: &Path, joined: &mut Joined) -> Result<()> {
        let origin = Origin::File(file.to_owned());
        let job = origin.job(&Sidecar::default(), &self.state, &self.config())?;
        let is_queued = self.queue().tickets().iter().any(|it| it.job.bare() == job.name);
        if is_queued || self.state.is_held(&job.journal).unwrap_or(false) {
            return Ok(());
        }
        let Some(open) = engine::joinable(&job)? else { return Ok(()) };
        // After a pause on request, only the next run is joined without a `resume`.
        let last = joined.insert(file.to_owned(), open.clone());
        let is_same_run = last.as_ref().is_some_and(|last| last.0 == open.0);
        if last != Some(open) && !(is_same_run && self.queue().is_held(&job.journal)) {
            _ = self.admit(origin, Arrival::Joining);
        }
        Ok(())
    }
}

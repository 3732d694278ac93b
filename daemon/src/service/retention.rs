//! Removing the results and journals of runs that ended long ago.

use super::log::{Level, log};
use super::origin::Origin;
use super::shared::Service;
use super::sidecar::SIDECARS;
use super::spool::{self, DONE, FAILED, own_spool};
use longshore_model::state::{JobState, RunId, Standing};
use longshore_model::text::counted;
use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

impl Service {
    pub fn sweep(&self) {
        let config = self.config();
        let Some(retention) = config.retention else { return };
        let before = jiff::Timestamp::now().as_microsecond() - retention.as_micros() as i64;
        let expired = |state: &JobState| has_ended(state) && state.updated < before;
        let (mut needed, mut journals) = (HashSet::new(), 0);
        let Ok(jobs) = self.state.jobs() else { return };
        for job in jobs {
            let Ok(state) = self.state.state(&job) else { continue };
            match Origin::of(&state) {
                // Until it is filed, a claim's outcome is known from the journal alone.
                Origin::Claim(claim) if !has_ended(&state) || claim.is_pending() => {
                    _ = needed.insert(claim.id)
                }
                _ if expired(&state) && self.queue().first_of(&job).is_none() => {
                    match self.state.forget(&job, expired) {
                        Ok(removed) => journals += u64::from(removed),
                        Err(fault) => self.complaints.make(fault.message),
                    }
                }
                _ => {}
            }
        }
        let spools = config.watch.iter().cloned().chain([own_spool(&self.state)]);
        let files: u64 = spools
            .flat_map(|spool| {
                [DONE, FAILED].map(|subfolder| clear(&spool, subfolder, before, &needed))
            })
            .sum();
        needed.extend(self.queue().tickets().iter().map(|ticket| ticket.id.clone()));
        let files = files + clear(&own_spool(&self.state), SIDECARS, before, &needed);
        if files + journals > 0 {
            let (files, journals) = (counted(files, "file"), counted(journals, "journal"));
            log(Level::Info, format!("removed {files} and {journals} past `retention_days`"));
        }
    }
}

fn has_ended(state: &JobState) -> bool {
    use Standing::*;
    state.open_run().is_none()
        && matches!(state.standing, Refused(_) | AlreadyLoaded | Finished | Released)
}

/// Removes the service's own files that were put there before the microsecond `before`.
fn clear(spool: &Path, subfolder: &str, before: i64, needed: &HashSet<RunId>) -> u64 {
    let folder = spool.join(subfolder).exists().then(|| spool::subfolder(spool, subfolder));
    let Some(Ok(folder)) = folder else { return 0 };
    let old = fs::read_dir(folder.entry("")).into_iter().flatten().flatten().filter(|entry| {
        let id = entry.file_name().to_str().and_then(|name| Some(spool::split_name(name)?.1));
        id.is_some_and(|id| !needed.contains(&id))
            && entry.metadata().is_ok_and(|it| {
                it.ctime().saturating_mul(1_000_000) + it.ctime_nsec() / 1000 < before
            })
    });
    old.filter(|entry| fs::remove_file(entry.path()).is_ok()).count() as u64
}

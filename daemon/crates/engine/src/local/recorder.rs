//! A job's journal, open for appending, and the journal's errors as faults.

use super::workspace::Workspace;
use crate::crash;
use crate::world::Log;
use longshore_journal::Error;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::JobName;
use longshore_model::state::{Entry, Event, JobState, Report};
use std::io::ErrorKind;
use std::path::PathBuf;

pub const NOT_OURS: &str = "Check --state-dir and its permissions. Journals are closed to other \
    users; for the installed service's, put `sudo -u longshore` in front of this command.";

/// A job's journal, locked by this process.
pub struct Recorder {
    job: JobName,
    journal: Box<dyn Log>,
    workspace: Workspace,
    /// The source's files that a release has set aside.
    left: Vec<PathBuf>,
}

impl Recorder {
    pub(super) fn new(job: &JobName, journal: Box<dyn Log>, workspace: Workspace) -> Self {
        Self { job: job.clone(), journal, workspace, left: Vec::new() }
    }

    pub fn state(&self) -> &JobState {
        self.journal.state()
    }

    pub fn append(&mut self, event: Event) -> Result<()> {
        let (phase, name) = (self.state().phase(), event.name());
        self.left.extend(self.workspace.follow(&event)?);
        let entry = Entry { at: jiff::Timestamp::now().as_microsecond(), event };
        crash::around(format_args!("{phase}:journal:{name}"), || self.journal.append(&entry))
            .map_err(|error| fault(&self.job, error))
    }

    pub fn report(&self) -> Report {
        let mut report = Report::of(&self.job, self.state(), true);
        report.notes.extend(self.kept_files());
        report
    }

    /// Drops what the source has sent since the last run, which no run is to load.
    pub fn discard_source(&self) -> Result<()> {
        self.workspace.follow(&Event::Finished { counts: Default::default() }).map(drop)
    }

    pub fn kept_files(&self) -> impl Iterator<Item = String> {
        self.left.iter().map(|file| format!("what the source sent is kept in {}", file.display()))
    }
}

/// The refusal that a second process gets.
pub fn running(job: &JobName) -> Fault {
    Fault::new(Cause::Locked, format!("job {job} is being loaded by another process"))
        .advise("Let that process finish, or stop it. `run --wait` waits for it.")
}

pub fn fault(job: &JobName, error: Error) -> Fault {
    let worded = Fault::new(Cause::Journal, error.to_string());
    match error {
        Error::Locked { .. } => running(job),
        Error::Io { source, .. }
            if matches!(source.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) =>
        {
            Fault::new(Cause::DiskFull, worded.message)
        }
        Error::Io { source, .. } if source.kind() == ErrorKind::PermissionDenied => {
            worded.advise(NOT_OURS)
        }
        Error::Io { .. } => worded.advise("Check --state-dir, its permissions and its disk."),
        Error::Corrupt { .. } => worded.advise(format!(
            "Set it aside with `longshore journal repair {}`. The next attempt goes on from what \
             the database holds.",
            job.shell_word()
        )),
        Error::Version { .. } => worded.advise("Upgrade Longshore on this host."),
        _ => worded,
    }
}

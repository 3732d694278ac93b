//! A job's journal, open for appending, and the journal's errors as faults.

use super::member_log::MemberLog;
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
    /// `None` in a dry run, which may have to read its source again whatever has ended.
    workspace: Option<Workspace>,
    /// Set while one load is worked on, of steps that commit together.
    member: Option<MemberLog>,
    /// The source's files that a release has set aside.
    left: Vec<PathBuf>,
}

impl Recorder {
    pub(super) fn new(job: &JobName, journal: Box<dyn Log>, workspace: Workspace) -> Self {
        Self {
            job: job.clone(),
            journal,
            workspace: Some(workspace),
            member: None,
            left: Vec::new(),
        }
    }

    /// One that ends with this process.
    pub fn in_memory(job: &JobName) -> Self {
        let journal = Box::new(JobState::default());
        Self { job: job.clone(), journal, workspace: None, member: None, left: Vec::new() }
    }

    /// The job's or, while a member is worked on, that member's own.
    pub fn state(&self) -> &JobState {
        self.member.as_ref().map_or(self.journal.state(), MemberLog::state)
    }

    pub fn set_member(&mut self, member: Option<MemberLog>) {
        self.member = member;
    }

    pub fn append(&mut self, event: Event) -> Result<()> {
        let event = match &mut self.member {
            Some(member) => member.take(event, self.journal.state()),
            None => Some(event),
        };
        let Some(event) = event else { return Ok(()) };
        let (phase, name) = (self.journal.state().phase(), event.name());
        if let Some(workspace) = &self.workspace {
            self.left.extend(workspace.follow(&event)?);
        }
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
        let end = Event::Finished { counts: Default::default() };
        self.workspace.iter().try_for_each(|workspace| workspace.follow(&end).map(drop))
    }

    pub fn kept_files(&self) -> impl Iterator<Item = String> {
        self.left.iter().map(|file| format!("what the source sent is kept in {}", file.display()))
    }
}

/// The refusal that a second process gets.
pub fn running(job: &JobName) -> Fault {
    Fault::new(Cause::Locked, format!("job {job} is being loaded by another process")).advise(
        "Let that process finish, or stop it. `run --wait` waits for it, and `run --join` with a \
         --state-dir of its own takes part.",
    )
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

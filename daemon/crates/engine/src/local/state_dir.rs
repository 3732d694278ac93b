//! The state directory, and reading the jobs' journals in it.

use super::recorder::{NOT_OURS, Recorder, fault};
use super::workspace::Workspace;
use crate::world::{Real, World};
use longshore_journal::{Stream, Verified};
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::JobName;
use longshore_model::state::{Entry, JobState, Report, Standing, State};
use longshore_model::text::nearest;
use serde::{Deserialize, Serialize};
use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

const READERS: usize = 16;

#[derive(Clone)]
pub struct StateDir(PathBuf);

/// How far a journal has been followed.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Seen {
    /// The sequence number of the latest event that was seen.
    pub events: u64,
    updated: Option<i64>,
}

impl StateDir {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn folder(&self, job: &JobName) -> PathBuf {
        self.0.join("jobs").join(job.file_name())
    }

    /// Where a foreground run says what it is waiting for.
    fn notice(&self, job: &JobName) -> PathBuf {
        self.folder(job).join("waiting")
    }

    /// Keeps the reason for each hold-up in a file while it lasts, for `status` in another process.
    pub(crate) fn post_hold_ups(&self, job: &JobName, control: &Control) {
        let notice = self.notice(job);
        _ = fs::remove_file(&notice);
        let mut options = fs::File::options();
        options.write(true).create(true).truncate(true).mode(0o600);
        // The job waits just the same if nobody can be told.
        control.on_hold_up(move |why| {
            _ = match why {
                Some(why) => options.open(&notice).and_then(|mut it| it.write_all(why.as_bytes())),
                None => fs::remove_file(&notice),
            }
        });
    }

    fn stream(&self, job: &JobName) -> Stream {
        Stream::at(self.folder(job))
    }

    /// The jobs that have a journal, by name.
    pub fn jobs(&self) -> Result<Vec<JobName>> {
        let folder = self.0.join("jobs");
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|error| {
                Fault::job(format!("cannot read {}: {error}", folder.display())).advise(NOT_OURS)
            })?,
        };
        let names = entries.flatten().map(|entry| entry.file_name());
        let mut jobs: Vec<_> =
            names.filter_map(|name| JobName::from_file_name(name.to_str()?)).collect();
        jobs.sort();
        Ok(jobs)
    }

    pub fn state(&self, job: &JobName) -> Result<JobState> {
        self.stream(job).state().map_err(|error| fault(job, error))
    }

    /// Refuses a name that has no journal.
    pub fn known(&self, job: &JobName) -> Result<JobState> {
        let state = self.state(job)?;
        if state.standing == Standing::Unknown { Err(self.unknown(job)) } else { Ok(state) }
    }

    /// Calls `ask` for every job, on several threads, since after a reboot each read waits for the
    /// disk.
    pub fn each<T: Send>(&self, ask: impl Fn(&JobName) -> T + Sync) -> Result<Vec<(JobName, T)>> {
        let (jobs, ask) = (self.jobs()?, &ask);
        let answers: Vec<_> = std::thread::scope(|scope| {
            let shares = jobs.chunks(jobs.len().div_ceil(READERS).max(100));
            let readers: Vec<_> = shares
                .map(|share| scope.spawn(move || share.iter().map(ask).collect::<Vec<_>>()))
                .collect();
            readers
                .into_iter()
                .flat_map(|reader| reader.join().expect("a reader does not panic"))
                .collect()
        });
        Ok(jobs.into_iter().zip(answers).collect())
    }

    /// Whether a live process is working on the job.
    pub fn is_held(&self, job: &JobName) -> Result<bool> {
        self.stream(job).is_locked().map_err(|error| fault(job, error))
    }

    /// The refusal for a name that has no journal.
    pub fn unknown(&self, job: &JobName) -> Fault {
        let jobs = self.jobs().unwrap_or_default();
        let others = jobs.iter().filter(|other| *other != job).map(JobName::as_str);
        let alike = |near: &&str| strsim::normalized_damerau_levenshtein(near, job.as_str()) > 0.6;
        let advice = match nearest(job.as_str(), others).filter(alike) {
            Some(near) => format!("Did you mean {near}? `longshore status` lists the jobs."),
            None => {
                "`longshore status` lists the jobs. Run this one first, or give its --state-dir."
                    .to_owned()
            }
        };
        Fault::job(format!("there is no job {job} in {}", self.0.display())).advise(advice)
    }

    /// Every job, by name. One whose journal is damaged shows as refused.
    pub fn reports(&self) -> Result<Vec<Report>> {
        let report = |job: &JobName| {
            self.report(job).unwrap_or_else(|fault| Some(Report::refusal(job.as_str(), &fault)))
        };
        Ok(self.each(report)?.into_iter().filter_map(|(_, report)| report).collect())
    }

    /// `None` for a job with no events.
    pub fn report(&self, job: &JobName) -> Result<Option<Report>> {
        let locked = || self.is_held(job);
        // A process that starts or ends meanwhile must not pass for a dead one.
        let (before, state, after) = (locked()?, self.state(job)?, locked()?);
        let mut report = Report::of(job, &state, before || after);
        if report.state == State::Running {
            let notice = fs::read_to_string(self.notice(job));
            report.notes.extend(notice.ok().map(|text| format!("waiting: {text}")));
        }
        Ok((state.standing != Standing::Unknown).then_some(report))
    }

    pub fn events(&self, job: &JobName) -> Result<Vec<(u64, Entry)>> {
        self.stream(job).events::<JobState>().map_err(|error| fault(job, error))
    }

    /// The events that come after `seen`, which is brought up to date.
    pub fn news(&self, job: &JobName, seen: &mut Seen) -> Result<Vec<(u64, Entry)>> {
        let updated = Some(self.state(job)?.updated);
        if seen.updated == updated {
            return Ok(Vec::new());
        }
        let mut events = self.events(job)?;
        let latest = events.last().map_or(0, |(sequence, _)| *sequence);
        let before = std::mem::replace(seen, Seen { events: latest, updated });
        // A journal that was set aside counts from 1 again.
        events.retain(|(sequence, _)| *sequence > before.events || latest < before.events);
        Ok(events)
    }

    /// Folds the events of the newest `segments`, starting from the state before them.
    pub fn recent<T>(
        &self,
        job: &JobName,
        segments: usize,
        start: impl Fn(JobState) -> T,
        step: impl Fn(&mut T, Entry),
    ) -> Result<T> {
        self.stream(job).recent(segments, start, step).map_err(|error| fault(job, error))
    }

    pub fn verify(&self, job: &JobName) -> Result<Verified> {
        self.stream(job).verify::<JobState>().map_err(|error| fault(job, error))
    }

    /// Empties a job's journal, and returns the folder that now holds what was in it.
    pub fn set_aside(&self, job: &JobName) -> Result<PathBuf> {
        self.stream(job).set_aside().map_err(|error| fault(job, error))
    }

    /// Deletes a job's journal if its state is `expired`, and says whether it did.
    pub fn forget(&self, job: &JobName, expired: impl Fn(&JobState) -> bool) -> Result<bool> {
        if !expired(&self.state(job)?) {
            return Ok(false);
        }
        let locked = self.open(job)?;
        if !expired(locked.state()) {
            return Ok(false);
        }
        // The rename is what deletes it, so a crash leaves all of a journal or none.
        let bin = self.0.join("jobs/.expired");
        _ = std::fs::remove_dir_all(&bin);
        let removed = std::fs::rename(self.stream(job).path(), &bin)
            .and_then(|()| std::fs::remove_dir_all(&bin));
        removed.map(|()| true).map_err(|error| {
            Fault::new(Cause::Journal, format!("cannot remove the journal of {job}: {error}"))
        })
    }

    pub(crate) fn open(&self, job: &JobName) -> Result<Recorder> {
        self.open_in(&Real, job)
    }

    pub(crate) fn open_in(&self, world: &dyn World, job: &JobName) -> Result<Recorder> {
        let journal = world.journal(self.stream(job).path()).map_err(|error| fault(job, error))?;
        Ok(Recorder::new(job, journal, Workspace::of(&self.0, job)))
    }
}

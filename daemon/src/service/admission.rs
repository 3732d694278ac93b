//! Getting a submission into the queue.

use super::lock::locked;
use super::log::{Level, log};
use super::origin::{Origin, submitted_copy};
use super::overrides::Overrides;
use super::queue::Ticket;
use super::shared::Service;
use super::sidecar::Sidecar;
use super::spool::{self, Claimed, own_spool};
use longshore_engine as engine;
use longshore_engine::QueuedFile;
use longshore_host::{Declarations, Placement, bundled_declarations};
use longshore_job::{Flags, Job, JobText, Secrecy};
use longshore_model::control::Control;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::JobName;
use longshore_model::state::Report;
use std::path::Path;
use std::sync::mpsc::Receiver;

/// A submission that is in the queue, or the report on one that was refused.
pub type Admission = Result<Admitted, Box<Report>>;

pub struct Admitted {
    pub report: Report,
    pub outcome: Receiver<Report>,
}

/// How a submission comes to the queue.
pub enum Arrival<'a> {
    /// It is a claim, and no journal is known to mention it yet.
    Claimed,
    /// The service has started, and found it unfinished in this journal.
    Recovered(&'a JobName),
    /// `resume` has named this journal. The flags are for a run that was begun in the foreground,
    /// since a claim has its own in its sidecar.
    Resumed(&'a JobName, Flags),
    /// The configuration has the service join this job, and a run of it is open.
    Joining,
}

impl Service {
    pub fn submit(
        &self,
        path: &Path,
        text: &str,
        flags: Flags,
        overrides: Overrides,
    ) -> Result<Admission> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let secrecy = Secrecy::of(&JobText::new(path, text), &|it| self.declarations(it))?;
        let overrides = overrides.without_secrets(&secrecy)?;
        let _claiming = locked(&self.claiming);
        let claim = Claimed::new(&own_spool(&self.state), name.trim_start_matches('.').as_ref());
        Sidecar { flags, overrides, ..Sidecar::default() }.write(&self.state, &claim)?;
        claim.write(&submitted_copy(path, text, &secrecy)).map_err(|error| {
            Fault::job(format!(
                "the service cannot store the job in {}: {error}",
                claim.spool.display()
            ))
            .advise("Check the state directory's disk and permissions.")
        })?;
        Ok(self.admit(Origin::Claim(claim), Arrival::Claimed))
    }

    /// What a module says of its options. For one that jobs may not use, or that does not load,
    /// they all count as secrets.
    fn declarations(&self, module: &str) -> Declarations {
        let config = self.config();
        let permit = config.confining(None).permit;
        let is_allowed = permit.is_none_or(|it| it.allow.modules.iter().any(|name| name == module));
        let ask = || {
            let (modules, hang) = (self.site(&config).modules, Placement::HANG);
            modules.about(module, Placement::Isolated { hang }, &Control::default()).ok()
        };
        let asked = || Some(is_allowed.then(ask)??.options);
        bundled_declarations(module).cloned().or_else(asked).unwrap_or_default()
    }

    /// Queues a job's latest submission again, with `flags` in front of those that it had.
    pub fn readmit(&self, job: &JobName, flags: Flags) -> Result<Admission> {
        let old = match Origin::of(&self.state.state(job)?) {
            Origin::Claim(claim) => claim,
            file => return Ok(self.admit(file, Arrival::Resumed(job, flags))),
        };
        let Sidecar { flags: had, overrides, .. } = Sidecar::read(&self.state, &old)?;
        // Starting over again would throw away the very work that is to be resumed.
        let flags = flags.or(had.after_start());
        let claim = if old.is_pending() { old.clone() } else { old.renewed() };
        Sidecar { flags, overrides, journal: Some(job.clone()), files: None }
            .write(&self.state, &claim)?;
        if claim.id != old.id {
            claim.take_back(&old).map_err(|error| {
                let path = old.spool.join(spool::FAILED).join(old.name());
                Fault::job(format!("cannot take {} back: {error}", path.display()))
                    .advise("Submit or drop the job file again; that resumes the run.")
            })?;
            Sidecar::remove(&self.state, &old);
        }
        Ok(self.admit(Origin::Claim(claim), Arrival::Resumed(job, Flags::default())))
    }

    /// Queues a submission. A claim that cannot be read as a job is filed as failed, and the report
    /// on that is returned.
    pub fn admit(&self, origin: Origin, arrival: Arrival) -> Admission {
        let (known, flags) = match arrival {
            Arrival::Claimed | Arrival::Joining => (None, Flags::default()),
            Arrival::Recovered(journal) => (Some(journal), Flags::default()),
            Arrival::Resumed(journal, flags) => (Some(journal), flags),
        };
        let id = match &origin {
            Origin::Claim(claim) => claim.id.clone(),
            Origin::File(_) => spool::new_id(),
        };
        let job = self.prepare(&origin, known).map_err(|it| self.refuse(&origin, known, &it))?;
        let name = &job.journal;
        // A damaged journal is the engine's to report.
        let journal = self.state.state(name).unwrap_or_default();
        let continues = matches!(arrival, Arrival::Resumed(..))
            || origin.path().as_os_str() == journal.job_file.as_str();
        let mut ticket = Ticket::new(id.clone(), origin, &job);
        ticket.flags = flags;
        let outcome = ticket.outcome();
        self.queue().admit(ticket, journal.open_run().is_some(), continues);
        self.poke();
        let report = Report::queued(name, format!("submission {id}"));
        Ok(Admitted { report: Report { submission: Some(id), ..report }, outcome })
    }

    /// Reads the job and chooses its journal. For a new claim, the sidecar is given the journal's
    /// name and the files that the job's source has now.
    fn prepare(&self, origin: &Origin, known: Option<&JobName>) -> Result<Job> {
        let config = self.config();
        let mut sidecar = origin.sidecar(&self.state)?;
        let mut job = origin.job(&sidecar, &self.state, &config)?;
        let fixed = known.or(sidecar.journal.as_ref()).filter(|it| it.bare() == job.name);
        let journal = fixed.cloned().unwrap_or_else(|| self.journal_for(&job));
        job.use_journal(&journal);
        match origin {
            Origin::File(_) => self.check_database(&job)?,
            Origin::Claim(claim) if sidecar.files.is_none() => {
                sidecar.journal = Some(journal);
                sidecar.files = Some(QueuedFile::all_of(&self.site(&config), &job));
                // That list only serves to notice a file that changes while the job is queued, so
                // the job goes on without it.
                if let Err(fault) = sidecar.write(&self.state, claim) {
                    self.complaints.make(fault.message);
                }
            }
            Origin::Claim(_) => {}
        }
        Ok(job)
    }

    /// The journal that a job is to use. A queued job of the same name counts as having its journal
    /// already, even if nothing is written there yet.
    fn journal_for(&self, job: &Job) -> JobName {
        let (place, job_file) = (job.database.place(), job.file());
        let own = job.name.qualified(&place);
        let queue = self.queue();
        let of = |journal: &JobName| queue.tickets().iter().find(|ticket| ticket.job == *journal);
        match (of(&own), of(&job.name)) {
            (Some(_), _) => return own,
            (_, Some(ticket)) => {
                let is_edited = job.spells_database && ticket.job_file == job_file;
                let is_same = is_edited || ticket.database.place() == place;
                return if is_same { job.name.clone() } else { own };
            }
            _ => drop(queue),
        }
        self.state.journal_for(job, true, |state| {
            Origin::of(state).job_file(&self.state).is_some_and(|file| job.is_from(&file))
        })
    }

    /// Refuses to resume a foreground run on another database. It may have had a `--database` or
    /// variables, which the service does not have.
    fn check_database(&self, job: &Job) -> Result<()> {
        let state = self.state.state(&job.journal).unwrap_or_default();
        match self.state.latest_database(&job.journal, &state) {
            Some(url) if !job.database.is(&url) => Err(Fault::job(format!(
                "{} was run on {url}, which is not the database that it names",
                job.text.path.display()
            ))
            .advise("Run the same command again.")),
            _ => Ok(()),
        }
    }

    fn refuse(&self, origin: &Origin, known: Option<&JobName>, fault: &Fault) -> Box<Report> {
        let Origin::Claim(claim) = origin else {
            log(Level::Warning, format!("a run begun in the foreground is left as it is: {fault}"));
            return Report::refusal("", fault).into();
        };
        let stated = || origin.stated_name(&self.state, &self.config());
        let job = known.cloned().or_else(stated).or(claim.stem().parse().ok());
        // If another submission of this job is under way, the journal is left to that one.
        if let Some(job) = job.as_ref().filter(|job| self.queue().first_of(job).is_none()) {
            _ = engine::refuse(&self.state, job, &claim.path(), fault);
        }
        let name = job.as_ref().map_or(claim.stem(), JobName::as_str);
        let report = Report { submission: Some(claim.id.clone()), ..Report::refusal(name, fault) };
        if self.file(claim, &report) {
            self.log_outcome(&report);
        }
        report.into()
    }
}

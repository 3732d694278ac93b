//! What the service does for each call on its control socket.

use super::jobs::{Origin, own_spool, submitted_copy};
use super::protocol::{Call, Rerun};
use super::spool::{self, Claimed};
use super::worker::Admitted;
use super::{Service, database_of, locked};
use crate::control::{Control, POLL};
use crate::engine::{self, Release, Subject};
use crate::fault::{Fault, Result};
use crate::job::JobName;
use crate::state::{Report, State};
use serde_json::{Value, json};
use std::path::Path;

type Admission = Result<Admitted, Box<Report>>;

impl Service {
    /// `early` takes the answers before the last, for a call that has several.
    pub fn answer(&self, call: Call, early: &mut dyn FnMut(Value) -> Result<()>) -> Result<Value> {
        let report = match call {
            Call::List => return Ok(json!(self.reports()?)),
            Call::Events { job, mut seen } => {
                return Ok(json!((self.state.news(&job, &mut seen)?, seen)));
            }
            Call::Rejects { job, limit } => {
                let state = self.state.known(&job)?;
                let address = database_of(&job, &self.state, &self.config())?;
                return Ok(json!(engine::rejected(&job, state, address, limit)?));
            }
            Call::Export { job } => {
                let state = self.state.known(&job)?;
                let (address, mut last) = (database_of(&job, &self.state, &self.config())?, None);
                engine::export(&state, address, &mut |piece| {
                    last.replace(json!(piece)).map_or(Ok(()), &mut *early)
                })?;
                return Ok(last.unwrap_or_default());
            }
            Call::Status { job } => self.known(&job)?,
            Call::Submit { path, text, rerun, wait } => {
                outcome(self.submit(&path, &text, rerun)?, wait)
            }
            Call::Resume { job, rerun, wait } => outcome(self.resume(&job, rerun)?, wait),
            Call::Pause { job } => self.pause(&job)?,
            Call::Checkpoint { job } => self.checkpoint(&job)?,
            Call::Release { job, in_apply, force } => self.release(&job, in_apply, force)?,
        };
        Ok(json!(report))
    }

    fn known(&self, job: &JobName) -> Result<Report> {
        self.report(job)?.ok_or_else(|| self.state.unknown(job))
    }

    fn submit(&self, path: &Path, text: &str, rerun: Rerun) -> Result<Admission> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let _desk = locked(&self.desk);
        let claim = Claimed::new(&own_spool(&self.state), name.trim_start_matches('.').as_ref());
        claim.write(&submitted_copy(path, text)).map_err(|error| {
            Fault::job(format!(
                "the service cannot store the job in {}: {error}",
                claim.spool.display()
            ))
            .advise("Check the state directory's disk and permissions.")
        })?;
        Ok(self.admit(Origin::Claim(claim), rerun, false))
    }

    fn resume(&self, job: &JobName, rerun: Rerun) -> Result<Admission> {
        let _desk = locked(&self.desk);
        let report = self.known(job)?;
        match report.state {
            State::Paused | State::Interrupted | State::Refused => {}
            State::Queued | State::Running => {
                let mut queue = self.queue();
                queue.unblock(job);
                self.poke();
                let outcome = queue.first_of(job).map(|ticket| ticket.outcome());
                return outcome
                    .map(|outcome| Ok(Admitted { report, outcome }))
                    .ok_or_else(|| foreign(job));
            }
            state => {
                return Err(Fault::job(format!(
                    "job {job} is {state}, so there is nothing to resume"
                ))
                .advise("To load again, submit or drop its job file."));
            }
        }
        let origin = match Origin::of(&self.state.state(job)?) {
            Origin::Claim(claim) if !claim.is_pending() => {
                Origin::Claim(claim.reclaim().map_err(|error| {
                    let path = claim.spool.join(spool::FAILED).join(claim.name());
                    Fault::job(format!("cannot take {} back: {error}", path.display()))
                        .advise("Submit or drop the job file again; that resumes the run.")
                })?)
            }
            origin => origin,
        };
        Ok(self.admit(origin, rerun, true))
    }

    fn pause(&self, job: &JobName) -> Result<Report> {
        let outcome = self.queue().pause(job, spool::new_id());
        self.poke();
        match outcome.and_then(|outcome| outcome.recv().ok()) {
            Some(report) => Ok(report),
            None => match self.known(job)? {
                report if report.state == State::Paused => Ok(report),
                report => Err(not_running(job, &report)),
            },
        }
    }

    fn checkpoint(&self, job: &JobName) -> Result<Report> {
        let running = || {
            self.queue()
                .first_of(job)
                .and_then(|ticket| Some((ticket.id.clone(), ticket.control.clone()?)))
        };
        let Some((id, control)) = running() else {
            return Err(not_running(job, &self.known(job)?));
        };
        let taken = control.request_checkpoint();
        let note = loop {
            let live = control.live().clone();
            if taken() {
                break "checkpoint taken";
            } else if live.waiting.is_some() {
                break "no checkpoint taken: the job is waiting";
            } else if !live.takes_checkpoints || running().is_none_or(|(now, _)| now != id) {
                break "no checkpoint taken: the job has nothing to checkpoint at this point";
            }
            std::thread::sleep(POLL / 5);
        };
        let mut report = self.known(job)?;
        report.notes.push(note.to_owned());
        Ok(report)
    }

    fn release(&self, job: &JobName, in_apply: bool, force: bool) -> Result<Report> {
        let state = self.known(job)?.state;
        if matches!(state, State::Running | State::Queued) && self.queue().first_of(job).is_some() {
            return Err(Fault::job(format!("job {job} is {state} in the service"))
                .advise(format!("Stop it first, with `longshore pause {}`.", job.shell_word())));
        }
        let subject =
            Subject::Journalled(job.clone(), database_of(job, &self.state, &self.config()));
        let mut report = engine::release(
            &self.state,
            &Release { subject, in_apply, force },
            &Control::default(),
        )?;
        let mut queue = self.queue();
        if queue.first_of(job).is_some() {
            report.notes.push("another submission of this job was waiting, and goes next".into());
        }
        queue.note_run(job, false);
        queue.unblock(job);
        self.poke();
        Ok(report)
    }
}

fn outcome(admission: Admission, wait: bool) -> Report {
    match admission {
        Ok(Admitted { report, outcome }) if wait => outcome.recv().unwrap_or(report),
        Ok(Admitted { report, .. }) => report,
        Err(refusal) => *refusal,
    }
}

fn not_running(job: &JobName, report: &Report) -> Fault {
    match report.state {
        State::Running => foreign(job),
        state => Fault::job(format!("job {job} is {state}, not running"))
            .advise("`longshore status` lists the jobs."),
    }
}

fn foreign(job: &JobName) -> Fault {
    Fault::job(format!("job {job} belongs to a `longshore run`, not to the service"))
        .advise("Ctrl-C or SIGTERM makes that process checkpoint and stop.")
}

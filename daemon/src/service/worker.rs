//! Getting a submission into the queue, through the engine, and out with its result.

use super::jobs::Origin;
use super::log::{Level, log};
use super::protocol::Rerun;
use super::queue::Ticket;
use super::spool::{self, Claimed};
use super::{Service, board};
use crate::control::Control;
use crate::engine::{self, Claim, Request, Site, Unattended};
use crate::fault::Fault;
use crate::host::Modules;
use crate::job::JobName;
use crate::state::{Phase, Report, RunId, State, Stop};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Instant;

/// A submission that is in the queue.
pub struct Admitted {
    pub report: Report,
    pub outcome: Receiver<Report>,
}

/// One try at a ticket.
struct Turn {
    id: RunId,
    job: JobName,
    origin: Origin,
    rerun: Rerun,
    control: Control,
    tried: bool,
}

impl Service {
    /// Queues a submission. A claim that is no job is filed as failed, with the report returned.
    pub fn admit(
        &self,
        origin: Origin,
        rerun: Rerun,
        resumes: bool,
    ) -> Result<Admitted, Box<Report>> {
        let id = match &origin {
            Origin::Claim(claim) => claim.id.clone(),
            Origin::File(_) => spool::new_id(),
        };
        let plan = origin
            .plan(&self.state, &self.config())
            .map_err(|fault| self.refuse(&origin, &fault))?;
        // A damaged journal is the engine's to report.
        let journal = self.state.state(plan.name()).unwrap_or_default();
        let continues = resumes || origin.path().as_os_str() == journal.job_file.as_str();
        let mut ticket = Ticket::new(id.clone(), origin, &plan);
        ticket.rerun = rerun;
        let outcome = ticket.outcome();
        self.queue().admit(ticket, journal.open_run().is_some(), continues);
        self.poke();
        let report = Report::queued(plan.name(), format!("submission {id}"));
        Ok(Admitted { report: Report { submission: Some(id), ..report }, outcome })
    }

    fn refuse(&self, origin: &Origin, fault: &Fault) -> Box<Report> {
        let Origin::Claim(claim) = origin else {
            log(Level::Warning, format!("a run begun in the foreground is left as it is: {fault}"));
            return Report::refusal("", fault).into();
        };
        let job = origin.stated_name(&self.state, &self.config()).or(claim.stem().parse().ok());
        // The journal of a job that has another submission under way is that one's.
        if let Some(job) = job.as_ref().filter(|job| self.queue().first_of(job).is_none()) {
            _ = engine::refuse(&self.state, job, &claim.path(), fault);
        }
        let name = job.as_ref().map_or(claim.stem(), JobName::as_str);
        let report = Report { submission: Some(claim.id.clone()), ..Report::refusal(name, fault) };
        if self.file(claim, &report) {
            log_outcome(&report);
        }
        report.into()
    }

    /// False if the claim is still pending.
    fn file(&self, claim: &Claimed, report: &Report) -> bool {
        if let Err(error) = claim.file_away(report) {
            self.complaints.make(format!("cannot file {} away: {error}", claim.path().display()));
        }
        !claim.is_pending()
    }

    /// Starts every job whose turn it is.
    pub fn dispatch(self: &Arc<Self>) {
        let max_jobs = self.config().max_jobs;
        let mut queue = self.queue();
        for id in queue.start(max_jobs, Instant::now()) {
            let ticket = queue.ticket(&id).expect("just started");
            let turn = Turn {
                id,
                job: ticket.job.clone(),
                origin: ticket.origin.clone(),
                rerun: ticket.rerun,
                control: ticket.control.clone().expect("just started"),
                tried: ticket.tries > 0,
            };
            let service = self.clone();
            let thread = std::thread::Builder::new().name("job".into()).stack_size(8 << 20);
            if let Err(error) = thread.spawn(move || service.work(&turn)) {
                ticket.defer(format!("no thread to run it on: {error}"));
            }
        }
    }

    fn work(&self, turn: &Turn) {
        if !turn.tried {
            log(
                Level::Info,
                format!("{}: started from {}", turn.job, turn.origin.path().display()),
            );
        }
        let mut report = catch_unwind(AssertUnwindSafe(|| self.run(turn))).unwrap_or_else(|_| {
            let fault = Fault::job("Longshore met an internal error");
            Report::refusal(turn.job.as_str(), &fault.advise("The service's log has the details."))
        });
        report.submission = Some(turn.id.clone());
        board::advise(&mut report);
        let setback = match (&turn.origin, report.state) {
            (_, State::Queued) => Some(report.notes.first().cloned().unwrap_or_default()),
            (Origin::Claim(claim), state)
                if state != State::Interrupted && !self.file(claim, &report) =>
            {
                Some("its result cannot be written".to_owned())
            }
            _ => None,
        };
        let open = self.state.state(&turn.job).is_ok_and(|state| state.open_run().is_some());
        let mut queue = self.queue();
        queue.note_run(&turn.job, open);
        match (setback, queue.ticket(&turn.id)) {
            (Some(setback), Some(ticket)) => {
                if ticket.setback.as_ref() != Some(&setback) {
                    log(Level::Warning, format!("{}: queued: {setback}", turn.job));
                }
                ticket.rerun.from_start &= turn.control.live().phase == Phase::Setup;
                ticket.defer(setback);
            }
            _ => {
                log_outcome(&report);
                queue.end(&turn.id, &report);
            }
        }
        self.poke();
    }

    fn run(&self, turn: &Turn) -> Report {
        let config = self.config();
        let plan = match turn.origin.plan(&self.state, &config) {
            Ok(plan) => plan,
            Err(fault) => {
                _ = engine::refuse(&self.state, &turn.job, &turn.origin.path(), &fault);
                return Report::refusal(turn.job.as_str(), &fault);
            }
        };
        let claim = match &turn.origin {
            Origin::Claim(claim) => Some(Claim { id: claim.id.clone(), file: claim.path() }),
            Origin::File(_) => None,
        };
        let Rerun { again, from_start } = turn.rerun;
        let service = Some(Unattended { claim, tried: turn.tried });
        let site =
            Site { state: self.state.clone(), modules: Modules::new(config.plugin_dirs.clone()) };
        engine::run_job(
            &site,
            &plan,
            Request { again, from_start, wait: false, service },
            &turn.control,
        )
    }
}

fn log_outcome(report: &Report) {
    report.earlier.as_deref().into_iter().for_each(log_outcome);
    let level = match report.exit_status() {
        0 => Level::Info,
        _ if report.state == State::Interrupted => Level::Info,
        _ if report.error.as_deref() == Some(Stop::REQUESTED) => Level::Info,
        4 => Level::Warning,
        _ => Level::Error,
    };
    let run = report.run.iter().filter(|_| !report.already_loaded);
    let run = run.map(|run| format!("run {run}: {}", report.counts));
    let details =
        run.chain(report.notes.iter().chain(&report.error).chain(&report.advice).cloned());
    let line = details.fold(format!("{}: {}", report.job, report.standing()), |line, detail| {
        line + "; " + &detail
    });
    log(level, line);
}

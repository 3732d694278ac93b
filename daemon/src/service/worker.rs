//! The threads that run queued submissions through the engine.

use super::log::{Level, log};
use super::origin::Origin;
use super::reports;
use super::shared::Service;
use longshore_engine as engine;
use longshore_engine::{Claim, Request, Unattended};
use longshore_job::Flags;
use longshore_model::control::Control;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::JobName;
use longshore_model::state::{Phase, Report, RunId, State};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

/// One try at a ticket.
struct Turn {
    id: RunId,
    job: JobName,
    origin: Origin,
    flags: Flags,
    control: Control,
    tried: bool,
}

impl Service {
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
                flags: ticket.flags,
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
        reports::advise(&mut report);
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
                    let why = self.loggable(turn.job.as_str(), &setback);
                    log(Level::Warning, format!("{}: queued: {why}", turn.job));
                }
                if turn.control.live().phase != Phase::Setup {
                    ticket.flags = ticket.flags.after_start();
                }
                ticket.defer(setback);
            }
            _ => {
                self.log_outcome(&report);
                queue.end(&turn.id, &report);
            }
        }
        self.poke();
    }

    fn run(&self, turn: &Turn) -> Report {
        self.try_run(turn).unwrap_or_else(|fault| {
            _ = engine::refuse(&self.state, &turn.job, &turn.origin.path(), &fault);
            Report::refusal(turn.job.as_str(), &fault)
        })
    }

    /// Fails if the job can no longer be read.
    fn try_run(&self, turn: &Turn) -> Result<Report> {
        let (config, sidecar) = (self.config(), turn.origin.sidecar(&self.state)?);
        let mut job = turn.origin.job(&sidecar, &self.state, &config)?;
        let only_joins = matches!(&turn.origin, Origin::File(path) if config.join.contains(path));
        job.obey(Flags { join: turn.flags.join || only_joins, ..turn.flags });
        if turn.job.bare() == job.name {
            job.use_journal(&turn.job);
        }
        let files = sidecar.files.unwrap_or_default();
        let claim = match &turn.origin {
            Origin::Claim(claim) => Some(Claim { id: claim.id.clone(), file: claim.path(), files }),
            Origin::File(_) => None,
        };
        let request = Request {
            wait: false,
            only_joins,
            service: Some(Unattended { claim, tried: turn.tried }),
        };
        Ok(engine::run_job(&self.site(&config), &job, request, &turn.control))
    }
}

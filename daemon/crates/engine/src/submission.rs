//! One process's work on one job: as many attempts as it takes, and the outcome.

use super::attempt::{Attempt, advised};
use super::deliveries::Inventory;
use super::holding::{LEFT_OVER, hold, is_left_over, was_cut_off};
use super::journal::{Recorder, running};
use super::reader::{Opened, Reader};
use super::request::{Request, Unattended};
use super::setup::{self, Next, Work};
use super::target_watch::TargetWatch;
use super::world::World;
use super::{
    Site, acknowledgement, acquisition, application, cleanup, first_step, session, steps, stream,
};
use longshore_database::ledger::{Ledgers, RunRow, StepMark, fenced};
use longshore_database::{Connector, Database, IfMissing};
use longshore_job::{Flags, Job, Operator, Plan};
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Fault, Response, Result};
use longshore_model::state::{Counts, Event, Reject, Report, RunId, Standing, State, Stop};
use longshore_model::text::counted;
use std::rc::Rc;
use std::time::Duration;

/// The waits between attempts that get nowhere, in milliseconds.
const BACK_OFF: [u64; 8] = [250, 500, 1000, 2000, 4000, 8000, 8000, 8000];
/// With no run open there is no work to save, and a wrong address is the likelier cause.
const TRIES_IN_SETUP: usize = 3;
const QUEUE_POLL: Duration = Duration::from_millis(500);
/// The service pauses a run after this many attempts in a row have died with no progress.
const MOST_DEATHS: u32 = 3;
const MOST_NOTES: usize = 50;

/// What lasts from one attempt to the next.
pub(super) struct Submission<'a> {
    world: &'a dyn World,
    pub site: &'a Site,
    pub whole: &'a Job,
    /// That of the step under way, which `step` places among the others.
    pub plan: &'a Plan,
    pub step: Option<StepMark>,
    pub request: Request,
    /// The job's, less those that have had their effect.
    pub flags: Flags,
    /// The open run is to read its source from the start, though no flag says so.
    pub starts_over: bool,
    /// Taken for the next setup.
    pub inventory: Option<Rc<Inventory>>,
    /// What the earlier loads of the skipped files left, if nothing is new.
    pub earlier_rejects: u64,
    pub control: &'a Control,
    pub journal: Recorder,
    pub connector: Connector,
    /// The run that this process has claimed. Finding it in other hands is final.
    pub claimed: Option<RunId>,
    /// The older run that this submission finished without reading the source.
    pub earlier: Option<Report>,
    /// A source that setup had to wait for.
    pub awaited: Option<(Reader, Opened)>,
    /// This process has read from the source for the current run.
    pub has_read: bool,
    /// Includes records whose transaction was lost.
    pub retrieved: u64,
    /// Rejects that no commit covers yet.
    pub uncommitted: Vec<Reject>,
    /// A checkpoint that the log table has and the journal has not.
    pub unjournalled: Option<Event>,
    /// Attempts in a row that committed no work.
    pub failures: usize,
    /// The process before this one did not end in good order.
    pub follows_cut: bool,
    /// An attempt has lost to other writers, so the next ones lock them out of the targets.
    pub excludes_writers: bool,
    notes: Vec<String>,
}

/// Runs a job whose journal is open, or resumes it, until it ends or has to stop.
pub(super) fn submit(
    world: &dyn World,
    site: &Site,
    whole: &Job,
    request: Request,
    control: &Control,
    journal: Recorder,
) -> Report {
    let plan = &whole.plans[0];
    if request.service.is_none() {
        control.post_to(site.state.notice(&plan.journal));
    }
    let mut submission = Submission {
        world,
        site,
        whole,
        plan,
        step: None,
        request,
        flags: whole.flags,
        starts_over: false,
        inventory: None,
        earlier_rejects: 0,
        control,
        follows_cut: was_cut_off(journal.state()),
        journal,
        connector: Connector::new(plan.database.clone(), control.clone()),
        claimed: None,
        earlier: None,
        awaited: None,
        has_read: false,
        retrieved: 0,
        uncommitted: Vec::new(),
        unjournalled: None,
        failures: 0,
        excludes_writers: false,
        notes: whole.warnings.iter().take(MOST_NOTES / 2).cloned().collect(),
    };
    let result = match submission.enter() {
        Ok(true) => submission.persist(),
        entered => entered.map(drop),
    };
    submission.conclude(result)
}

impl Submission<'_> {
    pub fn note(&mut self, note: String) {
        let note = self.plan.text.conceal(&note);
        if self.notes.len() < MOST_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Whether the `open` run is to be started over. The service passes a claim's flags at every try.
    pub fn is_from_start(&self, open: Option<&RunRow>) -> bool {
        let started_by = open.and_then(|run| run.detail.started_by.as_ref());
        let is_done = self.request.claim().is_some_and(|claim| started_by == Some(&claim.id));
        self.starts_over || (self.flags.from_start && self.earlier.is_none() && !is_done)
    }

    /// Journals the submission. False if it is a claim that has had its outcome already.
    fn enter(&mut self) -> Result<bool> {
        let plan = self.plan;
        let job_file = match self.request.claim() {
            Some(claim) => claim.file.clone(),
            None => plan.job_file(),
        };
        let job_file = job_file.to_string_lossy().into_owned();
        let state = self.journal.state();
        if let Some(Unattended { claim, tried }) = &self.request.service {
            match state.standing {
                // With no claim, the service only carries on what the journal names.
                _ if state.job_file != job_file && claim.is_none() => return Ok(false),
                _ if state.job_file != job_file => {}
                Standing::Queued(_) if *tried => return Ok(true),
                Standing::Active if state.fruitless >= MOST_DEATHS => {
                    let why = format!("its last {MOST_DEATHS} attempts died with no progress");
                    let advice = "Find the cause in the service's log, then run the job again.";
                    return Err(Fault::new(Cause::PauseRequested, why).advise(advice));
                }
                Standing::Queued(_) | Standing::Active | Standing::Interrupted(_) => {}
                Standing::Paused(_) | Standing::Refused(_) if claim.is_none() => {}
                // The source may not have heard yet that its records are applied.
                Standing::Finished if claim.is_some() => {
                    self.earlier = Some(self.journal.report());
                    return Ok(true);
                }
                _ => return Ok(false),
            }
        }
        self.journal.append(Event::Submitted { job_file }).map(|()| true)
    }

    fn persist(&mut self) -> Result<()> {
        let mut queued = false;
        loop {
            let Err(fault) = self.attempt() else { return Ok(()) };
            let fault = self.plan.text.conceal_in(fault);
            let open = self.journal.state().open_run().is_some();
            self.excludes_writers |= fault.cause == Cause::Busy && self.claimed.is_some();
            let waits = match self.request.service {
                Some(_) if self.claimed.is_none() => &[],
                _ if open => &BACK_OFF[..],
                _ => &BACK_OFF[..TRIES_IN_SETUP],
            };
            let wait = match (fault.cause, waits.get(self.failures)) {
                (Cause::RolledBack, _) => continue,
                (Cause::Locked | Cause::Busy, _) if self.request.wait => {
                    if !std::mem::replace(&mut queued, true) {
                        self.journal.append(Event::Queued { reason: fault.message.clone() })?;
                    }
                    QUEUE_POLL
                }
                (_, Some(wait)) if fault.response() == Response::Retry => {
                    self.failures += 1;
                    self.journal.append(Event::Retrying { error: fault.message.clone() })?;
                    self.control.hold_up(fault.message.clone());
                    Duration::from_millis(*wait)
                }
                _ if self.request.defers(&fault) => return self.defer(fault.message),
                _ => return Err(fault),
            };
            self.control.live().waiting = Some(fault.message);
            let slept = self.world.sleep(self.control, wait);
            self.control.go_on();
            slept?;
        }
    }

    /// Says what the job is waiting for. The service shows that by itself.
    pub fn wait_for(&mut self, reason: String) -> Result<()> {
        let mut live = self.control.live();
        (live.waiting, live.is_held_up) = (Some(reason.clone()), true);
        drop(live);
        // After an earlier run, nothing may follow that would end the journal's wait.
        if self.request.service.is_some() || self.earlier.is_some() {
            Ok(())
        } else {
            self.defer(reason)
        }
    }

    fn defer(&mut self, reason: String) -> Result<()> {
        if self.journal.state().standing == Standing::Queued(reason.clone()) {
            return Ok(());
        }
        self.journal.append(Event::Queued { reason })
    }

    fn attempt(&mut self) -> Result<()> {
        self.control.proceed()?;
        self.uncommitted.clear();
        if self.step.is_some() {
            if self.journal.state().standing == Standing::Finished {
                return Ok(());
            }
            self.earlier = None;
        }
        let mut db = self.connect()?;
        session::assume(&mut *db, self.whole, &self.whole.plans)?;
        if self.plan.step.is_none() {
            return self.load(&mut *db);
        }
        for _ in &self.whole.plans {
            // The claim has had its outcome, and no step of it is owed again.
            let is_spent = self.earlier.is_some() && self.step.is_none();
            let is_new = steps::select(self, &mut *db)?;
            let (name, is_last) =
                self.step.as_ref().map(|it| (it.name.clone(), it.is_last)).unwrap_or_default();
            if (is_spent && !is_last)
                || (is_new && !is_spent && !first_step::is_due(self, &mut *db)?)
            {
                break;
            }
            match self.plan.statements() {
                Some(_) => session::rewind(&mut *db, self.whole, self.plan)?,
                None => {
                    session::assume(&mut *db, self.whole, &self.whole.plans[..=self.plan.index()])?
                }
            }
            self.load(&mut *db).map_err(|fault| steps::within(fault, &name))?;
            (self.claimed, self.earlier, self.has_read, self.retrieved) = (None, None, false, 0);
            self.flags.from_start = false;
            if is_last {
                break;
            }
            self.control.proceed()?;
        }
        Ok(())
    }

    /// Takes the plan's run to its end.
    fn load(&mut self, db: &mut dyn Database) -> Result<()> {
        self.plan.source.describe(&self.site.modules, self.control)?;
        self.inventory = None;
        loop {
            match setup::setup(self, &mut *db)? {
                Next::NothingNew => return Ok(()),
                Next::Again => continue,
                Next::Finished => {}
                Next::Run(run, progress, work) => {
                    let mut attempt = Attempt::new(self, &mut *db, *run, *progress);
                    phases(&mut attempt, work)
                        .map_err(|fault| advised(fault, &attempt.run, &attempt.progress))?;
                }
            }
            if self.has_read {
                return Ok(());
            }
            // The files may have changed since that run read them.
            self.earlier = Some(self.journal.report());
            (self.claimed, self.retrieved, self.inventory) = (None, 0, None);
        }
    }

    fn connect(&mut self) -> Result<Box<dyn Database>> {
        let plan = self.plan;
        let if_missing = match self.journal.state().open_run() {
            Some(run) if !plan.database.is(&run.database) => IfMissing::Pretend,
            _ if steps::may_create(self.whole) => IfMissing::Create,
            _ => IfMissing::Fail,
        };
        let mut db = self.world.connection(self.connector.connect(if_missing)?);
        while !hold(&mut *db, &plan.name, self.control)? {
            let (state, cut_off) = (self.journal.state(), self.follows_cut || self.failures > 0);
            // The service has its own way to wait, which frees the worker.
            if self.request.service.is_some()
                || !is_left_over(&mut *db, &plan.database, &plan.name, state, cut_off)?
            {
                return Err(self.shut_out(&mut *db)?);
            }
            self.defer(LEFT_OVER.into())?;
            self.control.live().waiting = Some(LEFT_OVER.into());
        }
        Ok(db)
    }

    /// Why another session has the job.
    fn shut_out(&self, db: &mut dyn Database) -> Result<Fault> {
        let Some(id) = &self.claimed else { return Ok(running(&self.plan.name)) };
        Ok(match Ledgers::find(db)?.run(db, id)? {
            Some(run) if run.holder == self.connector.holder => {
                Fault::new(Cause::Connection, "the server still has the last connection")
            }
            _ => fenced(id),
        })
    }

    fn conclude(mut self, result: Result<()>) -> Report {
        let stopped = result.err().map(|fault| (self.stop(&fault), fault));
        let mut report = self.journal.report();
        if let Some((state, fault)) = stopped {
            report.stop(state, &fault.message, fault.advice());
            if let Some(done) =
                self.step.as_ref().map(|step| step.done.len()).filter(|done| *done > 0)
            {
                report.notes.push(format!(
                    "{} had finished, and will not run again",
                    counted(done as u64, "step")
                ));
            }
            if self.plan.continues() {
                report.notes.push(format!(
                    "what the writer has sent is kept and will be loaded, also with --from-start; \
                     to send it all again, first use `longshore release {}`",
                    self.plan.name.shell_word()
                ));
            }
        } else if report.already_loaded {
            (report.counts, report.resumed_from) = (Counts::default(), 0);
            report.earlier_rejects = self.earlier_rejects;
        }
        report.earlier = self
            .earlier
            .filter(|earlier| earlier.run != report.run && self.step.is_none())
            .map(Box::new);
        report.notes.append(&mut self.notes);
        report
    }

    /// Journals why the submission ends. If the journal fails too, the first fault is the one to
    /// show, and the run counts as interrupted.
    fn stop(&mut self, fault: &Fault) -> State {
        let about_records = matches!(fault.cause, Cause::ErrorLimit | Cause::Format | Cause::Job);
        let rejects =
            if about_records { std::mem::take(&mut self.uncommitted) } else { Vec::new() };
        let stop = stop_of(fault, rejects);
        let state = stopped_state(fault, self.journal.state().open_run().is_some());
        let event = match state {
            State::Interrupted => Event::Interrupted(stop),
            State::Paused => Event::Paused(stop),
            _ => Event::Refused(stop),
        };
        let mut events = self.unjournalled.take().into_iter().chain([event]);
        _ = events.try_for_each(|event| self.journal.append(event));
        state
    }
}

fn phases(attempt: &mut Attempt, mut work: Work) -> Result<()> {
    if let Work::Read(layout, _) | Work::Apply(layout) = &work {
        attempt.watch = Some(TargetWatch::new(layout));
    }
    if let Work::Read(layout, reader) = &mut work {
        match attempt.plan.operator {
            Operator::Stream => stream::stream(attempt, layout, reader)?,
            Operator::Load | Operator::Update => acquisition::acquire(attempt, layout, reader)?,
        }
    }
    if let Work::Read(layout, _) | Work::Apply(layout) = &work {
        application::apply(attempt, layout)?;
    }
    if let Work::Read(_, reader) = &work {
        let refused = attempt.run.detail.refused.keys().filter(|_| reader.is_listed);
        refused.for_each(|name| reader.leave(name));
        reader.finish(&attempt.progress.cursor, attempt.job.control)?;
    } else {
        acknowledgement::repeat(attempt)?;
    }
    cleanup::clean_up(attempt)
}

pub(super) fn stop_of(fault: &Fault, rejects: Vec<Reject>) -> Stop {
    Stop { error: fault.message.clone(), advice: fault.advice().to_owned(), rejects }
}

pub(super) fn stopped_state(fault: &Fault, run_is_open: bool) -> State {
    match fault.response() {
        Response::Interrupt => State::Interrupted,
        Response::Pause | Response::Retry if run_is_open => State::Paused,
        _ if fault.cause == Cause::PauseRequested => State::Paused,
        _ => State::Refused,
    }
}

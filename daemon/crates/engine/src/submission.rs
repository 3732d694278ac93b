//! One process's work on one job, and what it remembers from one attempt to the next.

use crate::berth::Berth;
use crate::local::job_lock::was_cut_off;
use crate::local::recorder::Recorder;
use crate::queued_files;
use crate::reading::messages::Opened;
use crate::reading::reader::Reader;
use crate::request::Request;
use crate::site::Site;
use crate::world::World;
use longshore_database::ledger::{RunRow, StepMark, shares};
use longshore_database::{Connector, Database};
use longshore_job::{Flags, Job};
use longshore_model::control::Control;
use longshore_model::fault::Result;
use longshore_model::lane::LaneId;
use longshore_model::route::Routing;
use longshore_model::state::{Event, Reject, Report, RunId, Standing};
use std::collections::BTreeMap;

const MOST_NOTES: usize = 50;

pub struct Submission<'a> {
    pub context: Context<'a>,
    pub journal: Recorder,
    pub notes: Notes,
    /// The job's, less those that have had their effect.
    pub flags: Flags,
    /// Places the step under way among the others. `None` for a job that is one load.
    pub step: Option<StepMark>,
    pub run: RunSoFar,
    pub setbacks: Setbacks,
    pub joining: Joining,
    /// The values that functions in the job's SQL have given to settings, by their digests. The run's
    /// row has only the digest of one that may be a secret.
    pub setting_values: BTreeMap<String, String>,
}

/// What stays the same for as long as a submission lasts.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub world: &'a dyn World,
    pub site: &'a Site,
    pub job: &'a Job,
    pub request: &'a Request,
    pub control: &'a Control,
    pub connector: &'a Connector,
}

/// What the report is to say beside what the journal has.
#[derive(Default)]
pub struct Notes {
    pub lines: Vec<String>,
    /// What the earlier loads of the skipped files left, if nothing is new.
    pub earlier_rejects: u64,
    /// The latest route of each load, by its place among the job's steps.
    pub routes: BTreeMap<usize, Routing>,
    pub dry_run: Option<longshore_model::state::DryRun>,
    pub copy: Option<longshore_model::state::CopyReport>,
    /// By their places among the job's steps.
    pub exports: BTreeMap<usize, longshore_model::state::Export>,
}

/// What this process has done towards the current run. Each step of a job starts with none of it.
#[derive(Default)]
pub struct RunSoFar {
    /// The run that this process has claimed. Finding it in other hands is final.
    pub claimed: Option<RunId>,
    /// The older run that this submission finished without reading the source.
    pub earlier: Option<Report>,
    /// The open run is to read its source from the start, though no flag says so.
    pub starts_over: bool,
    /// A source that setup had to wait for.
    pub awaited: Option<(Reader, Opened)>,
    pub has_read: bool,
    /// Notes that hold once the setup under way has committed.
    pub added_columns: Vec<String>,
    /// How many records each lane has read, with those whose transaction was lost.
    pub retrieved: BTreeMap<LaneId, u64>,
}

/// This process as one of several loaders.
#[derive(Default)]
pub struct Joining {
    /// It was told to join, has been joined, or has found a run that is shared.
    pub is_loader: bool,
    /// A loader has one for as long as each attempt lasts.
    pub berth: Option<Berth>,
    /// The latest run that it has been a part of.
    pub run: Option<RunId>,
    /// The run and the deal whose rules and files it has been found to share.
    pub admitted: Option<(RunId, Option<u64>)>,
    /// The latest attempt at the run whose pause was there before this process was.
    pub earlier_pause: Option<u64>,
}

/// What attempts that failed leave for the next, or for the report.
#[derive(Default)]
pub struct Setbacks {
    /// Attempts in a row that committed no work.
    pub failures: usize,
    /// The process before this one did not end in good order.
    pub follows_cut: bool,
    /// An attempt has lost to other writers, so the next ones lock them out of the targets.
    pub excludes_writers: bool,
    /// The direct route has been rolled back. A dry run has no row to remember that by.
    pub avoids_direct: bool,
    /// Rejects that no commit covers.
    pub rejects: Vec<Reject>,
    /// A checkpoint that the log table has and the journal has not.
    pub unjournalled: Option<Event>,
}

impl<'a> Submission<'a> {
    pub fn new(context: Context<'a>, journal: Recorder) -> Self {
        let warnings = context.job.warnings.iter().take(MOST_NOTES / 2);
        Self {
            context,
            notes: Notes { lines: warnings.cloned().collect(), ..Notes::default() },
            flags: Flags {
                from_start: context.job.flags.from_start || context.job.flags.restart_step,
                ..context.job.flags
            },
            step: None,
            setting_values: BTreeMap::new(),
            run: RunSoFar::default(),
            joining: Joining { is_loader: context.job.flags.join, ..Joining::default() },
            setbacks: Setbacks { follows_cut: was_cut_off(journal.state()), ..Setbacks::default() },
            journal,
        }
    }

    /// Makes this process a loader, unless it has its berth already.
    pub fn take_berth(&mut self, db: &mut dyn Database) -> Result<()> {
        let Context { world, job, connector, .. } = self.context;
        self.joining.is_loader = true;
        if self.joining.berth.is_none() {
            self.joining.berth = Some(Berth::take(world, job, &connector.holder, db)?);
        }
        Ok(())
    }

    pub fn berth(&self) -> &Berth {
        self.joining.berth.as_ref().expect("a loader takes its berth before it works")
    }

    /// Journals who shares the run, if that is news.
    pub fn note_loaders(&mut self, db: &mut dyn Database, run: &RunRow) -> Result<()> {
        let loaders = shares::of(db, run)?;
        if loaders.is_empty() || loaders == self.journal.state().loaders {
            return Ok(());
        }
        self.journal.append(Event::Loaders { loaders })
    }

    /// The place of the step under way among the job's steps.
    pub fn step_index(&self) -> usize {
        self.step.as_ref().map_or(0, |step| step.done.len())
    }

    pub fn note(&mut self, note: String) {
        let (note, lines) = (self.context.job.text.conceal(&note), &mut self.notes.lines);
        if lines.len() < MOST_NOTES && !lines.contains(&note) {
            lines.push(note);
        }
    }

    /// Whether the `open` run is to be started over. The service passes a claim's flags at every try.
    pub fn is_from_start(&self, open: Option<&RunRow>) -> bool {
        let started_by = open.and_then(|run| run.detail.started_by.as_ref());
        let is_done = self.context.request.claim().is_some_and(|it| started_by == Some(&it.id));
        self.run.starts_over || (self.flags.from_start && self.run.earlier.is_none() && !is_done)
    }

    /// Says what the job is waiting for. The service shows that by itself.
    pub fn wait_for(&mut self, reason: String) -> Result<()> {
        let mut live = self.context.control.live();
        (live.waiting, live.is_held_up) = (Some(reason.clone()), true);
        drop(live);
        // After an earlier run, nothing may follow that would end the journal's wait.
        if self.context.request.service.is_some() || self.run.earlier.is_some() {
            Ok(())
        } else {
            self.defer(reason)
        }
    }

    /// Journals that the job waits, unless the journal says so already.
    pub fn defer(&mut self, reason: String) -> Result<()> {
        if self.journal.state().standing == Standing::Queued(reason.clone()) {
            return Ok(());
        }
        self.journal.append(Event::Queued { reason })
    }

    /// Journals the submission anew, after it has ended a run.
    pub fn resubmit(&mut self) -> Result<()> {
        let job_file = self.journal.state().job_file.clone();
        self.journal.append(Event::Submitted { job_file })
    }

    /// The event that says that the database holds `run`.
    pub fn began(&self, run: &RunRow) -> Event {
        let (database, targets) = (self.context.job.database.public(), run.target_names());
        Event::Began { run: run.id.clone(), database, targets }
    }

    /// The id of the load under way, if it commits together with other steps.
    pub fn member(&self) -> Option<RunId> {
        self.step.as_ref().filter(|step| step.is_member).map(|step| step.run_id(None))
    }

    /// Refuses a claim of the service's if a file that the steps to come were queued for is lost.
    pub fn check_queued_files(&self, db: &mut dyn Database) -> Result<()> {
        let Context { site, job, request, control, .. } = self.context;
        let files = request.claim().into_iter().flat_map(|claim| &claim.files);
        let owed: Vec<_> = files.filter(|file| file.step >= self.step_index()).cloned().collect();
        queued_files::check(site, job, &owed, db, control)
    }
}

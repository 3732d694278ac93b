//! One schedule: processes that meet mishaps, until one is left in peace.

use crate::case::{Case, Source};
use crate::disk::{CUTS, Fault as DiskFault, Model};
use crate::input::Input;
use crate::process::{self, Host, Mishap, Moment, Process};
use crate::promises;
use crate::tables::{Standing, Tables};
use crate::trace::Trace;
use fastrand::Rng;
use longshore_engine::{Lockstep, Request, Site, StateDir, run_in};
use longshore_host::Modules;
use longshore_job::{Job, JobText, Step, Surroundings};
use longshore_model::route::Route;
use longshore_model::state::{JobState, Report, State};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;

/// What the processes of one schedule share.
pub struct Schedule {
    pub trace: Arc<Trace>,
    pub case: Case,
    input: Arc<Input>,
    pub tables: Tables,
    folder: TempDir,
}

impl Schedule {
    pub fn draw(random: &mut Rng) -> Arc<Self> {
        let case = Case::draw(random);
        // Memory is quicker, where the machine has a folder in it.
        let make_in = |parent| TempDir::with_prefix_in("sim", parent);
        let folder = make_in("/dev/shm".into()).or_else(|_| make_in(std::env::temp_dir())).unwrap();
        let trace = Arc::new(Trace::new(name(&folder)));
        [case.job(case.connections), case.schema()].iter().for_each(|text| trace.line(text));
        case.texts(false).iter().for_each(|text| trace.line(text));
        let tables = Tables::create(&folder.path().join("db"), &case.schema());
        let input = Input::new(&case, folder.path(), job(&case, &folder, 1), random.fork()).into();
        Arc::new(Self { trace, case, input, tables, folder })
    }

    /// Panics if a promise is broken.
    pub fn run_alone(self: &Arc<Self>, random: &mut Rng) {
        let mut disk = Model::default();
        if random.u8(..8) == 0 {
            self.meet_a_foreign_table(&disk, random);
        }
        for _ in 0..random.u8(1..7) {
            let process = self.unlucky(self.home(), disk.restart(), random);
            let report = self.attempt(&process);
            disk = self.aftermath(&process, &report, random);
            if self.tables.standing().is_finished {
                break;
            }
            // A replace starts over instead, and a writer that goes on sends nothing twice.
            let may_change = !self.case.replaces() && self.case.source != Source::ContinuingPipe;
            if may_change && self.tables.is_reading() && random.u8(..6) == 0 {
                self.meet_a_changed_source(&disk, random);
            }
        }
        self.finish(disk, random);
    }

    fn finish(&self, disk: Model, random: &mut Rng) {
        let was_finished = self.tables.standing().is_finished;
        // A pipe is loaded again by a process that does not find its run open.
        if was_finished && self.case.source != Source::Files && journal(&disk).open_run().is_none()
        {
            return promises::all_is_loaded_once(&self.case, &self.tables, None);
        }
        let mut last = self.attempt(&self.process(self.home(), disk.clone(), random));
        if self.asks_for_a_writer(&last) {
            last = self.attempt(&self.process(self.home(), disk.restart(), random));
        }
        assert_eq!(last.state, State::Finished, "1");
        promises::all_is_loaded_once(&self.case, &self.tables, (!was_finished).then_some(&last));
    }

    /// The state directory of the host that the job usually runs on.
    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    fn process(&self, state: PathBuf, disk: Model, random: &mut Rng) -> Arc<Process> {
        // An edit matters most while a run's lanes are apart.
        let is_edited = self.case.connections > 1
            && random.u8(..8) < if self.tables.shares().is_empty() { 1 } else { 5 };
        let connections = if is_edited { random.usize(1..4) } else { self.case.connections };
        Process::new(state, connections, disk, self.trace.clone(), random.fork(), None)
    }

    /// A process with up to three mishaps ahead of it.
    fn unlucky(self: &Arc<Self>, state: PathBuf, disk: Model, random: &mut Rng) -> Arc<Process> {
        let process = self.process(state, disk, random);
        let mut life = process.life();
        for _ in 0..random.u8(1..4) {
            let reach = [3, 6, 14][random.usize(..3)];
            let moment = match (random.u8(..5), random.usize(..reach)) {
                // The calls before the first commit are those of setup and recovery.
                (0, _) => Moment::Call(random.usize(..200)),
                (1, number) => Moment::Commit { number, later: 0 },
                (_, number) => Moment::Commit { number, later: random.usize(1..40) },
            };
            let mishap = match random.u8(..13) {
                0..3 => Mishap::Crash { done: random.bool() },
                3..7 => Mishap::ConnectionLost { done: random.bool() },
                7 => Mishap::Sigterm,
                8 => Mishap::CheckpointRequest,
                9..12 if life.dies_at.is_none() => {
                    let call = random.usize(..60);
                    life.dies_at = (random.u8(..3) > 0).then_some(call);
                    let fault = life.dies_at.map_or(DiskFault::Error(call), DiskFault::Kill);
                    process.disk.arm(Some(fault));
                    continue;
                }
                _ => {
                    let (schedule, mut random) = (self.clone(), random.fork());
                    let at = random.usize(1..10);
                    let other = move |frozen: &Process| schedule.take_over(frozen, &mut random);
                    life.freeze = Some((at, Box::new(other)));
                    continue;
                }
            };
            life.mishaps.push((moment, mishap));
        }
        drop(life);
        process
    }

    /// Runs the job on another host, which has no journal.
    fn take_over(self: &Arc<Self>, frozen: &Process, random: &mut Rng) {
        let knows_the_run = frozen.life().acknowledged.iter().any(|it| it.open_run().is_some());
        let is_sound = match self.case.source {
            Source::Files => true,
            // Otherwise one of the two would begin a new run, and rightly load the pipe again.
            Source::ReplayingPipe => knows_the_run && !self.tables.standing().is_finished,
            // Only the frozen host has the bytes.
            Source::ContinuingPipe => false,
        };
        if is_sound {
            self.trace.event("takeover by another host");
            let other = self.unlucky(frozen.state.join("other"), Model::default(), random);
            self.input.elsewhere(|| _ = self.attempt(&other));
        }
    }

    pub fn run_process(&self, process: &Arc<Process>) -> Report {
        let input = self.input.clone();
        self.trace.line(&format!("a process with {} connections", process.connections));
        let site = Site {
            lockstep: Some(Lockstep { when_idle: Arc::new(move || input.when_idle()) }),
            ..Site::new(StateDir::at(process.state.clone()), Modules::new(Vec::new()))
        };
        let mut job = job(&self.case, &self.folder, process.connections);
        job.flags.join = process.aboard.as_ref().is_some_and(|it| it.joins);
        let report =
            run_in(&Host(process.clone()), &site, &job, Request::default(), &process.control);
        self.input.after_a_process();
        // A freeze that never came holds this schedule, and so its folder.
        process.life().freeze = None;
        self.trace.masked_line(&format!("{report:?}"));
        report
    }

    /// Runs a process, and checks what it leaves.
    fn attempt(&self, process: &Arc<Process>) -> Report {
        let before = self.tables.standing();
        let (report, after) = (self.run_process(process), self.tables.standing());
        self.trace.line(&format!("{after:?}"));
        promises::no_work_is_lost(
            &self.case,
            &before,
            &after,
            (!process.is_dead()).then_some(&report),
        );
        promises::the_targets_hold_a_prefix(&self.case, &self.tables, &after);
        if process.is_dead() && before.attempt > 0 && report.attempt <= before.attempt {
            self.trace.event("crash during recovery");
        }
        if before.kept() > 0 && after.kept() > before.kept() {
            self.count_resumption(&before, process);
        }
        self.check_route(&before, &after, &report);
        report
    }

    /// A run keeps to the route that its job asks for. Only a direct one changes after a failure.
    fn check_route(&self, before: &Standing, after: &Standing, report: &Report) {
        let Some(taken) = report.routes.first().map(|it| it.name) else { return };
        let event = match (self.case.route, taken) {
            (Route::Direct, Route::Direct) if after.is_finished => "finished: direct",
            (Route::Direct, Route::Staged) if after.attempt > 1 => "staged after a direct attempt",
            (Route::Swap, Route::Swap) if after.is_finished && before.kept() > 0 => "resumed: swap",
            (Route::Swap, Route::Swap) if after.is_finished => "finished: swap",
            (Route::Staged, Route::Staged) if after.is_finished => "finished: staged",
            (asked, _) if asked == taken => return,
            (Route::Direct, _) if self.case.may_be_diverted() => "direct given up for a rival",
            (Route::Swap, _) if self.case.may_be_diverted() => "swap given up for a rival",
            (asked, _) => panic!("the job asks for {asked}, but: {report:?}"),
        };
        self.trace.event(event);
    }

    fn count_resumption(&self, before: &Standing, process: &Process) {
        let has_lanes = before.lanes.iter().filter(|read| **read > 0).count() > 1;
        let kinds = [
            (self.case.rules.list.len() > 1, "resumed: several rules"),
            (self.case.rules_of_tables()[1] > 0, "resumed: two tables"),
            (self.case.source == Source::ReplayingPipe, "resumed: a pipe that starts over"),
            (self.case.source == Source::ContinuingPipe, "resumed: a pipe that goes on"),
            (has_lanes, "resumed: several lanes"),
            (
                has_lanes && process.connections != before.lanes.len(),
                "resumed: lanes on another number of connections",
            ),
        ];
        kinds.iter().filter(|(is_so, _)| *is_so).for_each(|(_, kind)| self.trace.event(kind));
    }

    /// The disk as the next process finds it.
    fn aftermath(&self, process: &Process, report: &Report, random: &mut Rng) -> Model {
        let error = report.error.as_deref().unwrap_or_default();
        match () {
            () if process.is_dead() => {}
            () if error.contains("injected fault") => self.trace.event("failed disk call"),
            () if error.contains("taken over") => self.trace.event("fenced off"),
            () if self.asks_for_a_writer(report) => {}
            () => assert!(matches!(report.state, State::Finished | State::Interrupted), "{error}"),
        }
        let continues = self.case.source == Source::ContinuingPipe;
        let disk = match random.u8(..10) {
            0 => {
                self.trace.event("journal lost");
                // The fallback file of a writer that goes on is the only copy of its bytes.
                if !continues {
                    _ = fs::remove_dir_all(self.home());
                }
                return Model::default();
            }
            1..6 => {
                self.trace.event("power cut");
                if continues {
                    self.input.cut_power(self.fallback_size());
                }
                process.disk.power_cut(CUTS[random.usize(..2)])
            }
            _ => process.disk.restart(),
        };
        let found = journal(&disk);
        if let Some(acknowledged) = process.life().acknowledged.take() {
            promises::no_event_is_lost(&acknowledged, found);
        }
        disk
    }

    /// Whether the run has paused over bytes that a power cut may have taken from its FIFO. It must then
    /// name the byte at which the writer is going on.
    fn asks_for_a_writer(&self, report: &Report) -> bool {
        let error = report.error.as_deref().unwrap_or_default();
        let Some((_, rest)) = error.split_once("a writer that goes on after byte ") else {
            return false;
        };
        assert!(rest.starts_with(&format!("{},", self.fallback_size())), "1: {error}");
        self.trace.event("pause for a pipe's lost bytes");
        true
    }

    fn fallback_size(&self) -> usize {
        let file = self.home().join("sources").join(name(&self.folder)).join("fallback");
        file.metadata().map_or(0, |it| it.len() as usize)
    }

    /// Promise 6.
    fn meet_a_changed_source(&self, disk: &Model, random: &mut Rng) {
        let before = self.tables.contents();
        self.input.set(self.case.texts(true));
        let report = self.attempt(&self.process(self.home(), disk.restart(), random));
        assert!(report.error.is_some_and(|it| it.contains("changed")), "6");
        assert_eq!(self.tables.contents(), before, "6");
        self.input.set(self.case.texts(false));
        self.trace.event("changed source refused");
    }

    /// Promise 7.
    fn meet_a_foreign_table(&self, disk: &Model, random: &mut Rng) {
        let name = ["t_ET", "t_UV", "t_RL"][random.usize(..3)];
        let process = self.process(self.home(), disk.restart(), random);
        self.tables.execute(&format!("CREATE TABLE {name} AS SELECT 'mine' AS kind"));
        assert_eq!(self.run_process(&process).state, State::Refused, "7");
        assert_eq!(self.tables.rows(&format!("SELECT * FROM {name}")), ["mine"], "7");
        self.tables.execute(&format!("DROP TABLE {name}"));
        promises::the_targets_hold_a_prefix(&self.case, &self.tables, &self.tables.standing());
        self.trace.event("somebody else's table refused");
    }
}

/// The job is named after its folder, since the host keeps pipes open by job for the whole program.
fn name(folder: &TempDir) -> &str {
    folder.path().file_name().and_then(|name| name.to_str()).unwrap()
}

fn job(case: &Case, folder: &TempDir, connections: usize) -> Job {
    let text = JobText::new(Path::new(&format!("{}.toml", name(folder))), &case.job(connections));
    let mut job = Job::parse(text, folder.path(), &Surroundings::default()).unwrap();
    // No checkpoint may fall due by the clock. A job that said so itself would not go direct.
    if let Step::Load(plan) = &mut job.steps[0] {
        plan.checkpoint_time = Duration::from_secs(9999);
    }
    job
}

fn journal(disk: &Model) -> JobState {
    process::stream(disk).state().expect("a readable journal")
}

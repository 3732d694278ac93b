//! One load's nights: the real runs, each held against the model.

use super::folder::{Files, Folder};
use super::job::{Job, Operator};
use super::model::{Flag, Model, Plan};
use super::scene::Scene;
use super::{one_in, pick};
use fastrand::Rng;
use longshore_tests::Outcome;
use std::collections::BTreeSet;
use std::rc::Rc;

pub struct Story {
    pub scene: Rc<Scene>,
    pub job: Job,
    pub folder: Folder,
    pub model: Model,
    pub random: Rng,
    /// A killed run needs no more of its files. The model counts it as finished already.
    pub has_open_run: bool,
    /// The files that the open run is going to archive, if they stay as they are.
    pub leaving: Files,
    /// The open run is to be thrown away.
    pub from_start: bool,
    pub hour: u64,
    pub last_name: u32,
    pub last_value: u32,
    /// Those by which its runs have finished.
    pub routes: BTreeSet<String>,
}

impl Story {
    pub fn begin(scene: Rc<Scene>, job: Job, random: Rng) -> Self {
        scene.site.db.exec(&job.schema());
        scene.tell(format!("{}\n{}", job.schema(), job.keys()));
        Self {
            scene,
            job,
            folder: Folder::of(&job),
            model: Model::default(),
            random,
            has_open_run: false,
            leaving: Files::new(),
            from_start: false,
            hour: 0,
            last_name: 49,
            last_value: 100,
            routes: BTreeSet::new(),
        }
    }

    pub fn tell(&self, line: String) {
        self.scene.tell(format!("{}{line}", self.job.home));
    }

    /// Runs the job, and gets past each refusal as an operator would.
    pub fn pass_a_night(&mut self) {
        if self.files().is_empty() {
            return self.run_without_files();
        }
        let mut flag = match self.random.u32(..30) {
            0 if !self.has_open_run => Flag::Again,
            1 => Flag::SkipRepeats,
            _ => Flag::None,
        };
        loop {
            let plan = self.plan(flag);
            let needs_an_empty_table = self.job.operator == Operator::Load
                && plan.loads().next().is_some()
                && !self.model.rows().is_empty();
            if needs_an_empty_table {
                self.refused(flag);
                self.empty_the_table();
            } else if !plan.doubts.is_empty() {
                let outcome = self.refused(flag);
                assert_doubts(&outcome, &[plan]);
                flag = pick(&mut self.random, &[Flag::Again, Flag::SkipRepeats]);
            } else if plan.has_twins {
                // A twin has no row of its own until a run has seen it beside the other's.
                self.load(&plan, flag);
                flag = Flag::None;
            } else if !self.has_open_run && !self.from_start && one_in(&mut self.random, 3) {
                return self.load_with_kills(&plan, flag);
            } else {
                return self.load(&plan, flag);
            }
            // The last of them may have been archived meanwhile.
            if self.folder.matched_by(&self.job).is_empty() {
                return;
            }
        }
    }

    pub fn finish_the_open_run(&mut self) {
        if self.has_open_run {
            self.tell("one more night".to_owned());
            self.pass_a_night();
        }
    }

    /// All of the newest file must load, and no other record.
    pub fn load_without_refusal(&mut self) {
        let plan = self.plan(Flag::None);
        assert_eq!(plan.records(), self.folder.files.values().next_back().unwrap().records);
        self.load(&plan, Flag::None);
    }

    pub fn plan(&self, flag: Flag) -> Plan {
        self.model.plan(&self.job, &self.files(), flag)
    }

    /// Those that a new run would find.
    pub fn files(&self) -> Files {
        let mut files = self.folder.matched_by(&self.job);
        if self.has_open_run {
            files.retain(|path, file| {
                self.leaving.get(path).is_none_or(|it| it.records != file.records)
            });
        }
        files
    }

    /// The next night's run finishes this one first.
    pub fn leave_open(&mut self, plan: &Plan) {
        self.model = self.model.after(&self.job, plan);
        self.has_open_run = true;
        self.leaving = if self.job.archives { plan.files() } else { Files::new() };
    }

    fn run_without_files(&mut self) {
        let outcome = self.run(Flag::None, None);
        let has_finished_one = self.has_open_run && outcome.status.success();
        assert!(has_finished_one || outcome.status.code() == Some(8), "{outcome}");
        self.has_open_run = false;
        self.assert_table(&self.model, &outcome);
        self.take_archived();
    }

    fn refused(&mut self, flag: Flag) -> Outcome {
        let outcome = self.run(flag, None).exits(8);
        assert_eq!(outcome.report().state, "refused", "{outcome}");
        self.assert_table(&self.model, &outcome);
        let archived = self.take_archived();
        assert!(self.has_open_run || archived.is_empty(), "a refused run archived {archived:?}");
        self.has_open_run = false;
        outcome
    }

    fn load(&mut self, plan: &Plan, flag: Flag) {
        let outcome = self.run(flag, None);
        let was_open = self.has_open_run;
        self.finished(plan, &outcome);
        if !was_open {
            assert_counts(&outcome, std::slice::from_ref(plan));
        }
    }

    /// The run has carried out the plan.
    pub fn finished(&mut self, plan: &Plan, outcome: &Outcome) {
        let loads = plan.loads().map(|step| format!("{} from {}", step.path(), step.from.unwrap()));
        let loads: Vec<_> = loads.collect();
        assert!(outcome.status.success(), "expected a load of {loads:?}\n{outcome}");
        self.tell(format!("    the model loads {loads:?}"));
        self.routes.extend(self.job.home.is_empty().then(|| outcome.route()));
        self.model = self.model.after(&self.job, plan);
        (self.has_open_run, self.from_start) = (false, false);
        self.assert_table(&self.model, outcome);
        self.take_archived();
        for step in plan.loads().filter(|_| self.job.archives) {
            let path = step.path();
            assert!(!self.folder.files.contains_key(path), "{path} was not archived\n{outcome}");
        }
    }

    pub fn take_archived(&mut self) -> Vec<String> {
        let archived = self.folder.take_archived(&self.scene.site);
        if !archived.is_empty() {
            self.tell(format!("    archived {archived:?}"));
            assert!(archived.iter().all(|path| self.job.archives && self.job.matches(path)));
        }
        archived
    }

    /// Runs the job to its end, or to a crash point if it comes there.
    pub fn run(&mut self, flag: Flag, kill: Option<&str>) -> Outcome {
        self.scene.site.job(&self.job.keys());
        self.scene.run(self.job.in_variable, flag, self.from_start, kill)
    }

    pub fn table(&self) -> Vec<String> {
        let mut rows = self.scene.site.db.rows(&self.job.query());
        rows.sort();
        rows
    }

    pub fn assert_table(&self, model: &Model, outcome: &Outcome) {
        assert_eq!(
            self.table(),
            model.rows(),
            "{} (left) is not the model's\n{outcome}",
            self.job.table
        );
    }
}

pub fn assert_doubts(outcome: &Outcome, plans: &[Plan]) {
    let report = outcome.report();
    let (error, advice) = (report.error.unwrap_or_default(), report.advice.unwrap_or_default());
    // A long list of files may be cut short.
    let is_named = |path: &String| error.contains(path.rsplit('/').next().unwrap());
    let doubts: Vec<_> = plans.iter().flat_map(|plan| &plan.doubts).collect();
    assert!(doubts.iter().copied().any(is_named), "{doubts:?} are not named\n{outcome}");
    assert!(advice.contains("--again") && advice.contains("--skip-repeats"), "{outcome}");
}

/// In a job that sets, only these show a file that was loaded again for no reason.
pub fn assert_counts(outcome: &Outcome, plans: &[Plan]) {
    let report = outcome.report();
    let applied = report.counts.inserted + report.counts.updated + report.counts.ignored;
    assert_eq!(
        applied,
        plans.iter().map(|plan| plan.records().len() as u64).sum::<u64>(),
        "records applied\n{outcome}"
    );
    if plans.iter().flat_map(|plan| &plan.steps).all(|step| step.is_as_it_was) || applied > 0 {
        assert_eq!(report.already_loaded, applied == 0, "already_loaded\n{outcome}");
    }
}

//! One job's nights: the real runs, each held against the model.

use super::folder::Folder;
use super::job::{Job, Operator};
use super::model::{Flag, Model, Plan};
use super::{one_in, pick};
use fastrand::Rng;
use longshore_tests::{Invocation, Outcome, Site};
use std::collections::BTreeSet;

/// If a test fails, this prints all that led there.
pub struct Story {
    pub site: Site,
    pub job: Job,
    pub folder: Folder,
    pub model: Model,
    pub random: Rng,
    /// A killed run needs no more of its files. The model counts it as finished already.
    pub has_open_run: bool,
    /// The open run is to be thrown away.
    pub from_start: bool,
    pub hour: u64,
    pub last_name: u32,
    pub last_value: u32,
    /// Those by which its runs have finished.
    pub routes: BTreeSet<String>,
    lines: Vec<String>,
}

impl Story {
    pub fn begin(site: Site, job: Job, random: Rng, title: String) -> Self {
        site.db.exec(&job.schema());
        site.job(&job.keys());
        Self {
            site,
            job,
            folder: Folder::default(),
            model: Model::default(),
            random,
            has_open_run: false,
            from_start: false,
            hour: 0,
            last_name: 49,
            last_value: 100,
            routes: BTreeSet::new(),
            lines: vec![title, job.schema(), job.keys()],
        }
    }

    pub fn tell(&mut self, line: String) {
        self.lines.push(line);
    }

    /// Runs the job, and gets past each refusal as an operator would.
    pub fn pass_a_night(&mut self) {
        let files = self.folder.matched_by(&self.job);
        if files.is_empty() {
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
                assert_doubts(&outcome, &plan);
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
        self.model.plan(&self.job, &self.folder.matched_by(&self.job), flag)
    }

    fn run_without_files(&mut self) {
        let outcome = self.run(Flag::None, None);
        let has_finished_one = self.has_open_run && outcome.status.success();
        assert!(has_finished_one || outcome.status.code() == Some(8), "{outcome}");
        self.has_open_run = false;
        self.assert_table(&self.model, &outcome);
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
            assert_counts(&outcome, plan);
        }
    }

    /// The run has carried out the plan.
    pub fn finished(&mut self, plan: &Plan, outcome: &Outcome) {
        let loads = plan.loads().map(|step| format!("{} from {}", step.path(), step.from.unwrap()));
        let loads: Vec<_> = loads.collect();
        assert!(outcome.status.success(), "expected a load of {loads:?}\n{outcome}");
        self.tell(format!("    the model loads {loads:?}"));
        self.routes.insert(outcome.route());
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
        let archived = self.folder.take_archived(&self.site);
        if !archived.is_empty() {
            self.tell(format!("    archived {archived:?}"));
            assert!(archived.iter().all(|path| self.job.archives && self.job.matches(path)));
        }
        archived
    }

    /// Runs the job to its end, or to a crash point if it comes there.
    pub fn run(&mut self, flag: Flag, kill: Option<&str>) -> Outcome {
        let digit = format!("DIGIT={}", self.job.in_variable);
        let mut words = vec!["run", "job.toml", "-u", &digit];
        words.extend((flag == Flag::Again).then_some("--again"));
        words.extend((flag == Flag::SkipRepeats).then_some("--skip-repeats"));
        words.extend(self.from_start.then_some("--from-start"));
        let command = self.command(&words);
        let Some(point) = kill else { return self.told(command.finish()) };
        self.lines.last_mut().unwrap().push_str(&format!(", to be killed at {point}"));
        self.told(command.env("LONGSHORE_CRASH_AT", point).finish())
    }

    pub fn command(&mut self, words: &[&str]) -> Invocation {
        self.tell(format!("  longshore {}", words.join(" ")));
        self.site.command(words).arg("--json")
    }

    fn told(&mut self, outcome: Outcome) -> Outcome {
        self.lines.last_mut().unwrap().push_str(&format!(": {}", outcome.status));
        outcome
    }

    pub fn table(&self) -> Vec<String> {
        let mut rows = self.site.db.rows("SELECT id, n, mark FROM t");
        rows.sort();
        rows
    }

    pub fn assert_table(&self, model: &Model, outcome: &Outcome) {
        assert_eq!(self.table(), model.rows(), "the table (left) is not the model's\n{outcome}");
    }
}

impl Drop for Story {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("\nThe story of that failure:\n{}\n", self.lines.join("\n"));
        }
    }
}

fn assert_doubts(outcome: &Outcome, plan: &Plan) {
    let report = outcome.report();
    let (error, advice) = (report.error.unwrap_or_default(), report.advice.unwrap_or_default());
    // A long list of files may be cut short.
    let is_named = |path: &String| error.contains(path.rsplit('/').next().unwrap());
    assert!(plan.doubts.iter().any(is_named), "{:?} are not named\n{outcome}", plan.doubts);
    assert!(advice.contains("--again") && advice.contains("--skip-repeats"), "{outcome}");
}

/// In a job that sets, only these show a file that was loaded again for no reason.
fn assert_counts(outcome: &Outcome, plan: &Plan) {
    let report = outcome.report();
    let applied = report.counts.inserted + report.counts.updated + report.counts.ignored;
    assert_eq!(applied, plan.records().len() as u64, "records applied\n{outcome}");
    if plan.steps.iter().all(|step| step.is_as_it_was) || applied > 0 {
        assert_eq!(report.already_loaded, applied == 0, "already_loaded\n{outcome}");
    }
}

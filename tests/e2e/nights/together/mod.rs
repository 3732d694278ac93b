//! The nights of a job whose loads commit together.
//!
//! Each load has the files, the days and the model of a job of its own. What joins them is that every
//! command leaves all of their tables at one night.

mod cuts;

use super::job::{Job, Rule};
use super::model::{Flag, Plan};
use super::pick;
use super::scene::Scene;
use super::story::{Story, assert_counts, assert_doubts};
use fastrand::Rng;
use longshore_tests::Outcome;
use std::collections::BTreeSet;
use std::rc::Rc;

/// What only these stories can come to. A full set of seeds must come to each.
pub const TURNS: [&str; 9] = [
    "a missing file",
    "a doubt",
    "a step passed over",
    "a pause",
    "a release",
    "going on",
    "starting over",
    "a refusal to start over",
    "a new run after the open one",
];

pub struct Together {
    pub scene: Rc<Scene>,
    /// Those of [`TURNS`] that it has come to.
    pub turns: BTreeSet<&'static str>,
    loads: Vec<Story>,
    random: Rng,
    from_start: bool,
}

impl Together {
    pub fn begin(scene: Rc<Scene>, mut random: Rng, postgres: bool) -> Self {
        use Rule::*;
        // The job's check fails while this has a row.
        scene.site.db.exec("CREATE TABLE objections (id integer)");
        let places = [("t1", "t1/"), ("t2", "t2/"), ("t3", "t3/")];
        let count = pick(&mut random, &[2, 2, 3]);
        let load = |&(table, home)| {
            let rule = pick(
                &mut random,
                &[Sync, Sync, Sync, History, History, Upsert, InsertNew, Append, Append, Sum],
            );
            let job =
                Job { table, home, ..Job::draw(&mut random) }.staged(rule, &mut random, postgres);
            Story::begin(scene.clone(), job, random.fork())
        };
        let loads = places[..count].iter().map(load).collect();
        Self { scene, turns: BTreeSet::new(), loads, random, from_start: false }
    }

    pub fn pass_a_day(&mut self) {
        // The variable is the whole job's.
        let mut digit = self.loads[0].job.in_variable;
        for load in &mut self.loads {
            load.job.in_variable = digit;
            load.pass_a_day();
            digit = load.job.in_variable;
        }
        self.loads.iter_mut().for_each(|load| load.job.in_variable = digit);
    }

    /// Runs the job, and gets past each refusal as an operator would.
    pub fn pass_a_night(&mut self) {
        let mut flag = match self.random.u32(..30) {
            0 if !self.has_open_run() => Flag::Again,
            1 => Flag::SkipRepeats,
            _ => Flag::None,
        };
        while self.loads.iter().all(|load| !load.files().is_empty()) {
            let plans = self.plans(flag);
            if has_doubts(&plans) {
                flag = self.refused_in_doubt(&plans, flag);
            } else if plans.iter().any(|plan| plan.has_twins) {
                // A twin has no row of its own until a run has seen it beside the other's.
                self.load(&plans, flag);
                flag = Flag::None;
                let lacking = self.loads.iter_mut().filter(|load| load.files().is_empty());
                lacking.for_each(Story::add_the_next_file);
            } else if !self.has_open_run() && has_work(&plans) && self.random.bool() {
                return self.load_with_a_cut(&plans, flag);
            } else {
                return self.load(&plans, flag);
            }
        }
        self.run_without_a_file();
    }

    pub fn finish_the_open_run(&mut self) {
        if self.has_open_run() {
            self.scene.tell("one more night".to_owned());
            self.pass_a_night();
        }
    }

    fn has_open_run(&self) -> bool {
        self.loads[0].has_open_run
    }

    fn plans(&self, flag: Flag) -> Vec<Plan> {
        self.loads.iter().map(|load| load.plan(flag)).collect()
    }

    /// An open run is finished, but no other is begun.
    fn run_without_a_file(&mut self) {
        let (tables, outcome) = (self.scene.site.db.tables(), self.run(Flag::None, None));
        if self.has_open_run() {
            // New files that have to wait must not pass for a night's load.
            let is_new = |load: &Story| {
                load.job.rule != Rule::Sync && !load.plan(Flag::None).records().is_empty()
            };
            let allowed: &[_] = if self.loads.iter().any(is_new) { &[8] } else { &[0, 8] };
            assert!(allowed.contains(&outcome.status.code().unwrap()), "{outcome}");
            return self.assert_no_new_night(&outcome);
        }
        let lacking = self.loads.iter().find(|load| load.files().is_empty()).unwrap();
        let (step, outcome) = (format!("step {}", lacking.job.table), outcome.exits(8));
        assert!(outcome.mentions(&step) || has_doubts(&self.plans(Flag::None)), "{outcome}");
        assert_eq!(self.scene.site.db.tables(), tables, "something was staged\n{outcome}");
        self.assert_no_new_night(&outcome);
        self.turns.insert("a missing file");
    }

    /// Returns the flag with which the operator answers.
    fn refused_in_doubt(&mut self, plans: &[Plan], flag: Flag) -> Flag {
        let outcome = self.run(flag, None).exits(8);
        assert_doubts(&outcome, plans);
        self.assert_no_new_night(&outcome);
        self.turns.insert("a doubt");
        pick(&mut self.random, &[Flag::Again, Flag::SkipRepeats])
    }

    /// Every table is as its model is now, and no file has left that was yet to be loaded.
    fn assert_no_new_night(&mut self, outcome: &Outcome) {
        for load in &mut self.loads {
            load.assert_table(&load.model, outcome);
            let (unloaded, archived) = (load.plan(Flag::SkipRepeats).files(), load.take_archived());
            assert!(
                load.has_open_run || !archived.iter().any(|path| unloaded.contains_key(path)),
                "{archived:?} were archived too soon"
            );
            load.has_open_run = false;
        }
    }

    fn load(&mut self, plans: &[Plan], flag: Flag) {
        let (was_open, outcome) = (self.has_open_run(), self.run(flag, None));
        self.finished(plans, &outcome);
        if !was_open {
            assert_counts(&outcome, plans);
        } else if has_work(plans) {
            self.turns.insert("a new run after the open one");
        }
    }

    fn finished(&mut self, plans: &[Plan], outcome: &Outcome) {
        self.loads.iter_mut().zip(plans).for_each(|(load, plan)| load.finished(plan, outcome));
        self.from_start = false;
        if has_work(plans) && plans.iter().any(|plan| plan.loads().next().is_none()) {
            self.turns.insert("a step passed over");
        }
    }

    fn run(&self, flag: Flag, kill: Option<&str>) -> Outcome {
        let site = &self.scene.site;
        let mut job =
            format!("commit = 'together'\ndatabase.url = {}\n", toml::Value::from(site.db.url()));
        for load in &self.loads {
            job += &format!("[[step]]\nname = '{}'\n{}\n", load.job.table, load.job.keys());
        }
        site.write(
            "job.toml",
            job + "[[check]]\nname = 'no objections'\nsql = 'SELECT id FROM objections'\n",
        );
        self.scene.run(self.loads[0].job.in_variable, flag, self.from_start, kill)
    }
}

fn has_doubts(plans: &[Plan]) -> bool {
    plans.iter().any(|plan| !plan.doubts.is_empty())
}

fn has_work(plans: &[Plan]) -> bool {
    plans.iter().any(|plan| plan.loads().next().is_some())
}

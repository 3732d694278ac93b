//! Killing or pausing a run of loads that commit together, and each way of going on from there.

use super::super::job::Rule;
use super::super::model::{Flag, Plan};
use super::super::story::Story;
use super::super::{one_in, pick};
use super::{Together, has_doubts};
use longshore_tests::Outcome;

/// How far the run had come, in the database.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    NotBegun,
    /// So many of the loads that have something new are staged, and perhaps a part of the next.
    Staging {
        whole: usize,
        has_part: bool,
    },
    /// It has staged every load, and has noted that.
    AllStaged,
    Applied,
}

impl Together {
    pub(super) fn load_with_a_cut(&mut self, plans: &[Plan], flag: Flag) {
        let working: Vec<_> =
            (0..plans.len()).filter(|it| plans[*it].loads().next().is_some()).collect();
        let (outcome, mut stage) = match one_in(&mut self.random, 5) {
            true => (self.pause(flag), Stage::Staging { whole: working.len(), has_part: false }),
            false => self.kill(working.len(), flag),
        };
        if outcome.status.success() {
            return self.finished(plans, &outcome);
        }
        self.assert_one_night(plans, stage, &outcome);
        // Nothing says whether a run that is given up keeps what it was told, or had noticed.
        let is_plain =
            flag == Flag::None && plans.iter().all(|it| it.only_loads() && !it.has_followers());
        match (stage, self.random.u32(..6)) {
            (Stage::Applied, _) | (Stage::AllStaged, 0..4) => return self.leave_open(plans),
            (Stage::NotBegun, 0..4) if is_plain => return,
            (Stage::Staging { whole, has_part }, 0..4) if is_plain => {
                let in_part = working.get(whole).copied().filter(|_| has_part);
                return self.go_on_with_other_files(plans, &working[..whole], in_part);
            }
            (Stage::Staging { whole: 1.., .. } | Stage::AllStaged, 4) if is_plain => {
                let outcome =
                    self.scene.release(self.loads[working[0]].job.table, self.random.bool());
                self.turns.insert("a release");
                return self.assert_no_new_night(&outcome);
            }
            _ => {}
        }
        loop {
            if one_in(&mut self.random, 3) {
                self.scene.lose_the_state();
            }
            let (outcome, reached) = match one_in(&mut self.random, 3) {
                true => self.kill(working.len(), flag),
                false => (self.run(flag, None), stage),
            };
            if !outcome.was_killed() {
                assert!(!outcome.mentions("started over"), "no file had changed\n{outcome}");
                self.turns.insert("going on");
                return self.finished(plans, &outcome);
            }
            stage = stage.max(reached);
            self.assert_one_night(plans, stage, &outcome);
            if stage == Stage::Applied {
                return self.leave_open(plans);
            }
        }
    }

    fn pause(&mut self, flag: Flag) -> Outcome {
        self.scene.tell("  let the check fail, for one run".to_owned());
        self.scene.site.db.exec("INSERT INTO objections VALUES (1)");
        let outcome = self.run(flag, None).exits(12).says("no objections");
        self.scene.site.db.exec("DELETE FROM objections");
        self.turns.insert("a pause");
        outcome
    }

    /// `working` loads have something new.
    fn kill(&mut self, working: usize, flag: Flag) -> (Outcome, Stage) {
        use Stage::*;
        let (visit, staged) =
            (self.random.usize(1..=working), |whole| Staging { whole, has_part: false });
        let (setup, end) = (
            format!("setup:commit:setup#{visit}"),
            format!("acquisition:commit:end-of-data#{visit}"),
        );
        let cleanup = format!("cleanup:commit:cleanup#{visit}");
        let end = (end.as_str(), Staging { whole: visit - 1, has_part: true }, staged(visit));
        let applied = ("application:commit:applied", AllStaged, Applied);
        // Each has the stage before it and the stage after it.
        let points = [
            ("setup:commit:together", NotBegun, staged(0)),
            (&setup, staged(visit - 1), staged(visit - 1)),
            end,
            end,
            end,
            ("application:commit:begin", staged(working), AllStaged),
            applied,
            applied,
            (&cleanup, Applied, Applied),
            ("cleanup:commit:together", Applied, Applied),
        ];
        let (point, before, after) = pick(&mut self.random, &points);
        let (side, stage) = pick(&mut self.random, &[("before", before), ("after", after)]);
        let outcome = self.run(flag, Some(&format!("{side}:{point}")));
        assert!(outcome.was_killed() || outcome.status.success(), "{outcome}");
        (outcome, stage)
    }

    /// The tables all have last night or, once the run is applied, they all have tonight.
    fn assert_one_night(&mut self, plans: &[Plan], stage: Stage, outcome: &Outcome) {
        if stage < Stage::Applied {
            return self.assert_no_new_night(outcome);
        }
        for (load, plan) in self.loads.iter_mut().zip(plans) {
            load.assert_table(&load.model.after(&load.job, plan), outcome);
            load.take_archived();
        }
    }

    fn leave_open(&mut self, plans: &[Plan]) {
        self.loads.iter_mut().zip(plans).for_each(|(load, plan)| load.leave_open(plan));
    }

    /// A day passes over a run that has not staged all, or is paused. Whether it then goes on or starts over,
    /// the tables must end as after a new run of the files that are there.
    fn go_on_with_other_files(&mut self, plans: &[Plan], staged: &[usize], in_part: Option<usize>) {
        for (index, load) in self.loads.iter_mut().enumerate() {
            change_the_files(load, &plans[index], in_part == Some(index));
        }
        let has_changed = |index: &usize| {
            let now = self.loads[*index].files();
            let mut read = plans[*index].files().into_iter();
            read.any(|(path, file)| now.get(&path).is_none_or(|it| it.records != file.records))
        };
        let would_be_lost =
            |index: &usize| self.loads[*index].job.rule != Rule::Sync && has_changed(index);
        let starts_over = staged.iter().any(has_changed);
        let (must_refuse, may_refuse) =
            (staged.iter().any(would_be_lost), in_part.iter().any(would_be_lost));

        let (mut flag, mut plans) = (Flag::None, self.plans(Flag::None));
        let mut outcome = self.run(flag, None);
        if must_refuse || (may_refuse && !outcome.status.success()) {
            assert!(matches!(outcome.status.code(), Some(8 | 12)), "expected a refusal\n{outcome}");
            assert!(outcome.mentions("--from-start") || has_doubts(&plans), "{outcome}");
            self.assert_no_new_night(&outcome);
            self.turns.insert("a refusal to start over");
            self.from_start = true;
            outcome = self.run(flag, None);
        } else if starts_over && !has_doubts(&plans) {
            outcome = outcome.says("started over");
            self.turns.insert("starting over");
        }
        if has_doubts(&plans) {
            assert!(matches!(outcome.status.code(), Some(8 | 12)), "expected a doubt\n{outcome}");
            self.assert_no_new_night(&outcome);
            // Nothing says whether the answer would hold for the loads that are staged already.
            (flag, self.from_start) = (self.refused_in_doubt(&plans, flag), true);
            (plans, outcome) = (self.plans(flag), self.run(flag, None));
        }
        self.finished(&plans, &outcome);
    }
}

/// Leaves the load some file. One that is staged only in part reads a new file after the others, whatever
/// its name, so it gets only such as are the last.
fn change_the_files(load: &mut Story, plan: &Plan, is_in_part: bool) {
    let first = plan.loads().next().filter(|step| !step.records().is_empty());
    match (load.random.u32(..3), first) {
        (0, _) => {}
        _ if !is_in_part => {
            // That keeps the job and the table as they are.
            load.has_open_run = true;
            load.pass_a_day();
            load.has_open_run = false;
        }
        (1, Some(step)) => load.correct(step.path(), 0),
        _ => load.add_the_next_file(),
    }
    if load.files().is_empty() {
        load.add_the_next_file();
    }
}

//! Killing a run, and each way of going on from there.

use super::job::{Operator, Reach, Rule};
use super::model::{Flag, Plan};
use super::story::Story;
use super::{one_in, pick};
use longshore_tests::Outcome;

/// How far a killed run had come, in the database.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    NotBegun,
    Reading,
    /// Some record is behind a checkpoint.
    PastCheckpoint,
    AllRead,
    PartApplied,
    Applied,
}

impl Story {
    pub fn load_with_kills(&mut self, plan: &Plan, flag: Flag) {
        let mut stage = Stage::NotBegun;
        loop {
            let (point, reached) = self.draw_kill(stage);
            let is_spared = stage > Stage::NotBegun && !one_in(&mut self.random, 3);
            let outcome = self.run(flag, (!is_spared).then_some(&point));
            if !outcome.was_killed() {
                return self.finished(plan, &outcome);
            }
            // A run with nothing to load may pass the first points, but it opens no run.
            if plan.loads().next().is_none() {
                return self.run_to_the_end(plan, flag);
            }
            let was_direct = stage == Stage::NotBegun
                && reached == Stage::Reading
                && self.job.may_go_direct()
                && point.contains("applied");
            stage = stage.max(reached);
            self.assert_partly_applied(plan, stage, &outcome);
            if stage == Stage::Applied || (stage >= Stage::AllRead && self.random.bool()) {
                return self.leave_open(plan);
            }
            if self.leave_for_another(plan, flag, stage, was_direct) {
                return;
            }
            if one_in(&mut self.random, 3) {
                self.scene.lose_the_state();
            }
        }
    }

    fn run_to_the_end(&mut self, plan: &Plan, flag: Flag) {
        let outcome = self.run(flag, None);
        self.finished(plan, &outcome);
    }

    fn draw_kill(&mut self, so_far: Stage) -> (String, Stage) {
        use Stage::*;
        let visit = self.random.u32(1..=2);
        let checkpoint = format!("acquisition:commit:checkpoint#{visit}");
        let pack = format!("acquisition:commit:pack#{visit}");
        // Each has the stage before it and the stage after it.
        let mut points = vec![
            ("setup:commit:setup", NotBegun, Reading),
            (&checkpoint, Reading, PastCheckpoint),
            (&checkpoint, Reading, PastCheckpoint),
            ("acquisition:commit:end-of-data", Reading, AllRead),
            ("application:commit:applied", AllRead, Applied),
            ("cleanup:commit:cleanup", Applied, Applied),
        ];
        if self.job.operator == Operator::Stream {
            points.extend([(pack.as_str(), Reading, Reading); 3]);
        } else if self.job.in_ranges {
            points[4].1 = PartApplied;
            points.push(("application:commit:range", PartApplied, PartApplied));
        }
        if self.job.may_go_direct() {
            // A second attempt is staged, and so is this operator, which has to compare all the records.
            if so_far == NotBegun && self.job.operator != Operator::Load {
                points[4].1 = Reading;
            }
            // Its first attempt never comes to the two points at a checkpoint.
            points[1] = points[4];
            points[2] = points[0];
        } else if self.job.route == Some("swap") {
            points.push(("application:commit:complete", AllRead, AllRead));
        }
        let (point, before, after) = pick(&mut self.random, &points);
        match one_in(&mut self.random, 3) {
            true => (format!("before:{point}"), before),
            false => (format!("after:{point}"), after),
        }
    }

    /// The table has the plan's first records, and no file with others has been archived.
    fn assert_partly_applied(&mut self, plan: &Plan, stage: Stage, outcome: &Outcome) {
        let (all, table) = (plan.records().len(), self.table());
        let mut counts = match stage {
            Stage::Applied => all..=all,
            Stage::NotBegun => 0..=0,
            _ if self.job.commits_in_parts() => 0..=all,
            _ => 0..=0,
        };
        let rows = |count| match count {
            0 if stage < Stage::Applied => self.model.rows(),
            _ => self.model.after_first(count, &self.job, plan).rows(),
        };
        let applied = counts.rfind(|count| rows(*count) == table);
        let applied = applied.unwrap_or_else(|| panic!("the kill left {table:?}\n{outcome}"));
        let (archived, mut end) = (self.take_archived(), 0);
        for step in plan.loads().filter(|step| !step.records().is_empty()) {
            end += step.records().len();
            let is_archived = archived.iter().any(|path| path == step.path());
            assert!(end <= applied || !is_archived, "{} was archived too soon", step.path());
        }
    }

    /// May go on in some other way than by the same command with the same files, and says whether.
    fn leave_for_another(
        &mut self,
        plan: &Plan,
        flag: Flag,
        stage: Stage,
        was_direct: bool,
    ) -> bool {
        // Nothing says whether a run that is given up keeps what it was told, or had noticed.
        let is_plain = flag == Flag::None && plan.only_loads();
        let is_reading = matches!(stage, Stage::Reading | Stage::PastCheckpoint);
        let first = plan.loads().next().unwrap();
        match self.random.u32(..4) {
            _ if !is_plain => return false,
            0 if stage == Stage::NotBegun => {}
            0 | 1 if is_reading => self.release(plan),
            2 if (stage == Stage::PastCheckpoint || was_direct)
                && self.job.operator != Operator::Stream
                && !plan.has_followers()
                && first.from == Some(0)
                && first.records().len() > 1 =>
            {
                self.correct_what_was_read(first.path(), was_direct);
            }
            // Under `load` it would matter whether the new file joins the open run.
            3 if is_reading
                && self.job.reach != Reach::File
                && self.job.operator != Operator::Load =>
            {
                // The run that is reading takes the new file in. Only these rules show that.
                if !matches!(self.job.rule, Rule::Sync | Rule::History) {
                    self.leave_open(plan);
                }
                self.add_the_next_file();
                self.run_to_the_end(&self.plan(flag), flag);
            }
            _ => return false,
        }
        true
    }

    /// A stream's records stay, and the next run goes on from them.
    fn release(&mut self, plan: &Plan) {
        let outcome = self.scene.release(self.job.table, self.random.bool());
        let counts = outcome.counts();
        let applied = (counts.inserted + counts.updated + counts.ignored) as usize;
        self.tell(format!("    {applied} records stay"));
        if applied > 0 {
            self.model = self.model.after_first(applied, &self.job, plan);
        }
        self.assert_table(&self.model, &outcome);
        // Right after a file's last record, a stream may or may not have seen the file end.
        let mut ends = plan.loads().scan(0, |end, step| {
            *end += step.records().len();
            Some(*end)
        });
        if plan.has_followers() || ends.any(|end| end == applied) {
            self.settle_what_was_released();
        }
    }

    /// Runs the job before anything else changes.
    fn settle_what_was_released(&mut self) {
        let plan = self.plan(Flag::None);
        if plan.steps.is_empty() || !plan.doubts.is_empty() {
            return self.pass_a_night();
        }
        self.run_to_the_end(&plan, Flag::None);
    }

    /// The run cannot go on, and its advice leads to a run of the files as they are now. A `sync`
    /// starts over by itself.
    fn correct_what_was_read(&mut self, path: &str, was_direct: bool) {
        self.correct(path, 0);
        if self.job.rule == Rule::Sync {
            return self.run_to_the_end(&self.plan(Flag::None), Flag::None);
        }
        if was_direct {
            // Such a run knows only a file's length and time.
            self.send("send", path, self.folder.files[path].records.clone());
        }
        let outcome = self.run(Flag::None, None).says("--from-start");
        assert!(matches!(outcome.status.code(), Some(8 | 12)), "{outcome}");
        self.assert_table(&self.model, &outcome);
        self.from_start = true;
        self.pass_a_night();
    }
}

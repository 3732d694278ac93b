//! What a run does with its files, as `docs/nightly.md` says, and the table that results.

use super::folder::{File, Files, Record};
use super::job::{Job, Operator, Reach, Repeats, Rule};
use super::likeness::{Delivery, Likeness, like};
use super::table::Table;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, PartialEq)]
pub enum Flag {
    None,
    Again,
    SkipRepeats,
}

#[derive(Clone, Default)]
pub struct Model {
    table: Table,
    /// The files that a `sync` has last made the table equal to.
    synced: Vec<Delivery>,
    /// Oldest first.
    deliveries: Vec<Delivery>,
    /// How often the table was emptied.
    era: u32,
    /// How many turns have been given out.
    turns: usize,
}

/// What a run is to do.
#[derive(Clone, Default)]
pub struct Plan {
    /// The files that it is refused for, if there are any.
    pub doubts: Vec<String>,
    /// One for each file, in order.
    pub steps: Vec<Step>,
    /// Some file has the records and the time of another that is new in this run.
    pub has_twins: bool,
    forgets: bool,
}

#[derive(Clone)]
pub struct Step {
    /// What is remembered of the file afterwards.
    delivery: Delivery,
    /// The first record to load. `None` if the file is skipped or passed over.
    pub from: Option<usize>,
    /// The delivery that it repeats at the same path.
    same_as: Option<usize>,
    /// The delivery that is loaded again, only because an earlier file is.
    pub follows: Option<usize>,
    /// It is skipped, and there is nothing new to remember of it.
    pub is_as_it_was: bool,
}

impl Model {
    pub fn rows(&self) -> Vec<String> {
        self.table.rows()
    }

    pub fn empty_the_table(&mut self) {
        self.table = Table::default();
        self.era += 1;
    }

    /// Every version of a file that a run has seen.
    pub fn past_files(&self) -> Vec<(String, File)> {
        self.deliveries.iter().map(|it| (it.path.clone(), it.file.clone())).collect()
    }

    pub fn plan(&self, job: &Job, files: &Files, flag: Flag) -> Plan {
        use Likeness::*;
        if job.rule == Rule::Sync {
            return self.plan_to_sync(job, files, flag);
        }
        let forgets = flag == Flag::Again && self.table.is_empty();
        let mut plan = Plan { forgets, ..Plan::default() };
        let answer = if flag == Flag::SkipRepeats { Repeats::Skip } else { job.repeats };
        // The files before this one in the run, then the deliveries, which so win a tie.
        let (mut known, mut later_follow) = (self.deliveries.clone(), false);
        for (path, file) in files {
            let mut step = self.whole(path, file, job, self.turns + plan.steps.len());
            let like = like(&known, path, file).filter(|_| flag != Flag::Again);
            let as_loaded = step.delivery.clone();
            if let Some((likeness, index)) = like {
                let old = &known[index];
                let index = index.checked_sub(known.len() - self.deliveries.len());
                let is_of_this_run = index.is_none();
                let has_records = !file.records.is_empty();
                let is_emptied =
                    self.is_emptied(old) && (likeness.is_repeat() || likeness.is_longer());
                let is_named = job.reach == Reach::File;
                let has_other_rules =
                    has_records && is_named && likeness.is_repeat() && old.mark != job.mark();
                let brings_later =
                    has_records && job.sets() && matches!(likeness, Corrected | Replaced);
                let is_in_doubt = match likeness {
                    _ if !has_records => false,
                    _ if is_emptied => true,
                    _ if has_other_rules => !job.sets(),
                    _ if brings_later => self.misses_one_after(old, job, files),
                    Copy | Extended | Corrected => !job.sets(),
                    Same | Moved | Grown | Replaced => false,
                };
                let is_loaded_whole =
                    is_in_doubt || has_other_rules || !matches!(likeness, Same | Moved | Grown);
                let can_follow = has_records && old.filled.is_some() && !is_of_this_run;
                plan.has_twins |= likeness == Moved && is_of_this_run;
                step.same_as = index.filter(|_| likeness == Same);
                if is_in_doubt && answer == Repeats::Skip {
                    step.pass_over(likeness, old, is_emptied, is_of_this_run);
                } else if is_in_doubt && answer == Repeats::Refuse {
                    plan.doubts.push(path.clone());
                } else if is_loaded_whole {
                    // A copy in the place of a loaded file is a correction too, but never in doubt.
                    let takes_a_place = matches!(likeness, Copy | Extended)
                        && has_records
                        && job.sets()
                        && !is_emptied
                        && !has_other_rules
                        && self.deliveries.iter().any(|it| it.path == *path);
                    later_follow |= brings_later || takes_a_place;
                } else if can_follow && (later_follow || old.is_owed) {
                    step.follows = index;
                } else {
                    step.go_on_from(likeness, old);
                }
            }
            if !like.is_some_and(|(likeness, _)| likeness.is_repeat()) {
                known.insert(known.len() - self.deliveries.len(), as_loaded);
            }
            plan.steps.push(step);
        }
        plan
    }

    /// All of the files or none, and none is ever in doubt.
    fn plan_to_sync(&self, job: &Job, files: &Files, flag: Flag) -> Plan {
        let mut steps: Vec<_> =
            files.iter().map(|(path, file)| self.whole(path, file, job, 0)).collect();
        let same_as = |(path, file): (&String, &File)| {
            let (likeness, index) = like(&self.synced, path, file)?;
            let is_same = matches!(likeness, Likeness::Same | Likeness::Moved);
            (is_same && self.synced[index].mark == job.mark()).then_some(index)
        };
        let found: BTreeSet<_> = files.iter().filter_map(same_as).collect();
        let is_done = found.len() == files.len() && found.len() == self.synced.len();
        if is_done && flag != Flag::Again && !self.table.is_empty() {
            for (step, (path, file)) in steps.iter_mut().zip(files) {
                step.from = None;
                step.is_as_it_was =
                    self.synced.iter().any(|it| it.path == *path && it.file == *file);
            }
        }
        Plan { steps, ..Plan::default() }
    }

    fn whole(&self, path: &str, file: &File, job: &Job, turn: usize) -> Step {
        let delivery = Delivery {
            path: path.to_owned(),
            file: file.clone(),
            stopped_in: None,
            mark: job.mark(),
            filled: Some(self.era),
            turn,
            is_passed: false,
            is_owed: false,
        };
        Step { delivery, from: Some(0), same_as: None, follows: None, is_as_it_was: false }
    }

    fn is_emptied(&self, delivery: &Delivery) -> bool {
        delivery.filled.is_some_and(|era| era < self.era)
    }

    /// Whether a file is gone whose values had won over those of `old`.
    fn misses_one_after(&self, old: &Delivery, job: &Job, files: &Files) -> bool {
        let latest: BTreeMap<_, _> = self.deliveries.iter().map(|it| (&it.path, it)).collect();
        let mut present = Vec::new();
        for (path, file) in files {
            present.extend(latest.get(path).map(|it| it.turn));
            if let Some((Likeness::Moved, index)) = like(&self.deliveries, path, file) {
                present.push(self.deliveries[index].turn);
            }
        }
        latest.values().any(|it| {
            let is_later = job.matches(&it.path) && it.path > old.path && it.turn > old.turn;
            let has_rows =
                it.filled.is_some() && !it.file.records.is_empty() && !self.is_emptied(it);
            is_later && has_rows && !present.contains(&it.turn)
        })
    }

    /// The model once the run has finished.
    pub fn after(&self, job: &Job, plan: &Plan) -> Self {
        self.after_first(plan.records().len(), job, plan)
    }

    /// The model once the run has applied `count` records, and will apply no more.
    pub fn after_first(&self, count: usize, job: &Job, plan: &Plan) -> Self {
        let mut model = self.clone();
        let records = &plan.records()[..count];
        if job.rule == Rule::Sync {
            model.synced = plan.steps.iter().map(|step| step.delivery.clone()).collect();
            if plan.loads().next().is_some() {
                model.table = Table::default();
            }
        }
        // Of records that are equal in every field, this operator loads one.
        let counts = |place: &usize| {
            job.operator != Operator::Load || !records[..*place].contains(&records[*place])
        };
        model.table.apply(job, (0..count).filter(counts).map(|place| records[place]));
        if plan.forgets {
            model.deliveries.clear();
        }
        model.turns += plan.steps.len();
        for step in plan.steps.iter().filter(|step| step.from.is_none()) {
            match step.same_as {
                Some(index) => model.deliveries[index] = step.delivery.clone(),
                None => model.deliveries.push(step.delivery.clone()),
            }
        }
        let mut start = 0;
        for step in plan.loads() {
            let (mut delivery, end) = (step.delivery.clone(), start + step.records().len());
            if end <= count {
                model.deliveries.push(delivery);
            } else {
                step.follows.into_iter().for_each(|index| model.deliveries[index].is_owed = true);
                let whole = delivery.file.records.len();
                delivery.stopped_in = Some(whole);
                delivery.file.records.truncate(whole.saturating_sub(end - count));
                model.deliveries.extend((start < count).then_some(delivery));
            }
            start = end;
        }
        model
    }
}

impl Plan {
    /// All that the run loads, in order.
    pub fn records(&self) -> Vec<Record> {
        self.steps.iter().flat_map(Step::records).copied().collect()
    }

    pub fn loads(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.from.is_some())
    }

    /// The files that it reads, as they are now.
    pub fn files(&self) -> Files {
        self.loads().map(|it| (it.delivery.path.clone(), it.delivery.file.clone())).collect()
    }

    /// Whether it has nothing to remember but what it loads.
    pub fn only_loads(&self) -> bool {
        self.steps.iter().all(|step| step.from.is_some() || step.is_as_it_was)
    }

    pub fn has_followers(&self) -> bool {
        self.steps.iter().any(|step| step.follows.is_some())
    }
}

impl Step {
    /// The file is `old`, perhaps at another path or with more records. Only those are loaded.
    fn go_on_from(&mut self, likeness: Likeness, old: &Delivery) {
        if likeness == Likeness::Grown {
            (self.from, self.delivery.turn) = (Some(old.file.records.len()), old.turn);
        } else {
            let Delivery { path, file, .. } = self.delivery.clone();
            self.is_as_it_was = likeness == Likeness::Same && file == old.file;
            (self.from, self.delivery) = (None, Delivery { path, file, ..old.clone() });
        }
    }

    /// Of a file that is longer than `old` the rest is loaded all the same.
    fn pass_over(
        &mut self,
        likeness: Likeness,
        old: &Delivery,
        is_emptied: bool,
        is_of_this_run: bool,
    ) {
        let new = &mut self.delivery;
        self.from = likeness.is_longer().then_some(old.file.records.len());
        if likeness != Likeness::Extended {
            new.turn = old.turn;
        }
        if likeness.is_repeat() && !is_of_this_run {
            (new.is_passed, new.filled) = (old.is_passed, old.filled.filter(|_| !is_emptied));
        } else if !likeness.is_longer() {
            (new.is_passed, new.filled) = (true, None);
        }
    }

    pub fn path(&self) -> &str {
        &self.delivery.path
    }

    pub fn records(&self) -> &[Record] {
        self.from.map_or(&[], |from| &self.delivery.file.records[from..])
    }
}

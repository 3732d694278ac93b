//! Choosing what a run does with each file of an inventory. Nothing is read or written here.

use super::doubts::{Doubts, Reason};
use super::history::History;
use super::inventory::{Inventory, Rest};
use super::own_run::OwnRun;
use super::source_file::SourceFile;
use crate::reading::messages::Start;
use longshore_database::ledger::Clearing;
use longshore_database::ledger::checkpoints::Underway;
use longshore_database::ledger::delivery::{Content, Delivery, DeliveryKind};
use longshore_format::Cursor;
use longshore_job::{Flags, Plan, Repeats};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{Arrival, Doubt, Effect, Likeness, Verdict, judge};
use std::collections::HashSet;

/// What a choice depends on, beside the files.
pub struct Terms<'a> {
    pub plan: &'a Plan,
    /// As it is now, before the job's own SQL.
    pub history: &'a History,
    pub flags: Flags,
    pub own: &'a OwnRun,
    pub clearing: Clearing,
    pub effect: Effect,
}

#[derive(Default)]
pub struct Choice {
    pub load: Vec<Underway>,
    /// The first file to load is the first that the source lists.
    pub starts_at_top: bool,
    pub skipped: Vec<Skipped>,
    /// Deliveries that have to be rewritten before their files are loaded again, to say that this
    /// is owed.
    pub amended: Vec<Delivery>,
    pub doubts: Doubts,
    /// The files that were in doubt, and are passed over.
    pub passed: Vec<String>,
    /// No file is left out for having been loaded by another run.
    pub reload: bool,
    /// A module that cannot list has parts that were not loaded before.
    has_more: bool,
    headless: Vec<String>,
}

pub struct Skipped {
    /// Its delivery as it should be stored. `None` for a copy of a file that has none yet.
    pub row: Option<Delivery>,
    /// `row` differs from what is stored.
    pub is_changed: bool,
    pub is_passed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Whole,
    Rest,
    Skip,
    /// Skip it although it is in doubt.
    Pass(Reason),
}

pub fn choose(inventory: &Inventory, terms: &Terms) -> Result<Choice> {
    let terms = &Terms { clearing: clearing_for(inventory, terms), ..*terms };
    let reload = terms.own.reload
        || terms.clearing == Clearing::AllByStep
        || (terms.clearing == Clearing::SomeTargets && terms.effect == Effect::Sets);
    let has_more = matches!(inventory.rest, Rest::Unlisted { has_more: true });
    let mut choice = Choice { reload, has_more, ..Choice::default() };
    let finished: HashSet<_> = terms.own.finished.iter().map(|it| it.part.name.as_str()).collect();
    let named = inventory.is_named(terms.plan);
    // An earlier file is loaded again, so the later ones must follow it.
    let mut is_owed = false;
    for file in &inventory.files {
        let name = file.listed.name.as_str();
        if finished.contains(name) {
            if !file.is_unchanged() && file.likeness != Likeness::Grown {
                return Err(Fault::new(
                    Cause::SourceChanged,
                    format!("{name} has changed since it was read"),
                ));
            }
            continue;
        }
        super::twins::refuse(terms.plan, terms.flags, file)?;
        let is_own =
            file.previous.as_ref().is_some_and(|it| Some(&it.run) == terms.own.id.as_ref());
        if terms.own.inside.contains(&file.listed.name) || (reload && !is_own) {
            choice.add(file, Action::Whole, terms.history);
            continue;
        }
        let mut action = match terms.verdict(file, named) {
            Ok(Verdict::Skip) => Action::Skip,
            Ok(Verdict::LoadRest) => Action::Rest,
            Ok(verdict) => {
                is_owed |= verdict == Verdict::LoadWithLater;
                Action::Whole
            }
            Err(reason) => match terms.answer() {
                Repeats::Load => {
                    is_owed |= reason == Reason::Table(Doubt::LaterGone);
                    Action::Whole
                }
                Repeats::Skip => Action::Pass(reason),
                Repeats::Refuse => {
                    let other =
                        file.later_gone.as_deref().or(file.like.as_ref().map(|it| it.path()));
                    choice.doubts.add(reason, file.path(), other.unwrap_or_default());
                    continue;
                }
            },
        };
        if let Some(like) = file.like.as_ref().filter(|it| it.number > 0 && it.has_filled())
            && matches!(action, Action::Skip | Action::Rest)
            && file.has_records
            && terms.effect == Effect::Sets
            && (is_owed || like.owed)
        {
            let row = if action == Action::Skip {
                row_for(file, terms.history)
            } else {
                (**like).clone()
            };
            choice.amended.extend((!like.owed).then_some(Delivery { owed: true, ..row }));
            action = Action::Whole;
        }
        choice.add(file, action, terms.history);
    }
    Ok(choice)
}

/// If earlier steps empty the target, all of its files are read again. A staging table is the
/// exception, since the old files' rows would then reach the tables behind it a second time.
fn clearing_for(inventory: &Inventory, Terms { plan, history, clearing, .. }: &Terms) -> Clearing {
    let is_drained = |file: &SourceFile| {
        file.is_as_before() && file.like.as_ref().is_some_and(|it| history.was_drained(it))
    };
    let files = || inventory.files.iter();
    let is_staging = plan.source.repeats == Repeats::Skip
        || (files().any(is_drained) && !files().all(SourceFile::is_as_before));
    match clearing {
        Clearing::AllByStep if is_staging && !plan.replaces() => Clearing::AllByBefore,
        clearing => *clearing,
    }
}

impl Terms<'_> {
    /// What the flags or the job say to do with a file in doubt.
    fn answer(&self) -> Repeats {
        match self.flags {
            Flags { again: true, .. } => Repeats::Load,
            Flags { skip_repeats: true, .. } => Repeats::Skip,
            _ => self.plan.source.repeats,
        }
    }

    /// The decision table's verdict, unless the job's own SQL or a released run overrides it. An
    /// error means that the file is in doubt.
    fn verdict(&self, file: &SourceFile, named: bool) -> Result<Verdict, Reason> {
        let Some(like) = &file.like else { return Ok(Verdict::Load) };
        let (likeness, has_records, effect) = (file.likeness, file.has_records, self.effect);
        let is_earlier = like.number > 0 && Some(&like.run) != self.own.id.as_ref();
        let other_rules = self.history.has_other_rules(like);
        let has_filled = like.has_filled();
        let is_old = file.is_as_before() && !(other_rules && named);
        match self.clearing {
            _ if !is_earlier
                || !has_records
                || likeness == Likeness::Replaced && self.clearing != Clearing::AllByBefore => {}
            Clearing::AllByBefore if is_old && has_filled => return Err(Reason::Cleared),
            Clearing::AllByBefore => return Ok(if is_old { Verdict::Skip } else { Verdict::Load }),
            Clearing::SomeTargets if has_filled => return Err(Reason::Cleared),
            Clearing::SomeRows if likeness.is_continuation() && has_filled => {
                return if effect == Effect::Sets {
                    Ok(Verdict::Load)
                } else {
                    Err(Reason::Cleared)
                };
            }
            _ if like.unsure || like.stopped_at_unknown() => {
                return if effect == Effect::Sets {
                    Ok(Verdict::LoadWithLater)
                } else {
                    Err(Reason::PartApplied)
                };
            }
            _ => {}
        }
        let (emptied, later_gone) =
            (is_earlier && self.history.is_emptied(like), file.later_gone.is_some());
        let path_seen = file.previous.is_some();
        match judge(Arrival {
            likeness,
            effect,
            has_records,
            emptied,
            other_rules,
            named,
            path_seen,
            later_gone,
        }) {
            Verdict::Doubt(doubt) => Err(Reason::Table(doubt)),
            verdict => Ok(verdict),
        }
    }
}

impl Choice {
    /// For a load that is known to have nothing to do. A file that may be in doubt is left as it is.
    pub fn skip_all(inventory: &Inventory, history: &History) -> Self {
        let mut choice = Self::default();
        let unchanged = inventory.files.iter().filter(|file| file.is_settled(history));
        unchanged.for_each(|file| choice.add(file, Action::Skip, history));
        choice
    }

    /// What a reader needs to read the chosen files and no others.
    pub fn start(&self, inventory: &Inventory) -> Start {
        if inventory.is_listed() {
            let cursor =
                if self.starts_at_top { Cursor::default() } else { Cursor::past_first_part() };
            return Start { chosen: Some(self.load.clone()), cursor, ..Start::default() };
        }
        let rows = self.skipped.iter().flat_map(|it| &it.row);
        let loaded =
            rows.map(|row| (row.part.name.clone(), row.content.fingerprint.clone())).collect();
        Start { loaded, ..Start::default() }
    }

    /// Whether there is nothing to read, and nothing to ask.
    pub fn is_idle(&self) -> bool {
        self.load.is_empty() && !self.has_more && self.doubts.is_empty()
    }

    /// Whether there is nothing to read but files whose rows have been taken out.
    pub fn has_only_emptied(&self) -> bool {
        self.load.is_empty() && !self.has_more && self.doubts.are_all(Reason::Table(Doubt::Emptied))
    }

    pub fn has_rows_to_write(&self) -> bool {
        !self.amended.is_empty() || self.skipped.iter().any(|it| it.is_changed)
    }

    /// The rejects that the skipped files left when they were loaded.
    pub fn earlier_rejects(&self) -> u64 {
        self.skipped.iter().flat_map(|it| &it.row).map(|row| row.rejected).sum()
    }

    /// Fails if a file is in doubt, or lacks its header.
    pub fn approve(&self, plan: &Plan) -> Result<()> {
        if !self.doubts.is_empty() {
            return Err(self.doubts.refusal(self.skipped.len()));
        }
        match self.headless.first().filter(|_| !plan.takes_empty_input()) {
            Some(path) => Err(Fault::job(format!("{path} is empty: it has not even a header")).advise(
                "Have it sent again, or take it away. If empty files are usual, set format.allow_empty = true.",
            )),
            None => Ok(()),
        }
    }

    fn add(&mut self, file: &SourceFile, action: Action, history: &History) {
        let like = file.like.as_deref();
        let start = match action {
            Action::Whole => None,
            Action::Rest => file.start,
            Action::Pass(reason) if reason != Reason::PartApplied && file.start.is_some() => {
                self.passed.push(format!("the loaded part of {}", file.path()));
                file.start
            }
            Action::Skip | Action::Pass(_) => return self.skip(file, action, history),
        };
        self.starts_at_top |= file.is_first;
        self.headless.extend(file.is_headless.then(|| file.path().to_owned()));
        let grown = like.filter(|_| start.is_some() && file.likeness == Likeness::Grown);
        let delivery = Delivery {
            part: file.listed.clone(),
            since: grown.map_or(0, |it| it.since),
            from: start.map_or(0, |start| start.records),
            is_repeat: file.likeness.is_repeat(),
            supersedes: superseded(file).collect(),
            ..Delivery::default()
        };
        self.load.push(Underway { delivery, start });
    }

    fn skip(&mut self, file: &SourceFile, action: Action, history: &History) {
        let like = file.like.as_deref().expect("a new file is never skipped");
        let is_loaded = file.likeness.is_repeat() && like.number > 0;
        let Action::Pass(reason) = action else {
            let row = is_loaded.then(|| row_for(file, history));
            let is_changed =
                row.as_ref().is_some_and(|row| row.number == 0 || row.part != like.part);
            return self.skipped.push(Skipped { row, is_changed, is_passed: false });
        };
        self.passed.push(file.path().to_owned());
        let mut row = row_for(file, history);
        (row.rules, row.unsure) = (history.rules.clone(), false);
        if !is_loaded {
            row = Delivery {
                kind: DeliveryKind::Passed,
                since: file.previous.as_ref().map_or(0, |it| it.since),
                at: jiff::Timestamp::now(),
                targets: history.unfilled(),
                rules: row.rules,
                glob: row.glob,
                part: row.part,
                content: row.content,
                supersedes: superseded(file).collect(),
                ..Delivery::default()
            };
        } else if !matches!(reason, Reason::Table(Doubt::OtherRules | Doubt::Copy)) {
            row.targets.iter_mut().for_each(|to| to.filled = false);
        }
        self.skipped.push(Skipped { row: Some(row), is_changed: true, is_passed: true });
    }
}

/// The delivery that says where a loaded file is now: its own, or a new one if it has moved.
fn row_for(file: &SourceFile, history: &History) -> Delivery {
    let like = file.like.as_deref().expect("a new file has no row");
    let mut row =
        Delivery { part: file.listed.clone(), glob: history.glob.clone(), ..like.clone() };
    if let Some(content) = &file.content {
        row.content = Content { checksum: None, ..content.clone() };
    }
    if row.rules.is_empty() {
        row.rules.clone_from(&history.rules);
    }
    if file.likeness != Likeness::Same
        || !(like.is_placeless() || like.part.place == file.listed.place)
    {
        (row.number, row.supersedes) = (0, superseded(file).collect());
        row.kind = if row.kind == DeliveryKind::Loaded { DeliveryKind::Repeat } else { row.kind };
    }
    row
}

fn superseded(file: &SourceFile) -> impl Iterator<Item = u64> {
    file.previous.iter().filter(|it| it.number > 0 && !file.is_elsewhere).map(|it| it.number)
}

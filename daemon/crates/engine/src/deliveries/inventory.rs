//! The files that a source has now, each compared with what the job has loaded before.

use super::comparer::{Comparer, Need};
use super::history::History;
use super::own_run::{OwnOutline, OwnRun};
use super::source_file::SourceFile;
use super::{later_files, twins};
use crate::reading::gauge::Gauge;
use crate::site::Site;
use crate::submission::{Context, Submission};
use longshore_database::Database;
use longshore_database::apply::Targets;
use longshore_database::ledger::deliveries::Key;
use longshore_database::ledger::delivery::Delivery;
use longshore_database::ledger::upgrade;
use longshore_format::Names;
use longshore_job::Plan;
use longshore_model::control::{Control, POLL};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::source::Fill;
use longshore_model::state::Effect;
use longshore_plugin_api::{Listed, Settled};
use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow::Continue;
use std::sync::Arc;
use std::time::Duration;

/// The least time between two looks at a folder.
pub(super) const PAUSE: Duration = Duration::from_millis(250);

pub struct Inventory {
    /// As it was when the inventory was taken.
    pub history: History,
    own: OwnOutline,
    /// In the order of reading.
    pub files: Vec<SourceFile>,
    pub rest: Rest,
    /// The fields of the first file that had to be read.
    pub fields: Option<Vec<String>>,
    pub effect: Effect,
    /// All that the module listed. That includes the files which are not ready, or which this run
    /// has refused.
    pub listing: Vec<Listed>,
}

/// What is known of the source beside its list of files.
pub enum Rest {
    Nothing,
    /// It has no file at all. This is the fault to report if the job needs one.
    Missing(Fault),
    /// Its module cannot list, so only the parts that were loaded before are known.
    Unlisted {
        has_more: bool,
    },
}

impl Inventory {
    /// Compares the files of `plan` with the job's deliveries. No transaction may be open.
    pub fn of(
        submission: &mut Submission,
        db: &mut dyn Database,
        plan: &Plan,
        own: &OwnRun,
    ) -> Result<Self> {
        let Context { site, job, control, .. } = submission.context;
        upgrade::ended_runs(db, &plan.name)?;
        let history = History::of(db, job, plan)?;
        Self::take((site, plan), db, history, own, control, |why| submission.wait_for(why))
    }

    /// Waits while a file that may have to be loaded is being written, and tells `on_wait` which.
    /// No transaction may be open.
    pub fn take(
        (site, plan): (&Site, &Plan),
        db: &mut dyn Database,
        history: History,
        own: &OwnRun,
        control: &Control,
        mut on_wait: impl FnMut(String) -> Result<()>,
    ) -> Result<Self> {
        let (files, fields, listing) = Default::default();
        let mut inventory = Self {
            history,
            own: own.outline(),
            files,
            rest: Rest::Nothing,
            fields,
            effect: Effect::Adds,
            listing,
        };
        let source = &plan.source;
        if !site.modules.about(&source.module, source.placement, control)?.lists {
            // A file module that cannot list would load a file that has grown or moved as a new
            // one.
            if source.about()?.lists {
                let name = &source.module;
                let why = format!("the {name} module is from an earlier release than this program");
                return Err(Fault::job(why).advise(
                    "Upgrade or remove its library. `longshore modules` shows where that is.",
                ));
            }
            inventory.settle_unlisted((site, plan), db, control)?;
            return Ok(inventory);
        }
        let names = inventory.names(db, plan)?;
        loop {
            let mut gauge = match Gauge::open(site, plan, names.clone(), control) {
                Err(fault) if fault.cause == Cause::Job => {
                    return Ok(Self { rest: Rest::Missing(fault), files: Vec::new(), ..inventory });
                }
                gauge => gauge?,
            };
            inventory.listing = gauge.feed.list()?;
            inventory.find_previous(db, &mut gauge, own)?;
            let is_awaited = |file: &SourceFile| file.listed.arriving && !file.is_untouched();
            if plan.follows() {
                // Many writers make an empty file first, and open it again to fill it.
                inventory.files.retain(|file| !is_awaited(file) && file.listed.length > 0);
            }
            let Some(awaited) = inventory.files.iter().find(|file| is_awaited(file)) else {
                control.live().is_held_up = false;
                control.live().waiting = None;
                inventory.compare(db, plan, gauge, own)?;
                return Ok(inventory);
            };
            on_wait(format!("{} is still being written", awaited.path()))?;
            control.sleep(PAUSE)?;
        }
    }

    /// False if the deliveries, the targets or the run have changed since it was taken, so that it
    /// has to be taken again.
    pub fn still_holds(&self, history: &History, own: &OwnRun) -> bool {
        self.history.agrees_with(history) && self.own == own.outline()
    }

    pub fn is_listed(&self) -> bool {
        !matches!(self.rest, Rest::Unlisted { .. })
    }

    /// Whether the job names its one file without a wildcard.
    pub fn is_named(&self, plan: &Plan) -> bool {
        matches!(&self.listing[..], [only] if plan.source.path().is_some_and(|it| it.ends_with(&only.name)))
    }

    /// The column names that the files' headers may have.
    pub fn names(&self, db: &mut dyn Database, plan: &Plan) -> Result<Names> {
        if !self.history.all_exist() {
            return Ok(Names { creating: true, ..Names::default() });
        }
        Ok(Targets::describe(db, plan)?.field_names(plan))
    }

    /// What the rules do to the targets as they are now. Rules that do not fit them are reported by
    /// the load itself.
    pub fn effect_now(&self, db: &mut dyn Database, plan: &Plan) -> Result<Effect> {
        let targets = Targets::describe(db, plan)?;
        let fields = self.fields.clone().unwrap_or_else(|| targets.assumed_fields(plan));
        Ok(targets.bind(plan, fields, None).map_or(Effect::Adds, |layout| layout.effect()))
    }

    /// Fills `files` from the listing, each with the latest delivery at its path.
    fn find_previous(
        &mut self,
        db: &mut dyn Database,
        gauge: &mut Gauge,
        own: &OwnRun,
    ) -> Result<()> {
        type Lookup = (fn(&Listed) -> &str, fn(&str) -> Key);
        let lookups: [Lookup; 3] = [
            (|it| &it.place, |it| Key::Place(it)),
            (|it| &it.path, |it| Key::Path(it)),
            (|it| &it.name, |it| Key::Name(it)),
        ];
        let finished: HashMap<_, _> = own.finished.iter().map(|it| (&it.part.name, it)).collect();
        let mut previous: Vec<_> = self
            .listing
            .iter()
            .map(|it| finished.get(&it.name).map(|it| Arc::new((*it).clone())))
            .collect();
        for (text, key) in lookups {
            let open = self.listing.iter().zip(&previous).filter(|(_, found)| found.is_none());
            let keys: Vec<_> = open.map(|(listed, _)| key(text(listed))).collect();
            let mut rows = HashMap::new();
            for row in self
                .history
                .deliveries
                .with(db, &keys)?
                .into_iter()
                .filter(|it| self.history.counts(it))
            {
                rows.entry(text(&row.part).to_owned()).or_insert_with(|| Arc::new(row));
            }
            for (listed, found) in
                self.listing.iter().zip(&mut previous).filter(|(_, it)| it.is_none())
            {
                *found = rows.get(text(listed)).cloned();
            }
        }
        self.files.clear();
        for (index, (listed, previous)) in self.listing.iter().zip(previous).enumerate() {
            let refused =
                own.refused.get(&listed.name).map(|print| gauge.feed.settle(&listed.name, print));
            if refused.transpose()? != Some(Settled::Same) {
                self.files.push(SourceFile::new(listed.clone(), index == 0, previous));
            }
        }
        Ok(())
    }

    fn compare(
        &mut self,
        db: &mut dyn Database,
        plan: &Plan,
        gauge: Gauge,
        own: &OwnRun,
    ) -> Result<()> {
        let (history, mut files) = (self.history.clone(), std::mem::take(&mut self.files));
        let mut comparer = Comparer::new(gauge, &history, self.is_named(plan));
        own.finished.iter().for_each(|finished| comparer.add_finished(&Arc::new(finished.clone())));
        let touched = files.iter().filter(|file| !file.is_untouched());
        let times: BTreeSet<_> =
            touched.map(|file| (file.listed.length, file.listed.modified)).collect();
        let keys: Vec<_> =
            times.into_iter().map(|(length, modified)| Key::Time(length, modified)).collect();
        for row in history.deliveries.with(db, &keys)?.into_iter().filter(|it| history.counts(it)) {
            comparer
                .by_time
                .entry((row.part.length, row.part.modified))
                .or_default()
                .push(row.into());
        }
        let all_exist = history.all_exist();
        for file in &mut files {
            // What the rules do depends on the fields, so one file is read for them if any choice
            // may turn on that.
            let needs_effect =
                |it: &Arc<Delivery>| history.has_other_rules(it) || it.owed || it.unsure;
            if file.is_untouched()
                && (self.fields.is_some() || !file.previous.as_ref().is_some_and(needs_effect))
            {
                file.take_as_same();
                continue;
            }
            let glance = comparer.glance(file)?;
            if self.fields.is_none() && glance.fields.is_some() {
                self.fields.clone_from(&glance.fields);
                self.effect = if all_exist { self.effect_now(db, plan)? } else { Effect::Adds };
            }
            let is_own = file
                .previous
                .as_ref()
                .is_some_and(|it| it.number == 0 || Some(&it.run) == own.id.as_ref());
            let need = match () {
                () if file.is_untouched() => {
                    file.take_as_same();
                    continue;
                }
                () if own.inside.contains(&file.listed.name) => Need::Nothing,
                () if is_own => Need::Likeness(self.effect),
                () if own.reload => Need::Nothing,
                () if plan.replaces_all() => Need::Sameness,
                () => Need::Likeness(self.effect),
            };
            comparer.compare(db, file, &glance, need)?;
        }
        if !self.is_named(plan) {
            later_files::find_gone(db, plan, &history, &mut files)?;
        }
        // Such a file may be passed over, and is then remembered by its content, so that has to be
        // read.
        for file in files.iter_mut().filter(|it| it.later_gone.is_some() && it.content.is_none()) {
            file.content = Some(comparer.gauge.measure(file.whole(), |_, _| Continue(()))?.content);
        }
        // Where a key holds, a second copy of a record is rejected or ignored.
        if self.effect == Effect::Adds {
            twins::find(plan, &mut comparer, &mut files)?;
        }
        self.files = files;
        Ok(())
    }

    /// Asks a module that cannot list about each part that the job has loaded through it. One that
    /// gave no fingerprints is not opened, since it may be a source that cannot be read twice.
    fn settle_unlisted(
        &mut self,
        (site, plan): (&Site, &Plan),
        db: &mut dyn Database,
        control: &Control,
    ) -> Result<()> {
        self.rest = Rest::Unlisted { has_more: true };
        let history = &self.history;
        // The first release did not record the source, and only a file's fingerprint has a checksum.
        let is_of_source = |it: &Delivery| {
            it.glob == history.glob || (it.glob.is_empty() && it.content.checksum.is_none())
        };
        let mut rows = history.deliveries.placeless(db)?;
        rows.retain(|it| {
            history.counts(it) && is_of_source(it) && !it.content.fingerprint.is_empty()
        });
        if rows.is_empty() || plan.source.is_written_by_another() {
            return Ok(());
        }
        let mut feed = Gauge::open(site, plan, Names::default(), control)?.feed;
        for row in rows {
            if feed.settle(&row.part.name, &row.content.fingerprint)? == Settled::Same {
                let mut file = SourceFile::new(row.part.clone(), false, Some(row.into()));
                file.take_as_same();
                self.files.push(file);
            }
        }
        self.rest =
            Rest::Unlisted { has_more: self.files.is_empty() || feed.fill(POLL)? != Fill::End };
        Ok(())
    }
}

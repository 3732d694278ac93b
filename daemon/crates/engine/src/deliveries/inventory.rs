//! The files that a source has now, each with the delivery that it is like.

use super::compare::{Comparer, Need};
use super::gone;
use super::item::Item;
use super::scope::Scope;
use crate::reading::gauge::Gauge;
use crate::site::Site;
use longshore_database::Database;
use longshore_database::apply::Targets;
use longshore_database::deliveries::Key;
use longshore_database::delivery::Delivery;
use longshore_database::ledger::Files;
use longshore_format::Names;
use longshore_job::Plan;
use longshore_model::control::{Control, POLL};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::source::Fill;
use longshore_model::state::{Effect, RunId};
use longshore_plugin_api::{Listed, Settled};
use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow::Continue;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The least time between two looks at a folder.
const PAUSE: Duration = Duration::from_millis(250);

pub struct Inventory {
    /// As it was when the inventory was taken.
    pub scope: Scope,
    own: OwnOutline,
    /// In the order of reading.
    pub items: Vec<Item>,
    pub rest: Rest,
    /// Those of the first file that had to be looked at.
    pub fields: Option<Vec<String>>,
    pub effect: Effect,
    /// With the files that are not items, because they are not ready or were refused.
    pub listing: Vec<Listed>,
}

/// What the source has beside the items.
pub enum Rest {
    Nothing,
    /// It has no file at all, which is this fault if the job needs one.
    Missing(Fault),
    /// Its module cannot list, so the items are only the parts that were loaded before.
    Unlisted {
        has_more: bool,
    },
}

/// What an open run, or the one that has just ended, has done with the source.
#[derive(Default)]
pub struct OwnRun {
    pub id: Option<RunId>,
    /// The files that it has read, and that must stay as they were.
    pub finished: Vec<Delivery>,
    /// The files that its lanes' checkpoints are in.
    pub inside: Vec<String>,
    /// The files that it rejected whole.
    pub refused: Files,
    /// It loads every file that it has not loaded itself.
    pub reload: bool,
}

/// Enough of an [`OwnRun`] to tell that it has moved on.
type OwnOutline = (Option<RunId>, usize, Vec<String>);

impl OwnRun {
    fn outline(&self) -> OwnOutline {
        (self.id.clone(), self.finished.len(), self.inside.clone())
    }
}

impl Inventory {
    /// Waits while a file that may have to be loaded is being written. No transaction is open.
    pub fn take(
        (site, plan): (&Site, &Plan),
        db: &mut dyn Database,
        scope: Scope,
        own: &OwnRun,
        control: &Control,
        mut on_wait: impl FnMut(String) -> Result<()>,
    ) -> Result<Self> {
        let (items, fields, listing) = Default::default();
        let mut inventory = Self {
            scope,
            own: own.outline(),
            items,
            rest: Rest::Nothing,
            fields,
            effect: Effect::Adds,
            listing,
        };
        let source = &plan.source;
        if !site.modules.about(&source.module, source.placement, control)?.lists {
            // It would load a file that has grown or moved as a new one.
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
                    return Ok(Self { rest: Rest::Missing(fault), items: Vec::new(), ..inventory });
                }
                gauge => gauge?,
            };
            inventory.listing = gauge.feed.list()?;
            inventory.find_previous(db, &mut gauge, own)?;
            let is_awaited = |item: &Item| item.listed.arriving && !item.is_untouched();
            if plan.follows() {
                // Many writers make an empty file first, and open it again to fill it.
                inventory.items.retain(|item| !is_awaited(item) && item.listed.length > 0);
            }
            let Some(awaited) = inventory.items.iter().find(|item| is_awaited(item)) else {
                control.live().is_held_up = false;
                control.live().waiting = None;
                inventory.compare(db, plan, gauge, own)?;
                return Ok(inventory);
            };
            on_wait(format!("{} is still being written", awaited.path()))?;
            control.sleep(PAUSE)?;
        }
    }

    /// False if another process has done something since that bears on it.
    pub fn still_holds(&self, scope: &Scope, own: &OwnRun) -> bool {
        self.scope.agrees_with(scope) && self.own == own.outline()
    }

    pub fn is_listed(&self) -> bool {
        !matches!(self.rest, Rest::Unlisted { .. })
    }

    /// Whether the job names its one file without a wildcard.
    pub fn is_named(&self, plan: &Plan) -> bool {
        matches!(&self.listing[..], [only] if plan.source.path().is_some_and(|it| it.ends_with(&only.name)))
    }

    /// What the files' headers may hold.
    pub fn names(&self, db: &mut dyn Database, plan: &Plan) -> Result<Names> {
        if !self.scope.all_exist() {
            return Ok(Names { creating: true, ..Names::default() });
        }
        Ok(Targets::describe(db, plan)?.field_names(plan))
    }

    /// What the rules do to the targets as they are now. Rules that do not fit them are reported by
    /// the load itself.
    pub fn effect_now(&self, db: &mut dyn Database, plan: &Plan) -> Result<Effect> {
        let targets = Targets::describe(db, plan)?;
        let fields = self.fields.clone().unwrap_or_else(|| targets.assumed_fields(plan));
        Ok(targets.bind(plan, fields).map_or(Effect::Adds, |layout| layout.effect()))
    }

    /// Makes the items, each with the latest delivery at its path.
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
                .scope
                .deliveries
                .with(db, &keys)?
                .into_iter()
                .filter(|it| self.scope.counts(it))
            {
                rows.entry(text(&row.part).to_owned()).or_insert_with(|| Arc::new(row));
            }
            for (listed, found) in
                self.listing.iter().zip(&mut previous).filter(|(_, it)| it.is_none())
            {
                *found = rows.get(text(listed)).cloned();
            }
        }
        self.items.clear();
        for (index, (listed, previous)) in self.listing.iter().zip(previous).enumerate() {
            let refused =
                own.refused.get(&listed.name).map(|print| gauge.feed.settle(&listed.name, print));
            if refused.transpose()? != Some(Settled::Same) {
                self.items.push(Item::new(listed.clone(), index == 0, previous));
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
        let (scope, mut items) = (self.scope.clone(), std::mem::take(&mut self.items));
        let mut comparer = Comparer::new(gauge, &scope, self.is_named(plan));
        own.finished.iter().for_each(|finished| comparer.add_finished(&Arc::new(finished.clone())));
        let touched = items.iter().filter(|item| !item.is_untouched());
        let times: BTreeSet<_> =
            touched.map(|item| (item.listed.length, item.listed.modified)).collect();
        let keys: Vec<_> =
            times.into_iter().map(|(length, modified)| Key::Time(length, modified)).collect();
        for row in scope.deliveries.with(db, &keys)?.into_iter().filter(|it| scope.counts(it)) {
            comparer
                .by_time
                .entry((row.part.length, row.part.modified))
                .or_default()
                .push(row.into());
        }
        let all_exist = scope.all_exist();
        for item in &mut items {
            // The rules' effect depends on some file's fields.
            let needs_effect =
                |it: &Arc<Delivery>| scope.has_other_rules(it) || it.owed || it.unsure;
            if item.is_untouched()
                && (self.fields.is_some() || !item.previous.as_ref().is_some_and(needs_effect))
            {
                item.take_as_same();
                continue;
            }
            let glance = comparer.glance(item)?;
            if self.fields.is_none() && glance.fields.is_some() {
                self.fields.clone_from(&glance.fields);
                self.effect = if all_exist { self.effect_now(db, plan)? } else { Effect::Adds };
            }
            let is_own = item
                .previous
                .as_ref()
                .is_some_and(|it| it.number == 0 || Some(&it.run) == own.id.as_ref());
            let need = match () {
                () if item.is_untouched() => {
                    item.take_as_same();
                    continue;
                }
                () if own.inside.contains(&item.listed.name) => Need::Nothing,
                () if is_own => Need::Likeness(self.effect),
                () if own.reload => Need::Nothing,
                () if plan.replaces_all() => Need::Sameness,
                () => Need::Likeness(self.effect),
            };
            comparer.compare(db, item, &glance, need)?;
        }
        if !self.is_named(plan) {
            gone::find_later(db, plan, &scope, &mut items)?;
        }
        // One that is passed over is remembered by its content.
        for item in items.iter_mut().filter(|it| it.later_gone.is_some() && it.content.is_none()) {
            item.content = Some(comparer.gauge.measure(item.whole(), |_, _| Continue(()))?.content);
        }
        self.items = items;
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
        let scope = &self.scope;
        // The first release did not record the source, and only a file's fingerprint has a checksum.
        let is_of_source = |it: &Delivery| {
            it.glob == scope.glob || (it.glob.is_empty() && it.content.checksum.is_none())
        };
        let mut rows = scope.deliveries.placeless(db)?;
        rows.retain(|it| {
            scope.counts(it) && is_of_source(it) && !it.content.fingerprint.is_empty()
        });
        if rows.is_empty() || plan.source.is_written_by_another() {
            return Ok(());
        }
        let mut feed = Gauge::open(site, plan, Names::default(), control)?.feed;
        for row in rows {
            if feed.settle(&row.part.name, &row.content.fingerprint)? == Settled::Same {
                let mut item = Item::new(row.part.clone(), false, Some(row.into()));
                item.take_as_same();
                self.items.push(item);
            }
        }
        self.rest =
            Rest::Unlisted { has_more: self.items.is_empty() || feed.fill(POLL)? != Fill::End };
        Ok(())
    }
}

/// Waits until a source that is followed lists other files than `listing`.
pub fn wait_for_change(
    (site, plan): (&Site, &Plan),
    listing: &[Listed],
    control: &Control,
) -> Result<()> {
    let mut pause = PAUSE;
    loop {
        let start = Instant::now();
        while start.elapsed() < pause {
            // All that has been read is checkpointed already.
            control.take_checkpoint_request();
            control.sleep(POLL)?;
        }
        let start = Instant::now();
        if Gauge::open(site, plan, Names::default(), control)?.feed.list()? != listing {
            return Ok(());
        }
        // A large folder is looked at less often, so that waiting stays cheap.
        pause = (start.elapsed() * 50).clamp(PAUSE, PAUSE * 40);
    }
}

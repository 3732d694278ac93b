//! Finding the delivery that a file is like, while reading as little of the file as will tell.
//!
//! An untouched file is known by its stamp, and is not read. Of any other the first records are
//! read, and all of it only if some delivery starts as it does, or may have been corrected into it.

use super::item::Item;
use super::scope::Scope;
use crate::reading::gauge::{Gauge, Stretch};
use longshore_database::Database;
use longshore_database::deliveries::Key;
use longshore_database::delivery::{Content, Delivery, DeliveryKind};
use longshore_format::{Extent, Sketch, Tally};
use longshore_model::fault::Result;
use longshore_model::state::{Effect, Likeness};
use longshore_plugin_api::Listed;
use std::collections::HashMap;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

/// How many of the deliveries that start as a file does are tried as its beginning.
const LATEST: usize = 16;
/// The records of a file this small may be cut otherwise once it has grown, since guesses about its
/// layout then have more to go by.
const SMALL: u64 = 64 << 10;

pub struct Comparer<'a> {
    pub gauge: Gauge<'a>,
    scope: &'a Scope,
    /// The job names its file without a wildcard.
    is_named: bool,
    /// The deliveries that have the length and the modification time of some file.
    pub by_time: HashMap<(u64, i64), Vec<Arc<Delivery>>>,
    /// This run's own files, which have no rows yet: by how they start, and by all their records.
    by_start: HashMap<u64, Vec<Neighbour>>,
    by_records: HashMap<String, Arc<Delivery>>,
}

struct Neighbour {
    part: Listed,
    is_first: bool,
    measured: Option<Arc<Delivery>>,
}

/// What a file's first records say.
pub struct Glance {
    pub fields: Option<Vec<String>>,
    /// What [`Tally::start`] is after each of them.
    starts: Vec<u64>,
    is_parsed: bool,
}

/// How closely a file has to be compared.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// It is loaded whatever it holds.
    Nothing,
    /// Only whether it was loaded as it is.
    Sameness,
    Likeness(Effect),
}

impl<'a> Comparer<'a> {
    pub fn new(gauge: Gauge<'a>, scope: &'a Scope, is_named: bool) -> Self {
        let (by_time, by_start, by_records) = Default::default();
        Self { gauge, scope, is_named, by_time, by_start, by_records }
    }

    /// Makes known a file that the run has read already.
    pub fn add_finished(&mut self, delivery: &Arc<Delivery>) {
        let Some(tally) = &delivery.content.tally else { return };
        let (part, measured) = (delivery.part.clone(), Some(delivery.clone()));
        self.by_start.entry(tally.start).or_default().push(Neighbour {
            part,
            is_first: false,
            measured,
        });
        self.by_records.entry(tally.extent.key()).or_insert_with(|| delivery.clone());
    }

    pub fn glance(&mut self, item: &Item) -> Result<Glance> {
        let mut starts = Vec::new();
        let measure = self.gauge.measure(item.whole(), |tally, _| {
            starts.push(tally.start);
            if tally.extent.records < Tally::START { Continue(()) } else { Break(()) }
        })?;
        Ok(Glance { fields: measure.fields, starts, is_parsed: measure.content.tally.is_some() })
    }

    pub fn compare(
        &mut self,
        db: &mut dyn Database,
        item: &mut Item,
        glance: &Glance,
        need: Need,
    ) -> Result<()> {
        item.has_records = !glance.starts.is_empty() || !glance.is_parsed;
        item.is_headless = glance.is_parsed && glance.fields.is_none();
        if need != Need::Nothing {
            self.find_like(db, item, glance, need)?;
        }
        if let Some(start) = glance.starts.last().filter(|_| !item.likeness.is_repeat()) {
            let measured =
                item.content.clone().map(|content| self.neighbour(&item.listed, content));
            let neighbour =
                Neighbour { part: item.listed.clone(), is_first: item.is_first, measured };
            self.by_start.entry(*start).or_default().push(neighbour);
        }
        Ok(())
    }

    fn find_like(
        &mut self,
        db: &mut dyn Database,
        item: &mut Item,
        glance: &Glance,
        need: Need,
    ) -> Result<()> {
        if let Some(previous) = &item.previous {
            (item.likeness, item.like) = (Likeness::Replaced, Some(previous.clone()));
        }
        let mut others = self.candidates(db, item, glance, need)?;
        let may_be_corrected = need == Need::Likeness(Effect::Adds);
        let may_repeat = |it: &Delivery| match (need, &it.content.tally) {
            (Need::Sameness, _) if it.part.length != item.listed.length => false,
            (_, Some(tally)) if glance.is_parsed && !self.scope.has_other_rules(it) => {
                tally.extent.records == 0
                    || glance.starts.contains(&tally.start)
                    || it.part.length <= SMALL
            }
            _ => true,
        };
        if !others.is_empty()
            || item.previous.as_ref().is_some_and(|it| may_be_corrected || may_repeat(it))
        {
            others.splice(..0, item.previous.clone());
            self.examine(db, item, others)?;
        }
        Ok(())
    }

    /// The deliveries from elsewhere that the file may repeat or continue.
    fn candidates(
        &mut self,
        db: &mut dyn Database,
        item: &Item,
        glance: &Glance,
        need: Need,
    ) -> Result<Vec<Arc<Delivery>>> {
        let Listed { length, modified, .. } = item.listed;
        let mut found = self.by_time.get(&(length, modified)).cloned().unwrap_or_default();
        if need != Need::Sameness {
            let starts = glance.starts.iter().map(|start| Key::Start(*start));
            let keys: Vec<_> = starts.chain([Key::Length(length)]).collect();
            let rows = self.scope.deliveries.latest_with(db, &keys, Some(LATEST as u64))?;
            found.extend(rows.into_iter().filter(|it| self.stands_for_a_load(it)).map(Arc::new));
            for start in &glance.starts {
                let mut neighbours = self.by_start.remove(start).unwrap_or_default();
                for neighbour in neighbours.iter_mut().rev().take(LATEST) {
                    found.push(self.measured(neighbour)?);
                }
                self.by_start.extend((!neighbours.is_empty()).then_some((*start, neighbours)));
            }
        }
        // Files that were unpacked together often share their length and their time.
        let starts_alike =
            |tally: &Tally| glance.starts.is_empty() || glance.starts.contains(&tally.start);
        found.retain(|it| {
            let is_previous = item
                .previous
                .as_ref()
                .is_some_and(|own| (own.number, &own.part) == (it.number, &it.part));
            !is_previous
                && (self.scope.has_other_rules(it)
                    || it.content.tally.as_ref().is_none_or(starts_alike))
        });
        Ok(found)
    }

    /// A file that was passed over says nothing about a copy of it.
    fn stands_for_a_load(&self, delivery: &Delivery) -> bool {
        self.scope.counts(delivery) && delivery.kind != DeliveryKind::Passed
    }

    fn measured(&mut self, neighbour: &mut Neighbour) -> Result<Arc<Delivery>> {
        if let Some(measured) = &neighbour.measured {
            return Ok(measured.clone());
        }
        let stretch =
            Stretch { name: &neighbour.part.name, is_first: neighbour.is_first, limit: u64::MAX };
        let content = self.gauge.measure(stretch, |_, _| Continue(()))?.content;
        Ok(neighbour.measured.insert(self.neighbour(&neighbour.part, content)).clone())
    }

    fn neighbour(&mut self, part: &Listed, content: Content) -> Arc<Delivery> {
        let delivery = Arc::new(Delivery { part: part.clone(), content, ..Delivery::default() });
        if let Some(extent) = delivery.content.extent() {
            self.by_records.entry(extent.key()).or_insert_with(|| delivery.clone());
        }
        delivery
    }

    /// Reads all of the file. The first of `candidates` is the latest delivery at its path, if any is.
    fn examine(
        &mut self,
        db: &mut dyn Database,
        item: &mut Item,
        mut candidates: Vec<Arc<Delivery>>,
    ) -> Result<()> {
        let sketch = match &item.previous {
            Some(previous) if previous.number > 0 => {
                self.scope.deliveries.sketch(db, previous.number)?
            }
            _ => Sketch::default(),
        };
        let mut ends: Vec<_> = candidates.iter().filter_map(|it| it.content.records()).collect();
        ends.sort_unstable();
        let (mut next, mut beginnings, mut shared) = (0, Vec::new(), vec![false; sketch.len()]);
        let measure = self.gauge.measure(item.whole(), |tally, hash| {
            while ends.get(next).is_some_and(|end| *end <= tally.extent.records) {
                beginnings.push(tally.extent);
                next += 1;
            }
            sketch.place_of(hash).into_iter().for_each(|place| shared[place] = true);
            Continue(())
        })?;
        let content = item.content.insert(measure.content).clone();
        if let Some(extent) = content.extent().filter(|extent| extent.records > 0) {
            let rows = self.scope.deliveries.latest_with(
                db,
                &[Key::Records(extent)],
                Some(LATEST as u64),
            )?;
            candidates
                .extend(rows.into_iter().filter(|it| self.stands_for_a_load(it)).map(Arc::new));
            candidates.extend(self.by_records.get(&extent.key()).cloned());
        }
        let is_local = |it: &Arc<Delivery>| {
            !item.is_elsewhere && item.previous.as_ref().is_some_and(|own| Arc::ptr_eq(own, it))
        };
        let has_its_time = |it: &Arc<Delivery>| {
            (it.part.length, it.part.modified) == (item.listed.length, item.listed.modified)
        };
        let is_own =
            |it: &Arc<Delivery>| is_local(it) || (it.stopped_after.is_some() && has_its_time(it));
        // Under other variables, a named file that starts as another did is most likely the next snapshot.
        let begins = |it: &&Arc<Delivery>| {
            let is_snapshot =
                self.is_named && self.scope.has_other_rules(it) && it.part.path != item.listed.path;
            (is_own(it) || !is_snapshot)
                && it.content.extent().is_some_and(|it| beginnings.contains(&it))
        };
        // A stream that stopped while loading the file again has left that to be finished.
        let stopped =
            candidates.iter().filter(|it| it.stopped_after.is_some() && is_own(it)).filter(begins);
        let stopped = stopped.map(|it| it.number).max().unwrap_or(0);
        let equal: Vec<_> = candidates
            .iter()
            .filter(|it| {
                it.stopped_after.is_none()
                    && (is_local(it) || it.number >= stopped)
                    && it.content.equals(&content)
            })
            .collect();
        let repeat = (equal.iter().find(|it| is_local(it)).map(|it| (Likeness::Same, it)))
            // Compressing a file keeps its time, though not its length.
            .or_else(|| {
                equal
                    .iter()
                    .find(|it| it.part.modified == item.listed.modified)
                    .map(|it| (Likeness::Moved, it))
            })
            .or_else(|| equal.iter().max_by_key(|it| it.number).map(|it| (Likeness::Copy, it)));
        if let Some((likeness, like)) = repeat {
            (item.likeness, item.like) = (likeness, Some(Arc::clone(like)));
            return Ok(());
        }
        // A correction may leave a file starting as an earlier version of it did.
        let is_corrected = item.previous.as_ref().is_some_and(|it| {
            !begins(&it)
                && (shares_most(it, &content, &shared) || is_respelled(it, &sketch, &content))
        });
        let longest = candidates
            .iter()
            .filter(|it| is_local(it) || it.number >= stopped)
            .filter(begins)
            .max_by_key(|it| (it.done(), is_own(it), it.number));
        if let Some(like) = longest.filter(|_| !is_corrected) {
            item.likeness = if is_own(like) { Likeness::Grown } else { Likeness::Extended };
            (item.start, item.like) = (like.content.extent(), Some(like.clone()));
            return Ok(());
        }
        let Some(previous) = item.previous.clone() else { return Ok(()) };
        if let Some(start) = self.beginning_by_bytes(item, &previous)? {
            let reach = |tally: &Tally, _| {
                if tally.extent.records < start.records { Continue(()) } else { Break(()) }
            };
            let found = self.gauge.measure(item.whole(), reach)?.content.extent();
            (item.likeness, item.start) = match item.is_elsewhere {
                // Its last record had no line end, and has gone on since.
                _ if found != Some(start) => (Likeness::Corrected, None),
                true => (Likeness::Extended, found),
                false => (Likeness::Grown, found),
            };
        } else if is_corrected || previous.stopped_at_unknown() {
            item.likeness = Likeness::Corrected;
        }
        Ok(())
    }

    /// The records in the file's first bytes, if those are the bytes of a delivery whose records were
    /// not counted, or were counted another way.
    fn beginning_by_bytes(&mut self, item: &Item, previous: &Delivery) -> Result<Option<Extent>> {
        let limit = previous.part.length;
        let is_worth_it = previous.content.tally.is_none()
            || limit <= SMALL
            || self.scope.has_other_rules(previous);
        if !is_worth_it
            || previous.stopped_after.is_some()
            || !(1..item.listed.length).contains(&limit)
        {
            return Ok(None);
        }
        let first =
            self.gauge.measure(Stretch { limit, ..item.whole() }, |_, _| Continue(()))?.content;
        Ok(first.extent().filter(|it| it.records > 0 && first.has_bytes_of(&previous.content)))
    }
}

/// Whether the two versions share over half the records of the shorter. `shared` says which of the
/// old one's sample the new one has.
fn shares_most(old: &Delivery, new: &Content, shared: &[bool]) -> bool {
    let (Some(old), Some(new)) = (old.content.records(), new.records()) else { return false };
    let found = shared.iter().filter(|it| **it).count() as u64;
    2 * found * old > old.min(new) * shared.len() as u64
}

/// Whether the new version starts with the old one's fields in other bytes, as after a spreadsheet has
/// saved it.
fn is_respelled(old: &Delivery, sketch: &Sketch, new: &Content) -> bool {
    let tallies = old.content.tally.as_ref().zip(new.tally.as_ref());
    tallies.is_some_and(|(old, new)| old.start != new.start && sketch.starts_like(&new.sketch))
}

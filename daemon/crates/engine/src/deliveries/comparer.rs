//! Finding the delivery that a file is like, while reading as little of the file as will tell.
//!
//! A file whose stamp has not changed is not read. Of any other, the first records are read. All of
//! it is read only if some delivery starts as it does, or if it may be a corrected version of one.

use super::history::History;
use super::source_file::SourceFile;
use crate::reading::gauge::{Gauge, Stretch};
use longshore_database::Database;
use longshore_database::ledger::deliveries::Key;
use longshore_database::ledger::delivery::{Content, Delivery, DeliveryKind};
use longshore_format::{Extent, Sketch, Tally};
use longshore_model::fault::Result;
use longshore_model::state::{Effect, Likeness};
use longshore_plugin_api::Listed;
use std::collections::HashMap;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

/// How many of the deliveries that start as a file does are tried as its beginning.
const LATEST: usize = 16;
/// A file this small may be cut into records differently once it has grown, since the guesses about
/// its layout then have more to go by.
const SMALL: u64 = 64 << 10;

pub struct Comparer<'a> {
    pub gauge: Gauge<'a>,
    history: &'a History,
    /// The job names its file without a wildcard.
    is_named: bool,
    /// The deliveries that have the length and the modification time of some file.
    pub by_time: HashMap<(u64, i64), Vec<Arc<Delivery>>>,
    /// This run's own files, which have no deliveries in the database yet. They are found by how
    /// they start, and by all their records.
    by_start: HashMap<u64, Vec<Neighbour>>,
    by_records: HashMap<String, Arc<Delivery>>,
}

/// Another file of this run. `measured` is set once all of it has been read.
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

impl Glance {
    /// Equal for two files that start with the same records. `None` if it has none.
    pub fn start(&self) -> Option<u64> {
        self.starts.last().copied()
    }
}

/// How closely a file has to be compared.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// It is loaded whatever it holds.
    Nothing,
    /// All that matters is whether it was loaded exactly as it is.
    Sameness,
    /// Every likeness matters, for rules that have this effect.
    Likeness(Effect),
}

impl<'a> Comparer<'a> {
    pub fn new(gauge: Gauge<'a>, history: &'a History, is_named: bool) -> Self {
        let (by_time, by_start, by_records) = Default::default();
        Self { gauge, history, is_named, by_time, by_start, by_records }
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

    pub fn glance(&mut self, file: &SourceFile) -> Result<Glance> {
        let mut starts = Vec::new();
        let measure = self.gauge.measure(file.whole(), |tally, _| {
            starts.push(tally.start);
            if tally.extent.records < Tally::START { Continue(()) } else { Break(()) }
        })?;
        Ok(Glance { fields: measure.fields, starts, is_parsed: measure.content.tally.is_some() })
    }

    pub fn compare(
        &mut self,
        db: &mut dyn Database,
        file: &mut SourceFile,
        glance: &Glance,
        need: Need,
    ) -> Result<()> {
        file.has_records = !glance.starts.is_empty() || !glance.is_parsed;
        file.is_headless = glance.is_parsed && glance.fields.is_none();
        if need != Need::Nothing {
            self.find_like(db, file, glance, need)?;
        }
        if let Some(start) = glance.starts.last().filter(|_| !file.likeness.is_repeat()) {
            let measured =
                file.content.clone().map(|content| self.neighbour(&file.listed, content));
            let neighbour =
                Neighbour { part: file.listed.clone(), is_first: file.is_first, measured };
            self.by_start.entry(*start).or_default().push(neighbour);
        }
        Ok(())
    }

    fn find_like(
        &mut self,
        db: &mut dyn Database,
        file: &mut SourceFile,
        glance: &Glance,
        need: Need,
    ) -> Result<()> {
        if let Some(previous) = &file.previous {
            (file.likeness, file.like) = (Likeness::Replaced, Some(previous.clone()));
        }
        let mut others = self.candidates(db, file, glance, need)?;
        let may_be_corrected = need == Need::Likeness(Effect::Adds);
        let may_repeat = |it: &Delivery| match (need, &it.content.tally) {
            (Need::Sameness, _) if it.part.length != file.listed.length => false,
            (_, Some(tally)) if glance.is_parsed && !self.history.has_other_rules(it) => {
                tally.extent.records == 0
                    || glance.starts.contains(&tally.start)
                    || it.part.length <= SMALL
            }
            _ => true,
        };
        if !others.is_empty()
            || file.previous.as_ref().is_some_and(|it| may_be_corrected || may_repeat(it))
        {
            others.splice(..0, file.previous.clone());
            self.examine(db, file, others)?;
        }
        Ok(())
    }

    /// The deliveries from elsewhere that the file may repeat or continue.
    fn candidates(
        &mut self,
        db: &mut dyn Database,
        file: &SourceFile,
        glance: &Glance,
        need: Need,
    ) -> Result<Vec<Arc<Delivery>>> {
        let Listed { length, modified, .. } = file.listed;
        let mut found = self.by_time.get(&(length, modified)).cloned().unwrap_or_default();
        if need != Need::Sameness {
            let starts = glance.starts.iter().map(|start| Key::Start(*start));
            let keys: Vec<_> = starts.chain([Key::Length(length)]).collect();
            let rows = self.history.deliveries.latest_with(db, &keys, Some(LATEST as u64))?;
            found.extend(rows.into_iter().filter(|it| self.stands_for_a_load(it)).map(Arc::new));
            for start in &glance.starts {
                let mut neighbours = self.by_start.remove(start).unwrap_or_default();
                for neighbour in neighbours.iter_mut().rev().take(LATEST) {
                    found.push(self.measured(neighbour)?);
                }
                self.by_start.extend((!neighbours.is_empty()).then_some((*start, neighbours)));
            }
        }
        // Files that were unpacked together often share their length and their time, so the first
        // records have to agree too.
        let starts_alike =
            |tally: &Tally| glance.starts.is_empty() || glance.starts.contains(&tally.start);
        found.retain(|it| {
            let is_previous = file
                .previous
                .as_ref()
                .is_some_and(|own| (own.number, &own.part) == (it.number, &it.part));
            !is_previous
                && (self.history.has_other_rules(it)
                    || it.content.tally.as_ref().is_none_or(starts_alike))
        });
        Ok(found)
    }

    /// A file that was passed over was never loaded, so a copy of it is no repeat.
    fn stands_for_a_load(&self, delivery: &Delivery) -> bool {
        self.history.counts(delivery) && delivery.kind != DeliveryKind::Passed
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
        file: &mut SourceFile,
        mut candidates: Vec<Arc<Delivery>>,
    ) -> Result<()> {
        let sketch = match &file.previous {
            Some(previous) if previous.number > 0 => {
                self.history.deliveries.sketch(db, previous.number)?
            }
            _ => Sketch::default(),
        };
        let mut ends: Vec<_> = candidates.iter().filter_map(|it| it.content.records()).collect();
        ends.sort_unstable();
        let (mut next, mut beginnings, mut shared) = (0, Vec::new(), vec![false; sketch.len()]);
        let measure = self.gauge.measure(file.whole(), |tally, hash| {
            while ends.get(next).is_some_and(|end| *end <= tally.extent.records) {
                beginnings.push(tally.extent);
                next += 1;
            }
            sketch.place_of(hash).into_iter().for_each(|place| shared[place] = true);
            Continue(())
        })?;
        let content = file.content.insert(measure.content).clone();
        if let Some(extent) = content.extent().filter(|extent| extent.records > 0) {
            let rows = self.history.deliveries.latest_with(
                db,
                &[Key::Records(extent)],
                Some(LATEST as u64),
            )?;
            candidates
                .extend(rows.into_iter().filter(|it| self.stands_for_a_load(it)).map(Arc::new));
            candidates.extend(self.by_records.get(&extent.key()).cloned());
        }
        let is_local = |it: &Arc<Delivery>| {
            !file.is_elsewhere && file.previous.as_ref().is_some_and(|own| Arc::ptr_eq(own, it))
        };
        let has_its_time = |it: &Arc<Delivery>| {
            (it.part.length, it.part.modified) == (file.listed.length, file.listed.modified)
        };
        let is_own =
            |it: &Arc<Delivery>| is_local(it) || (it.stopped_after.is_some() && has_its_time(it));
        // Under other variables, a named file that starts as another did is most likely the next snapshot.
        let begins = |it: &&Arc<Delivery>| {
            let is_snapshot = self.is_named
                && self.history.has_other_rules(it)
                && it.part.path != file.listed.path;
            (is_own(it) || !is_snapshot)
                && it.content.extent().is_some_and(|it| beginnings.contains(&it))
        };
        // If a stream stopped while loading this file again, that load has to be finished. Older
        // deliveries from other paths then do not count.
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
                    .find(|it| it.part.modified == file.listed.modified)
                    .map(|it| (Likeness::Moved, it))
            })
            .or_else(|| equal.iter().max_by_key(|it| it.number).map(|it| (Likeness::Copy, it)));
        if let Some((likeness, like)) = repeat {
            (file.likeness, file.like) = (likeness, Some(Arc::clone(like)));
            return Ok(());
        }
        // A correction may leave a file starting as an earlier version of it did.
        let is_corrected = file.previous.as_ref().is_some_and(|it| {
            !begins(&it)
                && (shares_most(it, &content, &shared) || is_respelled(it, &sketch, &content))
        });
        let longest = candidates
            .iter()
            .filter(|it| is_local(it) || it.number >= stopped)
            .filter(begins)
            .max_by_key(|it| (it.done(), is_own(it), it.number));
        if let Some(like) = longest.filter(|_| !is_corrected) {
            file.likeness = if is_own(like) { Likeness::Grown } else { Likeness::Extended };
            (file.start, file.like) = (like.content.extent(), Some(like.clone()));
            return Ok(());
        }
        let Some(previous) = file.previous.clone() else { return Ok(()) };
        if let Some(start) = self.beginning_by_bytes(file, &previous)? {
            let reach = |tally: &Tally, _| {
                if tally.extent.records < start.records { Continue(()) } else { Break(()) }
            };
            let found = self.gauge.measure(file.whole(), reach)?.content.extent();
            (file.likeness, file.start) = match file.is_elsewhere {
                // Its last record had no line end, and has gone on since.
                _ if found != Some(start) => (Likeness::Corrected, None),
                true => (Likeness::Extended, found),
                false => (Likeness::Grown, found),
            };
        } else if is_corrected || previous.stopped_at_unknown() {
            file.likeness = Likeness::Corrected;
        }
        Ok(())
    }

    /// The records in the file's first bytes, if those are the bytes of a delivery whose records were
    /// not counted, or were counted another way.
    fn beginning_by_bytes(
        &mut self,
        file: &SourceFile,
        previous: &Delivery,
    ) -> Result<Option<Extent>> {
        let limit = previous.part.length;
        let is_worth_it = previous.content.tally.is_none()
            || limit <= SMALL
            || self.history.has_other_rules(previous);
        if !is_worth_it
            || previous.stopped_after.is_some()
            || !(1..file.listed.length).contains(&limit)
        {
            return Ok(None);
        }
        let first =
            self.gauge.measure(Stretch { limit, ..file.whole() }, |_, _| Continue(()))?.content;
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

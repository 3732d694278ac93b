//! Making the delivery of each part while it is read, and leaving out its records that are loaded.

use longshore_database::ledger::checkpoints::Underway;
use longshore_database::ledger::delivery::Delivery;
use longshore_format::{Format, Part, Record, Row, RowText, Shape, Skimmed, Sum, Tally};
use longshore_model::fault::{Cause, Fault, Result};
use std::collections::HashMap;

pub struct Tracker {
    /// By name, the chosen parts that have not begun.
    chosen: HashMap<String, Underway>,
    current: Option<Underway>,
    /// Records are tallied even of a part that was not chosen.
    tallies_all: bool,
}

impl Tracker {
    /// `inside` names the part that reading resumes in, and `current` is what its checkpoint has of it.
    pub fn new(
        chosen: Vec<Underway>,
        inside: Option<&str>,
        current: Option<Underway>,
        tallies_all: bool,
    ) -> Self {
        let mut chosen: HashMap<_, _> =
            chosen.into_iter().map(|it| (it.delivery.part.name.clone(), it)).collect();
        // A checkpoint of the first release has nothing of it, so its records cannot be tallied on.
        let drafted = inside.map(|name| chosen.remove(name).unwrap_or_else(|| unlisted(name)));
        Self { chosen, current: current.or(drafted), tallies_all }
    }

    pub fn begin(&mut self, part: &Part, format: &Format) {
        if self.current.is_none() {
            let chosen = self.chosen.remove(&part.name);
            let tally = (chosen.is_some() || self.tallies_all).then(|| Tally::of(part, format));
            self.current
                .insert(chosen.unwrap_or_else(|| unlisted(&part.name)))
                .delivery
                .content
                .tally = tally;
        }
    }

    /// False for a record that an earlier run has loaded.
    #[inline(always)]
    pub fn admits(&mut self, record: &Record) -> Result<bool> {
        let Some(Underway { delivery, start }) = &mut self.current else { return Ok(true) };
        let Some(tally) = &mut delivery.content.tally else { return Ok(true) };
        let is_new = tally.extent.records >= delivery.from;
        if !matches!(record.shape, Shape::Empty) {
            tally.add(record);
        }
        if !is_new && tally.extent.records == delivery.from && Some(tally.extent) != *start {
            return Err(changed(&delivery.part.name));
        }
        Ok(is_new)
    }

    /// The same for a row, which is tallied by its text or its packed bytes.
    #[inline]
    pub fn admits_row(&mut self, row: &Row) -> Result<bool> {
        if row.is_tallied_packed && self.can_skim() {
            self.skim(Skimmed { raw: row.packed, is_empty: false });
            return Ok(true);
        }
        match &self.current {
            Some(current) if current.delivery.content.tally.is_some() => {
                self.admits(&row.as_record(&mut RowText::default()))
            }
            _ => Ok(true),
        }
    }

    /// Whether the part's further records are all new, and are tallied without their fields.
    pub fn can_skim(&self) -> bool {
        self.current.as_ref().is_none_or(|Underway { delivery, .. }| {
            let tally = delivery.content.tally.as_ref();
            tally.is_none_or(|it| it.extent.records >= delivery.from && !it.needs_fields())
        })
    }

    /// Takes the place of [`Self::admits`] once it [can](Self::can_skim).
    #[inline(always)]
    pub fn skim(&mut self, record: Skimmed) {
        let tally = self.current.as_mut().and_then(|it| it.delivery.content.tally.as_mut());
        if let Some(tally) = tally.filter(|_| !record.is_empty) {
            tally.add_bytes(record.raw);
        }
    }

    /// `sum` is `None` for a part that was not read from its start.
    pub fn end(
        &mut self,
        name: &str,
        fingerprint: Option<String>,
        sum: Option<Sum>,
    ) -> Result<Delivery> {
        let mut delivery = match self.current.take() {
            Some(current) => current.delivery,
            None => {
                let mut headless =
                    self.chosen.remove(name).unwrap_or_else(|| unlisted(name)).delivery;
                headless.content.tally = Some(Tally::default());
                headless
            }
        };
        if delivery.content.records().is_some_and(|records| records < delivery.from) {
            return Err(changed(name));
        }
        delivery.stopped_after = None;
        delivery.content.fingerprint = fingerprint.unwrap_or_default();
        if let Some(Sum { length, hash }) = sum {
            (delivery.part.length, delivery.content.hash) = (length, Some(hash));
        }
        Ok(delivery)
    }

    pub fn current(&self) -> Option<Underway> {
        self.current.clone()
    }
}

/// The CRC-64/NVME of all of a part's bytes, if its module starts its fingerprints with one.
pub fn checksum_in(fingerprint: &str) -> Option<u64> {
    let checksum = fingerprint.strip_prefix("crc64nvme:")?.split(' ').next()?;
    u64::from_str_radix(checksum, 16).ok()
}

fn unlisted(name: &str) -> Underway {
    let mut underway = Underway::default();
    name.clone_into(&mut underway.delivery.part.name);
    underway
}

/// The next try compares the file again.
fn changed(name: &str) -> Fault {
    Fault::new(Cause::SourceAway, format!("{name} was rewritten just before it was read"))
}

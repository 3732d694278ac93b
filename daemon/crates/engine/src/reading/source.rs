//! An open source, with what the reader keeps track of in it.

use super::batcher::Batcher;
use super::demand::Demand;
use super::messages::Start;
use super::tracker::Tracker;
use crate::site::{Site, open_source};
use longshore_format::{Format, Hashed, Names, Part, Records};
use longshore_host::Feed;
use longshore_job::Plan;
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::source::Mark;
use longshore_plugin_api::Settled;
use std::time::Duration;

pub struct Source {
    pub records: Records<Hashed<Feed>>,
    pub tracker: Tracker,
    pub names: Names,
    pub demand: Demand,
}

impl Source {
    pub fn open(
        site: &Site,
        plan: &Plan,
        names: Names,
        start: Start,
        closing: &Control,
    ) -> Result<Self> {
        let mut feed = open_source(site, plan, start.preview, closing)?;
        if let Some(chosen) = &start.chosen {
            feed.choose(chosen.iter().map(|it| it.delivery.part.name.as_str()))?;
        }
        let (inside, mut has_skipped) = (start.cursor.part(), false);
        for (name, fingerprint) in start.loaded.iter().filter(|(name, _)| inside != Some(name)) {
            has_skipped |= feed.settle(name, fingerprint)? == Settled::Same;
        }
        // A crash may have kept the module from hearing that these are applied.
        if has_skipped {
            feed.commit(&Mark::default(), true)?;
        }
        for (name, fingerprint) in &start.read {
            if feed.settle(name, fingerprint)? == Settled::Different {
                let message = format!("{name} has changed since it was read");
                return Err(Fault::new(Cause::SourceChanged, message));
            }
        }
        if start.applied && !start.read.is_empty() {
            feed.commit(&Mark::default(), true)?;
        }
        // The last attempt may have ended before the module heard of its last checkpoint.
        let mark = &start.cursor.mark;
        if start.applied && !mark.position.is_empty() && plan.source.awaits_commits() {
            feed.commit(mark, true)?;
        }
        let input = Hashed::new(feed, start.chosen.is_some());
        let records = Records::new(input, &plan.format, names.clone(), &start.cursor)?;
        let tallies_all = plan.source.is_standard_input();
        let tracker =
            Tracker::new(start.chosen.unwrap_or_default(), inside, start.current, tallies_all);
        Ok(Self { records, tracker, names, demand: Demand::default() })
    }

    /// All the members of a file are one delivery.
    pub fn begin_part(&mut self, part: &Part, format: &Format) {
        self.tracker.begin(&Part { name: self.records.part_name().into(), ..part.clone() }, format);
    }

    pub fn feed(&mut self) -> &mut Feed {
        &mut self.records.feed().input
    }

    /// Adds the records that have been read already, and says whether it stopped at a full batch.
    #[inline(never)]
    pub fn add_pending(&mut self, batcher: &mut Batcher, linger: Duration) -> Result<bool> {
        let mut failed = None;
        let full = self.records.read_pending(
            #[inline(always)]
            |record| match self.tracker.admits(record) {
                Ok(is_new) => is_new && batcher.add(record, linger),
                Err(fault) => {
                    failed = Some(fault);
                    true
                }
            },
        )?;
        failed.map_or(Ok(full), Err)
    }
}

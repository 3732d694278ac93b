//! How much a load has to read, as far as that shows beforehand.

use crate::reading::messages::Start;
use crate::site::{Site, open_source};
use longshore_database::Database;
use longshore_database::ledger::deliveries::{Deliveries, Key};
use longshore_format::Glimpse;
use longshore_job::Plan;
use longshore_model::control::Control;
use longshore_model::fault::Result;
use longshore_plugin_api::Listed;
use std::collections::HashSet;

/// Compressed text is taken to hold this many times its own length.
const INFLATION: u64 = 6;
/// A shorter line takes about as long to load as one of this many bytes.
const LINE: u64 = 100;

#[derive(Clone, Copy)]
pub struct Size {
    length: u64,
    glimpse: Glimpse,
    pub parts: usize,
}

impl Size {
    fn of(lengths: impl ExactSizeIterator<Item = u64>, glimpse: Glimpse) -> Self {
        Self { parts: lengths.len(), length: lengths.fold(0, u64::saturating_add), glimpse }
    }

    /// That of the parts which a run has chosen. `None` if its module cannot list them.
    pub fn chosen(start: &Start, glimpse: Glimpse) -> Option<Self> {
        let lengths = start.chosen.as_ref()?.iter().map(|it| it.delivery.part.length);
        Some(Self::of(lengths, glimpse))
    }

    /// That of the files which a run would most likely read. None of them is opened: one that has the place
    /// and the length of a delivery is taken as loaded.
    pub fn foreseen(
        (site, plan): (&Site, &Plan),
        db: &mut dyn Database,
        glimpse: Glimpse,
        control: &Control,
    ) -> Result<Option<Self>> {
        if !plan.source.about()?.lists {
            return Ok(None);
        }
        let listing = open_source(site, plan, true, control)?.list()?;
        let places: Vec<_> = listing.iter().map(|it| Key::Place(&it.place)).collect();
        let loaded = Deliveries::of(db, &plan.name)?.with(db, &places)?;
        let loaded: HashSet<_> = loaded.iter().map(|it| (&it.part.place, it.part.length)).collect();
        let is_read = |it: &&Listed| plan.replaces() || !loaded.contains(&(&it.place, it.length));
        let lengths: Vec<_> = listing.iter().filter(is_read).map(|it| it.length).collect();
        Ok(Some(Self::of(lengths.into_iter(), glimpse)))
    }

    /// The bytes of ordinary records that take as long to load.
    pub fn bytes(self) -> u64 {
        let inflation = if self.glimpse.is_compressed { INFLATION } else { 1 };
        let line = self.glimpse.line_length.map_or(LINE, |length| LINE.min(length as u64));
        self.length.saturating_mul(inflation * LINE) / line
    }
}

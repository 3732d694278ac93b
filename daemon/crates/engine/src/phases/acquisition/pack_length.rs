//! Letting a stream's packs run on while commits are costly. With scattered keys, a commit may rewrite
//! most pages of a table, however few rows it has.

use crate::attempt::lane::Lane;
use crate::reading::reader::Reader;
use longshore_database::apply::Layout;
use longshore_model::fault::Result;
use std::time::Instant;

/// A pack takes this many times as long as the commit before it.
const FACTOR: u32 = 10;

pub struct PackLength {
    /// Nobody waits for single records, and where a pack ends changes nothing.
    pub is_free: bool,
    /// The open pack runs on until then, unless a checkpoint ends it.
    until: Option<Instant>,
}

impl PackLength {
    pub fn new(lane: &Lane, layout: &Layout, reader: &Reader) -> Self {
        let plan = lane.plan;
        let is_free = !plan.stream.sets_packs
            && plan.stream.records_per_second.is_none()
            && plan.checkpoint_rows.is_none()
            && reader.is_listed
            && !plan.follows()
            && !layout.defers()
            && (lane.is_alone() || lane.is_leased())
            && lane.context.site.lockstep.is_none();
        Self { is_free, until: None }
    }

    pub fn runs_on(&self) -> bool {
        self.until.is_some_and(|until| Instant::now() < until)
    }

    pub fn timing(&mut self, commit: impl FnOnce() -> Result<()>) -> Result<()> {
        let start = Instant::now();
        commit()?;
        let least = FACTOR * start.elapsed();
        self.until = self.is_free.then(|| Instant::now() + least);
        Ok(())
    }
}

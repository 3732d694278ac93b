//! A stream that follows a folder: each time that its reader ends, it waits for more files.

use super::attempt::{Attempt, Writes};
use super::deliveries::{OwnRun, Terms, choose, wait_for_change};
use super::news;
use super::reader::Reader;
use longshore_database::apply::Layout;
use longshore_database::ledger::Clearing;
use longshore_model::fault::Result;
use std::sync::Arc;

/// A reader of the next files to arrive. All that was read before is checkpointed.
pub fn next_reader(attempt: &mut Attempt, layout: &Arc<Layout>) -> Result<Reader> {
    // `--again` is for the files that were there when it was given.
    attempt.job.flags.again = false;
    if std::mem::take(&mut attempt.run.detail.reload) {
        attempt.begin(Writes::OwnTables)?;
        attempt.run.save(attempt.db)?;
        attempt.commit("follow")?;
    }
    let Attempt { job, plan, db, run, progress, .. } = attempt;
    let own = OwnRun {
        id: Some(run.id.clone()),
        refused: run.detail.refused.clone(),
        ..OwnRun::default()
    };
    loop {
        let mut inventory = news::take(job, *db, plan, &own)?;
        inventory.scope.overlook_emptiness();
        let (scope, flags, effect) = (&inventory.scope, job.flags, layout.effect());
        let mut choice = choose(
            &inventory,
            &Terms { plan, scope, flags, own: &own, clearing: Clearing::Nothing, effect },
        )?;
        choice.approve(plan)?;
        news::pass_by(job, *db, plan, &inventory, &mut choice)?;
        if choice.is_idle() {
            wait_for_change((job.site, plan), &inventory.listing, job.control)?;
            continue;
        }
        let mut start = news::start(&inventory, &choice);
        start.cursor = progress.cursor.for_more_parts();
        let reader =
            Reader::start(job.site, plan, inventory.names(*db, plan)?, start, job.control)?;
        reader.opened(job.control)?;
        reader.convert(layout, progress.counts.read, 0);
        return Ok(reader);
    }
}

//! A stream that follows a folder: each time that its reader ends, it waits for more files.

use crate::attempt::lane::{Lane, Writes};
use crate::deliveries::choice::{Terms, choose};
use crate::deliveries::following::wait_for_change;
use crate::deliveries::inventory::Inventory;
use crate::deliveries::own_run::OwnRun;
use crate::deliveries::skipped_files;
use crate::reading::reader::Reader;
use longshore_database::apply::Layout;
use longshore_database::ledger::Clearing;
use longshore_model::fault::Result;
use std::sync::Arc;

/// A reader of the next files to arrive. All that was read before is checkpointed.
pub fn next_reader(lane: &mut Lane, layout: &Arc<Layout>) -> Result<Reader> {
    // `--again` is for the files that were there when it was given.
    lane.submission().flags.again = false;
    if std::mem::take(&mut lane.run.detail.reload) {
        lane.begin(Writes::OwnTables)?;
        lane.run.save(lane.db)?;
        lane.commit("follow")?;
    }
    let submission = &mut **lane.submission();
    let Lane { plan, db, run, progress, .. } = lane;
    let own = OwnRun {
        id: Some(run.id.clone()),
        refused: run.detail.refused.clone(),
        ..OwnRun::default()
    };
    loop {
        let mut inventory = Inventory::of(submission, *db, plan, &own)?;
        inventory.history.overlook_emptiness();
        let (history, flags, effect) = (&inventory.history, submission.flags, layout.effect());
        let mut choice = choose(
            &inventory,
            &Terms { plan, history, flags, own: &own, clearing: Clearing::Nothing, effect },
        )?;
        choice.approve(plan)?;
        skipped_files::record(submission, *db, plan, &inventory, &mut choice)?;
        if choice.is_idle() {
            wait_for_change(
                (submission.context.site, plan),
                &inventory.listing,
                submission.context.control,
            )?;
            continue;
        }
        let mut start = choice.start(&inventory);
        start.cursor = progress.cursor.for_more_parts();
        let reader = Reader::start(
            submission.context.site,
            plan,
            inventory.names(*db, plan)?,
            start,
            submission.context.control,
        )?;
        reader.opened(submission.context.control)?;
        reader.convert(layout, progress.counts.read, 0);
        return Ok(reader);
    }
}

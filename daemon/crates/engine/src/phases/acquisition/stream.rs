//! The stream operator's acquisition: from the source straight to the targets, a pack at a time.

use super::bypass::{Bypass, Sorter};
use super::checkpointer::Checkpointer;
use super::followed_folder;
use super::pack_length::PackLength;
use super::pourer::Pourer;
use super::relay::Relay;
use super::sink::Sink;
use super::stretches::Stretches;
use crate::attempt::lane::{Lane, Writes};
use crate::reading::reader::Reader;
use longshore_database::Database;
use longshore_database::apply::{Layout, Unordered};
use longshore_database::ledger::rejects;
use longshore_model::control::POLL;
use longshore_model::fault::{Fault, Result};
use longshore_model::state::CheckpointKind;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The bytes of each of a relay's two filters. They only have to know the keys that are not committed.
const SIEVE: usize = 2 << 20;

pub fn stream(
    lane: &mut Lane,
    layout: &Arc<Layout>,
    reader: &mut Reader,
    others: &mut [Box<dyn Database>],
) -> Result<()> {
    if !others.is_empty() {
        let (unordered, mut pourer) =
            (Unordered::of(layout).map_err(Fault::job)?, Pourer::new(lane, layout));
        let sorter = Sorter::new(layout, Some(unordered.sieve(SIEVE)));
        let bypass = Bypass::Table(layout.targets[0].name.clone(), unordered.columns);
        pourer.clear(lane.db)?;
        let relay = Relay { layout, reader, sorter, bypass, writes: Writes::Targets };
        return relay.run(lane, others, &mut pourer);
    }
    while lane.plan.follows() && reader.is_listed {
        pour(lane, layout, reader, CheckpointKind::Interval)?;
        reader.finish(&lane.progress.cursor, lane.context.control)?;
        *reader = followed_folder::next_reader(lane, layout)?;
    }
    pour(lane, layout, reader, CheckpointKind::EndOfData)
}

/// Applies all that the reader has, and then takes a checkpoint of the kind `last`.
pub fn pour(lane: &mut Lane, layout: &Layout, reader: &Reader, last: CheckpointKind) -> Result<()> {
    let settings = &lane.plan.stream;
    let latency = Duration::from_millis(settings.latency_ms);
    let mut checkpointer = Checkpointer::new(lane, layout, reader, Writes::Targets);
    let mut pourer = Pourer::new(lane, layout);
    let mut length = PackLength::new(lane, layout, reader);
    let mut stretches = Stretches::new(lane, layout, reader, length.is_free);
    if !settings.robust {
        forget_unlogged_rejects(lane)?;
    }
    // When the oldest record of the open pack was read.
    let mut oldest = None::<Instant>;
    loop {
        let halted = lane.context.control.proceed();
        let wait = match oldest.filter(|_| !length.runs_on()) {
            Some(oldest) => latency.saturating_sub(oldest.elapsed()).min(POLL),
            None => POLL,
        };
        let mut stretch = stretches.next(wait).or_else(|fault| checkpointer.fail(lane, fault))?;
        stretches.place(lane, &mut stretch)?;
        let (mut reached, mut full) = (None, false);
        for mut batch in stretch {
            checkpointer.take(lane, &mut batch)?;
            pourer.take(lane, &mut batch)?;
            if batch.last {
                return checkpointer.checkpoint_as(lane, last);
            }
            oldest.get_or_insert(batch.born);
            reached = (batch.read > 0).then_some(lane.progress.record());
            full |= reached.is_some_and(|record| record.is_multiple_of(settings.pack.get()));
        }
        let is_due = full || oldest.is_some_and(|oldest| oldest.elapsed() >= latency);
        if lane.checkpoint_due(reached) {
            length.timing(|| checkpointer.checkpoint(lane))?;
        } else if is_due && !length.runs_on() {
            // A pack that breaks a deferred constraint is read again, and those before it must not be.
            let is_logged = settings.robust || layout.defers() || checkpointer.owes_parts();
            length.timing(|| {
                if is_logged { checkpointer.log_pack(lane) } else { lane.commit("pack") }
            })?;
        }
        oldest = oldest.filter(|_| lane.in_transaction());
        halted?;
        lane.let_others_on()?;
    }
}

/// The packs past the checkpoint are sent again, and would be rejected a second time.
fn forget_unlogged_rejects(lane: &mut Lane) -> Result<()> {
    if lane.run.applied > lane.progress.counts.read {
        lane.begin(Writes::OwnTables)?;
        for table in lane.run.detail.tables.error_tables() {
            rejects::forget(lane.db, table, &lane.run.id, lane.progress.counts.read)?;
        }
        lane.commit("forget")?;
    }
    Ok(())
}

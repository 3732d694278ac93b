//! Applying a load in passes: one for each rule that goes alone, and one for the rules between those.
//!
//! Such a rule first turns away the records that it must not see, and passes over those that their rows
//! agree with. The rest are applied as any rule's are.

use super::ranges::{self, RANGE, Staged};
use super::sync::Deletes;
use crate::attempt::lane::Lane;
use crate::attempt::refusals;
use crate::attempt::replace::Turnover;
use longshore_database::TableName;
use longshore_database::apply::*;
use longshore_model::fault::Result;
use std::sync::Arc;

/// Returns what has been applied while its deferred constraints waited.
pub fn apply(lane: &mut Lane, layout: &Layout, turnover: &mut Turnover) -> Result<Vec<Unchecked>> {
    let tables: Vec<_> = lane.run.detail.tables.work_tables().cloned().collect();
    let (total, unconverted) = (lane.progress.counts.read, lane.progress.counts.rejected);
    let (rollbacks, all) = (&lane.context.connector.rollbacks, ranges::records(lane, 0, total));
    tables.iter().try_for_each(|table| lane.db.seal(table))?;
    let passes: Vec<_> = layout.passes().into_iter().map(Arc::new).collect();
    let settled: Vec<_> = passes.iter().map(|pass| pass.settled().map(Arc::new)).collect();
    // A record that one pass does not take may be another's. A lone history that asks `when` of each
    // record in turn counts for itself.
    let asks_in_turn =
        layout.reads_tables && matches!(&layout.rules[..], [it] if it.periods.is_some());
    let counts_untaken = layout.has_passes() && !asks_in_turn;
    lane.db.defer(layout.is_followed || layout.defers());
    for range in in_ranges(lane).into_iter().filter(|_| counts_untaken) {
        lane.progress.counts.ignored += count_untaken(lane.db, layout, &tables[0], &range)?;
    }

    let (mut unchecked, mut put_off) = (Vec::new(), Vec::new());
    for (index, mut layout) in passes.iter().enumerate() {
        let pass = Pass { step: lane.plan.index(), index };
        rollbacks.turn_to(pass);
        let (rule, work) =
            (&layout.rules[0], layout.homes().map(|home| &tables[home]).collect::<Vec<_>>());
        let (own, mut picked) = (work[0], None);
        let mut comparison = Comparison::new(layout, own, all.last);
        if rule.syncs || rule.scope.is_some() {
            let set_aside = turn_away(lane, layout, &comparison, own)?;
            if let Some(settled) = &settled[index] {
                comparison.drop_untaken(lane.db)?;
                (layout, comparison) = (settled, Comparison::new(settled, own, all.last));
            }
            let deletes =
                rule.syncs.then(|| Deletes::new(lane, layout, own, unconverted + set_aside));
            put_off.extend(
                deletes
                    .transpose()?
                    .flatten()
                    .map(|it| it.try_first(lane, turnover))
                    .transpose()?
                    .flatten(),
            );
        }
        if let Some((scratch, unchanged)) = pick(lane, layout, &comparison)? {
            lane.progress.counts.ignored += unchanged;
            turnover.accepted[rule.home] += unchanged;
            picked = Some(scratch);
        }
        let is_sparse = picked.is_some();
        let staged = Staged { work: picked.as_ref().map_or(work, |it| vec![it]), is_sparse };
        let waits = ranges::apply(lane, layout, &staged, |outcome| {
            outcome.untaken *= u64::from(!counts_untaken);
            turnover.add(layout, outcome);
            Ok(())
        })?;
        picked.iter().try_for_each(|scratch| drop_scratch(lane.db, scratch))?;
        unchecked.extend(waits.map(|_| Unchecked {
            layout: layout.clone(),
            work: own.clone(),
            range: all.clone(),
            pass,
        }));
    }
    // Tables are filled parents first, so rows are deleted the other way round.
    put_off.into_iter().rev().try_for_each(|deletes| deletes.insist(lane, turnover))?;
    Ok(unchecked)
}

fn in_ranges(lane: &Lane) -> Vec<Selection> {
    let total = lane.progress.counts.read;
    let range = |n| ranges::records(lane, n * RANGE, total.min((n + 1) * RANGE));
    (0..total.div_ceil(RANGE)).map(range).collect()
}

/// Rejects or ignores the records that the rule must not apply. Returns how many they are.
fn turn_away(
    lane: &mut Lane,
    layout: &Layout,
    comparison: &Comparison,
    work: &TableName,
) -> Result<u64> {
    let mut count = 0;
    let mut end = |lane: &mut Lane, outcome: Outcome, records: Vec<u64>| {
        lane.context.control.proceed()?;
        count += records.len() as u64;
        refusals::record(lane, layout, work, &outcome)?;
        comparison.set_aside(lane.db, records)
    };
    for range in in_ranges(lane) {
        let outcome = comparison.failures(lane.db, &range)?;
        let records = outcome.refusals.iter().map(|it| it.record).collect();
        end(lane, outcome, records)?;
    }
    for ground in comparison.grounds(lane.db)? {
        let Some(list) = comparison.list(lane.db, &ground, &lane.run.ledger.schema)? else {
            continue;
        };
        for range in in_ranges(lane) {
            let (outcome, records) = comparison.listed(lane.db, (&ground, &list), &range)?;
            end(lane, outcome, records)?;
        }
        drop_scratch(lane.db, &list)?;
    }
    Ok(count)
}

/// The records that may change something, and how many others there are. `None` if all are to be applied.
fn pick(
    lane: &mut Lane,
    layout: &Layout,
    comparison: &Comparison,
) -> Result<Option<(TableName, u64)>> {
    let (rule, schema) = (&layout.rules[0], &lane.run.ledger.schema);
    // For `history` this is only a short cut, since each record is compared again as it is applied.
    // It holds only if no record can change what one with another key is compared with.
    let is_steady = !layout.reads_tables && !layout.targets[0].reactive;
    let pays = rule.periods.is_some() && is_steady && layout.dialect.capabilities().prefers_sets;
    match () {
        () if !(rule.syncs || pays) || lane.db.is_empty(&layout.targets[0].name)? => Ok(None),
        () if rule.syncs => comparison.pick_changes(lane.db, schema).map(Some),
        () => try_set(lane.db, |db| comparison.pick_changes(db, schema)),
    }
}

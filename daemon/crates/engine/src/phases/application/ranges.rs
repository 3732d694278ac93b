//! Applying the work tables, a range of records at a time.

use crate::attempt::lane::{Lane, Writes};
use crate::attempt::refusals;
use longshore_database::TableName;
use longshore_database::apply::{Applier, Layout, Outcome, RECORD, Selection, discard_copies};
use longshore_job::{Commit, Operator};
use longshore_model::fault::Result;
use longshore_model::state::CheckpointKind;

/// The most records that one statement takes. It bounds memory, and how long a stop has to wait.
pub const RANGE: u64 = 50_000;

/// Where the records are.
pub struct Staged<'t> {
    /// A table for each of the layout's targets.
    pub work: Vec<&'t TableName>,
    /// They have only some of the run's records.
    pub is_sparse: bool,
}

/// Applies the run's own work tables.
pub fn apply_all(
    lane: &mut Lane,
    layout: &Layout,
    review: impl FnMut(&mut Outcome) -> Result<()>,
) -> Result<()> {
    let tables = lane.run.detail.tables.clone();
    let staged =
        Staged { work: tables.work_tables().collect(), is_sparse: lane.progress.placed > 0 };
    staged.work.iter().try_for_each(|table| lane.db.seal(table))?;
    if let Some(range) = apply(lane, layout, &staged, review)? {
        lane.unchecked = Some((staged.work[0].clone(), range));
    }
    lane.check_deferred()?;
    lane.db.defer(false);
    Ok(())
}

/// `review` sees each range's outcome before it is recorded. Returns the records whose deferred
/// constraints are yet to be checked.
pub fn apply(
    lane: &mut Lane,
    layout: &Layout,
    Staged { work, is_sparse }: &Staged,
    mut review: impl FnMut(&mut Outcome) -> Result<()>,
) -> Result<Option<Selection>> {
    let plan = lane.plan;
    let mut applier = Applier::new(layout, lane.context.connector.rollbacks.clone());
    let mut may_have_copies = plan.operator == Operator::Load;
    let in_ranges = plan.commit == Commit::Checkpointed;
    let step = plan.checkpoint_rows.filter(|_| in_ranges).unwrap_or(u64::MAX);
    let (mut done, total) = (lane.run.applied, lane.progress.counts.read);
    let rest = records(lane, done, total);
    let defers = applier.defer(lane.db, &rest);
    let mut ends = is_sparse.then(|| sparse_ends(lane, work[0])).transpose()?;
    while done < total {
        let halted = lane.context.control.proceed();
        if halted.is_err() && !(in_ranges && lane.in_transaction()) {
            return halted.map(|()| None);
        }
        lane.begin(Writes::Targets)?;
        let boundary = (done / step + 1).saturating_mul(step);
        let end = ends.as_mut().map_or(done + RANGE, |ends| ends.pop().unwrap_or(total));
        let last = total.min(end).min(boundary);
        let range = records(lane, done, last);
        // Looking for copies costs a sort. Where a key would refuse one, it waits until a range fails.
        let mut outcome = None;
        if may_have_copies && applier.refuses_copies() {
            outcome = applier.insert_cleanly(lane.db, work[0], &range)?;
        }
        if may_have_copies && outcome.is_none() {
            lane.progress.counts.ignored += discard_copies(lane.db, layout, work[0])?;
            may_have_copies = false;
        }
        let mut outcome = outcome.map_or_else(|| applier.apply(lane.db, work, &range), Ok)?;
        review(&mut outcome)?;
        refusals::record(lane, layout, work[0], &outcome)?;
        done = last;
        lane.show(done, total);
        if in_ranges && done < total && lane.checkpoint_due(Some(done)) {
            // A checkpoint waits for the records that mend a deferred constraint, or that clear one
            // which is blamed for it. A stop does not.
            let has_blame = lane.context.connector.rollbacks.has_blame();
            if defers && (has_blame || lane.db.broken_constraint()?.is_some()) {
                lane.context.control.proceed()?;
                continue;
            }
            lane.run.applied = done;
            lane.checkpoint(CheckpointKind::Range)?;
        }
    }
    Ok(defers.then(|| records(lane, lane.run.applied, total)))
}

/// The run's records that follow the first `after`, up to the one in the place `last`.
pub fn records(lane: &Lane, after: u64, last: u64) -> Selection {
    let numbering = &lane.progress.numbering;
    Selection::range(numbering.number(after + 1), numbering.number(last))
}

/// Where each full range ends, the last first, in a work table that has only some of the records.
fn sparse_ends(lane: &mut Lane, work: &TableName) -> Result<Vec<u64>> {
    let place = format!("row_number() OVER (ORDER BY {RECORD})");
    let numbered = format!("SELECT {RECORD}, {place} AS n FROM {}", work.sql());
    let sql = format!(
        "SELECT {RECORD} FROM ({numbered}) AS numbered WHERE n % {RANGE} = 0 ORDER BY 1 DESC"
    );
    let ends = lane.db.query(&sql, &[])?;
    Ok(ends.iter().map(|row| lane.progress.numbering.place(row[0].number())).collect())
}

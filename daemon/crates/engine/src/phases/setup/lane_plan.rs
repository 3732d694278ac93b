//! Which of a run's parts go to which lane.
//!
//! Each lane gets a stretch of neighbouring parts, so that lane by lane is also the source's order.

use super::admission::{standing_by, why_unshared};
use crate::reading::batch::HOPELESS;
use crate::reading::messages::Start;
use crate::reading::reader::{LaneReader, Reader};
use crate::route::why_no_lanes;
use crate::submission::{Context, Submission};
use longshore_database::Database;
use longshore_database::apply::Layout;
use longshore_database::ledger::checkpoints::{Progress, Underway};
use longshore_database::ledger::{Leftovers, RunRow, lanes};
use longshore_format::{Cursor, Names};
use longshore_job::Plan;
use longshore_model::control::POLL;
use longshore_model::fault::Result;
use longshore_model::lane::LaneId;
use std::sync::Arc;

const NONE_CONVERT: &str = "the first records do not convert";

/// What it takes to read a load's source.
pub struct Source<'a> {
    pub context: Context<'a>,
    pub plan: &'a Plan,
    pub layout: &'a Arc<Layout>,
    pub names: Names,
}

impl Source<'_> {
    /// The parts of each lane of a new run that would otherwise read from `start`. There are none if it
    /// is to have one lane, and `why_one` may then get a better reason.
    pub fn shares<'p>(
        &self,
        db: &mut dyn Database,
        start: &'p Start,
        left: &Leftovers,
        why_one: &mut Option<String>,
    ) -> Result<Vec<&'p [Underway]>> {
        let (plan, parts) = (self.plan, start.chosen.as_deref().unwrap_or_default());
        let shares = cut_evenly(parts, plan.connections.unwrap_or(1));
        if shares.len() < 2 || why_no_lanes(db, plan, self.layout, left)?.is_some() {
            return Ok(Vec::new());
        }
        if !self.converts(db, start)? {
            why_one.iter_mut().for_each(|why| *why = NONE_CONVERT.into());
            return Ok(Vec::new());
        }
        *why_one = None;
        Ok(shares)
    }

    /// Whether a run that has the parts of `start` left is to be dealt out to loaders. If this process is one
    /// and it is not, the report says why. `has_rows` says that some record has converted.
    pub fn is_shared(
        &self,
        submission: &mut Submission,
        db: &mut dyn Database,
        (start, has_rows): (&Start, bool),
        left: &Leftovers,
    ) -> Result<bool> {
        if !submission.joining.is_loader {
            return Ok(false);
        }
        let why = match why_unshared(db, self.plan, self.layout, left)? {
            None if has_rows || self.converts(db, start)? => return Ok(true),
            why => why.unwrap_or_else(|| NONE_CONVERT.into()),
        };
        submission.note(standing_by(&why));
        Ok(false)
    }

    /// Whether the first batch of records has one that converts, soon enough. If not, the format may be wrong,
    /// and one lane finds that out before anything is committed.
    fn converts(&self, db: &mut dyn Database, start: &Start) -> Result<bool> {
        let reader = self.open(Start { preview: true, ..start.clone() }, 0)?;
        loop {
            self.context.control.proceed()?;
            match reader.next(POLL) {
                Ok(None) => {}
                Ok(Some(batch)) if batch.read == batch.ignored && !batch.last => {}
                Ok(Some(mut batch)) => {
                    batch.check_with(db, self.layout)?;
                    return Ok(!batch.rows.is_empty() && batch.leading_rejects() < HOPELESS);
                }
                Err(_) => return Ok(false),
            }
        }
    }

    /// Starts each lane at its checkpoint. `start` has the parts of them all. One that has arrived
    /// since the run began goes to the last lane.
    pub fn start_lanes(
        &self,
        db: &mut dyn Database,
        run: &RunRow,
        checkpoints: Vec<Progress>,
        start: &Start,
    ) -> Result<Vec<LaneReader>> {
        let last = checkpoints.len() - 1;
        let given = if last > 0 { lanes::of_parts(db, run)? } else { Default::default() };
        let start_lane = |progress: Progress| {
            let is_own =
                |name: &String| given.get(name).map_or(last, |it| *it) == progress.lane.index();
            let mut start = start.clone();
            start.chosen.iter_mut().for_each(|it| it.retain(|it| is_own(&it.delivery.part.name)));
            start.read.retain(|name, _| is_own(name));
            (start.cursor, start.current) = (progress.cursor.clone(), progress.part.clone());
            Ok(LaneReader { reader: self.open(start, progress.record())?, progress })
        };
        checkpoints.into_iter().map(start_lane).collect()
    }

    /// A reader whose first record follows the record `after`.
    pub fn open(&self, start: Start, after: u64) -> Result<Reader> {
        let Context { site, control, .. } = self.context;
        let reader = Reader::start(site, self.plan, self.names.clone(), start, control)?;
        reader.opened(control)?;
        reader.convert(self.layout, after, 0);
        Ok(reader)
    }
}

/// Records the `shares` of a new run, and returns each lane's first checkpoint. The first lane starts
/// at `first`, and the others at `later`.
pub fn record(
    db: &mut dyn Database,
    run: &mut RunRow,
    shares: &[&[Underway]],
    first: Progress,
    later: &Cursor,
) -> Result<Vec<Progress>> {
    let names: Vec<_> = shares
        .iter()
        .map(|share| share.iter().map(|it| &*it.delivery.part.name).collect())
        .collect();
    if !names.is_empty() {
        lanes::record(db, run, &names)?;
    }
    let others = LaneId::all(shares.len()).skip(1);
    let others = others.map(|lane| Progress { lane, cursor: later.clone(), ..Progress::default() });
    Ok([first].into_iter().chain(others).collect())
}

/// At most `most` stretches of about equal size. A part goes to the one that its middle falls in.
fn cut_evenly(parts: &[Underway], most: usize) -> Vec<&[Underway]> {
    let size = |part: &Underway| u128::from(part.delivery.part.length) + 1;
    let (total, mut before) = (parts.iter().map(size).sum::<u128>(), 0);
    let stretches = parts.iter().map(|part| {
        before += size(part);
        (2 * before - size(part)) * most as u128 / (2 * total)
    });
    let (stretches, mut rest) = (stretches.collect::<Vec<_>>(), parts);
    stretches.chunk_by(PartialEq::eq).filter_map(|same| rest.split_off(..same.len())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_cut_into_stretches_of_about_equal_size() {
        let cut = |lengths: &[u64], most| {
            let mut parts = vec![Underway::default(); lengths.len()];
            parts.iter_mut().zip(lengths).for_each(|(it, n)| it.delivery.part.length = *n);
            cut_evenly(&parts, most).iter().map(|share| share.len()).collect::<Vec<_>>()
        };

        assert_eq!(cut(&[5; 6], 3), [2, 2, 2]);
        assert_eq!(cut(&[900, 10, 10, 10], 2), [1, 3]);
        assert_eq!(cut(&[0, u64::MAX], 2), [1, 1]);
        assert_eq!(cut(&[0, 0], 64), [1, 1]);
        assert_eq!(cut(&[], 2), [0; 0]);
    }
}

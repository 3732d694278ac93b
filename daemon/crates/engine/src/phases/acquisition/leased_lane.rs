//! What every loader of a shared run does: it leases the first free lane, and reads that to its end.

use super::stager::Stager;
use super::{staging, stream};
use crate::attempt::lane::{Attempt, Lane, Writes};
use crate::attempt::lease::Lease;
use crate::crash;
use crate::phases::setup::lane_plan::Source;
use crate::reading::messages::Start;
use crate::reading::range_end::{self, RangeEnd};
use crate::reading::reader::Reader;
use longshore_database::Database;
use longshore_database::apply::Layout;
use longshore_database::ledger::checkpoints::Progress;
use longshore_database::ledger::leases::{self, Allotment, Reach};
use longshore_database::ledger::{Ledgers, Loader, RunRow};
use longshore_job::Operator;
use longshore_model::fault::Result;
use longshore_model::lane::LaneId;
use longshore_model::state::CheckpointKind;

/// One connection that takes lanes.
pub struct Carrier<'c> {
    pub source: &'c Source<'c>,
    pub loader: Loader,
    /// The connection's own.
    pub token: String,
}

impl Carrier<'_> {
    /// Loads one lane. False if none is free, or if the run's lanes are no longer those of `run`.
    pub fn load_next(
        &self,
        attempt: &Attempt,
        db: &mut dyn Database,
        run: &RunRow,
    ) -> Result<bool> {
        self.source.context.control.proceed()?;
        let Some((run, progress, allotment)) = self.lease(db, run)? else { return Ok(false) };
        let lease = Lease::new(self.loader.clone(), &self.token, &progress);
        let mut lane = Lane::new(attempt, db, run, progress);
        let layout = lane.take_on(self.source.layout);
        lane.take_lease(lease);
        lane.show(0, 0);
        if lane.submission().journal.state().loaders.is_empty() {
            lane.submission().note_loaders(lane.db, &lane.run)?;
        }
        let reader = self.load(&mut lane, &layout, allotment).map_err(|it| lane.blame_lease(it))?;
        if lane.plan.operator == Operator::Stream {
            reader.finish(&lane.progress.cursor, lane.context.control)?;
        }
        lane.submission().note_loaders(lane.db, &lane.run).map(|()| true)
    }

    fn load(&self, lane: &mut Lane, layout: &Layout, allotment: Allotment) -> Result<Reader> {
        let start = self.settle_reach(lane, allotment)?;
        let reader = self.source.open(start, lane.progress.record())?;
        match lane.plan.operator {
            Operator::Stream => stream::pour(lane, layout, &reader, CheckpointKind::EndOfData)?,
            _ => staging::fill(lane, layout, &reader, &mut Stager::new(lane, layout))?,
        }
        Ok(reader)
    }

    fn lease(
        &self,
        db: &mut dyn Database,
        run: &RunRow,
    ) -> Result<Option<(RunRow, Progress, Allotment)>> {
        db.begin()?;
        let latest = Ledgers::lock(db, run)?.filter(|it| it.deal() == run.deal());
        let free = latest.as_ref().map(|run| leases::first_free(db, run)).transpose()?.flatten();
        let Some((mut run, lane)) = latest.zip(free) else { return db.rollback().map(|()| None) };
        let (progress, allotment) = leases::take(db, &run, lane, &self.token)?;
        run.detail.sharing.iter_mut().for_each(|it| _ = it.entry(&self.loader));
        run.save(db)?;
        crash::around(format_args!("acquisition:commit:lease"), || db.commit())?;
        // The lane's last loader may have died amid its commit.
        db.await_commits().map(|()| Some((run, progress, allotment)))
    }

    /// Where the lane starts and ends. If it is a range of a part, the next range is open from here on.
    fn settle_reach(&self, lane: &mut Lane, mut allotment: Allotment) -> Result<Start> {
        let Progress { cursor, part, parts_read, .. } = lane.progress.clone();
        let chosen = Some(allotment.parts.iter().skip(parts_read).cloned().collect());
        let start = Start { chosen, cursor, current: part, ..Start::default() };
        if let Reach::Bytes(bytes) = allotment.reach {
            let (context, names) = (lane.context, self.source.names.clone());
            let source = (context.site, lane.plan);
            let end = range_end::find(source, names, start.clone(), bytes, context.control)?;
            allotment.reach =
                end.as_ref().map_or(Reach::End, |RangeEnd { records, part, .. }| {
                    let extent = part.as_ref().and_then(|it| it.delivery.content.extent());
                    Reach::Record(lane.progress.record() + records, extent)
                });
            let next = end.map(|RangeEnd { cursor, mut part, .. }| {
                part.iter_mut().for_each(|it| it.delivery.rejected = 0);
                let lane = LaneId::at(lane.progress.lane.index() + 1);
                Progress { lane, cursor, part, ..Progress::default() }
            });
            lane.begin(Writes::OwnTables)?;
            lane.hold_run()?;
            leases::settle_reach(lane.db, &lane.run, (lane.progress.lane, &allotment), next)?;
            lane.commit("range")?;
        }
        lane.reach_for(allotment.reach);
        let last_record =
            if let Reach::Record(last, _) = allotment.reach { Some(last) } else { None };
        Ok(Start { last_record, ..start })
    }
}

//! The acquisition phase: from the source to wherever the load's route takes its rows first.

mod bypass;
mod checkpointer;
mod direct;
mod early_application;
mod followed_folder;
mod leased_lane;
mod legs;
mod overlapped;
mod pack_length;
mod pourer;
mod relay;
mod shared;
mod side_by_side;
mod sink;
mod stager;
mod staging;
mod stream;
mod stretches;

use super::setup::lane_plan::Source;
use super::setup::outcome::Reading;
use super::setup::unsaved_files;
use crate::attempt::lane::{Lane, Writes};
use crate::attempt::late_tables;
use crate::attempt::replace::Turnover;
use crate::reading::messages::Start;
use crate::reading::reader::Reader;
use crate::site::open_source;
pub use direct::given_up;
pub use leased_lane::Carrier;
use longshore_database::Database;
use longshore_database::apply::Layout;
use longshore_format::Names;
use longshore_model::fault::Result;
use longshore_model::route::Route;
use longshore_model::state::{CheckpointKind, Phase};
use stager::Stager;
use std::sync::Arc;

#[derive(Default)]
pub struct Acquired {
    /// The source's reader if it had only one. It has yet to hear that the records are applied.
    pub reader: Option<Reader>,
    /// Set if every record is applied already, in the lane's open transaction.
    pub ahead: Option<Turnover>,
}

/// Reads the source to its end.
pub fn acquire(lane: &mut Lane, layout: &Arc<Layout>, reading: Reading) -> Result<Acquired> {
    let Reading { mut lanes, routing, size, names, start } = reading;
    lane.enter(Phase::Acquisition)?;
    if lane.run.deal().is_some() {
        return shared::lead(lane, layout, names).map(|ahead| Acquired { reader: None, ahead });
    }
    if lanes.len() > 1 {
        return side_by_side::stream(lane, layout, lanes).map(|()| Acquired::default());
    }
    let (mut reader, mut others) = (lanes.remove(0).reader, connect(lane, routing.connections - 1));
    let route = match routing.name {
        Route::Overlapped if others.is_empty() => Route::Staged,
        route => route,
    };
    lane.name_route(route.on(1 + others.len()));
    let ahead = match route {
        Route::Stream => stream::stream(lane, layout, &mut reader, &mut others).map(|()| None)?,
        Route::Overlapped => overlapped::load(lane, layout, &reader, &mut *others[0])?,
        Route::Direct => direct::load(lane, layout, &reader)?,
        Route::Staged | Route::Swap => {
            staging::stage(lane, layout, &reader, size, &mut others).map(|()| None)?
        }
    };
    lane.run.detail.unsaved.clear();
    if route == Route::Direct && ahead.is_none() {
        drop(reader);
        lane.name_route(Route::Staged.on(1));
        if lane.run.detail.tables.are_put_off {
            lane.begin(Writes::OwnTables)?;
            late_tables::make(lane, layout)?;
            lane.log(CheckpointKind::StartOfData, "tables")?;
        }
        reader = Source { context: lane.context, plan: lane.plan, layout, names }.open(start, 0)?;
        staging::fill(lane, layout, &reader, &mut Stager::new(lane, layout))?;
    }
    Ok(Acquired { reader: Some(reader), ahead })
}

/// A source that is only read in the transaction that its load shares with other steps.
pub struct Unread {
    pub names: Names,
    pub start: Start,
}

/// The direct route, in the lane's open transaction. Any fault leaves that to be rolled back.
pub fn pour(
    lane: &mut Lane,
    layout: &Arc<Layout>,
    Unread { names, start }: Unread,
) -> Result<Turnover> {
    let (context, plan) = (lane.context, lane.plan);
    let reader = Source { context, plan, layout, names }.open(start, 0)?;
    // Other loads have been staged since the files were chosen.
    unsaved_files::check(
        &lane.run,
        &open_source(context.site, plan, true, context.control)?.list()?,
    )?;
    lane.run.detail.unsaved.clear();
    lane.takes_checkpoints = false;
    direct::pour_all(lane, layout, &reader)
}

/// As many of `wanted` further connections as the server grants. A loader gets none, since those who stand
/// by could not end them.
fn connect(lane: &Lane, wanted: usize) -> Vec<Box<dyn Database>> {
    let wanted = if lane.submission().joining.is_loader { 0 } else { wanted };
    let others = (0..wanted).map_while(|_| {
        let warn = |fault: &_| {
            lane.submission().note(format!("warning: went on with fewer connections: {fault}"));
        };
        side_by_side::connect(lane.context, lane.plan).inspect_err(warn).ok()
    });
    others.collect()
}

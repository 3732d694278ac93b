//! What a setup ends with.

use crate::reading::messages::Start;
use crate::reading::reader::LaneReader;
use crate::route::{self, Size};
use longshore_database::apply::Layout;
use longshore_database::ledger::RunRow;
use longshore_database::ledger::checkpoints::Progress;
use longshore_format::Names;
use longshore_model::route::Routing;
use std::sync::Arc;

/// What one transaction of setup ends with.
pub enum Next {
    Ready(Ready),
    /// It was given up to do something slow, so setup has to begin again.
    Again,
}

pub enum Ready {
    /// The files are those that the job has loaded.
    NothingNew,
    /// The journal's open run turned out to be finished.
    Finished,
    /// A run that is claimed, and how far all of its lanes have come.
    Run(Box<RunRow>, Box<Progress>, Work),
}

impl Next {
    pub const NOTHING_NEW: Self = Self::Ready(Ready::NothingNew);
    pub const FINISHED: Self = Self::Ready(Ready::Finished);

    pub fn run(run: RunRow, progress: Progress, work: Work) -> Self {
        Self::Ready(Ready::Run(run.into(), progress.into(), work))
    }
}

/// What is left to do of a run.
pub enum Work {
    Read(Arc<Layout>, Box<Reading>),
    Apply(Arc<Layout>),
    CleanUp,
}

impl Work {
    /// For a run whose lanes are dealt already.
    pub fn shared(layout: Arc<Layout>, run: &RunRow, names: Names) -> Self {
        let (routing, start) = (route::of_open_run(run).on(1), Start::default());
        Self::Read(layout, Reading { lanes: Vec::new(), routing, size: None, names, start }.into())
    }
}

/// The source, opened where the run goes on, and the way that its rows are to take.
pub struct Reading {
    /// None if loaders share the run, since each opens the lanes that it leases.
    pub lanes: Vec<LaneReader>,
    pub routing: Routing,
    pub size: Option<Size>,
    /// What it takes to open it there again.
    pub names: Names,
    pub start: Start,
}

//! What the run at hand has read already, which no delivery records yet.

use longshore_database::ledger::Files;
use longshore_database::ledger::delivery::Delivery;
use longshore_model::state::RunId;

/// What an open run, or the one that has just ended, has done with the source.
#[derive(Default)]
pub struct OwnRun {
    pub id: Option<RunId>,
    /// The files that it has read, and that must stay as they were.
    pub finished: Vec<Delivery>,
    /// The files that its lanes' checkpoints are in.
    pub inside: Vec<String>,
    /// The files that it rejected whole.
    pub refused: Files,
    /// It loads every file that it has not read itself, even those that other runs have loaded.
    pub reload: bool,
}

/// Enough of an [`OwnRun`] to tell that it has moved on.
pub(super) type OwnOutline = (Option<RunId>, usize, Vec<String>);

impl OwnRun {
    pub(super) fn outline(&self) -> OwnOutline {
        (self.id.clone(), self.finished.len(), self.inside.clone())
    }
}

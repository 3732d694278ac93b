//! What a copy keeps in its log table, each kind under a name of its own.

use longshore_copy::finishing::Task;
use longshore_copy::pairing::Pairing;
use longshore_copy::piece::Piece;
use longshore_database::ledger::RunRow;
use longshore_database::ledger::copies::Entries;
use longshore_model::state::{Counts, TableReport};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct LoggedTask {
    pub number: u64,
    pub task: Task,
    pub is_done: bool,
    pub problem: Option<String>,
}

/// What the application phase has done.
#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    pub tables: Vec<TableReport>,
    pub notes: Vec<String>,
    pub problems: Vec<String>,
}

/// Each is a [`Piece`].
pub fn pieces(run: &RunRow) -> Entries<'_> {
    Entries { log: &run.detail.tables.log, kind: "piece" }
}

/// Each is a [`LoggedTask`].
pub fn tasks(run: &RunRow) -> Entries<'_> {
    Entries { log: &run.detail.tables.log, kind: "task" }
}

/// One list of what the new tables lack.
pub fn left_out(run: &RunRow) -> Entries<'_> {
    Entries { log: &run.detail.tables.log, kind: "left_out" }
}

/// One [`Summary`].
pub fn summary(run: &RunRow) -> Entries<'_> {
    Entries { log: &run.detail.tables.log, kind: "summary" }
}

/// What has been committed of these pieces. Staged rows are not inserted yet.
pub fn counts<'p>(pieces: impl IntoIterator<Item = &'p Piece>, pairings: &[Pairing]) -> Counts {
    pieces.into_iter().fold(Counts::default(), |sum, piece| {
        let (read, rejected) = (piece.copied.rows, piece.rejected);
        let inserted = if pairings[piece.table].is_new() { read - rejected } else { 0 };
        sum + Counts { read, retrieved: read, inserted, rejected, ..Counts::default() }
    })
}
